"""Histograms of oriented gradients (Dalal and Triggs, 2005)."""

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
from earlab.core.errors import EarLabError
from earlab.core.imaging.load import to_grey
from earlab.core.jit import kernel


@dataclass(frozen=True, slots=True)
class Hog(Descriptor):
    """A pixel's code is the direction of its ``(-1, 0, 1)`` gradient, and its weight the length.

    Parameters
    ----------
    cell : int
        Side of the squares whose histograms are taken, in pixels.
    directions : int
        Bins, clockwise from the right.
    signed : bool
        Spread the bins over the full circle, not half of it.
    soft : bool
        Share each vote linearly between the nearest two bins and four cells, as Dalal and Triggs
        do, so that a small shift or turn makes a small change.
    """

    cell: int = 8
    directions: int = 9
    signed: bool = True
    soft: bool = True

    def __post_init__(self) -> None:
        check_setting("HOG's cell", self.cell, 2, 52)
        check_setting("HOG's directions", self.directions, 2, 72)

    @classmethod
    def parse(cls, settings: str) -> Self:
        """Read ``CELL,DIRECTIONS``."""
        cell, directions = settings.split(",")
        return cls(int(cell), int(directions))

    @property
    def key(self) -> str:
        """Text that is the same only for descriptors that give the same values."""
        return f"hog:{self.cell},{self.directions},{self.signed:d},{self.soft:d}"

    @property
    def bins(self) -> int:
        """How many codes there can be."""
        return self.directions

    def code_map(self, region: Array) -> CodeMap:
        """Return the directions and strengths of a grey or RGB region, at its own size."""
        phases, strengths = self._gradients(region)
        return CodeMap(phases.astype(np.uint16), self.bins, strengths)

    def blocks(self, region: Array) -> Array:
        """Return ``[row, col, 4 directions]``: each 2x2 cells' histograms, scaled to length 1."""
        phases, strengths = self._gradients(region)
        if min(phases.shape) < 2 * self.cell:
            raise EarLabError(f"HOG needs a region of at least {2 * self.cell} pixels a side")
        return _join_cells(_vote(phases, strengths, self.cell, self.directions, self.soft))

    def layout(self, paper: Paper) -> Layout:
        """Return a strip at least two cells wide, or a square of 13x13 of the paper's cells."""
        if paper == "strip":
            return Layout((max(STRIP[0], 2 * self.cell), STRIP[1]), prepared=True)
        return Layout((104, 104))

    def windows(self, grey: Image, layout: Layout) -> Array:
        """Return the `blocks`: HOG has its cells in place of the layout's windows."""
        return self.blocks(grey)

    def palette(self) -> Image:
        turn = 2 * np.pi * (np.arange(self.directions) + 0.5) / self.directions
        return direction_colours(np.column_stack([np.cos(turn), np.sin(turn)]), 68)

    def meaning(self, code: int) -> str:
        turn = (2 if self.signed else 1) * math.pi * (code + 0.5) / self.directions
        verb = "brighter to" if self.signed else "changing towards"
        return f"{verb} the {direction_name(math.cos(turn), math.sin(turn))}"

    def explain(self, grey: Image, row: int, col: int) -> CodeExplanation:
        patch = neighbourhood(grey, row, col, 2, cv2.BORDER_REFLECT_101)
        points = np.array([[-1, 0], [1, 0], [0, -1], [0, 1]])
        values = patch[2 + points[:, 1], 2 + points[:, 0]].astype(float)
        dx, dy = values[1] - values[0], values[3] - values[2]
        rule = (
            f"Right less left is {dx:+.0f}, and below less above is {dy:+.0f}. This gradient's "
            f"direction is the code, and its length, {math.hypot(dx, dy):.0f}, is its weight."
        )
        return CodeExplanation(patch, rule, values, None, points)

    def _gradients(self, region: Array) -> tuple[Array, Array]:
        grey = np.ascontiguousarray(to_grey(region))
        phases, strengths = np.empty((2, *grey.shape), np.float32)
        _differentiate(grey, _phase_table(self.directions, self.signed), phases, strengths)
        return phases, strengths


@cache
def _phase_table(directions: int, signed: bool) -> Array:
    """Return each 8-bit gradient's direction, in bins, at ``511 (dy + 255) + dx + 255``."""
    steps, span = np.arange(-255.0, 256), 360 if signed else 180
    degrees = (np.degrees(np.arctan2(steps[:, None], steps)) + 1e-9) % span
    table: Array = (degrees * (directions / span)).astype(np.float32).ravel()
    return table


@kernel
def _differentiate(grey: Image, table: Array, phases: Array, strengths: Array) -> None:
    height, width = grey.shape
    dx, dy = np.zeros(width, np.int32), np.zeros(width, np.int32)
    for y in range(height):
        inner = 0 < y < height - 1
        above, below, line, ahead = grey[y - inner], grey[y + inner], grey[y], grey[y, 2:]
        for x in range(width - 2):
            dx[x + 1] = np.int32(ahead[x]) - np.int32(line[x])
        for x in range(width):
            dy[x] = np.int32(below[x]) - np.int32(above[x])
            strengths[y, x] = np.sqrt(np.float32(dx[x]) ** 2 + np.float32(dy[x]) ** 2)
        for x in range(width):
            phases[y, x] = table[np.uint32((dy[x] + 255) * 511 + dx[x] + 255)]


@kernel
def _split(position: float, soft: bool) -> tuple[int, float]:
    """Return the first of the two bins round a position, counted from -1, and the other's share."""
    first = math.floor(position + 0.5)
    share = position + 0.5 - first
    return first, share if soft else np.floor(share + 0.5)


@kernel
def _vote(phases: Array, strengths: Array, cell: int, bins: int, soft: bool) -> Array:
    rows, cols = phases.shape[0] // cell, phases.shape[1] // cell
    votes = np.zeros((rows + 2, cols + 2, bins + 2), np.float32)
    for y in range(rows * cell):
        row, down = _split((y + 0.5) / cell, soft)
        for x in range(cols * cell):
            col, right = _split((x + 0.5) / cell, soft)
            code, onward = _split(phases[y, x], soft)
            for i in range(2):
                for j in range(2):
                    vote = strengths[y, x] * (down if i else 1 - down) * (right if j else 1 - right)
                    votes[row + i, col + j, code] += vote * (1 - onward)
                    votes[row + i, col + j, code + 1] += vote * onward
    votes[:, :, 1] += votes[:, :, -1]
    votes[:, :, -2] += votes[:, :, 0]
    return votes[1:-1, 1:-1, 1:-1]


@kernel
def _join_cells(cells: Array) -> Array:
    rows, cols, bins = cells.shape
    blocks = np.empty((rows - 1, cols - 1, 4 * bins), np.float32)
    for row in range(rows - 1):
        for col in range(cols - 1):
            block, total = blocks[row, col], np.float32(1e-6)
            for part in range(4):
                for code in range(bins):
                    value = cells[row + part // 2, col + part % 2, code]
                    block[part * bins + code] = value
                    total += value * value
            block /= np.sqrt(total)
    return blocks
