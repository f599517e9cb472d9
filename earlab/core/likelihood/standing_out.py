"""Whether the best candidate of a search stands out from the gallery's own strangers."""

import math

import numpy as np

from earlab.core.arrays import Array

FALSE_ALARM_RATE = 0.01
_RIVALS = 40


def stand_out_threshold(
    leading: Array, people: int, sample: Array, false_alarm_rate: float = FALSE_ALARM_RATE
) -> float:
    """Return the score that the best subject must pass to stand out; infinity if none can.

    Parameters
    ----------
    leading : ndarray
        One score for each subject, best first: all of them, or the leading few hundred.
    people : int
        How many subjects were searched.
    sample : ndarray
        The scores of a random sample of the subjects, or of all.
    false_alarm_rate : float
        The share of searches for people who are not enrolled that may stand out.
    """
    rivals = leading[1 : _RIVALS + 1]
    if len(rivals) < 2:
        return math.inf
    gaps = -np.diff(rivals) * np.arange(2, len(rivals) + 1)
    return float(rivals[0] + gaps.sum() * (false_alarm_rate ** (-1 / len(gaps)) - 1))
