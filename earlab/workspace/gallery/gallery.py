"""The enrolled people: adding them, searching among them, and keeping the list right."""

import os
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from earlab.core.errors import EarLabError
from earlab.core.files import PathLike
from earlab.core.match import Explanation, Method, WorkspaceMatcher, find_matcher, is_default
from earlab.core.names import name_key
from earlab.core.progress import Progress, silent
from earlab.core.sample import Sample
from earlab.workspace.gallery.deletion import Deletion, delete_ears, delete_people, purge
from earlab.workspace.gallery.duplicates import Duplicate, DuplicateFinder
from earlab.workspace.gallery.enrolment import Enroller, Enrolment
from earlab.workspace.gallery.filters import Scope, read_attributes
from earlab.workspace.gallery.missed import MissedImage, read_missed
from earlab.workspace.gallery.ranking import Candidate, Ranking, is_opposite
from earlab.workspace.gallery.records import (
    EnrolledPhoto,
    GalleryEntry,
    PhotoState,
    Picture,
    entries_by_id,
    photo_state,
    read_entries,
    read_photo,
    read_picture,
)
from earlab.workspace.gallery.search import FittedSearch, Search, TemplateSearch
from earlab.workspace.gallery.searchable import Searchable
from earlab.workspace.gallery.shard import Shard
from earlab.workspace.gallery.subjects import merge_subjects, rename_subject
from earlab.workspace.gallery.templates import Templates, read_references, version

if TYPE_CHECKING:
    from earlab.core.locate import Locator
    from earlab.workspace import Workspace

_CHECKED = "gallery checked for doubles up to"


class EarMatch(NamedTuple):
    """One of a candidate's ears, its own score, and whether it is opposite to the probe."""

    entry: GalleryEntry
    score: float
    opposite: bool


