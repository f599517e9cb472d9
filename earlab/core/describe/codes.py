"""Code maps, and the histogram step that all descriptors share."""

from dataclasses import dataclass

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.errors import EarLabError
from earlab.core.jit import kernel

Size = tuple[int, int]
"""``(width, height)`` in pixels."""


@dataclass(frozen=True, slots=True)
class CodeMap:
    """One code a pixel.

    Parameters
    ----------
    codes : uint16 array, [row, col]
        Each below `bins`.
    bins : int
        How many codes there can be.
    weights : float32 array, [row, col], optional
        What each pixel counts for. HOG's codes are directions, and these their strength.
    """

    codes: Array
    bins: int
    weights: Array | None = None

    def histogram(self) -> Array:
        """Return the whole map's count of each code."""
        height, width = self.codes.shape
        counts: Array = self.histograms((width, height), (width, height))[0, 0]
        return counts

    def histograms(self, window: Size, step: Size, border: int = 0) -> Array:
        """Return float32 counts ``[row, col, bins]`` of a window that slides inside the border."""
        height, width = (side - 2 * border for side in self.codes.shape)
        fits = 0 < window[0] <= width and 0 < window[1] <= height
        if not fits or min(step) <= 0 or border < 0:
            raise EarLabError(f"a {window} window at step {step} does not fit {width}x{height}")
        shape = (height - window[1]) // step[1] + 1, (width - window[0]) // step[0] + 1, self.bins
        counts = np.zeros(shape, np.float32)
        _count(self.codes, self.weights, *window, *step, border, counts)
        return counts

    def picture(self) -> Image:
        """Return the codes as grey levels or, for directions, as hues as bright as their weight."""
        if self.weights is None:
            return cv2.convertScaleAbs(self.codes, alpha=255 / (self.bins - 1))
        hue = cv2.convertScaleAbs(self.codes, alpha=180 / self.bins)
        value = cv2.convertScaleAbs(self.weights, alpha=80 / (float(self.weights.mean()) + 1e-6))
        return cv2.cvtColor(cv2.merge([hue, np.full_like(hue, 150), value]), cv2.COLOR_HSV2RGB)


def neighbourhood(grey: Image, row: int, col: int, reach: int, border: int) -> Image:
    """Return the pixels within `reach` of one, continued past the edge in one of OpenCV's ways."""
    padded = cv2.copyMakeBorder(grey, reach, reach, reach, reach, border)
    return padded[row : row + 2 * reach + 1, col : col + 2 * reach + 1]


def check_setting(name: str, value: float, low: float, high: float) -> None:
    """Refuse a descriptor's setting that is out of range."""
    if not low <= value <= high:
        raise EarLabError(f"{name} must be from {low} to {high}, not {value}")


@kernel
def _count(
    codes: Array,
    weights: Array | None,
    width: int,
    height: int,
    across: int,
    down: int,
    border: int,
    counts: Array,
) -> None:
    for row in range(counts.shape[0]):
        for col in range(counts.shape[1]):
            top, left, bins = border + row * down, border + col * across, counts[row, col]
            for y in range(top, top + height):
                line = codes[y, left : left + width]
                for x in range(width):
                    bins[line[x]] += np.float32(1) if weights is None else weights[y, left + x]
