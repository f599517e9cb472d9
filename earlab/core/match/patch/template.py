"""What the default matcher keeps of an ear, and its stored form."""

import struct
from dataclasses import dataclass
from typing import Self

import numpy as np

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError

_HEADER = struct.Struct("<4H?xf")


@dataclass(frozen=True, slots=True, eq=False)
class Template:
    """An ear's features, seen as a left ear."""

    vector: Array  # A float32 unit vector, for the shortlist.
    patches: Array  # int8 [row, col, feature]; each cell has length 127.
    weights: Array  # uint8 [row, col]: how much each cell counts, 0 where covered.
    mirrored: bool
    mean: float = 0.0  # Of its raw scores against the nearest of the matcher's strangers.

    def to_bytes(self) -> bytes:
        """Return the stored form."""
        sizes = len(self.vector), *self.patches.shape
        header = _HEADER.pack(*sizes, self.mirrored, self.mean)
        arrays = self.vector.astype("<f4"), self.patches, self.weights
        return header + b"".join(array.tobytes() for array in arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Return the template that `to_bytes` stored."""
        try:
            length, rows, cols, depth, mirrored, mean = _HEADER.unpack_from(data)
            at = _HEADER.size + 4 * length
            vector = np.frombuffer(data, "<f4", length, _HEADER.size)
            patches = np.frombuffer(data, np.int8, rows * cols * depth, at)
            weights = np.frombuffer(data, np.uint8, offset=at + patches.size).reshape(rows, cols)
        except (struct.error, ValueError) as error:
            raise EarLabError("a stored template is damaged") from error
        return cls(vector, patches.reshape(rows, cols, depth), weights, mirrored, mean)
