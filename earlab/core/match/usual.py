"""Taking out of an ear's features what tells of its view, framing or quality, and not of whom."""

import numpy as np

from earlab.core.arrays import Array


class Usual:
    """Patterns ``[pattern, cell, feature]`` that strangers share under like conditions."""

    def __init__(self, patterns: Array) -> None:
        self.patterns = patterns
        self._overlaps = np.einsum("icf,jcf->ijc", patterns, patterns, dtype=float)

    def remove(self, features: Array, weights: Array) -> Array:
        """Return ``[cell, feature]`` less the sum of patterns that fits its counted cells best."""
        weights = weights.ravel()
        # einsum stays on this thread, where a BLAS product would wake others for little work.
        found = np.einsum("icf,cf->i", self.patterns, features * weights[:, None])
        amounts = np.linalg.lstsq(np.einsum("ijc,c->ij", self._overlaps, weights), found)[0]
        rest: Array = features - np.einsum("i,icf->cf", amounts.astype(np.float32), self.patterns)
        return rest
