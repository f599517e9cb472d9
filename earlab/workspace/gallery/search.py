"""Ranking the gallery's subjects by their likeness to one person's probes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear
from earlab.core.imaging.load import as_image
from earlab.core.match.papers.classifiers import best_per_subject
from earlab.core.match.papers.descriptor_matcher import DescriptorMatcher
from earlab.core.match.patch.matcher import Template, subject_scores
from earlab.core.progress import Progress, Step
from earlab.workspace.executors import in_order
from earlab.workspace.gallery.records import (
    GalleryEntry,
    decode_picture,
    encode_picture,
    entries_by_id,
    read_entries,
    read_picture,
)
from earlab.workspace.gallery.templates import Reference, Templates

if TYPE_CHECKING:
    from earlab.workspace import Workspace

SHORTLIST = 1000  # The ears that are scored in full; a smaller gallery needs no FAISS.
_RIVALS = 20  # Further subjects, against whom the best must stand out.
# Only ears of one side can be weighed, so an opposite ear is shown only if it leads by this much.
_OPPOSITE_LEAD = 3
MAX_CLASSIC = 20_000  # The papers' vectors are long, and are all held in memory.


class Probe(NamedTuple):
    """An image and its ear, or None if it is all ear. `covered` is nonzero where painted over."""

    image: Image
    ear: Ear | None
    covered: Image | None = None


@dataclass(frozen=True, slots=True)
class Candidate:
    """A subject, shown by one of their most alike ears. A higher score is more alike.

    `opposite` says that this ear and the probe are from different sides of the head. `agreement`
    is the default matcher's map from 0 to 1 over the ear's region, NaN where nothing counted.
    """

    entry: GalleryEntry
    score: float
    opposite: bool
    agreement: Array | None = field(default=None, repr=False, compare=False)

    @property
    def subject(self) -> str:
        return self.entry.subject

    @property
    def image(self) -> Path:
        return self.entry.image


@dataclass(frozen=True, slots=True)
class Ranking:
    """Candidates, best first, with all that decided their order."""

    candidates: list[Candidate]
    stands_out: bool | None
    size: int
    people: int = 0
    method: str = "default"
    model_id: str = ""
    probes: tuple[Probe, ...] = field(default=(), repr=False, compare=False)
    among: str = ""


class DefaultSearch:
    """Shortlists ears by their vectors, then scores those in full."""

    def __init__(
        self, workspace: "Workspace", templates: Templates, leave_out: set[int], progress: Progress
    ) -> None:
        self._workspace, self._templates, self._leave_out = workspace, templates, leave_out
        self._matcher = workspace.matcher()
        self._index = templates.index(self._matcher, progress)
        self._size = len(self._index) - len(leave_out)
        self._all = None
        if len(self._index) <= SHORTLIST:
            self._all = self._references(self._index.ids())

    def __call__(self, probes: Sequence[Probe], top: int) -> Ranking:
        """Rank by the mean, over the probes, of each subject's score."""
        matcher = self._matcher
        templates = [matcher.template(*probe) for probe in probes]
        references = self._shortlist(templates, top) if self._all is None else self._all
        if not references:
            return Ranking([], False, 0)
        scores = self._scores(templates, references)
        if self._all is None:
            references, scores = self._finalists(templates, references, scores, top + _RIVALS)
        stored = [reference.template for reference in references]
        _, labels = np.unique([ear.subject for ear in references], return_inverse=True)
        best = subject_scores(scores, labels).values
        opposite = np.not_equal.outer(*([x.mirrored for x in part] for part in (templates, stored)))
        shown = best_per_subject(scores - _OPPOSITE_LEAD * opposite, labels).rows
        leaders = _leaders(best, shown, top)
        entries = entries_by_id(self._workspace, (references[row].id for _, _, row in leaders))
        candidates = [
            _candidate(entry, score, probes[at], matcher.agreement(templates[at], stored[row]))
            for score, at, row in leaders
            if (entry := entries.get(references[row].id))
        ]
        *rivals, first = np.sort(best.mean(axis=0)).tolist()
        verdict = matcher.stands_out(first, self._size, rivals)
        people = len(self._workspace.gallery.subjects())
        return Ranking(
            candidates, verdict, self._size, people, "default", matcher.id, tuple(probes)
        )

    def _shortlist(self, templates: Sequence[Template], top: int) -> list[Reference]:
        """Return the nearest ears, widening the net until it holds well over `top` subjects."""
        centre, count = np.mean([template.vector for template in templates], axis=0), SHORTLIST
        while True:
            references = self._references(self._index.nearest(centre[None], count)[0])
            subjects = {ear.subject for ear in references}
            if len(subjects) >= top + _RIVALS or count >= len(self._index):
                return references
            count *= 4

    def _finalists(
        self, templates: Sequence[Template], references: list[Reference], scores: Array, count: int
    ) -> tuple[list[Reference], Array]:
        """Keep the leading subjects, and score their ears that were not on the shortlist too."""
        names, labels = np.unique([ear.subject for ear in references], return_inverse=True)
        leading = np.argsort(-subject_scores(scores, labels).values.mean(axis=0))[:count]
        kept = np.isin(labels, leading)
        ids = self._templates.ids_of(names[leading].tolist())
        more = self._references(np.setdiff1d(ids, [ear.id for ear in references]))
        finalists = [*compress(references, kept), *more]
        return finalists, np.hstack([scores[:, kept], self._scores(templates, more)])

    def _scores(self, templates: Sequence[Template], references: Sequence[Reference]) -> Array:
        stored = [reference.template for reference in references]
        return np.array([self._matcher.scores(template, stored) for template in templates])

    def _references(self, ids: Array) -> list[Reference]:
        wanted = (ear_id for ear_id in ids.tolist() if ear_id not in self._leave_out)
        return self._templates.references(self._matcher, wanted)


