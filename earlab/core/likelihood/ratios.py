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


class LogisticCalibration(NamedTuple):
    """``ln LR = slope * score + offset``; `penalised` says that the classes did not overlap."""

    slope: float
    offset: float
    penalised: bool = False

    def log10_lr(self, scores: Array) -> Array:
        """Return the ratios of scores, unclipped."""
        ratios: Array = (self.slope * scores + self.offset) / _LN_10
        return ratios


def fit_logistic(
    genuine: Array, impostor: Array, shares: tuple[Array, Array] | None = None
) -> LogisticCalibration:
    """Fit logistic regression with the two classes weighted equally, so that log-odds are ln LR.

    `shares` weighs the pairs within each class. Classes that do not overlap would send the slope
    to infinity, so it is then penalised.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    if not genuine.mean() > impostor.mean():
        raise EarLabError("pairs of one person score no higher than pairs of different people")
    scores = np.concatenate([genuine, impostor]).astype(float)
    centre, spread = scores.mean(), scores.std()
    counts = [len(genuine), len(impostor)]
    weights = np.concatenate([part / part.sum() / 2 for part in shares or map(np.ones, counts)])
    signed = np.repeat([1, -1], counts) * np.stack([(scores - centre) / spread, scores * 0 + 1])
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


def cllr(genuine: Array, impostor: Array) -> float:
    """Return ``(mean log2(1 + 1/LR) of genuine + mean log2(1 + LR) of impostor) / 2``.

    Zero is perfect, and always answering LR = 1 costs 1.
    """
    costs = np.logaddexp(0, -genuine * _LN_10).mean() + np.logaddexp(0, impostor * _LN_10).mean()
    return float(costs / (2 * math.log(2)))


def cllr_min(genuine: Array, impostor: Array) -> float:
    """Return the Cllr of the best order-keeping calibration (pool adjacent violators)."""
    from scipy.optimize import isotonic_regression
    from scipy.special import logit

    values = np.concatenate([genuine, impostor])
    _, rank, counts = np.unique(values, return_inverse=True, return_counts=True)
    shares = np.bincount(rank[: len(genuine)], minlength=len(counts)) / counts
    chances = isotonic_regression(shares, weights=counts).x[rank]
    best = (logit(chances) - math.log(len(genuine) / len(impostor))) / _LN_10
    return cllr(best[: len(genuine)], best[len(genuine) :])


def empirical_bounds(genuine: Array, impostor: Array) -> tuple[float, float]:
    """Return the lowest and highest ratios that validation ratios support (ELUB).

    A threshold T holds while deciding by it costs no more than always answering LR = 1, with one
    imaginary misleading result added to each class (Vergeer and others, 2016).
    """
    genuine, impostor = np.sort(genuine), np.sort(impostor)

    def walk(observed: float) -> float:
        steps = np.arange(min(abs(observed), 12) // _BOUND_STEP + 1) * np.sign(observed)
        logs = steps * _BOUND_STEP
        miss = (genuine.searchsorted(logs, "right") + 1) / (len(genuine) + 1)
        false = (len(impostor) - impostor.searchsorted(logs, "right") + 1) / (len(impostor) + 1)
        passed = np.logical_and.accumulate(miss + 10**logs * false <= np.minimum(1, 10**logs))
        return round(float(logs[passed][-1]), 2) if passed[0] else 0.0

    return walk(min(0, genuine[0], impostor[0])), walk(max(0, genuine[-1], impostor[-1]))


def tippett(ratios: Array, at: Array) -> Array:
    """Return the share of `ratios` at or above each value of `at`."""
    shares: Array = 1 - np.sort(ratios).searchsorted(at) / len(ratios)
    return shares


def in_words(log10_lr: float) -> str:
    """Return a ratio as a sentence, with its band on the verbal scale."""
    times = 10 ** abs(log10_lr)
    strength = next(words for most, words in VERBAL_SCALE if times <= most * (1 + 1e-9))
    if strength == "no":
        return "The findings support neither proposition: they are about as probable under both."
    favoured, other = ("the same person", "different people")[:: 1 if log10_lr > 0 else -1]
    return (
        f"The findings are about {rounded(times)} times more probable if the images show "
        f"{favoured} than if they show {other}: {strength} support."
    )


def rounded(ratio: float) -> str:
    """Return a ratio to two significant figures."""
    return f"{float(f'{ratio:.2g}'):,.10g}"
