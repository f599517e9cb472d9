"""A calibration: which pairs of ears get a likelihood ratio, and what it is."""

import json
import math
from dataclasses import asdict, dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike, shipped, write_atomically
from earlab.core.geometry import Ear, Side
from earlab.core.likelihood.ratios import LogisticCalibration, in_words, rounded
from earlab.core.match import Template, WorkspaceMatcher
from earlab.core.quality import detail_px

FORMAT = 1
SIZES_PX = (96, 48, 24)  # The least height of each band.
# Turning the head narrows the ellipse, so views are told apart by the log ratio of its aspects.
VIEWS = {"similar": 0.25, "different": 0.6}
NARROWEST = 0.33  # A narrower ellipse is an ear seen edge on.
TIPPETT_AT = np.linspace(-4, 4, 41)
_COLUMNS = "{:<32}{:>7}{:>8}{:>11}{:>7}{:>7}{:>10}{:>14}"
_MAX_FILE_BYTES = 1_000_000


class EarObservation(NamedTuple):
    """One ear, as a comparison needs it. `pixels` is its height in original pixels, less blur."""

    template: Template
    side: Side | None
    pixels: float
    aspect: float


def observe_ear(
    matcher: WorkspaceMatcher, image: Image, ear: Ear, enlarged: float = 1.0
) -> EarObservation:
    """Describe an ear in an image that is `enlarged` times as tall as it was recorded."""
    pixels = min(2 * ear.semi_major / enlarged, detail_px(image, ear))
    return EarObservation(
        matcher.template(image, ear), ear.side, pixels, ear.semi_minor / ear.semi_major
    )


class Condition(NamedTuple):
    """The band of the smaller ear's size, and how the two views differ."""

    size_px: int
    view: str

    def __str__(self) -> str:
        above = [size for size in SIZES_PX if size > self.size_px]
        size = f"{self.size_px} to {min(above)} px" if above else f"{self.size_px} px or more"
        return f"{size}, {self.view} views"


def condition_of(first: EarObservation, second: EarObservation) -> Condition | str:
    """Return a pair's condition, or the reason that it has none."""
    if not (first.side and second.side):
        return "the side of an ear is not known"
    if first.side != second.side:
        return "these are opposite ears, and a person's two ears differ"
    if (pixels := min(first.pixels, second.pixels)) < SIZES_PX[-1]:
        return (
            f"an ear is too small or blurred: it holds about {int(pixels)} px of detail from top "
            f"to lobe, and {SIZES_PX[-1]} are needed"
        )
    if min(first.aspect, second.aspect) < NARROWEST:
        return "an ear is seen nearly edge on"
    turn = abs(math.log(first.aspect / second.aspect))
    if (view := next((name for name, most in VIEWS.items() if turn <= most), None)) is None:
        return "the two views differ by more than any that were validated"
    return Condition(next(size for size in SIZES_PX if pixels >= size), view)


@dataclass(frozen=True, slots=True)
class ConditionCalibration:
    """One condition's fit and bounds, with its validation on people left out of the fit."""

    condition: Condition
    line: LogisticCalibration
    bounds: tuple[float, float]
    people: int
    genuine_pairs: int
    impostor_pairs: int
    cllr: float
    worst_cllr: float  # That of the hardest source of images.
    cllr_min: float
    misleading_genuine: float  # The share of genuine pairs with a ratio below 1.
    misleading_impostor: float
    tippett_genuine: tuple[float, ...]  # Shares at or above `TIPPETT_AT`.
    tippett_impostor: tuple[float, ...]

    @property
    def valid(self) -> bool:
        """Whether its ratios were better than saying nothing."""
        return max(self.cllr, self.worst_cllr) < 1 and self.bounds[0] < self.bounds[1]

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        """Return the cell that `dataclasses.asdict` and JSON stored."""
        (size, view), (slope, offset, penalised) = values["condition"], values["line"]
        line, (low, high) = (
            LogisticCalibration(float(slope), float(offset), bool(penalised)),
            values["bounds"],
        )
        if not (0 < line.slope < 1e9 and abs(line.offset) < 1e9 and -99 < low <= 0 <= high < 99):
            raise ValueError("a slope or a bound is impossible")
        parts: dict[str, Any] = {
            item.name: item.type(values[item.name])
            for item in fields(cls)
            if isinstance(item.type, type) and item.type in (int, float)
        }
        for name in ("tippett_genuine", "tippett_impostor"):
            parts[name] = tuple(np.array(values[name], float).reshape(len(TIPPETT_AT)).tolist())
        return cls(Condition(int(size), str(view)), line, (float(low), float(high)), **parts)


