"""Learning a fern: five threshold tests that sort samples into bins, each with a mean update."""

import numpy as np

from earlab.core.arrays import Array
from earlab.core.jit import kernel
from earlab.core.locate.cpr.cascade import BINS, DEPTH, fern_bins

_THRESHOLD = 0.2 * 255


def choose_fern(
    differences: Array, residuals: Array, tries: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return the features and thresholds of the best of `tries` random ferns.

    `differences` is ``[feature, sample]`` and `residuals` is ``[sample, target]``. After the
    first eighth, each try redraws one test of the best fern so far.
    """
    features = rng.integers(len(differences), size=(tries, DEPTH))
    thresholds = rng.triangular(-_THRESHOLD, 0, _THRESHOLD, (tries, DEPTH)).astype(np.float32)
    best_features, best_thresholds, best_gain = features[0], thresholds[0], -1.0
    for attempt in range(tries):
        if attempt > tries // 8:
            kept = np.arange(DEPTH) != attempt % DEPTH
            features[attempt, kept] = best_features[kept]
            thresholds[attempt, kept] = best_thresholds[kept]
        bins = fern_bins(differences[features[attempt]], thresholds[attempt])
        sums, counts = _bin_sums(bins, residuals)
        gain = float(np.square(sums).sum(axis=1) @ (1 / (counts + 10)))
        if gain > best_gain:
            best_features, best_thresholds, best_gain = features[attempt], thresholds[attempt], gain
    return best_features, best_thresholds


def bin_updates(bins: Array, residuals: Array, rate: float) -> Array:
    """Return each bin's mean residual times `rate`, shrunk further where the bin is thin."""
    sums, counts = _bin_sums(bins, residuals)
    updates: Array = (rate * sums / (counts[:, None] + len(bins) / 500 + 5)).astype(np.float32)
    return updates


def random_pairs(count: int, reach: float, rng: np.random.Generator) -> Array:
    """Return ``[count, 2, (x, y)]`` points within `reach` of the origin, most pairs close."""
    turn, radius = rng.uniform(0, 2 * np.pi, count), reach * rng.random(count) ** 0.6
    middle = np.column_stack([np.cos(turn), np.sin(turn)]) * radius[:, None]
    half = rng.standard_normal((count, 2)) * rng.choice([0.05, 0.1, 0.2, 0.4], (count, 1))
    pairs = np.stack([middle - half, middle + half], axis=1)
    pairs /= np.maximum(1, np.linalg.norm(pairs, axis=2, keepdims=True) / reach)
    return pairs.astype(np.float32)


@kernel
def _bin_sums(bins: Array, residuals: Array) -> tuple[Array, Array]:
    sums, counts = np.zeros((BINS, residuals.shape[1]), np.float32), np.zeros(BINS, np.float32)
    for sample in range(len(bins)):
        counts[bins[sample]] += 1
        for target in range(residuals.shape[1]):
            sums[bins[sample], target] += residuals[sample, target]
    return sums, counts
