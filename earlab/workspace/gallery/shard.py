"""One gallery's part in a search with its own matcher. This runs here, or on a cluster's worker."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from sqlite3 import Row
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from earlab.core.arrays import Array
from earlab.core.geometry import Side
from earlab.core.match import Template, WorkspaceMatcher
from earlab.core.match.index import VectorIndex
from earlab.core.parallel import in_threads
from earlab.workspace.gallery.filters import Scope
from earlab.workspace.gallery.records import SQL_IN, GalleryEntry, entries_by_id, in_params
from earlab.workspace.gallery.templates import Reference, read_references

if TYPE_CHECKING:
    from earlab.workspace import Workspace

SHORTLIST = 1000
"""How many ears are scored in full. A gallery of up to twice this is held in memory."""

_SAMPLE_SUBJECTS, _SAMPLE_EARS = 200, 500
_READ_BATCH = 125


class ShardFacts(NamedTuple):
    """A gallery's folder and matcher, and how many ears and subjects are within a search."""

    workspace: Path
    model_id: str
    size: int
    people: int


class ScoredEar(NamedTuple):
    """An enrolled ear, and its score for each probe."""

    id: int
    subject: str
    side: Side | None
    scores: list[float]


class Shortlist(NamedTuple):
    """The nearest ears, and a sample of subjects. With no `sample`, `nearest` is every ear."""

    nearest: list[ScoredEar]
    sample: list[ScoredEar] | None


class Shard:
    """The ears of one gallery that are within a scope, as they were when this was made."""

    def __init__(
        self, workspace: "Workspace", matcher: WorkspaceMatcher, index: VectorIndex, scope: Scope
    ) -> None:
        self._workspace, self._store = workspace, workspace.store
        self._matcher, self._index, self._scope = matcher, index, scope
        self._allowed = self._rows_within(scope)
        self._ids = index.ids if self._allowed is None else index.ids[self._allowed]

    def facts(self) -> ShardFacts:
        """Return what a search says of this gallery."""
        return ShardFacts(self._workspace.folder, self._matcher.id, len(self._ids), self._people)

    def shortlist(self, probes: Sequence[Template], subjects: int) -> Shortlist:
        """Score the nearest ears, widening the net until it holds so many `subjects`."""
        if len(self._ids) <= 2 * SHORTLIST:
            return Shortlist(self._score(probes, self._everyone), None)
        centre = np.mean([probe.vector for probe in probes], axis=0)
        nearest, count, taken = list[ScoredEar](), SHORTLIST, np.empty(0, np.int64)
        while len(taken) < len(self._ids) and len({ear.subject for ear in nearest}) < subjects:
            ids = self._index.nearest(centre, count, self._allowed)
            nearest += self._read_and_score(probes, np.setdiff1d(ids, taken).tolist())
            count, taken = 4 * count, ids
        return Shortlist(nearest, self._score(probes, self._sample))

    def further_ears(
        self, probes: Sequence[Template], subjects: Iterable[str], scored: set[int]
    ) -> list[ScoredEar]:
        """Score these subjects' ears, but for those that are `scored` already."""
        return self._read_and_score(probes, sorted(set(self._ids_of(subjects)) - scored))

    def entries(self, ids: Iterable[int]) -> dict[int, GalleryEntry]:
        """Return those of these ears that are still enrolled."""
        return entries_by_id(self._workspace, ids)

    def _rows_within(self, scope: Scope) -> Array | None:
        """Return the index's rows that may be searched, or None for all."""
        if str(scope.among):
            condition, values = scope.condition()
            query = f"SELECT group_concat(id) FROM gallery WHERE {condition}"
            within = np.fromstring(self._store.value(query, values) or "", np.int64, sep=",")
            return np.flatnonzero(np.isin(self._index.ids, within))
        if left_out := [row["id"] for row in self._left_out]:
            return np.flatnonzero(np.isin(self._index.ids, left_out, invert=True))
        return None

    @cached_property
    def _left_out(self) -> list[Row]:
        query = f"SELECT id, subject FROM gallery WHERE sha256 {SQL_IN}"
        return self._store.rows(query, in_params(self._scope.left_out))

    @cached_property
    def _people(self) -> int:
        if str(self._scope.among):
            condition, values = self._scope.condition()
            query = f"SELECT count(DISTINCT subject) FROM gallery WHERE {condition}"
            return int(self._store.value(query, values))
        # The index of subjects alone is read, which is several times as quick.
        everybody = int(self._store.value("SELECT count(DISTINCT subject) FROM gallery"))
        affected = {row["subject"] for row in self._left_out}
        return everybody - sum(not self._ids_of([subject]) for subject in affected)

    @cached_property
    def _everyone(self) -> list[Reference]:
        return read_references(self._store, self._matcher.id, self._ids.tolist())

    @cached_property
    def _sample(self) -> list[Reference]:
        """The ears of some subjects, the same for every search."""
        ids = np.random.default_rng(0).choice(self._ids, _SAMPLE_SUBJECTS).tolist()
        query = "SELECT subject FROM json_each(?) AS drawn JOIN gallery ON gallery.id = drawn.value"
        chosen: list[int] = []
        for subject in dict.fromkeys(row[0] for row in self._store.rows(query, in_params(ids))):
            if len(chosen) < _SAMPLE_EARS:
                chosen += self._ids_of([subject])[: _SAMPLE_EARS // 20]
        return read_references(self._store, self._matcher.id, chosen)

    def _ids_of(self, subjects: Iterable[str]) -> list[int]:
        query = f"SELECT id FROM gallery WHERE subject {SQL_IN}"
        ids = np.array([row[0] for row in self._store.rows(query, in_params(subjects))], np.int64)
        if not len(self._ids):
            return []
        places = np.searchsorted(self._ids, ids).clip(max=len(self._ids) - 1)
        within: list[int] = ids[self._ids[places] == ids].tolist()
        return within

    def _read_and_score(self, probes: Sequence[Template], ids: list[int]) -> list[ScoredEar]:
        """Work on all cores, which also overlaps the waits where templates come from the disk."""

        def read_and_score(start: int) -> list[ScoredEar]:
            batch = ids[start : start + _READ_BATCH]
            return self._score(probes, read_references(self._store, self._matcher.id, batch))

        starts = range(0, len(ids), _READ_BATCH)
        return [ear for ears in in_threads(read_and_score, starts) for ear in ears]

    def _score(self, probes: Sequence[Template], ears: Sequence[Reference]) -> list[ScoredEar]:
        templates = [ear.template for ear in ears]
        alike = np.array([self._matcher.scores(probe, templates) for probe in probes])
        return [
            ScoredEar(ear.id, ear.subject, ear.side, scores)
            for ear, scores in zip(ears, alike.T.tolist(), strict=True)
        ]
