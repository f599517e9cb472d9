"""Codes from the signs of a bank of filters: the step that LPQ and BSIF share."""

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.describe.base import CodeExplanation
from earlab.core.describe.codes import CodeMap, neighbourhood
from earlab.core.describe.colours import direction_colours
from earlab.core.jit import kernel

# The inner loop applies this many taps of this many filters, whose weights all fit in registers,
# to a run of pixels whose sums fit in the first-level cache.
_TAPS, _FILTERS, _RUN = 5, 4, 1024


PIXEL_CORRELATION = 0.9
"""In photos, pixels ``d`` apart are correlated by about this to the power of ``d``."""

_ZERO = 1e-3  # Just above rounding error, so that a flat patch has code 0 on any machine.


def pixel_correlations(size: int) -> Array:
    """Return the modelled correlation ``[pixel, pixel]`` within a square window."""
    y, x = np.divmod(np.arange(size * size), size)
    correlations: Array = PIXEL_CORRELATION ** np.hypot(x[:, None] - x, y[:, None] - y)
    return correlations


def unit_filters(filters: Array) -> Array:
    """Return ``[bit, row, col]`` filters as read-only float32, each scaled to length 1."""
    lengths = np.sqrt(np.square(filters).sum(axis=(1, 2), keepdims=True))
    unit = np.ascontiguousarray(filters / lengths, np.float32)
    unit.flags.writeable = False
    return unit


def sign_codes(grey: Image, filters: Array, border: int) -> CodeMap:
    """Set bit ``b`` where the correlation with unit filter ``b`` is above zero.

    `border` is one of OpenCV's ways to continue an image beyond its edge.
    """
    (bits, size, _), (height, width), reach = filters.shape, grey.shape, filters.shape[1] // 2
    padded = cv2.copyMakeBorder(grey, reach, reach, reach, reach, border)
    stride, taps = padded.shape[1], size * size
    weights = np.zeros((_round_up(bits, _FILTERS), _round_up(taps, _TAPS)), np.float32)
    weights[:bits, :taps] = filters.reshape(bits, taps)
    rows, cols = np.divmod(np.arange(weights.shape[1]) % taps, size)
    # The rows are run through as one long line, so that a tap is an offset along it.
    codes = np.zeros(_round_up(height * stride, _RUN), np.uint16)
    line = np.zeros(len(codes) + size * stride, np.float32)
    line[: padded.size] = padded.ravel()
    _correlate(line, rows * stride + cols, weights, codes)
    return CodeMap(codes[: height * stride].reshape(height, stride)[:, :width].copy(), 2**bits)


def explain_signs(grey: Image, row: int, col: int, filters: Array, border: int) -> CodeExplanation:
    """Return the responses from which `sign_codes` makes one pixel's code."""
    patch = neighbourhood(grey, row, col, filters.shape[1] // 2, border)
    responses = (filters * patch).sum(axis=(1, 2))
    rule = "Each filter is multiplied with the patch. A sum above zero sets that filter's bit."
    return CodeExplanation(patch, rule, responses, responses > _ZERO)


def sign_palette(filters: Array) -> Image:
    """Return a colour for each code, from the slope of the patch that most likely gave it."""
    bits, size, _ = filters.shape
    flat = filters.reshape(bits, -1).astype(float)
    with_pixels = flat @ pixel_correlations(size)
    covariance = with_pixels @ flat.T
    # The patch that is expected from one typical response of each filter.
    patches = np.sqrt(np.diag(covariance))[:, None] * (np.linalg.pinv(covariance) @ with_pixels)
    y, x = np.array(np.divmod(np.arange(size * size), size)) - size // 2
    near = np.exp(-(x * x + y * y) / (size * size / 8))
    slopes_of_bits = patches @ np.column_stack([x * near, y * near])
    signs = 2 * (np.arange(1 << bits)[:, None] >> np.arange(bits) & 1) - 1
    slopes = signs @ slopes_of_bits
    lengths = np.hypot(*slopes.T)[:, None]
    return direction_colours(slopes / np.maximum(lengths, np.percentile(lengths, 80) + 1e-9))


def _round_up(number: int, multiple: int) -> int:
    return number + -number % multiple


@kernel
def _five(values: Array) -> tuple[float, float, float, float, float]:
    return values[0], values[1], values[2], values[3], values[4]


@kernel
def _correlate(line: Array, offsets: Array, weights: Array, codes: Array) -> None:
    sums = np.empty((_FILTERS, _RUN), np.float32)
    for start in range(0, len(codes), _RUN):
        here, run = line[start:], codes[start:]
        for first in range(0, len(weights), _FILTERS):
            sums[:] = 0
            for tap in range(0, len(offsets), _TAPS):
                at, four = offsets[tap:], weights[first:, tap:]
                va, vb, vc = here[at[0] :], here[at[1] :], here[at[2] :]
                vd, ve = here[at[3] :], here[at[4] :]
                p, q, r, s = _five(four[0]), _five(four[1]), _five(four[2]), _five(four[3])
                for i in range(_RUN):
                    a, b, c, d, e = va[i], vb[i], vc[i], vd[i], ve[i]
                    sums[0, i] += p[0] * a + p[1] * b + p[2] * c + p[3] * d + p[4] * e
                    sums[1, i] += q[0] * a + q[1] * b + q[2] * c + q[3] * d + q[4] * e
                    sums[2, i] += r[0] * a + r[1] * b + r[2] * c + r[3] * d + r[4] * e
                    sums[3, i] += s[0] * a + s[1] * b + s[2] * c + s[3] * d + s[4] * e
            for bit in range(_FILTERS):
                flag = np.uint16(1 << (first + bit))
                for i in range(_RUN):
                    run[i] |= flag if sums[bit, i] > np.float32(_ZERO) else np.uint16(0)
