"""Scaling pixels of any depth to 8 bits."""

import math

import cv2
import numpy as np

from earlab.core.arrays import Array, Image

_OUTLYING = 3.9  # A pixel that needs two more bits than all the picture is a sensor's fault.


def to_8_bit(pixels: Array, hot_pixels: bool = True) -> Image:
    """Scale deep pixels by the bits that their content uses.

    A 12-bit camera fills a sixteenth of a 16-bit file's range, so white is the smallest
    ``2**bits - 1`` that holds the picture. For floats up to 1, white is 1. Nothing is clipped but,
    with `hot_pixels`, lone pixels and lines that lie far beyond all else.

    >>> to_8_bit(np.array([[0, 2048, 4095]], np.uint16))
    array([[  0, 128, 255]], dtype=uint8)
    """
    if pixels.dtype == np.uint8:
        return pixels
    values = np.nan_to_num(pixels.astype(np.float32, order="C"), copy=False, posinf=0, neginf=0)
    is_float = pixels.dtype.kind in "bf"
    black, span = _range(values, is_float)
    if hot_pixels:
        usual = cv2.medianBlur(values, 3)
        if usual.any() and _OUTLYING * (narrower := _range(usual, is_float))[1] < span:
            black, span = narrower
    values -= black
    values *= 255 / span
    scaled: Image = np.rint(values, out=values).clip(0, 255, out=values).astype(np.uint8)
    return scaled


def _range(values: Array, is_float: bool) -> tuple[float, float]:
    """Return black, and how far above it white lies."""
    black = min(np.float32(0), values.min())
    peak = float(values.max() - black)
    if is_float and peak < 8:
        return float(black), max(1.0, peak)
    return float(black), 2.0 ** max(8, math.ceil(math.log2(peak + 1))) - 1
