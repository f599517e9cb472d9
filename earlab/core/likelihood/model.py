"""A curve from score to ratio that changes smoothly with how hard a comparison is.

The conditions are summed, each with its weight, into one *difficulty* ``d``. Then::

    ln LR = slope * exp(-d) * (score - centre - midpoint * exp(-drift * d))

What a log ratio has beyond the `KNEE` is then multiplied by `TEMPER`.
The bounds, and the scores of true pairs, are measured at a few grades of difficulty and
interpolated between them. Single images and sets are graded apart, as one picture of an ear fails
far more often than several do.
"""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np

from earlab.core.arrays import Array
from earlab.core.likelihood.curve import PERCENTILES, Curve, Validation, tempered
from earlab.core.likelihood.ratios import LogisticCalibration
from earlab.core.likelihood.sets import CONDITIONS, FEW_IMAGES

KNEE, TEMPER = 1.0, 0.45
"""Look-alikes are commoner than a straight line allows, so it bends at this log10 ratio."""

FULL_SET = 4
"""The number of pairs of separate pictures from which only the grades of sets apply."""

# How far each condition may lie beyond the hardest that was validated, and the reason given then.
_LIMITS = {
    "size": (0.15, "the ears are smaller than any that were validated"),
    "blur": (0.15, "the ears are more blurred than any that were validated"),
    "view": (0.4, "the two views differ by more than any that were validated"),
    "edge on": (0.3, "the ears are seen more edge on than any that were validated"),
    "cover": (0.4, "more of the ears is hidden than in any that were validated"),
    "light": (3.0, "the light differs by more than in any pair that was validated"),
    "opposite ears": (0.75, "these are opposite ears, which this calibration has not validated"),
    "few images": (0.1, "the calibration has not validated so few images"),
}


class Grade(NamedTuple):
    """What validation found in the comparisons around one difficulty."""

    difficulty: float
    bounds: tuple[float, float]
    true_pairs: tuple[float, ...]  # Scores at `PERCENTILES`.
    strangers: tuple[float, ...]
    validation: Validation


