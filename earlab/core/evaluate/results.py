"""What an evaluation returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from earlab.core.arrays import Array
from earlab.core.errors import FileError
from earlab.core.evaluate.bootstrap import Estimate
from earlab.core.evaluate.detection import DetectionOutcome
from earlab.core.evaluate.identification import SearchResults
from earlab.core.geometry import Ear
from earlab.core.sample import Sample

if TYPE_CHECKING:
    from earlab.core.evaluate.evaluation import Setup


class Mistake(NamedTuple):
    """An error in words, with the images that show it as ``(caption, sample, ear)``."""

    sample: Sample
    what: str
    views: list[tuple[str, Sample, Ear | None]]


@dataclass(slots=True)
class Evaluation:
    """One method's results.

    Attributes
    ----------
    name : str
        What the method is called in tables and plots.
    models : dict
        The id of each model that was used.
    ears : dict
        The ear that was used for each sample that was read, by position.
    problems : list of FileError
        Images that could not be used. Each counts as a failure.
    figures : dict
        Lists of figures under their headings.
    ratios : two arrays, optional
        Genuine and impostor log10 likelihood ratios, each calibrated on other people.
    """

    setup: "Setup"
    samples: Sequence[Sample]
    name: str = ""
    models: dict[str, str] = field(default_factory=dict)
    ears: dict[int, Ear | None] = field(default_factory=dict)
    problems: list[FileError] = field(default_factory=list)
    figures: dict[str, list[Estimate]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)
    detections: list[DetectionOutcome] = field(default_factory=list)
    record: SearchResults | None = None
    ratios: tuple[Array, Array] | None = None

    def figure(self, key: str) -> Estimate:
        """Return a figure by its key, such as ``rank_1``, ``eer`` or ``found``."""
        return {each.key: each for group in self.figures.values() for each in group}[key]


class MethodComparison(NamedTuple):
    """Several methods' results on the same ears and searches.

    Attributes
    ----------
    evaluations : dict
        Each method's results, by its name, in the order given.
    differences : dict
        For each method after the first, its ``rank_1`` and ``eer`` less the first one's, in
        percentage points. Each interval comes from drawing the same people for both.
    """

    evaluations: dict[str, Evaluation]
    differences: dict[str, list[Estimate]]

    @property
    def first(self) -> Evaluation:
        """The results of the method that the others are compared with."""
        return next(iter(self.evaluations.values()))
