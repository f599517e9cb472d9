"""What a descriptor is: a code for every pixel, and a way from the codes to a vector."""

from typing import Literal, NamedTuple, Protocol

import numpy as np

from earlab.core.arrays import Array, Image, Points
from earlab.core.describe.codes import CodeMap, Size

Paper = Literal["square", "strip"]
"""Pflug and Busch describe a square by windows; Benzaoui, Hezil and Boukrouche a whole strip."""

SQUARE: Size = (100, 100)
STRIP: Size = (50, 180)


class Layout(NamedTuple):
    """How a region is brought to size and divided. `Recipe` documents the fields."""

    size: Size
    prepared: bool = False
    window: Size | None = None
    step: Size | None = None
    border: int = 0


class CodeExplanation(NamedTuple):
    """How one pixel got its code.

    Attributes
    ----------
    patch : uint8 array, [row, col]
        The pixel's neighbourhood, with the pixel in the middle.
    rule : str
        A sentence that says how `values` give the code.
    values : float array, [value]
        What was measured. For a binary code there is one for each bit, lowest first.
    bits : bool array, [bit], optional
        The bit that each value gave.
    points : array, [point, (x, y)], optional
        Where each value was read, in pixels from the middle of `patch`.
    """

    patch: Image
    rule: str
    values: Array
    bits: Array | None = None
    points: Points | None = None


class Descriptor(Protocol):
    """A texture descriptor. A subclass needs only `key`, `bins` and `code_map`."""

    __slots__ = ()

    @property
    def key(self) -> str:
        """Text that is the same only for descriptors that give the same codes."""

    @property
    def bins(self) -> int:
        """How many codes there can be."""

    def code_map(self, region: Array) -> CodeMap:
        """Return the codes of a grey or RGB region, at its own size."""

    def layout(self, paper: Paper) -> Layout:
        """Return one paper's layout: a strip with one histogram, or a square with 8x8 windows.

        Codes of over 8 bits would leave such windows nearly empty, and get 2x2 wider ones.
        """
        if paper == "strip":
            return Layout(STRIP, prepared=True)
        if self.bins > 256:
            return Layout(SQUARE, window=(60, 60), step=(30, 30), border=5)
        return Layout(SQUARE, window=(20, 20), step=(10, 10), border=5)

    def windows(self, grey: Image, layout: Layout) -> Array:
        """Return float32 ``[row, col, value]``: each window's histogram, which sums to 1."""
        inner = layout.size[0] - 2 * layout.border, layout.size[1] - 2 * layout.border
        window = layout.window or inner
        counts = self.code_map(grey).histograms(window, layout.step or window, layout.border)
        counts /= np.float32(window[0] * window[1])
        return counts

    # The rest is for showing a code map to people.

    @property
    def filters(self) -> Array | None:
        """``[bit, row, col]``, lowest bit first, if each bit is the sign of a filter's response."""
        return None

    @property
    def bit_count(self) -> int:
        """How many bit planes the codes have; 0 if they are not binary codes."""
        return 0

    def palette(self) -> Image:
        """Return uint8 ``[code, (r, g, b)]``, in which codes of like meaning look alike."""
        return np.linspace(0, 255, self.bins).astype(np.uint8)[:, None].repeat(3, axis=1)

    def meaning(self, code: int) -> str:
        """Return a few words on what a code stands for, or nothing."""
        return ""

    def explain(self, grey: Image, row: int, col: int) -> CodeExplanation | None:
        """Return how one pixel of a grey region gets its code, if the descriptor can say."""
        return None
