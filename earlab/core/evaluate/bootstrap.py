"""Intervals from drawing people with replacement, since one person's scores hang together."""

from typing import NamedTuple

import numpy as np

from earlab.core.arrays import Array

DRAWS = 1000


class Estimate(NamedTuple):
    """A result with its 95% interval. Where `value` is None, `note` says why it is withheld."""

    key: str
    title: str
    value: float | None
    interval: tuple[float, float] | None = None
    unit: str = "%"
    note: str = ""

    def shown(self) -> tuple[str, str]:
        """Return the value and the interval as text."""
        if self.value is None:
            return "withheld", ""
        form = {"": ".3f", "points": "+.2f"}.get(self.unit, ".2f")
        unit = "" if self.unit == "points" else self.unit
        bounds = " to ".join(f"{bound:{form}}" for bound in self.interval or ())
        return f"{self.value:{form}}{unit}", bounds

    def __str__(self) -> str:
        value, interval = self.shown()
        return f"{value} ({interval})" if interval else value


def draw_people(people: int, seed: int = 0) -> Array:
    """Return how often each person is drawn, ``[1 + DRAWS, person]``. Row 0 is the data itself."""
    draws = np.random.default_rng(seed).multinomial(people, np.full(people, 1 / people), DRAWS)
    return np.vstack([np.ones(people, int), draws])


def measured(key: str, title: str, values: Array, unit: str, note: str = "") -> Estimate:
    """Return the figure whose value for each row of `draw_people` is given."""
    if np.isnan(values[0]):
        return _unmeasured(key, title)
    low, high = np.nanpercentile(values[1:], [2.5, 97.5]).tolist()
    return Estimate(key, title, float(values[0]), (low, high), unit, note)


def rate(key: str, title: str, shares: Array, people: int, note: str = "") -> Estimate:
    """Return shares as a percentage. With no error to draw, the bound is 3 in `people`."""
    figure, reach = measured(key, title, 100 * shares, "%", note), min(100.0, 300 / people)
    if figure.value == 0:
        return figure._replace(interval=(0.0, reach))
    if figure.value == 100:
        return figure._replace(interval=(100 - reach, 100.0))
    return figure


def share(key: str, title: str, hits: Array, persons: Array, note: str = "") -> Estimate:
    """Return the percentage of trials that are hits, given each trial's person."""
    if not len(hits):
        return _unmeasured(key, title)
    return rate(key, title, drawn_means(hits, persons), len(np.unique(persons)), note)


def drawn_means(values: Array, persons: Array) -> Array:
    """Return the trials' mean for each row of `draw_people`, given each trial's person."""
    people, person = np.unique(persons, return_inverse=True)
    draws = draw_people(len(people))
    means: Array = (draws @ np.bincount(person, values)) / (draws @ np.bincount(person))
    return means


def median(key: str, title: str, values: Array, persons: Array, unit: str = "") -> Estimate:
    """Return the median of trials' values, given each trial's person."""
    people, person = np.unique(persons, return_inverse=True)
    if not len(people):
        return _unmeasured(key, title)
    medians = [np.median(values.repeat(draw[person])) for draw in draw_people(len(people))]
    return measured(key, title, np.array(medians), unit)


def _unmeasured(key: str, title: str) -> Estimate:
    return Estimate(key, title, None, note="there is nothing to measure it on")