class ClassicSearch:
    """One of the papers' methods, fitted to the gallery's pictures."""

    def __init__(
        self,
        workspace: "Workspace",
        method: DescriptorMatcher,
        leave_out: set[int],
        progress: Progress,
    ) -> None:
        if (size := len(workspace.gallery)) > MAX_CLASSIC:
            raise EarLabError(
                f"the papers' methods take up to {MAX_CLASSIC:,} ears, and the gallery has "
                f"{size:,}: use the default method"
            )
        self._method = method
        self._entries = [x for x in read_entries(workspace, "TRUE") if x.id not in leave_out]
        subjects, features = [entry.subject for entry in self._entries], []
        method.check(subjects)
        for _, vector in in_order(
            lambda entry: method.features(*read_picture(workspace, entry)), self._entries
        ):
            if isinstance(vector, EarLabError):
                raise vector
            features.append(vector)
            progress(Step("Describing the gallery", len(features), len(subjects)))
        self._classifier = method.fit(np.array(features), subjects, progress)

    def __call__(self, probes: Sequence[Probe], top: int) -> Ranking:
        if any(probe.covered is not None and probe.covered.any() for probe in probes):
            raise EarLabError("only the default method can leave out covered parts")
        # Texture codes see a JPEG's blocks, so a probe is treated as the gallery's ears were.
        pictures = [decode_picture(encode_picture(as_image(x.image), x.ear), x.ear) for x in probes]
        features = np.array([self._method.features(*picture) for picture in pictures])
        candidates = [
            _candidate(self._entries[row], score, probes[at])
            for score, at, row in _leaders(*self._classifier.scores(features), top)
        ]
        method, people = self._method, len(self._classifier.subjects)
        return Ranking(
            candidates, None, len(self._entries), people, method.name, method.key, tuple(probes)
        )


def _leaders(scores: Array, rows: Array, top: int) -> list[tuple[float, int, int]]:
    """From ``[probe, subject]``, return the best subjects' mean score, best probe and its row."""
    means, probes = scores.mean(axis=0), scores.argmax(axis=0)
    order = np.argsort(-means, kind="stable")[:top]
    return [(float(means[at]), int(probes[at]), int(rows[probes[at], at])) for at in order]


def _candidate(
    entry: GalleryEntry, score: float, probe: Probe, agreement: Array | None = None
) -> Candidate:
    sides = {entry.side, probe.ear.side if probe.ear else None}
    return Candidate(entry, score, sides == {"left", "right"}, agreement)
