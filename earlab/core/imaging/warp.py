"""Resampling without aliasing, in coordinates where a pixel's centre is at +0.5."""

import math

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.geometry import Box, transform_points

BLANK = 128
"""The grey of what lies outside a photo."""


def shrink(image: Image, width: int, height: int) -> Image:
    """Resize, averaging the pixels that merge."""
    # OpenCV's area filter is quick only for exact halving, and linear is sound below that.
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    uneven = image.shape[1] >= 2 * width or image.shape[0] >= 2 * height
    return cv2.resize(
        image, (width, height), interpolation=cv2.INTER_AREA if uneven else cv2.INTER_LINEAR
    )


def fit_within(image: Image, longest: int) -> Image:
    """Shrink an image until its longer side is at most `longest`."""
    height, width = image.shape[:2]
    scale = min(1.0, longest / max(height, width))
    return shrink(image, max(1, round(width * scale)), max(1, round(height * scale)))


def inside(image: Image, to_image: Array, width: int, height: int) -> Array:
    """Return, as ``[row, col]`` booleans, which pixels of a `resample` lie within the image."""
    corners = transform_points(to_image[:2], Box(0, 0, width, height).corners())
    if corners.min() >= 0 and (corners <= image.shape[1::-1]).all():
        return np.ones((height, width), bool)
    across, down = np.arange(width) + 0.5, np.arange(height)[:, None] + 0.5
    x, y = (row[0] * across + row[1] * down + row[2] for row in to_image[:2])
    within: Array = (x >= 0) & (y >= 0) & (x <= image.shape[1]) & (y <= image.shape[0])
    return within


def resample(image: Image, to_image: Array, width: int, height: int, blank: bool = False) -> Image:
    """Return the `width` x `height` view whose point p shows the image at ``to_image @ p``.

    The cost follows the area viewed, not the size of the image.

    Parameters
    ----------
    blank
        Leave what lies outside the image `BLANK`, as every view for people must. Otherwise the
        nearest pixel is repeated, as the models were trained to expect.
    """
    view = _warp(image, to_image, width, height)
    if blank:
        view[~inside(image, to_image, width, height)] = BLANK
    return view


def _warp(image: Image, to_image: Array, width: int, height: int) -> Image:
    matrix = np.array(to_image[:2], float)
    step = min(math.hypot(*matrix[:, 0]), math.hypot(*matrix[:, 1]))
    if step > 1.5:
        corners = transform_points(matrix, Box(-1, -1, width + 1, height + 1).corners())
        size = np.array(image.shape[1::-1])
        low = np.clip(np.floor(corners.min(axis=0)), 0, size - 1).astype(int)
        high = np.clip(np.ceil(corners.max(axis=0)), low + 1, size).astype(int)
        small = np.ceil((high - low) / step * 1.2).astype(int)
        image = shrink(image[low[1] : high[1], low[0] : high[0]], int(small[0]), int(small[1]))
        matrix[:, 2] -= low
        matrix *= (small / (high - low))[:, None]
    matrix[:, 2] += matrix[:, :2].sum(axis=1) / 2 - 0.5  # OpenCV puts centres on whole numbers.
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        image, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
