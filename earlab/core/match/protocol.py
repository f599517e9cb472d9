"""What every matcher offers, and what more it needs to be a workspace's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from earlab.core.arrays import Array, Image, Points
from earlab.core.files import PathLike
from earlab.core.geometry import Ear
from earlab.core.match.fusion import Scores
from earlab.core.match.template import Template
from earlab.core.progress import Progress, silent


@dataclass(frozen=True, slots=True, eq=False)
class Explanation:
    """How each part of a probe compares with a reference, on a grid over the probe's ear.

    Points are in each ear's own frame, so ``ear.to_image(points)`` puts them on its photo.

    Attributes
    ----------
    probe_points, reference_points : array, [row, col, 2]
        The centre of each part in the probe, and of the part that it was matched to.
    part_size : (width, height)
        Of one part, in the ear's frame, where the ear is 2 by 2.
    distances : array, [row, col]
        One less the cosine of the two parts' features. NaN where a part did not count.
    agreement : array, [row, col]
        The same on a scale for display, from 0 (as strangers) to 1. NaN likewise.
    """

    probe_points: Points
    reference_points: Points
    part_size: tuple[float, float]
    distances: Array
    agreement: Array


class Ranker(Protocol):
    """A matcher with a gallery enrolled."""

    def scores(self, probes: Sequence[Template], alike: Array | None = None) -> Scores:
        """Return ``[probe, subject]``, with the subjects in sorted order.

        A caller who has the probes' `Matcher.score_matrix` already can pass it as `alike`.
        """


class Matcher(Protocol):
    """A method of recognition. A higher score is more alike, and threads may share a matcher."""

    @property
    def id(self) -> str:
        """Names all that decides a score. Templates compare only with those of the same id."""

    @property
    def learns_from_gallery(self) -> bool:
        """Whether `enrol` fits a classifier, so that `score_matrix` is not what ranks subjects."""

    def template(self, image: Array, ear: Ear | None, covered: Image | None = None) -> Template:
        """Describe an ear, or with None the whole image, leaving out where `covered` is nonzero."""

    def score_matrix(
        self,
        probes: Sequence[Template],
        references: Sequence[Template],
        progress: Progress = silent,
    ) -> Array:
        """Return ``[probe, reference]``: each pair's score, which depends on no other ear."""

    def check(self, subjects: Sequence[str]) -> None:
        """Refuse, before any work, a gallery that `enrol` would, given each image's subject."""

    def enrol(
        self, references: Sequence[Template], subjects: Sequence[str], progress: Progress = silent
    ) -> Ranker:
        """Prepare to rank subjects, given a gallery's templates and each one's subject."""

    def explain(self, probe: Template, reference: Template) -> Explanation | None:
        """Say where two ears agree, or return None if the method's features have no places."""


class WorkspaceMatcher(Matcher, Protocol):
    """A matcher that is one file and learns nothing from a gallery, so a workspace can adopt it."""

    def scores(self, probe: Template, references: Sequence[Template]) -> Array:
        """Return one probe's row of `score_matrix`, on the caller's thread."""

    def fuse(self, alike: Array, labels: Array) -> Scores:
        """Reduce ``[probe, ear]`` scores to one for each subject. `labels` numbers them from 0."""

    def mean_features(self, templates: Sequence[Template]) -> Array:
        """Return what the ears of a population have in common, for `centred`."""

    def centred(self, template: Template, mean: Array) -> Template:
        """Return a template less a population's mean, to compare with others that are centred."""

    def to_bytes(self) -> bytes:
        """Return the whole model as the content of one file."""

    def save(self, path: PathLike, force: bool = False) -> None:
        """Write the model's file. An existing file is replaced only with `force`."""


class PairwiseScorer(Protocol):
    """The part of a matcher that `PairwiseRanker` needs."""

    def score_matrix(self, probes: Sequence[Template], references: Sequence[Template]) -> Array: ...

    def fuse(self, alike: Array, labels: Array) -> Scores: ...


class PairwiseRanker:
    """The `Ranker` of a matcher that only fuses its scores for single ears."""

    def __init__(
        self, matcher: PairwiseScorer, references: Sequence[Template], subjects: Sequence[str]
    ) -> None:
        self._matcher, self._references = matcher, references
        self._labels = np.unique(np.array(subjects, object), return_inverse=True)[1]

    def scores(self, probes: Sequence[Template], alike: Array | None = None) -> Scores:
        """Return ``[probe, subject]``, with the subjects in sorted order."""
        if alike is None:
            alike = self._matcher.score_matrix(probes, self._references)
        return self._matcher.fuse(alike, self._labels)