@dataclass(frozen=True, slots=True)
class ScoreModel:
    """The fitted numbers for one kind of score.

    Attributes
    ----------
    weights : tuple of float
        One for each of `CONDITIONS`. None is negative, so a worse picture is never easier.
    easiest, hardest : tuple of float
        The range of each condition that was validated. An easier one earns nothing more.
    slope, centre, midpoint, drift : float
        See the module's formula.
    grades : tuple of Grade
        Of one image against one, from the easiest to the hardest.
    set_grades : tuple of Grade
        The same for sets, if any were validated.
    """

    weights: tuple[float, ...]
    easiest: tuple[float, ...]
    hardest: tuple[float, ...]
    slope: float
    centre: float
    midpoint: float
    drift: float
    grades: tuple[Grade, ...] = ()
    set_grades: tuple[Grade, ...] = ()

    def difficulty(self, conditions: Array) -> Array:
        """Return the difficulty of conditions ``[..., condition]``, which is 0 at the easiest."""
        difficulty: Array = (conditions - self.easiest).clip(0) @ self.weights
        return difficulty

    def line(self, difficulty: Array) -> tuple[Array, Array]:
        """Return the slope and the offset of ``ln LR`` against the score."""
        slope = self.slope * np.exp(-difficulty)
        return slope, -slope * (self.centre + self.midpoint * np.exp(-self.drift * difficulty))

    def bounds(self, conditions: Array) -> tuple[Array, Array]:
        """Return the lowest and the highest log10 ratio that validation supports."""
        low, high = self._between_grades(conditions, attrgetter("bounds"))
        return low, high

    def unbounded(self, scores: Array, conditions: Array) -> Array:
        """Return log10 ratios before they are clipped."""
        slope, offset = self.line(self.difficulty(conditions))
        return tempered((slope * scores + offset) / np.log(10), TEMPER, KNEE)

    def log10_lr(self, scores: Array, conditions: Array) -> Array:
        """Return many comparisons' ratios, with 0 for those that would be withheld."""
        ratios = self.unbounded(scores, conditions).clip(*self.bounds(conditions))
        return np.where(self._beyond(conditions).any(axis=-1), 0, ratios)

    def curve(self, conditions: Array) -> Curve | str:
        """Return one comparison's curve, or the reason that it has none."""
        if (beyond := self._beyond(conditions)).any():
            return _LIMITS[CONDITIONS[beyond.argmax()]][1]
        low, high = map(float, self.bounds(conditions))
        if low == high:
            return "comparisons as hard as this one did not pass validation"
        slope, offset = map(float, self.line(self.difficulty(conditions)))
        return Curve(LogisticCalibration(slope, offset), (low, high), TEMPER, KNEE)

    def grade_at(self, conditions: Array) -> Grade:
        """Return the nearest grade, with its scores interpolated to these very conditions."""
        difficulty = float(self.difficulty(conditions))
        grades = self.set_grades if self._set_share(conditions) > 0.4 else self.grades
        nearest = min(grades, key=lambda grade: abs(grade.difficulty - difficulty))
        true_pairs = self._between_grades(conditions, attrgetter("true_pairs"))
        strangers = self._between_grades(conditions, attrgetter("strangers"))
        return nearest._replace(
            true_pairs=tuple(true_pairs.round(3).tolist()),
            strangers=tuple(strangers.round(3).tolist()),
        )

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        """Return the model that `dataclasses.asdict` and JSON stored."""
        grades = tuple(map(_read_grade, values["grades"]))
        set_grades = tuple(map(_read_grade, values["set_grades"]))
        weights, easiest, hardest = (
            _numbers(values[name], len(CONDITIONS)) for name in ("weights", "easiest", "hardest")
        )
        line = _numbers([values[name] for name in ("slope", "centre", "midpoint", "drift")], 4)
        slope, centre, midpoint, drift = line
        if not (grades and slope > 0 and min(*weights, drift) >= 0):
            raise ValueError("a slope or a weight is impossible")
        return cls(weights, easiest, hardest, slope, centre, midpoint, drift, grades, set_grades)

    def _beyond(self, conditions: Array) -> Array:
        margins = [_LIMITS[name][0] for name in CONDITIONS]
        beyond: Array = conditions > np.add(self.hardest, margins)
        return beyond

    def _set_share(self, conditions: Array) -> Array:
        """Return how far the grades of sets apply, from 0 for one image against one to 1."""
        share: Array = (-conditions[..., FEW_IMAGES] / np.log(FULL_SET)).clip(
            0, bool(self.set_grades)
        )
        return share

    def _between_grades(
        self, conditions: Array, values_of: Callable[[Grade], tuple[float, ...]]
    ) -> Array:
        difficulty = self.difficulty(conditions)

        def along(grades: tuple[Grade, ...]) -> Array:
            places = [grade.difficulty for grade in grades]
            columns = np.transpose([values_of(grade) for grade in grades])
            return np.array([np.interp(difficulty, places, column) for column in columns])

        singles, sets = along(self.grades), along(self.set_grades or self.grades)
        values: Array = singles + self._set_share(conditions) * (sets - singles)
        return values


def _read_grade(values: list[Any]) -> Grade:
    difficulty, (low, high), true_pairs, strangers, validation = values
    difficulty, low, high = _numbers([difficulty, low, high], 3)
    if not -99 < low <= 0 <= high < 99:
        raise ValueError("a bound is impossible")
    return Grade(
        difficulty,
        (low, high),
        _numbers(true_pairs, len(PERCENTILES)),
        _numbers(strangers, len(PERCENTILES)),
        Validation.from_json(validation),
    )


def _numbers(values: Any, count: int) -> tuple[float, ...]:
    numbers = np.array(values, float).reshape(count)
    if not (np.abs(numbers) < 1e9).all():
        raise ValueError("a number is impossible")
    return tuple(numbers.tolist())
