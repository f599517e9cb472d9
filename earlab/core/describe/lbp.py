"""Local binary patterns (Ojala, Pietikäinen and Mäenpää, 2002)."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Self

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.describe.base import STRIP, CodeExplanation, Descriptor, Layout, Paper
from earlab.core.describe.codes import CodeMap, check_setting, neighbourhood
from earlab.core.describe.colours import direction_colours, direction_name
from earlab.core.imaging.load import to_grey
from earlab.core.jit import kernel

_KINDS = ("flat, or a dark spot", "a bright spot", "an edge", "a corner", "not uniform")
_TIE = -1e-4  # This allowance keeps an exact tie a tie, however the machine rounds.


@dataclass(frozen=True, slots=True)
class Lbp(Descriptor):
    """Bit ``p`` is set where neighbour ``p`` is at least as bright as the pixel.

    Neighbours lie on a circle, anticlockwise from the right, and are interpolated bilinearly.
    Beyond the edge, the nearest pixel is repeated.

    Parameters
    ----------
    neighbours : int
        Points on the circle, up to 16.
    radius : float
        In pixels.
    uniform : bool
        Number only the patterns with at most two changes between 0 and 1 around the circle, in
        rising order, and give all others the last code: 59 codes for 8 neighbours.

    Examples
    --------
    >>> int(Lbp().code_map(np.array([[0, 0, 0], [0, 5, 6], [0, 0, 0]])).codes[1, 1])
    1
    """

    neighbours: int = 8
    radius: float = 1
    uniform: bool = False

    def __post_init__(self) -> None:
        check_setting("LBP's neighbours", self.neighbours, 2, 16)
        check_setting("LBP's radius", self.radius, 0.5, 32)

    @classmethod
    def parse(cls, settings: str, uniform: bool = False) -> Self:
        """Read ``NEIGHBOURS,RADIUS``."""
        neighbours, radius = settings.split(",")
        return cls(int(neighbours), float(radius), uniform)

    @property
    def key(self) -> str:
        """Text that is the same only for descriptors that give the same codes."""
        name = "ulbp" if self.uniform else "lbp"
        return f"{name}:{self.neighbours},{self.radius:g}"

    @property
    def bins(self) -> int:
        """How many codes there can be."""
        return self.neighbours * (self.neighbours - 1) + 3 if self.uniform else 1 << self.neighbours

    def code_map(self, region: Array) -> CodeMap:
        """Return the codes of a grey or RGB region, at its own size."""
        grey, reach = to_grey(region), math.ceil(self.radius) + 1
        padded = cv2.copyMakeBorder(grey, reach, reach, reach, reach, cv2.BORDER_REPLICATE)
        # Rows are run through as one long line, so that the compiler can use wide vectors.
        codes = np.zeros((len(grey), padded.shape[1]), np.uint16)
        offsets = _offsets(self.neighbours, self.radius)
        _compare(padded.astype(np.float32), reach, offsets, codes.reshape(-1))
        codes = codes[:, : grey.shape[1]]
        codes = _uniform_codes(self.neighbours).take(codes) if self.uniform else codes.copy()
        return CodeMap(codes, self.bins)

    def layout(self, paper: Paper) -> Layout:
        """Give 8-bit codes a histogram for each half of a strip, as that paper's figures need."""
        if paper == "strip" and self.bins <= 256:
            return Layout(STRIP, prepared=True, window=(STRIP[0], STRIP[1] // 2))
        return Descriptor.layout(self, paper)

    @property
    def bit_count(self) -> int:
        return 0 if self.uniform else self.neighbours

    def palette(self) -> Image:
        """Edges are vivid and corners pale, by direction. Flat is white, and the rest dark grey."""
        kinds, slopes = _classify(self.neighbours, self.uniform)
        saturation = np.array([0, 0, 1, 0.55, 0])[kinds]
        lightness = np.array([96, 84, 58, 74, 34])[kinds]
        return direction_colours(slopes * saturation[:, None], lightness)

    def meaning(self, code: int) -> str:
        kinds, slopes = _classify(self.neighbours, self.uniform)
        if not slopes[code].any():
            return _KINDS[kinds[code]]
        return f"{_KINDS[kinds[code]]}, brighter to the {direction_name(*slopes[code])}"

    def explain(self, grey: Image, row: int, col: int) -> CodeExplanation:
        reach = math.ceil(self.radius) + 1
        patch = neighbourhood(grey, row, col, reach, cv2.BORDER_REPLICATE)
        points, steps = _offsets(self.neighbours, self.radius), np.arange(-reach, reach + 1)
        across, down = np.maximum(0, 1 - np.abs(points.T[:, :, None] - steps))  # Bilinear weights.
        values = np.einsum("pr,rc,pc->p", down, patch, across)
        centre = int(patch[reach, reach])
        rule = f"A neighbour that is at least as bright as the pixel, {centre}, sets its bit."
        return CodeExplanation(patch, rule, values, values - centre > _TIE, points)


@cache
def _classify(neighbours: int, uniform: bool) -> tuple[Array, Array]:
    """Return each code's place in `_KINDS`, and the unit ``(x, y)`` towards its bright side."""
    codes = _uniform_codes(neighbours)
    bits = np.arange(2**neighbours)[:, None] >> np.arange(neighbours) & 1
    bright = bits.sum(axis=1)
    irregular = (bits != np.roll(bits, 1, axis=1)).sum(axis=1) > 2
    is_edge = np.abs(bright - neighbours / 2) <= neighbours / 8
    kinds = np.select([irregular, bright == neighbours, bright == 0, is_edge], [4, 0, 1, 2], 3)
    slopes = bits @ _offsets(neighbours, 1)
    slopes /= np.hypot(*slopes.T)[:, None] + 1e-9
    slopes[~np.isin(kinds, (2, 3))] = 0
    if uniform:
        _, examples = np.unique(codes, return_index=True)
        return kinds[examples], slopes[examples]
    return kinds, slopes


@cache
def _offsets(neighbours: int, radius: float) -> Array:
    turn = 2 * np.pi * np.arange(neighbours) / neighbours
    offsets: Array = np.round(radius * np.column_stack([np.cos(turn), -np.sin(turn)]), 5)
    return offsets


@cache
def _uniform_codes(neighbours: int) -> Array:
    patterns = np.arange(2**neighbours)
    turned = (patterns >> 1) | ((patterns & 1) << (neighbours - 1))
    uniform = np.bitwise_count(patterns ^ turned) <= 2
    codes: Array = np.where(uniform, uniform.cumsum() - 1, uniform.sum()).astype(np.uint16)
    return codes


@kernel
def _compare(padded: Array, reach: int, offsets: Array, codes: Array) -> None:
    width, line = padded.shape[1], padded.reshape(-1)
    centre = line[reach * width + reach :]
    for bit in range(len(offsets)):
        left, top = math.floor(offsets[bit, 0]), math.floor(offsets[bit, 1])
        x, y = np.float32(offsets[bit, 0] - left), np.float32(offsets[bit, 1] - top)
        start = (reach + top) * width + reach + left
        a, b, c, d = (
            line[start:],
            line[start + 1 :],
            line[start + width :],
            line[start + width + 1 :],
        )
        flag = np.uint16(1 << bit)
        for i in range(len(codes) - 2 * reach):
            upper, lower = a[i] + x * (b[i] - a[i]), c[i] + x * (d[i] - c[i])
            if upper + y * (lower - upper) - centre[i] > np.float32(_TIE):
                codes[i] |= flag
