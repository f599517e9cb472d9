"""Where the histograms of two ears' code maps differ."""

import numpy as np

from earlab.core.arrays import Array
from earlab.core.describe.codes import CodeMap

GRID = (7, 11)
"""Windows across and down. Each overlaps the next by half."""


def local_histograms(codes: CodeMap) -> Array:
    """Return ``[row, col, code]``: the square roots of a `GRID` of histograms that sum to 1.

    The grid is stretched over the map, so maps of different sizes can be compared.
    """
    height, width = codes.codes.shape
    step = max(1, width // (GRID[0] + 1)), max(1, height // (GRID[1] + 1))
    window = max(1, width - (GRID[0] - 1) * step[0]), max(1, height - (GRID[1] - 1) * step[1])
    counts = codes.histograms(window, step)
    counts /= counts.sum(axis=2, keepdims=True) + np.float32(1e-9)
    roots: Array = np.sqrt(counts, out=counts)
    return roots


def hellinger_distances(first: Array, second: Array) -> Array:
    """Return ``[row, col]`` distances between two `local_histograms`, from 0 (the same) to 1."""
    rows, cols = np.minimum(first.shape[:2], second.shape[:2])  # A sliver has fewer windows.
    overlap = np.einsum("rcb,rcb->rc", first[:rows, :cols], second[:rows, :cols])
    distances: Array = np.sqrt(np.maximum(0, 1 - overlap))
    return distances
