"""The enrolled people: adding them, searching among them, and keeping the list right."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike
from earlab.core.geometry import Ear
from earlab.core.imaging.load import load_image
from earlab.core.match.papers.descriptor_matcher import DEFAULT, parse_method
from earlab.core.progress import Progress, silent
from earlab.core.sample import Sample
from earlab.workspace.datasets import read_people
from earlab.workspace.executors import in_order
from earlab.workspace.gallery.duplicates import Duplicate, DuplicateFinder
from earlab.workspace.gallery.enrolment import Enroller, Enrolment
from earlab.workspace.gallery.records import (
    SQL_IN,
    EnrolledPhoto,
    GalleryEntry,
    PhotoState,
    Picture,
    in_params,
    photo_state,
    read_entries,
    read_photo,
    read_picture,
)
from earlab.workspace.gallery.search import ClassicSearch, DefaultSearch, Probe, Ranking
from earlab.workspace.gallery.templates import Templates, mark_changed, revision
from earlab.workspace.images import digest_file

if TYPE_CHECKING:
    from earlab.workspace import Workspace


_CHECKED = "gallery checked for doubles up to"


class SearchResult(NamedTuple):
    """An image's best ear and its ranking. Where no ear was found, there are no candidates."""

    ear: Ear | None
    ranking: Ranking


