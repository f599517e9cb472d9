"""Finding one ear that is enrolled under two names."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from earlab.core.progress import Progress, Step
from earlab.workspace.gallery.records import SQL_IN, GalleryEntry, entries_by_id, in_params
from earlab.workspace.gallery.templates import Reference, Templates

if TYPE_CHECKING:
    from earlab.workspace import Workspace

# A pair must stand out by this much more than in a search, since every pair in the gallery has
# had its chance to score high.
LEAD = 1.5
_BATCH = 512
_NEIGHBOURS = 64  # Many of them are further ears of the same few subjects.
_STRANGERS = 8


class Duplicate(NamedTuple):
    """Two subjects' ears that are far more alike than strangers' are; the older one is first."""

    first: GalleryEntry
    second: GalleryEntry
    score: float

    def __str__(self) -> str:
        first, second, score = self
        why = "are the same file" if first.sha256 == second.sha256 else f"score {score:.1f}"
        return (
            f"{first.subject} and {second.subject} may be one person: "
            f"{first.image.name} and {second.image.name} {why}"
        )


class DuplicateFinder:
    """One look through the gallery."""

    def __init__(self, workspace: "Workspace", templates: Templates, progress: Progress) -> None:
        self._workspace, self._templates, self._progress = workspace, templates, progress
        self._matcher = workspace.matcher()
        self._index = templates.index(self._matcher, progress)

    def find(self, after_id: int = 0) -> list[Duplicate]:
        """Check each ear newer than `after_id`. Two names are reported once, by their best pair."""
        ids = self._index.ids()
        new = ids[ids > after_id].tolist()
        best: dict[frozenset[str], tuple[float, list[int]]] = {}
        for start in range(0, len(new), _BATCH):
            self._progress(Step("Looking for one ear under two names", start, len(new)))
            forth = list(self._suspects(new[start : start + _BATCH]))
            others = [other.id for _, other, _ in forth]
            back = {(ear.id, other.subject) for ear, other, _ in self._suspects(others)}
            for ear, other, score in forth:
                if (other.id, ear.subject) in back:
                    names = frozenset([ear.subject, other.subject])
                    pair = score, sorted([ear.id, other.id])
                    best[names] = max(pair, best.get(names, pair))
        entries = entries_by_id(self._workspace, (x for _, pair in best.values() for x in pair))
        return [
            Duplicate(entries[first], entries[second], score)
            for score, (first, second) in sorted(best.values(), reverse=True)
            if first in entries and second in entries
        ]

    def _suspects(self, ids: list[int]) -> Iterator[tuple[Reference, Reference, float]]:
        """Yield each of these ears with any other subject's ear that stands out for it."""
        matcher, size = self._matcher, len(self._index)
        if not (ears := self._templates.references(matcher, ids)):
            return
        near = self._index.nearest(np.array([ear.template.vector for ear in ears]), _NEIGHBOURS)
        query = f"SELECT id, subject FROM gallery WHERE id {SQL_IN}"
        rows = self._workspace.store.rows(query, in_params(np.unique(near).tolist()))
        subjects = dict(map(tuple, rows))
        for ear, neighbours in zip(ears, near.tolist(), strict=True):
            nearest: dict[str, int] = {}
            for other_id in neighbours:
                nearest.setdefault(subjects.get(other_id, ear.subject), other_id)
            nearest.pop(ear.subject, None)
            others = self._templates.references(matcher, list(nearest.values())[:_STRANGERS])
            scores = matcher.scores(ear.template, [other.template for other in others]).tolist()
            for at, (other, score) in enumerate(zip(others, scores, strict=True)):
                rivals = [] if other.sha256 == ear.sha256 else scores[:at] + scores[at + 1 :]
                if matcher.stands_out(score - LEAD, size**2, rivals):
                    yield ear, other, score
