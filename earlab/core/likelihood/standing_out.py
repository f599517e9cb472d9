"""Whether the best candidate of a search stands out from the gallery's own strangers.

The best subject's lead over the nearest rivals is measured in units of those rivals' own lead over
the next ones, so it depends neither on a matcher's scale nor on how alike a gallery's pictures are.
How large that lead gets by chance, among so many strangers, is found by simulation.
"""

import math
from functools import lru_cache

import numpy as np

from earlab.core.arrays import Array

FALSE_ALARM_RATE = 0.01
RIVALS = 60
"""How many subjects, after the best, are looked at."""

_NEAREST = 15
# Strangers' scores have a Weibull tail, between a normal one (0.5) and an exponential one (1).
# This is the value at which the stated rate holds in ``benchmarks.ratios``.
_TAIL = 0.67
_SIMULATED = 20_000


def stand_out_threshold(
    leading: Array, people: int, false_alarm_rate: float = FALSE_ALARM_RATE
) -> float:
    """Return the score that the best subject must pass to stand out; infinity if none can.

    Parameters
    ----------
    leading : ndarray
        One score for each subject, best first: all of them, or the best and `RIVALS` more.
    people : int
        How many subjects were searched.
    false_alarm_rate : float
        The share of searches for people who are not enrolled that may stand out.

    Examples
    --------
    >>> scores = np.array([9.0, 2.0, 1.5, 1.4, 1.1, 0.9, 0.8, 0.3, 0.1, -0.4])
    >>> bool(scores[0] > stand_out_threshold(scores, people=10))
    True
    """
    rivals = leading[1 : RIVALS + 1]
    if len(rivals) < 2 or rivals[0] == rivals[-1]:
        return math.inf
    level, unit = _level_and_unit(rivals)
    lead = _lead_by_chance(max(people, len(rivals) + 1), len(rivals), false_alarm_rate)
    return float(max(level + lead * unit, rivals[0]))


def _level_and_unit(rivals: Array) -> tuple[Array, Array]:
    """Return the nearest rivals' mean score, and how far it lies above that of the others."""
    count = int(np.clip(rivals.shape[-1] // 3, 1, _NEAREST))
    level = rivals[..., :count].mean(axis=-1)
    return level, level - rivals[..., count:].mean(axis=-1)


@lru_cache(64)
def _lead_by_chance(people: int, rivals: int, false_alarm_rate: float) -> float:
    """Return the lead that the best of that many strangers passes at the given rate."""
    rng = np.random.default_rng(0)
    # The smallest of many uniform numbers, without drawing the rest (Renyi's representation).
    arrivals = rng.exponential(size=(_SIMULATED, rivals + 1)).cumsum(axis=1)
    totals = arrivals[:, -1:] + rng.gamma(people - rivals, size=(_SIMULATED, 1))
    scores = np.log(totals / arrivals) ** _TAIL
    level, unit = _level_and_unit(scores[:, 1:])
    return float(np.quantile((scores[:, 0] - level) / unit, 1 - false_alarm_rate))