class Gallery(Searchable):
    """A workspace's enrolled ears. Any thread may use it."""

    def __init__(self, workspace: "Workspace") -> None:
        self._workspace, self._store = workspace, workspace.store
        self._lock = threading.RLock()
        self._templates = Templates(workspace)
        self._shard: tuple[object, Shard] | None = None
        self._fitted: tuple[object, FittedSearch] | None = None

    def __len__(self) -> int:
        """Return the number of ears."""
        return int(self._store.value("SELECT count(*) FROM gallery"))

    def enroll(
        self,
        source: PathLike | Iterable[Sample],
        whole: bool = False,
        progress: Progress = silent,
        cluster: str | None = None,
        subjects: str | None = None,
    ) -> Enrolment:
        """Add ears, locating those that have no ellipse. Those already enrolled are passed over.

        Parameters
        ----------
        source : path or iterable of Sample
            A manifest, a folder of people's photos, a workspace with labels, or samples.
        whole : bool
            Each image is already a normalised ear.
        cluster : str, optional
            The address of a Dask scheduler whose workers see the same files.
        subjects : str, optional
            What names the subject in a folder, as for `read_samples`.

        Returns
        -------
        Enrolment
        """
        from earlab.workspace.datasets import read_people, stale_labels  # Slow to import.

        if isinstance(source, str | os.PathLike):
            samples, stale = read_people(source, subjects), stale_labels(source)
        else:
            samples, stale = list(source), []
        report = Enroller(self._workspace, whole).run(samples, cluster, progress)
        report.failed += stale
        # The mark is stored, so that the ears of a run that was stopped are checked by the next.
        checked, (newest, _) = self._store.setting(_CHECKED, 0), version(self._store)
        if newest > checked:
            report.doubles = self._duplicate_finder(progress).by_ears(checked)
            self._store.set_setting(_CHECKED, newest)
        return report

    def matcher(self) -> WorkspaceMatcher:
        """Return the matcher that the default method searches this gallery with."""
        return self._templates.matcher()

    def matches(self, ranking: Ranking, candidate: Candidate) -> list[EarMatch]:
        """Return all of a candidate's ears that were searched, each with its score, best first."""
        probe, scores = ranking.probes[candidate.probe], candidate.ear_scores
        matches = [
            EarMatch(entry, scores[entry.id], is_opposite(probe, entry.side))
            for entry in entries_by_id(self._workspace, scores).values()
        ]
        return sorted(matches, key=lambda match: -match.score)

    def explain(self, ranking: Ranking, entry: GalleryEntry, probe: int = 0) -> Explanation | None:
        """Say where an enrolled ear agrees with one of a ranking's probes.

        Returns
        -------
        Explanation or None
            Its grid lies over the enrolled ear, so `probe_points` are on that ear and
            `reference_points` on the search's probe. None if the method's features have no places.
        """
        matcher = find_matcher(ranking.method, self.matcher())
        stored = read_references(self._store, matcher.id, [entry.id])
        template = stored[0].template if stored else matcher.template(*self.picture(entry))
        return matcher.explain(template, ranking.templates[probe])

    def holds(self, whole: bool) -> bool:
        """Say whether any ear was enrolled as a whole image or, if not `whole`, by its ellipse."""
        query = "SELECT 1 FROM gallery WHERE (cx IS NULL) = ? LIMIT 1"
        return bool(self._store.value(query, [whole]))

    def subjects(self, containing: str = "", limit: int = -1) -> dict[str, int]:
        """Return each subject's number of ears, in the order of their names."""
        rows = self._store.rows(
            "SELECT subject, count(*) FROM gallery GROUP BY subject"
            " HAVING count(*) AND (:text = '' OR instr(name_key(subject), :text))"
            " ORDER BY subject LIMIT :limit",
            {"text": name_key(containing), "limit": limit},
        )
        return dict(map(tuple, rows))

    def attributes(self) -> dict[str, list[str]]:
        """Return the attributes that an `EarFilter` can ask for, each with its first 100 values."""
        return read_attributes(self._store)

    def entries(self, subject: str | None = None) -> list[GalleryEntry]:
        """Return a subject's ears, or everybody's. An exact spelling of the name comes first."""
        if subject is None:
            return read_entries(self._workspace, "TRUE")
        exact = read_entries(self._workspace, "subject = ?", [subject])
        return exact or read_entries(self._workspace, "name_key(subject) = ?", [name_key(subject)])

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
        """Return the images that gave no ear to enrol, each with its ear once that is labelled.

        An image drops out when its ear is enrolled, or when it is labelled as having none.
        """
        return [each.sample for each in self.missed_images()]

    def missed_images(self) -> list[MissedImage]:
        """Return what `missed` does, with the reason for each."""
        return read_missed(self._workspace)

    def dismiss(self, samples: Iterable[Sample]) -> None:
        """Take images off the list of `missed` ones, without enrolling them."""
        with self._store.transaction() as db:
            keys = [(self._workspace.images.find(x.image), x.subject) for x in samples]
            db.executemany("DELETE FROM gallery_missed WHERE image_id = ? AND subject = ?", keys)

    def doubles(self, progress: Progress = silent) -> list[Duplicate]:
        """Return the pairs of subjects that seem to be one person, the most alike first."""
        finder = self._duplicate_finder(progress)
        by_ears = finder.by_ears()
        known = {frozenset([x.first.subject, x.second.subject]) for x in by_ears}
        return by_ears + [
            x for x in finder.by_names() if {x.first.subject, x.second.subject} not in known
        ]

    def rename(self, subject: str, name: str) -> str:
        """Give a subject a name that nobody else has, and return it as it is stored."""
        return rename_subject(self._store, subject, name)

    def merge(self, subjects: Iterable[str], name: str) -> str:
        """Put several subjects' ears under one name, and return it as it is stored."""
        return merge_subjects(self._store, subjects, name)

    def delete(self, subjects: Iterable[str]) -> Deletion:
        """Remove people for good from the gallery, the labels and the reference populations.

        Their photos and the case logs are not touched.

        Returns
        -------
        Deletion
            What was removed, and the cases that still name them.
        """
        report = delete_people(self._workspace, subjects)
        self._forget()
        purge(self._workspace)
        return report

    def delete_entries(self, entries: Iterable[GalleryEntry]) -> None:
        """Remove single ears from the gallery for good. Their labels stay."""
        delete_ears(self._workspace, [entry.id for entry in entries])
        self._forget()
        purge(self._workspace)

    def shard(self, scope: Scope, progress: Progress = silent) -> Shard:
        """Return this gallery's part in a search: the last one, if nothing has changed since."""
        with self._lock:
            matcher, scope = self.matcher(), scope.narrowed(self._store)
            state = self._state(matcher.id, scope)
            if not self._shard or self._shard[0] != state:
                self._shard = None
                index = self._templates.index(matcher, progress)
                self._shard = state, Shard(self._workspace, matcher, index, scope)
            return self._shard[1]

    def _locator(self) -> "Locator":
        return self._workspace.locator()

    def _prepare(self, method: Method, scope: Scope, progress: Progress) -> Search:
        if is_default(method):
            shard = self.shard(scope, progress)
            return TemplateSearch(self.matcher(), lambda calls: [calls[0](shard)], 1, scope)
        matcher, scope = find_matcher(method), scope.narrowed(self._store)
        state = self._state((method, matcher.id), scope)
        if not (fitted := self._fitted) or fitted[0] != state:
            fitted = state, FittedSearch([self._workspace], method, matcher, scope, progress)
            self._fitted = fitted
        return fitted[1]

    def _state(self, model: object, scope: Scope) -> object:
        newest, _ = current = version(self._store)
        if not newest:
            raise EarLabError("the gallery is empty: enrol some people first")
        return model, scope, current

    def _duplicate_finder(self, progress: Progress) -> DuplicateFinder:
        matcher = self.matcher()
        index = self._templates.index(matcher, progress)
        return DuplicateFinder(self._workspace, matcher, index, progress)

    def _forget(self) -> None:
        """Drop all that is held in memory for searching."""
        self._templates = Templates(self._workspace)
        self._shard = self._fitted = None
