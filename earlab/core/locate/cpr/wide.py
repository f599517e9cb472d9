"""CPR that searches by itself, from starts as far apart as those of its paper."""

from functools import cache

import numpy as np

from earlab.core.arrays import Array
from earlab.core.files import shipped
from earlab.core.locate.cpr.boosting import scatter
from earlab.core.locate.cpr.cascade import Cascade, to_poses
from earlab.core.modelfile import read_model

WIDE_LENGTH = 72  # Of an ear, in the view's pixels.
WIDE_VIEW = 176
WIDE = 0.33  # The spread of the starts' centres, in semi-major axes.
_RESTARTS = 50


@cache
def wide_starts() -> Array:
    """Return seeded ``[5, restart]`` poses all over a `WIDE_VIEW`."""
    middle, half = WIDE_VIEW / 2, WIDE_LENGTH / 2
    upright = to_poses(np.array([[[middle, middle, half, 0.6 * half, 0]]]))
    return np.array(scatter(upright, _RESTARTS, WIDE, np.random.default_rng(0))[0])


@cache
def load_wide_cascade() -> Cascade:
    """Return the shipped cascade for such starts."""
    path = shipped("resources") / "models" / "locator-wide.npz"
    return read_model(path, "cascade", Cascade.from_arrays)
