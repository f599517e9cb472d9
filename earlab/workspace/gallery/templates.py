"""The gallery's templates: kept in step with the matcher, and shortlisted by their vectors."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from earlab.core.errors import EarLabError, FileError
from earlab.core.imaging.load import load_image
from earlab.core.match.index import VectorIndex
from earlab.core.match.patch.matcher import PatchMatcher, Template
from earlab.core.progress import Progress, Step, silent
from earlab.workspace.executors import in_order
from earlab.workspace.gallery.records import (
    SQL_IN,
    GalleryEntry,
    entries_by_id,
    in_params,
    read_picture,
)
from earlab.workspace.images import digest_file
from earlab.workspace.store import Store

if TYPE_CHECKING:
    from earlab.workspace import Workspace

_READ_BATCH = 65_536
_REBUILD_BATCH = 128
_REVISION = "gallery revision"


class Reference(NamedTuple):
    """What a search needs of an enrolled ear."""

    id: int
    subject: str
    sha256: str
    template: Template


def store_template(store: Store, ear_id: int, model: str, template: Template) -> None:
    """Store an ear's template, unless the ear has been deleted meanwhile."""
    vector = np.rint(32767 * template.vector).astype("<i2")
    with store.transaction() as db:
        db.execute(
            "INSERT OR REPLACE INTO gallery_templates SELECT id, ?, ?, ? FROM gallery WHERE id = ?",
            [model, vector.tobytes(), template.to_bytes(), ear_id],
        )


def revision(store: Store) -> int:
    """Return a number that rises whenever an enrolled ear is changed or removed."""
    return int(store.setting(_REVISION, 0))


def mark_changed(store: Store) -> None:
    """Tell every process that its index is out of date. New ears alone don't need this."""
    with store.transaction():
        store.set_setting(_REVISION, revision(store) + 1)


class Templates:
    """The stored templates, and an index of their vectors that lives in memory only."""

    def __init__(self, workspace: "Workspace") -> None:
        self._workspace, self._store = workspace, workspace.store
        self._lock = threading.Lock()
        self._index, self._last_id, self._state = VectorIndex(), 0, ("", 0)

    def index(self, matcher: PatchMatcher, progress: Progress = silent) -> VectorIndex:
        """Return an index of every enrolled ear, first making again any other model's templates."""
        with self._lock:
            self._rebuild(matcher, progress)
            if (state := (matcher.id, revision(self._store))) != self._state:
                self._index, self._last_id, self._state = VectorIndex(), 0, state
            while rows := self._store.rows(
                "SELECT ear_id, vector FROM gallery_templates INDEXED BY gallery_vectors"
                " WHERE model = ? AND ear_id > ? ORDER BY ear_id LIMIT ?",
                [matcher.id, self._last_id, _READ_BATCH],
            ):
                vectors = np.frombuffer(b"".join([row[1] for row in rows]), "<i2")
                self._index.add(np.array([row[0] for row in rows]), vectors.reshape(len(rows), -1))
                self._last_id = rows[-1][0]
                progress(Step("Reading the gallery", len(self._index), 0))
            return self._index

    def references(self, matcher: PatchMatcher, ids: Iterable[int]) -> list[Reference]:
        """Return those of these ears that are still enrolled, oldest first."""
        rows = self._store.rows(
            "SELECT id, subject, sha256, template FROM gallery"
            " CROSS JOIN gallery_templates ON ear_id = id"
            f" WHERE id {SQL_IN} AND +model = ? ORDER BY id",
            [*in_params(ids), matcher.id],
        )
        return [
            Reference(n, name, sha256, Template.from_bytes(data)) for n, name, sha256, data in rows
        ]

    def ids_of(self, subjects: Iterable[str]) -> list[int]:
        """Return the ids of all these subjects' ears."""
        query = "SELECT id FROM gallery WHERE subject = ?"
        return [row[0] for subject in subjects for row in self._store.rows(query, [subject])]

    def _rebuild(self, matcher: PatchMatcher, progress: Progress) -> None:
        # Two ranges, as SQLite would read the whole index for "!=".
        query = "SELECT ear_id FROM gallery_templates WHERE model < :id OR model > :id"
        stale = sorted(row[0] for row in self._store.rows(query, {"id": matcher.id}))
        for start in range(0, len(stale), _REBUILD_BATCH):
            entries = entries_by_id(self._workspace, stale[start : start + _REBUILD_BATCH])
            made = {}
            for entry, template in in_order(partial(self._remake, matcher), entries.values()):
                if isinstance(template, EarLabError):
                    raise EarLabError(f"{entry.subject}, {entry.image.name}: {template}")
                made[entry.id] = template
                progress(Step("Updating the gallery's templates", start + len(made), len(stale)))
            with self._store.transaction():
                for ear_id, template in made.items():
                    store_template(self._store, ear_id, matcher.id, template)
                mark_changed(self._store)

    def _remake(self, matcher: PatchMatcher, entry: GalleryEntry) -> Template:
        """Describe an ear from its photo or, if that has gone or changed, from its picture."""
        with suppress(FileError):
            if digest_file(entry.image).sha256 == entry.sha256:
                return matcher.template(load_image(entry.image), entry.ear)
        return matcher.template(*read_picture(self._workspace, entry))
