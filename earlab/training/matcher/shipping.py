"""The shipped matcher's file, which leaves out what an earlier release's file already holds."""

import numpy as np

from earlab.core.match.patch.matcher import PatchMatcher
from earlab.core.modelfile import model_bytes


def bytes_beside(matcher: PatchMatcher, base: PatchMatcher) -> bytes:
    """Return a file for `matcher` that takes the arrays that it shares with `base` from there.

    `base` must be one of the registry's `EARLIER_MATCHERS`.
    """
    shared = base.arrays()
    own = {
        name: array
        for name, array in matcher.arrays().items()
        if name not in shared or not np.array_equal(array, shared[name])
    }
    return model_bytes("matcher", {**own, "base": np.array(base.id)})
