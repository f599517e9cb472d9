"""Calibrations of format 1, which have one curve for each band of size and view.

They weigh one image against one, on the matcher's own score.
"""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from earlab.core.likelihood.curve import Validation
from earlab.core.likelihood.observation import EarObservation, too_small
from earlab.core.likelihood.ratios import LogisticCalibration

SIZES_PX = (96, 48, 24)  # The least height of each band.
VIEWS = {"similar": 0.25, "different": 0.6}  # The greatest log ratio of the ellipses' aspects.
NARROWEST = 0.33


class Condition(NamedTuple):
    """The band of the smaller ear's size, and how the two views differ."""

    size_px: int
    view: str

    def __str__(self) -> str:
        above = [size for size in SIZES_PX if size > self.size_px]
        size = f"{self.size_px} to {min(above)} px" if above else f"{self.size_px} px or more"
        return f"{size}, {self.view} views"


class Band(NamedTuple):
    """One condition's curve and its validation."""

    condition: Condition
    line: LogisticCalibration
    bounds: tuple[float, float]
    validation: Validation

    @property
    def valid(self) -> bool:
        """Whether its ratios were better than saying nothing."""
        worst = max(self.validation.cllr, self.validation.worst_cllr)
        return worst < 1 and self.bounds[0] < self.bounds[1]


def read_band(values: dict[str, Any]) -> Band:
    """Return one of the ``cells`` of a stored calibration, or the ``cell`` of a logged result."""
    size, view = values["condition"]
    slope, offset, penalised = values["line"]
    low, high = values["bounds"]
    if not (0 < slope < 1e9 and abs(offset) < 1e9 and -99 < low <= 0 <= high < 99):
        raise ValueError("a slope or a bound is impossible")
    condition = Condition(int(size), str(view))
    line = LogisticCalibration(float(slope), float(offset), bool(penalised))
    # The number of sources was not stored. With one, the worst Cllr is the Cllr.
    sources = 1 if math.isclose(values["cllr"], values["worst_cllr"], abs_tol=1e-3) else 2
    validation = Validation.from_json(values | {"condition": str(condition), "sources": sources})
    return Band(condition, line, (float(low), float(high)), validation)


@dataclass(frozen=True, slots=True)
class BandedCalibration:
    """A calibration of format 1. `text` is its stored form."""

    matcher: str
    population: str
    cells: tuple[Band, ...]
    text: str = field(repr=False)

    def band(self, first: EarObservation, second: EarObservation) -> Band | str:
        """Return a pair's band, or the reason that it has none."""
        condition = _condition_of(first, second)
        if isinstance(condition, str):
            return condition
        band = next((band for band in self.cells if band.condition == condition), None)
        if band is None:
            return f"this condition ({condition}) had too few people to calibrate"
        if not band.valid:
            return f"this condition ({condition}) did not pass validation"
        return band

    def to_json(self) -> str:
        """Return the stored form."""
        return self.text


def _condition_of(first: EarObservation, second: EarObservation) -> Condition | str:
    if not (first.side and second.side):
        return "the side of an ear is not known"
    if first.side != second.side:
        return "these are opposite ears, which this calibration has not validated"
    if (size_px := min(first.size_px, second.size_px)) < SIZES_PX[-1]:
        return too_small(size_px, SIZES_PX[-1])
    if min(first.aspect, second.aspect) < NARROWEST:
        return "an ear is seen nearly edge on"
    turn = abs(math.log(first.aspect / second.aspect))
    if (view := next((name for name, most in VIEWS.items() if turn <= most), None)) is None:
        return "the two views differ by more than any that were validated"
    return Condition(next(size for size in SIZES_PX if size_px >= size), view)
