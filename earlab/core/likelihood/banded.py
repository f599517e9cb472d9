"""Calibrations of format 1, which have one curve for each band of size and view.

They weigh one image against one, on the matcher's own score.
"""

import math
from typing import Any, NamedTuple

from earlab.core.likelihood.curve import Curve, Validation
from earlab.core.likelihood.ratios import LogisticCalibration

SIZES_PX = (96, 48, 24)  # The least height of each band.
VIEWS = {"similar": 0.25, "different": 0.6}  # The greatest log ratio of the ellipses' aspects.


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
    curve: Curve
    validation: Validation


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
    return Band(condition, Curve(line, (float(low), float(high))), validation)
