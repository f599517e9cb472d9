"""Finding one person who is enrolled under two names."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from earlab.core.arrays import Array
from earlab.core.match import WorkspaceMatcher
from earlab.core.match.index import Neighbours, VectorIndex
from earlab.core.names import same_name
from earlab.core.progress import Progress, Step
from earlab.workspace.gallery.records import GalleryEntry, entries_by_id, read_entries
from earlab.workspace.gallery.subjects import look_alikes
from earlab.workspace.gallery.templates import Reference, read_references

if TYPE_CHECKING:
    from earlab.workspace import Workspace

LEAD, LEAD_PER_DECADE = 0.165, 0.0125
"""How far a pair must be from the nearest strangers' scores, towards an ear's score with itself.

It rises with each tenfold of ears, as more pairs have had their chance to score high.
"""

LEAD_ALONE = 0.5
"""The same, from a score of 0, where there are too few people to have strangers."""

MOST_SCORED = 20_000
"""How many ears, those whose nearest neighbour leads by most, are scored in full."""

_STRANGERS, _FEWEST_STRANGERS = 9, 2
_FEW_STRANGERS_COST = 3  # Their middle is then less certain.
_BATCH = 128
_ROWS_AT_ONCE = 65_536


class Duplicate(NamedTuple):
    """Two subjects who may be one, each shown by an ear; the older one is first.

    Their ears are far more alike than strangers' are, or else their names are the same.
    """

    first: GalleryEntry
    second: GalleryEntry
    score: float

    def __str__(self) -> str:
        first, second, score = self
        files = f"{first.image.name} and {second.image.name}"
        if same_name(first.subject, second.subject):
            why = "their names differ only in spacing, letter case or encoding"
        elif first.sha256 == second.sha256:
            why = f"{files} are the same file"
        else:
            why = f"{files} score {score:.2f}"
        return f"{first.subject} and {second.subject} may be one person: {why}"


class DuplicateFinder:
    """One look through the gallery."""

    def __init__(
        self,
        workspace: "Workspace",
        matcher: WorkspaceMatcher,
        index: VectorIndex,
        progress: Progress,
    ) -> None:
        self._workspace, self._store = workspace, workspace.store
        self._matcher, self._index, self._progress = matcher, index, progress
        self._lead = LEAD + LEAD_PER_DECADE * math.log10(max(100, len(index)))

    def by_ears(self, after_id: int = 0) -> list[Duplicate]:
        """Check each ear newer than `after_id`. Two names are reported once, by their best pair."""
        index, subjects = self._index, self._subjects()
        rows = np.flatnonzero(index.ids > after_id)
        neighbours = index.nearest_strangers(rows, subjects, _STRANGERS, self._progress)
        likeliest = np.sort(np.argsort(-_vector_lead(neighbours), kind="stable")[:MOST_SCORED])
        forth = self._outstanding(rows[likeliest], neighbours.rows[likeliest])
        # A pair must stand out for both of its ears, as a blurred ear is close to many.
        others = np.searchsorted(index.ids, sorted({other.id for _, other, _ in forth}))
        back = self._outstanding(others, index.nearest_strangers(others, subjects, _STRANGERS).rows)
        confirmed = {(ear.id, other.subject) for ear, other, _ in back}
        best: dict[frozenset[str], tuple[float, list[int]]] = {}
        for ear, other, score in forth:
            if (other.id, ear.subject) in confirmed:
                names = frozenset([ear.subject, other.subject])
                pair = score, sorted([ear.id, other.id])
                best[names] = max(pair, best.get(names, pair))
        entries = entries_by_id(self._workspace, (x for _, pair in best.values() for x in pair))
        return [
            Duplicate(entries[first], entries[second], score)
            for score, (first, second) in sorted(best.values(), reverse=True)
            if first in entries and second in entries
        ]

    def by_names(self) -> list[Duplicate]:
        """Return the subjects whose names are the same, as an old gallery may have them."""
        found = []
        for names in look_alikes(self._store):
            ears = [x for n in names for x in read_entries(self._workspace, "subject = ?", [n])[:1]]
            entries = {entry.id: entry for entry in ears}
            first, *others = read_references(self._store, self._matcher.id, entries)
            scores = self._matcher.scores(first.template, [other.template for other in others])
            for other, score in zip(others, scores.tolist(), strict=True):
                found.append(Duplicate(entries[first.id], entries[other.id], score))
        return found

    def _subjects(self) -> Array:
        """Return a number for the subject of each of the index's rows."""
        ids = self._index.ids
        subjects = np.zeros(len(ids), np.int64)
        query = "SELECT id, subject FROM gallery WHERE id BETWEEN ? AND ?"
        for start in range(0, len(ids), _ROWS_AT_ONCE):
            part = ids[start : start + _ROWS_AT_ONCE].tolist()
            names = {row[0]: row[1] for row in self._store.rows(query, [part[0], part[-1]])}
            subjects[start : start + len(part)] = [hash(names.get(each)) for each in part]
        return subjects

    def _outstanding(self, rows: Array, near: Array) -> list[tuple[Reference, Reference, float]]:
        """Score ears against their neighbours in full, and return the pairs that stand out."""
        ids, pairs = self._index.ids, []
        for start in range(0, len(rows), _BATCH):
            self._progress(Step("Looking for one ear under two names", start, len(rows)))
            groups = np.column_stack([rows[start : start + _BATCH], near[start : start + _BATCH]])
            wanted = ids[np.unique(groups[groups >= 0])].tolist()
            read = {x.id: x for x in read_references(self._store, self._matcher.id, wanted)}
            for group in groups:
                ear, *others = map(read.get, ids[group[group >= 0]].tolist())
                if ear:
                    pairs += self._stand_out(ear, [other for other in others if other])
        return pairs

    def _stand_out(
        self, ear: Reference, others: Sequence[Reference]
    ) -> list[tuple[Reference, Reference, float]]:
        templates = [each.template for each in (ear, *others)]
        own, *scores = self._matcher.scores(ear.template, templates).tolist()
        pairs = []
        for other, score in zip(others, scores, strict=True):
            # Copies of the ear under yet other names are no strangers.
            strangers = sorted(each for each in scores if each < score)
            if len(strangers) < _FEWEST_STRANGERS or other.sha256 == ear.sha256:
                needed = LEAD_ALONE * own
                if len(scores) - len(strangers) > _FEWEST_STRANGERS and other.sha256 != ear.sha256:
                    continue  # So many are as close that this says nothing.
            else:
                middle = strangers[len(strangers) // 2]
                lead = self._lead * (1 + _FEW_STRANGERS_COST / len(strangers))
                needed = middle + lead * (own - middle) + (middle - strangers[0])
            if score > needed:
                pairs.append((ear, other, score))
        return pairs


def _vector_lead(neighbours: Neighbours) -> Array:
    """Return how far each ear's nearest stranger leads the middle one, as a share of the room."""
    first, middle = neighbours.products[:, [0, _STRANGERS // 2]].clip(-1, 0.999).T
    lead: Array = (first - middle) / (1 - middle)
    return lead