class Gallery:
    """A workspace's enrolled ears. Any thread may use it."""

    def __init__(self, workspace: "Workspace") -> None:
        self._workspace, self._store = workspace, workspace.store
        self._templates = Templates(workspace)
        self._last_search: tuple[object, DefaultSearch | ClassicSearch] | None = None

    def __len__(self) -> int:
        """Return the number of ears."""
        return int(self._store.value("SELECT count(*) FROM gallery"))

    def enroll(
        self,
        source: PathLike | Iterable[Sample],
        whole: bool = False,
        progress: Progress = silent,
        cluster: str | None = None,
    ) -> Enrolment:
        """Add ears, locating those that have no ellipse. Those already enrolled are passed over.

        Parameters
        ----------
        source
            A manifest, a folder with a sub-folder per subject, a workspace, or samples.
        whole
            Each image is already a normalised ear.
        cluster
            The address of a Dask scheduler whose workers see the same files.
        """
        samples = read_people(source) if isinstance(source, str | os.PathLike) else list(source)
        report = Enroller(self._workspace, whole).run(samples, cluster, progress)
        # The mark is stored, so that the ears of a run that was stopped are checked by the next.
        checked, newest = self._store.setting(_CHECKED, 0), self._newest()
        if newest > checked:
            report.doubles = DuplicateFinder(self._workspace, self._templates, progress).find(
                checked
            )
            self._store.set_setting(_CHECKED, newest)
        return report

    def search(
        self,
        probes: Array | Probe | Sequence[Probe],
        top: int = 10,
        method: str = DEFAULT,
        leave_out: Iterable[PathLike] = (),
        progress: Progress = silent,
    ) -> Ranking:
        """Rank subjects by their likeness to one person.

        Parameters
        ----------
        probes
            An image, whose best ear is then located; or one or more `Probe` of the same person.
        leave_out
            Files whose enrolled ears are not to be candidates, such as the probe's own.
        """
        search = self._search(method, top, leave_out, progress)
        if isinstance(probes, np.ndarray):
            probes = [Probe(probes, ear) for ear in self._workspace.locator().locate(probes)[:1]]
        probes = [probes] if isinstance(probes, Probe) else probes
        return search(probes, top) if probes else Ranking([], None, len(self))

    def search_files(
        self,
        paths: Iterable[PathLike],
        top: int = 10,
        method: str = DEFAULT,
        whole: bool = False,
        progress: Progress = silent,
    ) -> Iterator[tuple[Path, SearchResult | EarLabError]]:
        """Search with each image file, on all cores; yield the results in order."""
        search, size = self._search(method, top, (), progress), len(self)

        def search_file(path: Path) -> SearchResult:
            if probe := self.read_probe(path, whole):
                return SearchResult(probe.ear, search([probe], top))
            return SearchResult(None, Ranking([], None, size))

        return in_order(search_file, map(Path, paths))

    def read_probe(self, path: PathLike, whole: bool = False) -> Probe | None:
        """Read an image and locate its best ear. Return None if it has none."""
        image = load_image(path)
        ears = [None] if whole else self._workspace.locator().locate(image)
        return Probe(image, ears[0]) if ears else None

    def holds(self, whole: bool) -> bool:
        """Say whether any ear was enrolled as a whole image or, if not `whole`, by its ellipse."""
        query = "SELECT 1 FROM gallery WHERE (cx IS NULL) = ? LIMIT 1"
        return bool(self._store.value(query, [whole]))

    def subjects(self, containing: str = "", limit: int = -1) -> dict[str, int]:
        """Return each subject's number of ears, in the order of their names."""
        rows = self._store.rows(
            "SELECT subject, count(*) FROM gallery WHERE instr(lower(subject), lower(?))"
            " GROUP BY subject ORDER BY subject LIMIT ?",
            [containing, limit],
        )
        return dict(map(tuple, rows))

    def entries(self, subject: str | None = None) -> list[GalleryEntry]:
        """Return a subject's ears, or everybody's."""
        if subject is None:
            return read_entries(self._workspace, "TRUE")
        return read_entries(self._workspace, "subject = ?", [subject])

    def picture(self, entry: GalleryEntry) -> Picture:
        """Return an ear's stored picture, which is there even if its photo has gone."""
        return read_picture(self._workspace, entry)

    def photo(self, entry: GalleryEntry) -> EnrolledPhoto:
        """Return an ear's photo or, if that has changed or gone, its stored picture."""
        return read_photo(self._workspace, entry)

    def photo_state(self, entry: GalleryEntry) -> PhotoState:
        """Say whether an ear's photo is ``unchanged``, ``changed`` or ``missing``."""
        return photo_state(self._workspace, entry)

    def missed(self) -> list[Sample]:
        """Return the images in which no ear was found, each with its ear once that is labelled.

        An image drops out when its ear is enrolled, or when it is labelled as having none.
        """
        samples, labels = [], self._workspace.labels
        query = "SELECT image_id, subject FROM gallery_missed ORDER BY rowid"
        for image_id, subject in self._store.rows(query):
            sample = Sample(self._workspace.images.path(image_id), subject)
            drawn = [
                replace(sample, side=label.side, ellipse=label.ellipse)
                for label in labels.get(image_id)
                if label.is_truth and label.ellipse and label.subject in (None, "", subject)
            ]
            if labels.statuses([image_id]).get(image_id) != "no ear":
                samples += drawn or [sample]
        return samples

    def doubles(self, progress: Progress = silent) -> list[Duplicate]:
        """Return the pairs of names that seem to share an ear, the most alike first."""
        return DuplicateFinder(self._workspace, self._templates, progress).find()

    def rename(self, subject: str, name: str) -> None:
        """Give a subject a name that nobody else has."""
        with self._store.transaction():
            if name.strip() != subject and self.entries(name.strip()):
                raise EarLabError(f"{name.strip()} is already enrolled: merge the two instead")
            self.merge([subject], name)

    def merge(self, subjects: Iterable[str], name: str) -> None:
        """Put several subjects' ears under one name."""
        if not (name := name.strip()):
            raise EarLabError("a subject needs a name")
        with self._store.transaction() as db:
            values = [name, *self._known(subjects)]
            for table in ("gallery", "gallery_missed"):
                db.execute(
                    f"UPDATE OR REPLACE {table} SET subject = ? WHERE subject {SQL_IN}", values
                )
            mark_changed(self._store)

    def delete(self, subjects: Iterable[str]) -> None:
        """Remove people for good: names, templates and pictures. Their photos are not touched."""
        self._delete(["gallery", "gallery_missed"], "subject", self._known(subjects))

    def delete_entries(self, entries: Iterable[GalleryEntry]) -> None:
        """Remove single ears for good."""
        self._delete(["gallery"], "id", in_params(entry.id for entry in entries))

    def _delete(self, tables: list[str], column: str, values: list[str]) -> None:
        with self._store.transaction() as db:
            for table in tables:
                statement = f"DELETE FROM {table} WHERE {column} {SQL_IN} RETURNING image_id"
                rows = db.execute(statement, values).fetchall()
                self._workspace.images.remove_unused(row[0] for row in rows)
            mark_changed(self._store)
        self._templates, self._last_search = Templates(self._workspace), None
        try:
            self._store.purge()
        except FileError as error:
            problem = (
                "deleted, but traces may remain in the file until a later deletion clears them"
            )
            raise EarLabError(f"{problem} ({error.cause})") from error

    def _known(self, subjects: Iterable[str]) -> list[str]:
        names = [subjects] if isinstance(subjects, str) else list(subjects)
        query = (
            "SELECT EXISTS (SELECT * FROM gallery WHERE subject = :name)"
            " OR EXISTS (SELECT * FROM gallery_missed WHERE subject = :name)"
        )
        for name in names:
            if not self._store.value(query, {"name": name}):
                raise EarLabError(f"the gallery has no subject {name!r}")
        return in_params(names)

    def _newest(self) -> int:
        return int(self._store.value("SELECT max(id) FROM gallery") or 0)

    def _search(
        self, method: str, top: int, leave_out: Iterable[PathLike], progress: Progress
    ) -> DefaultSearch | ClassicSearch:
        """Return a search that is ready for probes: the last one, if nothing has changed since."""
        if top < 1:
            raise EarLabError("a search must ask for at least one candidate")
        classic = None if method.strip().lower() == DEFAULT else parse_method(method)
        if not (newest := self._newest()):
            raise EarLabError("the gallery is empty: enrol some people first")
        hashes = []
        for path in leave_out:
            with suppress(FileError):
                hashes.append(digest_file(path).sha256)
        query = f"SELECT id FROM gallery WHERE sha256 {SQL_IN}"
        ids = {row[0] for row in self._store.rows(query, in_params(hashes))}
        model = (classic.key, classic.classifier) if classic else self._workspace.matcher().id
        state = model, ids, newest, revision(self._store)
        if (last := self._last_search) and last[0] == state:
            return last[1]
        search = (
            ClassicSearch(self._workspace, classic, ids, progress)
            if classic
            else DefaultSearch(self._workspace, self._templates, ids, progress)
        )
        self._last_search = state, search
        return search
