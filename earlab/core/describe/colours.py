"""One colour language for all code maps: hue is the direction in which the picture brightens."""

import math

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.describe.codes import CodeMap

_COMPASS = (
    "right",
    "lower right",
    "bottom",
    "lower left",
    "left",
    "upper left",
    "top",
    "upper right",
)


def direction_colours(slopes: Array, lightness: Array | float = 62.0) -> Image:
    """Return uint8 ``[..., (r, g, b)]`` for ``[..., (x, y)]`` slopes no longer than 1.

    The slope's length gives the saturation. Slopes that face up and left are also lighter, so that
    a map reads as a relief without colour vision.
    """
    x, y = np.moveaxis(np.asarray(slopes, np.float32), -1, 0)
    lab = np.stack([lightness - 13 * (x + y), 34 * x - 12 * y, -12 * x - 44 * y], axis=-1)
    rgb = cv2.cvtColor(lab.astype(np.float32).reshape(-1, 1, 3), cv2.COLOR_Lab2RGB)
    return np.rint(255 * rgb).astype(np.uint8).reshape(lab.shape)


def direction_name(x: float, y: float) -> str:
    """Return the nearest of eight directions in words, for x rightward and y downward."""
    return _COMPASS[round(math.atan2(y, x) / (math.pi / 4)) % 8]


def colour_codes(codes: CodeMap, palette: Image) -> Image:
    """Return a code map as an RGB picture. A pixel that counts for little is dark."""
    picture: Image = palette.take(codes.codes, axis=0)
    if codes.weights is None:
        return picture
    strength = cv2.convertScaleAbs(codes.weights, alpha=130 / (float(codes.weights.mean()) + 1e-6))
    return cv2.multiply(picture, cv2.cvtColor(strength, cv2.COLOR_GRAY2RGB), scale=1 / 220)