@dataclass(frozen=True, slots=True)
class LikelihoodRatio:
    """What a comparison found: a ratio with what it rests on, or why there is none."""

    score: float | None
    log10_lr: float | None = None
    withheld: str | None = None
    clipped: bool = False
    population: str | None = None
    cell: ConditionCalibration | None = None

    def sentences(self) -> list[str]:
        """Return the finding in words. A ratio never goes without its population."""
        if self.log10_lr is None or self.cell is None:
            return [
                f"No likelihood ratio is given: {self.withheld}.",
                "This is not a ratio of 1: the score's weight is unknown.",
            ]
        low, high = (rounded(10**bound) for bound in self.cell.bounds)
        clip = f"The ratio is clipped: validation supports only {low} to {high}."
        worst = self.cell.worst_cllr
        hardest = f", and {worst:.2f} on the hardest source" if worst > self.cell.cllr else ""
        return [
            in_words(self.log10_lr),
            *([clip] if self.clipped else []),
            f"Population: {self.population}",
            f"Condition: {self.cell.condition}, allowing for blur; Cllr {self.cell.cllr:.2f} on "
            f"{self.cell.people:,} people, each left out of the fit{hardest}.",
        ]

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        """Return the weight that `dataclasses.asdict` and JSON stored."""
        cell: Any = values["cell"] and ConditionCalibration.from_json(values["cell"])
        return cls(**values | {"cell": cell})


@dataclass(frozen=True, slots=True)
class Calibration:
    """Fitted numbers that turn one matcher's scores into ratios, for one population."""

    matcher: str
    population: str
    cells: tuple[ConditionCalibration, ...]

    def weigh(
        self, matcher: WorkspaceMatcher, questioned: EarObservation, reference: EarObservation
    ) -> LikelihoodRatio:
        """Score two ears, and give the ratio if their condition is validated."""
        score = float(matcher.scores(questioned.template, [reference.template])[0])
        if matcher.id != self.matcher:
            reason = "the calibration was made for another matcher; make one with earlab calibrate"
            return LikelihoodRatio(score, withheld=reason)
        condition = condition_of(questioned, reference)
        if isinstance(condition, str):
            return LikelihoodRatio(score, withheld=condition)
        cell = next((cell for cell in self.cells if cell.condition == condition), None)
        if not (cell and cell.valid):
            fault = "did not pass validation" if cell else "had too few people to calibrate"
            return LikelihoodRatio(score, withheld=f"this condition ({condition}) {fault}")
        free = float(cell.line.log10_lr(np.array(score)))
        ratio = min(max(free, cell.bounds[0]), cell.bounds[1])
        return LikelihoodRatio(score, ratio, None, ratio != free, self.population, cell)

    def table(self) -> list[str]:
        """Return the validation of each condition, as lines of text."""
        head = (
            "condition",
            "people",
            "same",
            "different",
            "Cllr",
            "worst",
            "Cllr-min",
            "log10 bounds",
        )
        rows = [
            (
                *(str(c.condition), c.people, c.genuine_pairs, c.impostor_pairs),
                *(f"{c.cllr:.3f}", f"{c.worst_cllr:.3f}", f"{c.cllr_min:.3f}"),
                "{:+.2f} {:+.2f}".format(*c.bounds) if c.valid else "withheld",
            )
            for c in self.cells
        ]
        return [_COLUMNS.format(*row) for row in (head, *rows)]

    def to_json(self) -> str:
        """Return the stored form."""
        return json.dumps({"format": FORMAT, **asdict(self)}) + "\n"

    def save(self, path: PathLike) -> None:
        """Write the calibration as JSON."""
        write_atomically(path, self.to_json().encode())

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Return the calibration that `to_json` stored."""
        try:
            values = json.loads(text)
            if values["format"] > FORMAT:
                raise EarLabError("a calibration from a newer EarLab: upgrade")
            cells = tuple(map(ConditionCalibration.from_json, values["cells"]))
            return cls(str(values["matcher"]), str(values["population"]), cells)
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
            raise EarLabError(f"not a calibration, or a damaged one ({error})") from error


def load_calibration(path: PathLike | None = None) -> Calibration:
    """Read a calibration's file, or return the shipped one."""
    if path is None:
        return _shipped()
    try:
        with Path(path).open("rb") as file:
            return Calibration.from_json(file.read(_MAX_FILE_BYTES))
    except OSError as error:
        raise FileError(path, error.strerror or "cannot be read") from error
    except EarLabError as error:
        raise FileError(path, str(error)) from error


def shipped_calibration_path() -> Path:
    """Return the file of the calibration that ships with EarLab."""
    return shipped("resources") / "models" / "calibration.json"


@cache
def _shipped() -> Calibration:
    return load_calibration(shipped_calibration_path())
