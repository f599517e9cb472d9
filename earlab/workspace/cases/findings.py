"""What examiners record, and the inputs that each result is bound to. All of it is immutable."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Self

from earlab.core.align import Pairing
from earlab.core.enhance import Enhancement
from earlab.core.geometry import Ear
from earlab.core.likelihood.result import LikelihoodRatio
from earlab.workspace.cases.annotations import Annotation
from earlab.workspace.cases.views import View

Pair = tuple[str, str]
"""The two sides of a comparison: each is a person's label, or a single picture's."""


class PictureInput(NamedTuple):
    """One picture as a result saw it: the hash of its pixels, its ear, and the hash of its mask."""

    pixels: str | None
    ear: Ear | None
    cover: str | None = None

    def to_json(self) -> dict[str, Any]:
        """Return the form that the log keeps."""
        return {"pixels": self.pixels, "ear": self.ear and asdict(self.ear), "cover": self.cover}

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        """Undo `to_json`."""
        return cls(values["pixels"], values["ear"] and Ear(**values["ear"]), values["cover"])


Inputs = Mapping[str, PictureInput]
"""By exhibit."""


class ScoringModels(NamedTuple):
    """The ids of all else that decides a ratio. EarLab 0.1.0 logged only the first."""

    matcher: str
    calibration: str | None = None
    population: str | None = None


class WorksheetRow(NamedTuple):
    """A row's outcome, how the reference looks, a note, and the `exhibits` that show it."""

    outcome: str = ""
    reference: str = ""
    note: str = ""
    exhibits: tuple[str, ...] = ()


class Conclusion(NamedTuple):
    """An opinion, whose `level` is a key of `CONCLUSIONS`, and what its author had seen by then."""

    level: str
    reasons: str
    time: str
    after_score: bool
    after_findings: bool
    inputs: Inputs
    entry: int


class Scoring(NamedTuple):
    """A score with its ratio. `ratings` are the closed rows, by side, that it allowed for."""

    ratio: LikelihoodRatio
    inputs: Inputs
    ratings: Mapping[str, Mapping[str, str]]
    models: ScoringModels
    entry: int


class Reconciliation(NamedTuple):
    """What came of a talk over the `opinions` in those log entries. No `level` is no agreement."""

    level: str | None
    reasons: str
    operator: str
    time: str
    opinions: tuple[int, ...]


class Enhancing(NamedTuple):
    """An examiner's enhancement of one picture, with the hash of the `pixels` that it gave."""

    enhancement: Enhancement
    pixels: str
    library: str
    exhibit: str
    entry: int


class Figure(NamedTuple):
    """A view for the report, with its author's drawings and enhancements as they then were."""

    pair: Pair
    examiner: str
    caption: str
    view: View
    inputs: Inputs
    pairing: Pairing
    annotations: Mapping[str, tuple[Annotation, ...]]
    enhancements: Mapping[str, Enhancing]
    entry: int


@dataclass(frozen=True)
class Analysis:
    """One examiner's description of one side. `late` rows were changed after it was `locked`.

    At that time it may have been empty, or have given some rows as not visible.
    """

    notes: Mapping[str, str] = field(default_factory=dict)
    locked: str | None = None
    locked_empty: bool = False
    locked_unseen: frozenset[str] = frozenset()
    late: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Comparison:
    """One examiner's work on a pair. `late` rows were changed after concluding.

    `pairings` are keyed by the two pictures. `draft` holds reasons that are not yet recorded.
    """

    rows: Mapping[str, WorksheetRow] = field(default_factory=dict)
    late: frozenset[str] = frozenset()
    pairings: Mapping[tuple[str, str], Pairing] = field(default_factory=dict)
    draft: str | None = None
    conclusions: tuple[Conclusion, ...] = ()
    scorings: tuple[Scoring, ...] = ()
