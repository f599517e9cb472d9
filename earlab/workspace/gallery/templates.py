"""The gallery's stored templates, kept in step with the workspace's matcher."""

import threading
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from earlab.core.errors import EarLabError
from earlab.core.geometry import Side
from earlab.core.match import Template, WorkspaceMatcher, shipped_matcher
from earlab.core.match.index import VectorIndex
from earlab.core.progress import Progress, Step, silent
from earlab.workspace.executors import in_order
from earlab.workspace.gallery.index_cache import VECTOR_ONE, load_index, remove_stale_files
from earlab.workspace.gallery.records import (
    SQL_IN,
    GalleryEntry,
    entries_by_id,
    in_params,
    read_photo,
)
from earlab.workspace.store import Store

if TYPE_CHECKING:
    from earlab.workspace import Workspace

_REBUILD_BATCH = 128
_REVISION = "gallery revision"
# Two ranges, as SQLite would read the whole index for "!=".
_OF_OTHER_MODELS = "FROM gallery_templates WHERE model < :id OR model > :id"


class Reference(NamedTuple):
    """What a search needs of an enrolled ear."""

    id: int
    subject: str
    side: Side | None
    sha256: str
    template: Template


def store_templates(store: Store, model: str, templates: Iterable[tuple[int, Template]]) -> None:
    """Store templates by their ears' ids, but for ears that have been deleted meanwhile."""
    rows = (
        (model, np.rint(VECTOR_ONE * each.vector).astype("<i2").tobytes(), each.to_bytes(), ear_id)
        for ear_id, each in templates
    )
    with store.transaction() as db:
        db.executemany(
            "INSERT OR REPLACE INTO gallery_templates SELECT id, ?, ?, ? FROM gallery WHERE id = ?",
            rows,
        )


def read_references(store: Store, model: str, ids: Iterable[int]) -> list[Reference]:
    """Return those of these ears that are still enrolled, oldest first."""
    rows = store.rows(
        "SELECT id, subject, side, sha256, template FROM gallery"
        " CROSS JOIN gallery_templates ON ear_id = id"
        f" WHERE id {SQL_IN} AND +model = ? ORDER BY id",
        [*in_params(ids), model],
    )
    return [
        Reference(number, subject, side, sha256, Template.from_bytes(data))
        for number, subject, side, sha256, data in rows
    ]


def version(store: Store) -> tuple[int, int]:
    """Return what differs whenever an ear has been enrolled, changed or removed, by any process."""
    newest = store.value("SELECT ifnull(max(id), 0) FROM gallery")
    return int(newest), int(store.setting(_REVISION, 0))


def mark_changed(store: Store) -> None:
    """Raise the `version`, and remove the index's stale files. New ears alone don't need this."""
    with store.transaction():
        store.set_setting(_REVISION, store.setting(_REVISION, 0) + 1)
        remove_stale_files(store)


class Templates:
    """Gives the matcher that a gallery is searched with, and the index of its templates."""

    def __init__(self, workspace: "Workspace") -> None:
        self._workspace, self._store = workspace, workspace.store
        self._lock = threading.Lock()
        self._loaded: tuple[object, VectorIndex] | None = None

    def matcher(self) -> WorkspaceMatcher:
        """Return the workspace's matcher.

        A read-only workspace cannot make its templates again, so it keeps the earlier release's
        matcher that made them.
        """
        matcher = self._workspace.matcher()
        if self._store.read_only:
            query = f"SELECT model {_OF_OTHER_MODELS} LIMIT 1"
            if other := self._store.value(query, {"id": matcher.id}):
                return shipped_matcher(other) or matcher
        return matcher

    def index(self, matcher: WorkspaceMatcher, progress: Progress = silent) -> VectorIndex:
        """Return an index of every enrolled ear, first making again any other model's templates."""
        with self._lock:
            self._rebuild(matcher, progress)
            state = matcher.id, version(self._store)
            if not self._loaded or self._loaded[0] != state:
                self._loaded = None  # Two large indexes need not be in memory at once.
                self._loaded = state, load_index(self._store, matcher.id, progress)
            return self._loaded[1]

    def _rebuild(self, matcher: WorkspaceMatcher, progress: Progress) -> None:
        rows = self._store.rows(f"SELECT ear_id {_OF_OTHER_MODELS}", {"id": matcher.id})
        stale = sorted(row[0] for row in rows)
        for start in range(0, len(stale), _REBUILD_BATCH):
            entries = entries_by_id(self._workspace, stale[start : start + _REBUILD_BATCH])
            # One transaction notes all the photos' hashes, in place of one for each.
            images = self._workspace.images
            images.current_sha256(filter(None, (images.find(x.image) for x in entries.values())))
            made = {}
            for entry, template in in_order(partial(self._remake, matcher), entries.values()):
                if isinstance(template, EarLabError):
                    raise EarLabError(f"{entry.subject}, {entry.image.name}: {template}")
                made[entry.id] = template
                progress(Step("Updating the gallery's templates", start + len(made), len(stale)))
            with self._store.transaction():
                store_templates(self._store, matcher.id, made.items())
                mark_changed(self._store)

    def _remake(self, matcher: WorkspaceMatcher, entry: GalleryEntry) -> Template:
        """Describe an ear from its photo or, if that has gone or changed, from its picture."""
        photo = read_photo(self._workspace, entry)
        return matcher.template(photo.pixels, photo.ear)
