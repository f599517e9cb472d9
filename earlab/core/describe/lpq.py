"""Local phase quantisation (Ojansivu and Heikkilä, 2008)."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.describe.bank import (
    explain_signs,
    pixel_correlations,
    sign_codes,
    sign_palette,
    unit_filters,
)
from earlab.core.describe.base import CodeExplanation, Descriptor
from earlab.core.describe.codes import CodeMap, check_setting
from earlab.core.imaging.load import to_grey


@dataclass(frozen=True, slots=True)
class Lpq(Descriptor):
    """Eight bits: the signs of the real and imaginary parts of four local Fourier coefficients.

    The frequencies are ``(a, 0), (0, a), (a, a), (a, -a)``, with ``a = 1 / (2 radius + 1)``.
    Beyond the edge, the region is mirrored.

    Parameters
    ----------
    radius : int
        Of the square window: 3 is 7x7.
    decorrelate : bool
        First turn the eight parts onto the axes in which they are uncorrelated, supposing that
        pixels ``d`` apart have correlation ``0.9 ** d``.
    """

    radius: int = 3
    decorrelate: bool = True

    def __post_init__(self) -> None:
        check_setting("LPQ's radius", self.radius, 1, 24)

    @classmethod
    def parse(cls, settings: str) -> Self:
        """Read ``RADIUS``."""
        return cls(int(settings))

    @property
    def key(self) -> str:
        """Text that is the same only for descriptors that give the same codes."""
        return f"lpq:{self.radius}" + ("" if self.decorrelate else ",0")

    @property
    def filters(self) -> Array:
        """``[bit, row, col]``, lowest bit first."""
        return _filters(self.radius, self.decorrelate)

    @property
    def bins(self) -> int:
        """How many codes there can be."""
        return 256

    @property
    def bit_count(self) -> int:
        return 8

    def code_map(self, region: Array) -> CodeMap:
        """Return the codes of a grey or RGB region, at its own size."""
        return sign_codes(to_grey(region), self.filters, cv2.BORDER_REFLECT_101)

    def palette(self) -> Image:
        return sign_palette(self.filters)

    def explain(self, grey: Image, row: int, col: int) -> CodeExplanation:
        return explain_signs(grey, row, col, self.filters, cv2.BORDER_REFLECT_101)


@cache
def _filters(radius: int, decorrelate: bool) -> Array:
    size = 2 * radius + 1
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1)
    waves = np.exp(-2j * np.pi / size * np.array([x, y, x + y, x - y]))
    parts = np.stack([waves.real, waves.imag], axis=1).reshape(8, -1)
    if decorrelate:
        correlation = pixel_correlations(size)
        # Repeated eigenvalues leave the axes to the LAPACK build. Slightly unequal weights part
        # them, and each axis is then pointed to the side of one fixed direction.
        weighted = parts * (1 + 1e-6 * np.arange(7, -1, -1))[:, None]
        axes = np.linalg.eigh(weighted @ correlation @ weighted.T)[1].T[::-1]
        parts = (axes * np.sign(axes @ 0.5 ** np.arange(8))[:, None]) @ parts
    return unit_filters(parts.reshape(8, size, size))
