"""The picture of an ear that the default matcher's network reads."""

from functools import cache

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear
from earlab.core.imaging.load import to_grey
from earlab.core.imaging.warp import resample, shrink
from earlab.core.normalize import region_to_image

MARGIN = 1.12
GRID = (8, 12)  # Cells across and down.
CELLS = GRID[0] * GRID[1]
SIZE = (112, 168)


def cut(image: Image, ear: Ear | None) -> Image:
    """Return an ear in grey, stretched to `SIZE`, as a left ear. None takes the whole image."""
    if ear is None:
        return to_grey(shrink(image, *SIZE))
    return to_grey(resample(image, region_to_image(ear, *SIZE, MARGIN, ear.side == "right"), *SIZE))


def visibility(ear: Ear | None, covered: Image | None) -> Array:
    """Return how much each pixel of `cut` counts: 0 well outside the ellipse, or painted over."""
    visible = np.ones(SIZE[::-1], np.float32) if ear is None else vignette()
    if covered is None:
        return visible
    uncovered: Array = visible * (cut((covered != 0) * np.uint8(255), ear) == 0)
    if uncovered.mean() < 0.1:
        raise EarLabError("too little of the ear is left uncovered to compare")
    return uncovered


def network_input(region: Image, visible: Array) -> Array:
    """Return a region at mean 0 and spread 1 over its visible part, and 0 elsewhere."""
    mean, spread = cv2.meanStdDev(region, mask=(visible > 0.5).view(np.uint8))
    pixels: Array = (region.astype(np.float32) - mean.item()) * (visible / (spread.item() + 2))
    return pixels


def cell_weights(visible: Array) -> Array:
    """Return how much each cell of `GRID` counts, from 0 to 1."""
    return (2 * cv2.resize(visible, GRID, interpolation=cv2.INTER_AREA) - 1).clip(0, 1)


@cache
def vignette() -> Array:
    """Return a mask that fades out what surrounds the ear, so that hair cannot decide a match."""
    x, y = (MARGIN * ((np.arange(size) + 0.5) * 2 / size - 1) for size in SIZE)
    mask: Array = ((1.3 - np.hypot(x, y[:, None])) / 0.2).clip(0, 1).astype(np.float32)
    mask.flags.writeable = False
    return mask
