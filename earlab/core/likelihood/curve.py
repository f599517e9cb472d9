"""A calibration under one condition: its curve from score to ratio, and how that did."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np

from earlab.core.arrays import Array
from earlab.core.likelihood.ratios import LogisticCalibration

TIPPETT_AT = np.linspace(-4, 4, 41)
"""The log10 ratios at which a `Validation` holds its Tippett curves."""

PERCENTILES = np.arange(2.5, 100, 5)
"""Those at which the scores of true pairs are kept."""


def tempered(log10_lr: Array, temper: float, knee: float) -> Array:
    """Scale by `temper` the part of each log10 ratio that lies above the `knee`."""
    return np.where(log10_lr > knee, knee + temper * (log10_lr - knee), log10_lr)


class Curve(NamedTuple):
    """What turns a score into a ratio under one comparison's conditions: see `tempered`."""

    line: LogisticCalibration
    bounds: tuple[float, float]
    temper: float = 1.0
    knee: float = 0.0

    def log10_lr(self, score: float) -> tuple[float, bool]:
        """Return a score's ratio, and whether the bounds clipped it."""
        free = float(tempered(self.line.log10_lr(np.array(score)), self.temper, self.knee))
        ratio = min(max(free, self.bounds[0]), self.bounds[1])
        return ratio, ratio != free

    def scaled(self, factor: float) -> "Curve":
        """Return the curve whose log ratios are all `factor` times these."""
        line = self.line._replace(slope=self.line.slope * factor, offset=self.line.offset * factor)
        bounds = self.bounds[0] * factor, self.bounds[1] * factor
        return Curve(line, bounds, self.temper, self.knee * factor)


@dataclass(frozen=True, slots=True)
class Validation:
    """How a calibration did under one condition, on people who were left out of its fit."""

    condition: str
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
    sources: int = 1

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        """Return the validation that `dataclasses.asdict` and JSON stored."""
        parts: dict[str, Any] = {}
        for item in fields(cls):
            if item.type is int or item.type is float or item.type is str:
                parts[item.name] = item.type(values[item.name])
            else:
                curve = np.array(values[item.name], float).reshape(len(TIPPETT_AT))
                parts[item.name] = tuple(curve.tolist())
        return cls(**parts)
