"""What a matcher keeps of an ear, and its stored form."""

import struct
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError

_HEADER = struct.Struct("<4H??f")


@dataclass(frozen=True, slots=True, eq=False)
class Template:
    """An ear's features. A matcher that compares plain vectors has no patches.

    Attributes
    ----------
    vector : float32 array, [value]
        Of length 1. Its inner product with others gives a search's shortlist.
    patches : int8 array, [row, col, feature]
        The features of each cell of a grid over the ear; each cell has length 127.
    weights : uint8 array, [row, col]
        How much each cell counts, from 0 where it is covered to 255.
    mirrored : bool
        The ear is a right one, and was mirrored to look like a left one.
    cohort_mean : float
        The mean of its raw scores against the nearest of the matcher's cohort.
    alignment : float32 array, [2, 3], optional
        The map from the grid to the ellipse's frame, if the matcher corrected the ellipse.
    """

    vector: Array
    patches: Array = field(default_factory=lambda: np.empty((0, 0, 0), np.int8))
    weights: Array = field(default_factory=lambda: np.empty((0, 0), np.uint8))
    mirrored: bool = False
    cohort_mean: float = 0.0
    alignment: Array | None = None

    def to_bytes(self) -> bytes:
        """Return the stored form."""
        sizes = len(self.vector), *self.patches.shape
        aligned = self.alignment is not None
        header = _HEADER.pack(*sizes, self.mirrored, aligned, self.cohort_mean)
        alignment = np.asarray(self.alignment if aligned else [], "<f4")
        arrays = self.vector.astype("<f4"), alignment, self.patches, self.weights
        return header + b"".join(array.tobytes() for array in arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Return the template that `to_bytes` stored."""
        try:
            length, rows, cols, depth, mirrored, aligned, cohort_mean = _HEADER.unpack_from(data)
            floats = np.frombuffer(data, "<f4", length + 6 * aligned, _HEADER.size)
            at = _HEADER.size + floats.nbytes
            patches = np.frombuffer(data, np.int8, rows * cols * depth, at)
            weights = np.frombuffer(data, np.uint8, offset=at + patches.size).reshape(rows, cols)
        except (struct.error, ValueError) as error:
            raise EarLabError("a stored template is damaged") from error
        alignment = floats[length:].reshape(2, 3) if aligned else None
        patches = patches.reshape(rows, cols, depth)
        return cls(floats[:length], patches, weights, mirrored, cohort_mean, alignment)
