"""The proposing network: a heat map of ears over a pyramid of the image."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.geometry import Ear
from earlab.core.imaging.warp import shrink

STRIDE = 8
SHORTEST, LONGEST = 14, 46  # The ear lengths that one level of the pyramid finds, in its pixels.
BLANK = 128  # The grey that lies between levels.
TYPICAL = 26
_GAP = 8


def as_planes(image: Image) -> Array:
    """Return RGB pixels as the network's ``[channel, row, col]`` input."""
    planes = np.array(cv2.split(image), np.float32)
    planes -= BLANK
    planes *= 1 / 64
    return planes


def brighten(image: Image) -> Image:
    """Stretch a dark picture's range, by up to eight times."""
    return cv2.convertScaleAbs(image, alpha=240 / min(240, max(30, int(image[::2, ::2].max()))))


def propose(
    network: Callable[[Array], Array],
    image: Image,
    sizes: Sequence[int],
    weakest: float,
    overhang: float = 0,
) -> list[Ear]:
    """Return guesses at ears, strongest first, with the heat map's value as their confidence.

    The image is looked at with its longer side at each of `sizes`, largest first. The levels are
    laid side by side, so that the network runs once. A centre may lie `overhang` pixels outside
    its level.
    """
    height, width = image.shape[:2]
    levels, level = [], image
    for size in sizes:
        scale = size / max(height, width)
        level = shrink(level, max(1, round(width * scale)), max(1, round(height * scale)))
        levels.append(brighten(level))
    sheet, corners = _lay_out(levels)
    output = network(as_planes(sheet)[None])[0]
    heat = output[0]
    peaks = (heat == cv2.dilate(heat, np.ones((3, 3), np.uint8))) & (
        heat > math.log(weakest / (1 - weakest))
    )
    ears = []
    for row, col in np.argwhere(peaks).tolist():
        logit, dx, dy, log_length, sin, cos = output[:, row, col].clip(-20, 20).tolist()
        for level, (left, top) in zip(levels, corners, strict=True):
            x = ((col + 0.5 + dx) * STRIDE - left) / level.shape[1]
            y = ((row + 0.5 + dy) * STRIDE - top) / level.shape[0]
            spare_x, spare_y = overhang / level.shape[1], overhang / level.shape[0]
            if -spare_x < x < 1 + spare_x and -spare_y < y < 1 + spare_y:
                scale = max(height, width) / max(level.shape[:2])
                half = TYPICAL / 2 * math.exp(min(1, max(-1, log_length))) * scale
                half = min(half, 0.6 * max(height, width))
                angle, strength = math.degrees(math.atan2(sin, cos)), 1 / (1 + math.exp(-logit))
                ears.append(Ear(x * width, y * height, half, 0.6 * half, angle, None, strength))
    return sorted(ears, key=lambda ear: -ear.confidence)


def _lay_out(levels: Sequence[Image]) -> tuple[Image, list[tuple[int, int]]]:
    """Put the first level at the top left, and the rest in a row along its longer side."""
    sizes = np.array([level.shape[1::-1] for level in levels])
    along = int(sizes[0, 1] > sizes[0, 0])
    corners = np.zeros_like(sizes)
    corners[1:, 1 - along] = sizes[0, 1 - along] + _GAP
    corners[2:, along] = (sizes[1:-1, along] + _GAP).cumsum()
    width, height = -(-(corners + sizes).max(axis=0) // (2 * STRIDE)) * 2 * STRIDE
    sheet = np.full((height, width, 3), BLANK, np.uint8)
    for level, (left, top) in zip(levels, corners, strict=True):
        pixels = level if level.ndim == 3 else cv2.cvtColor(level, cv2.COLOR_GRAY2RGB)
        sheet[top : top + level.shape[0], left : left + level.shape[1]] = pixels
    return sheet, [(left, top) for left, top in corners.tolist()]
