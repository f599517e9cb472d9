"""The mathematics of likelihood ratios, which are log10 throughout. High scores are alike."""

import math
from typing import NamedTuple

import numpy as np

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError

_LN_10 = math.log(10)
_BOUND_STEP = 0.01
_SEPARATED_PENALTY = 1e-3
VERBAL_SCALE = (  # The largest ratio of each band.
    (2, "no"),
    (10, "weak"),
    (100, "moderate"),
    (1_000, "moderately strong"),
    (10_000, "strong"),
    (1_000_000, "very strong"),
    (math.inf, "extremely strong"),
)

Shares = tuple[Array, Array] | None
"""Weights for the genuine and for the impostor pairs, each within its own class."""


class LogisticCalibration(NamedTuple):
    """``ln LR = slope * score + offset``; `penalised` says that the classes did not overlap."""

    slope: float
    offset: float
    penalised: bool = False

    def log10_lr(self, scores: Array) -> Array:
        """Return the ratios of scores, unclipped."""
        ratios: Array = (self.slope * scores + self.offset) / _LN_10
        return ratios


def fit_logistic(genuine: Array, impostor: Array, shares: Shares = None) -> LogisticCalibration:
    """Fit logistic regression with the two classes weighted equally, so that log-odds are ln LR.

    Classes that do not overlap would send the slope to infinity, so it is then penalised.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    if not genuine.mean() > impostor.mean():
        raise EarLabError("pairs of one person score no higher than pairs of different people")
    scores = np.concatenate([genuine, impostor]).astype(float)
    centre, spread = scores.mean(), scores.std()
    weights = _balanced(genuine, impostor, shares)
    signs = np.repeat([1, -1], [len(genuine), len(impostor)])
    signed = signs * np.stack([(scores - centre) / spread, np.ones_like(scores)])
    separated = bool(genuine.min() >= impostor.max())
    penalty = np.array([_SEPARATED_PENALTY * separated, 0])

    def cost(line: Array) -> tuple[float, Array]:
        margins = line @ signed
        value = weights @ np.logaddexp(0, -margins) + penalty @ line**2 / 2
        return value, penalty * line - signed @ (weights * expit(-margins))

    slope, offset = minimize(cost, np.zeros(2), jac=True, tol=1e-9).x.tolist()
    return LogisticCalibration(
        float(slope / spread), float(offset - slope * centre / spread), separated
    )


def cllr(genuine: Array, impostor: Array, shares: Shares = None) -> float:
    """Return ``(mean log2(1 + 1/LR) of genuine + mean log2(1 + LR) of impostor) / 2``.

    Zero is perfect, and always answering LR = 1 costs 1.

    Examples
    --------
    >>> cllr(np.zeros(3), np.zeros(5))
    1.0
    """
    return cross_entropy(genuine, impostor, 0.0, shares)


def cross_entropy(
    genuine: Array, impostor: Array, log10_prior_odds: float, shares: Shares = None
) -> float:
    """Return the empirical cross-entropy (ECE) in bits. At even prior odds it is `cllr`."""
    same, different = shares or (None, None)
    prior = 1 / (1 + 10**-log10_prior_odds)
    misses = np.logaddexp(0, -(genuine + log10_prior_odds) * _LN_10)
    alarms = np.logaddexp(0, (impostor + log10_prior_odds) * _LN_10)
    cost = prior * np.average(misses, weights=same)
    cost += (1 - prior) * np.average(alarms, weights=different)
    return float(cost / math.log(2))


def cllr_min(genuine: Array, impostor: Array, shares: Shares = None) -> float:
    """Return the Cllr of the best order-keeping calibration."""
    return cllr(*best_ratios(genuine, impostor, shares), shares)


def best_ratios(genuine: Array, impostor: Array, shares: Shares = None) -> tuple[Array, Array]:
    """Return the ratios of the best order-keeping calibration (pool adjacent violators)."""
    from scipy.optimize import isotonic_regression
    from scipy.special import logit

    weights = _balanced(genuine, impostor, shares)
    _, rank = np.unique(np.concatenate([genuine, impostor]), return_inverse=True)
    totals = np.bincount(rank, weights)
    same = np.bincount(rank[: len(genuine)], weights[: len(genuine)], len(totals))
    chances = isotonic_regression(same / totals, weights=totals).x.clip(0, 1)
    best = logit(chances[rank]) / _LN_10
    return best[: len(genuine)], best[len(genuine) :]


def _balanced(genuine: Array, impostor: Array, shares: Shares) -> Array:
    """Return a weight for each pair, such that each class has half."""
    parts = shares or (np.ones(len(genuine)), np.ones(len(impostor)))
    return np.concatenate([part / part.sum() / 2 for part in parts])


def empirical_bounds(genuine: Array, impostor: Array, shares: Shares = None) -> tuple[float, float]:
    """Return the lowest and highest ratios that validation ratios support (ELUB).

    A threshold T holds while deciding by it costs no more than always answering LR = 1, with one
    imaginary misleading result added to each class (Vergeer and others, 2016).
    """
    same, different = shares or (None, None)

    def walk(observed: float) -> float:
        steps = np.arange(min(abs(observed), 12) // _BOUND_STEP + 1) * np.sign(observed)
        logs = steps * _BOUND_STEP
        at_most = tippett(-genuine, -logs, same)
        above = 1 - tippett(-impostor, -logs, different)
        miss = (at_most * len(genuine) + 1) / (len(genuine) + 1)
        false = (above * len(impostor) + 1) / (len(impostor) + 1)
        passed = np.logical_and.accumulate(miss + 10**logs * false <= np.minimum(1, 10**logs))
        return round(float(logs[passed][-1]), 2) if passed[0] else 0.0

    lowest, highest = min(genuine.min(), impostor.min()), max(genuine.max(), impostor.max())
    return walk(min(0, lowest)), walk(max(0, highest))


def tippett(ratios: Array, at: Array, weights: Array | None = None) -> Array:
    """Return the share of `ratios` at or above each value of `at`."""
    order = np.argsort(ratios)
    below = np.append(0, np.cumsum(np.ones(len(ratios)) if weights is None else weights[order]))
    shares: Array = 1 - below[ratios[order].searchsorted(at)] / below[-1]
    return shares


def in_words(log10_lr: float) -> str:
    """Return a ratio as a sentence, with its band on the verbal scale."""
    times = 10 ** abs(log10_lr)
    strength = next(words for most, words in VERBAL_SCALE if times <= most * (1 + 1e-9))
    if strength == "no":
        return "The findings support neither proposition: they are about as probable under both."
    if log10_lr > 0:
        favoured, other = "the same person", "different people"
    else:
        favoured, other = "different people", "the same person"
    return (
        f"The findings are about {rounded(times)} times more probable if the images show "
        f"{favoured} than if they show {other}: {strength} support."
    )


def as_fraction(log10_lr: float) -> str:
    """Return a ratio to two significant figures, and one that is under 1 as a fraction.

    Examples
    --------
    >>> as_fraction(2.5), as_fraction(-1.5), as_fraction(-0.001)
    ('320', '1/32', '1')
    """
    times = rounded(10 ** abs(log10_lr))
    return f"1/{times}" if log10_lr < 0 and times != "1" else times


def rounded(ratio: float) -> str:
    """Return a ratio to two significant figures."""
    return f"{float(f'{ratio:.2g}'):,.10g}"
