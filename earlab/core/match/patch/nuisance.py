"""Taking out of an ear's features what tells of its view, framing or quality, and not of whom."""

from collections.abc import Sequence

import numpy as np

from earlab.core.arrays import Array


class NuisanceSubspace:
    """Patterns that strangers share under like conditions.

    Parameters
    ----------
    patterns : array, [pattern, cell, feature]
    ridges : array, [pattern], optional
        A pattern is taken out whole if its ridge is 0, and by half if that equals its `energy`.
        Weak patterns hold some of the person too, so they are best taken out only in part.
    """

    def __init__(self, patterns: Array, ridges: Array | None = None) -> None:
        self.patterns = patterns
        self.ridges = np.zeros(len(patterns), np.float32) if ridges is None else ridges
        self._overlaps = np.einsum("icf,jcf->ijc", patterns, patterns, dtype=float)

    def extended(self, patterns: Array, ridge: float = 0) -> "NuisanceSubspace":
        """Return the subspace with further patterns."""
        ridges = np.append(self.ridges, np.full(len(patterns), ridge, np.float32))
        return NuisanceSubspace(np.concatenate([self.patterns, patterns]), ridges)

    def remove(self, features: Array, weights: Array) -> Array:
        """Return ``[cell, feature]`` less the sum of patterns that fits its counted cells best."""
        weights = weights.ravel()
        # einsum stays on this thread, where a BLAS product would wake others for little work.
        found = np.einsum("icf,cf->i", self.patterns, features * weights[:, None])
        overlaps = np.einsum("ijc,c->ij", self._overlaps, weights) + np.diag(self.ridges)
        amounts = np.linalg.lstsq(overlaps, found)[0]
        rest: Array = features - np.einsum("i,icf->cf", amounts.astype(np.float32), self.patterns)
        return rest

    def remove_all(self, grids: Array, weights: Array) -> Array:
        """Do the same for ``[ear, cell, feature]``."""
        return np.array([self.remove(grid, weights) for grid in grids])


def energy(pattern: Array, weights: Array) -> float:
    """Return the weighted sum of squares of a ``[cell, feature]``."""
    return float(weights.ravel() @ (pattern**2).sum(axis=1))


def within_class_components(groups: Sequence[Array], weights: Array, count: int) -> Array:
    """Return the main ways in which features change within a group, such as one ear's views."""
    changes = np.concatenate([group - group.mean(axis=0) for group in groups])
    return principal_patterns(changes, weights, count)


def principal_patterns(changes: Array, weights: Array, count: int) -> Array:
    """Return the `count` patterns that best span some ``[change, cell, feature]``."""
    from sklearn.utils.extmath import randomized_svd

    shares = randomized_svd(counted(changes, weights), count, random_state=0)[0]
    patterns: Array = np.tensordot(shares, changes, (0, 0)) / np.sqrt(len(changes))
    return patterns


def counted(grids: Array, weights: Array) -> Array:
    """Return each of ``[ear, cell, feature]`` as one row, its cells weighted."""
    return (grids * weights.reshape(-1, 1)).reshape(len(grids), -1)
