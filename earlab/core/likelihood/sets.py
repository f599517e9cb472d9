"""One score for two sets of ears, and the conditions under which it was made.

A set is a row of shares over a table's ears, so that a calibration can score thousands of sets
with the code that scores one.
"""

import numpy as np

from earlab.core.arrays import Array
from earlab.core.likelihood.normalisation import ScoreTable
from earlab.core.likelihood.observation import LEAST_PX
from earlab.core.quality import LIGHT

CONDITIONS = ("size", "blur", "view", "edge on", "cover", "light", "opposite ears", "few images")
"""The ways in which a comparison can be hard. In each, a higher value is harder."""

FEW_IMAGES, OPPOSITE = CONDITIONS.index("few images"), CONDITIONS.index("opposite ears")
ALL_OPPOSITE = 0.99

COPY = 0.6
"""The likeness, as a share of an ear's score against itself, from which two pictures are one."""

_DISTINCT = 0.25
_POOLING = 6.0  # Pairs that score within about this of the best count nearly as much.
_FULL_PX = 100  # A larger ear gets no larger share.
_PLAINLY_UNLIKE = 4.5
_SHARED_UNLIKENESS = 11.0


def overlaps(table: ScoreTable) -> Array:
    """Return ``[ear, ear]``: 1 for copies and for frames of one clip, 0 for separate pictures."""
    own = np.sqrt(np.diag(table.pairs).clip(1e-9))
    overlap: Array = np.interp(table.pairs / np.outer(own, own), (_DISTINCT, COPY), (0, 1))
    origins = np.array([ear.origin or "" for ear in table.ears])
    overlap[(origins[:, None] == origins) & (origins != "")] = 1
    np.fill_diagonal(overlap, 1)
    return overlap


def people_with_copies(table: ScoreTable) -> set[int]:
    """Return the population's people who have a copy of one of the table's pictures."""
    if table.strangers is None or table.people is None:
        return set()
    copied = (table.strangers >= COPY * np.diag(table.pairs)[:, None]).any(axis=0)
    return set(table.people[copied].tolist())


def sound_members(table: ScoreTable, members: Array) -> Array:
    """Return boolean ``[set, ear]`` without ears that have a problem, where a set has others."""
    sound = members & np.array([not ear.problem for ear in table.ears])
    return np.where(sound.any(axis=1, keepdims=True), sound, members)


def shares_of(table: ScoreTable, members: Array) -> Array:
    """Return each ear's share of each set, given boolean `members` ``[set, ear]``.

    Small ears count less, and pictures that repeat each other split one picture's share.
    """
    sizes = np.array([ear.size_px for ear in table.ears]).clip(LEAST_PX, _FULL_PX)
    weights = members * np.log(1.1 * sizes / LEAST_PX) / (members @ overlaps(table)).clip(1)
    shares: Array = weights / weights.sum(axis=1, keepdims=True)
    return shares


def set_scores(table: ScoreTable, questioned: Array, reference: Array) -> Array:
    """Return ``[questioned set, reference set]``, given each side's shares ``[set, ear]``.

    It is a soft maximum over the pairs. With a population, it is divided by the spread that
    strangers still have against such sets, so that a stranger's score is about 0 give or take 1.
    """
    pooled = questioned @ np.exp((table.pairs / _POOLING).clip(-200, 200)) @ reference.T
    spreads = np.outer(set_spreads(table, questioned), set_spreads(table, reference))
    scores: Array = _POOLING * np.log(pooled) / spreads
    return scores


def set_spreads(table: ScoreTable, shares: Array) -> Array:
    """Return the spread of strangers' scores against each set; against one ear it is 1."""
    if table.strangers is None:
        return np.ones(len(shares))
    correlations = np.nan_to_num(np.corrcoef(table.strangers), nan=1).clip(0, 1)
    spreads: Array = np.sqrt(((shares @ correlations) * shares).sum(axis=1))
    return spreads


def set_conditions(table: ScoreTable, questioned: Array, reference: Array) -> Array:
    """Return ``[questioned set, reference set, condition]``, in the order of `CONDITIONS`.

    Each is a continuous function of the pictures, averaged over the pairs.
    """
    height, size, aspect, visible = np.array(
        [(ear.height_px, ear.size_px, ear.aspect, ear.visible) for ear in table.ears]
    ).T
    right = np.array([ear.side == "right" for ear in table.ears])
    small = LEAST_PX / height.clip(LEAST_PX)
    soft = LEAST_PX / size.clip(LEAST_PX)
    narrow = (0.55 - aspect).clip(0)
    light = np.array([ear.appearance[LIGHT] for ear in table.ears])
    of_pairs = (
        np.sqrt(np.hypot.outer(small, small)),
        np.sqrt(np.hypot.outer(soft, soft)),
        np.hypot(np.log(np.divide.outer(aspect, aspect)), 0.1),
        np.add.outer(narrow, narrow),
        np.add.outer(1 - visible, 1 - visible),
        np.sqrt(((light[:, None] - light) ** 2).sum(axis=2) + 1) / 5,
        np.not_equal.outer(right, right),
    )
    overlap = overlaps(table)
    first, second = (((x @ overlap) * x).sum(axis=1) for x in (questioned, reference))
    few = np.log(np.outer(first, second))  # Each is one over a number of separate pictures.
    return np.stack([*(questioned @ x @ reference.T for x in of_pairs), few], axis=-1)


def misfits(table: ScoreTable, questioned: Array, reference: Array) -> Array:
    """Return ``[questioned set, reference set]``: whether the population does not fit.

    Either the references are plainly unlike it, or both sides differ from it in the same way,
    which would make two strangers look alike.
    """
    if table.deviations is None:
        return np.zeros((len(questioned), len(reference)), bool)
    first, second = questioned @ table.deviations, reference @ table.deviations
    unlike = np.abs(second).max(axis=1) > _PLAINLY_UNLIKE
    misfit: Array = unlike | (first @ second.T > _SHARED_UNLIKENESS)
    return misfit
