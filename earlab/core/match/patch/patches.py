"""Comparing two grids of features, where each patch of 3x3 cells is free to shift a little."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from earlab.core.arrays import Array
from earlab.core.jit import kernel


class Grids(NamedTuple):
    """Ears' int8 features ``[ear, row, col, feature]``, and float32 weights from 0 to 1."""

    patches: Array
    weights: Array


@dataclass(frozen=True)
class PatchSearch:
    """How far each patch looks for its counterpart in the other ear.

    Parameters
    ----------
    shift : int
        In cells, each way.
    shift_cost : float
        Taken off a patch's cosine for each squared cell of shift.
    weight_prior : float
        Added to a patch's weight, so that one with few cells to count cannot score well.
    """

    shift: int = 2
    shift_cost: float = 0.004
    weight_prior: float = 1.0

    @cached_property
    def shifts(self) -> Array:
        """Every shift that is tried, as ``[shift, (across, down)]``."""
        steps = range(-self.shift, self.shift + 1)
        return np.array([(across, down) for down in steps for across in steps], np.int64)

    def best_patches(self, probe: Grids, others: Grids, shifts: Array | None = None) -> Array:
        """Return ``[other, 2, row, col]``: the best patch cosines, in the probe and the other.

        `probe` holds one ear. A cell with no counterpart that counts gets -1.
        """
        shifts = self.shifts if shifts is None else shifts
        costs = float(self.shift_cost), float(self.weight_prior)
        return _best_patches(probe.patches[0], probe.weights[0], *others, shifts, *costs)

    def scores(self, probe: Grids, others: Grids) -> Array:
        """Return, for each of `others`, the weighted mean of `best_patches` over both ears."""
        best = self.best_patches(probe, others)
        counted = (probe.weights * others.weights)[:, None] * (best > -1)
        axes = (1, 2, 3)
        scores: Array = (best * counted).sum(axis=axes) / (counted.sum(axis=axes) + 1e-6)
        return scores

    def correspondence(self, probe: Grids, other: Grids) -> tuple[Array, Array]:
        """Return each probe cell's best cosine, and its shift ``[row, col, (across, down)]``."""
        cosines = [self.best_patches(probe, other, shift[None])[0, 0] for shift in self.shifts]
        return np.max(cosines, axis=0), self.shifts[np.argmax(cosines, axis=0)]


@kernel
def _best_patches(
    patches: Array,
    weights: Array,
    others: Array,
    other_weights: Array,
    shifts: Array,
    shift_cost: float,
    weight_prior: float,
) -> Array:
    rows, cols, depth = patches.shape
    best = np.full((len(others), 2, rows, cols), -1, np.float32)
    # Weighted cosine and weight for one shift, with a border of zeros.
    cells = np.zeros((2, rows + 2, cols + 2), np.float32)
    strips = np.zeros((2, rows + 2, cols), np.float32)
    for other in range(len(others)):
        for number in range(len(shifts)):
            across, down = shifts[number, 0], shifts[number, 1]
            cells.fill(0)
            for row in range(max(0, -down), min(rows, rows - down)):
                for col in range(max(0, -across), min(cols, cols - across)):
                    weight = weights[row, col] * other_weights[other, row + down, col + across]
                    if weight > 0:
                        first, second = (
                            patches[row, col],
                            others[other, row + down, col + across],
                        )
                        dot = np.int32(0)
                        for k in range(depth):
                            dot = np.int32(dot + np.int32(first[k]) * np.int32(second[k]))
                        cells[0, row + 1, col + 1] = weight * dot / 127**2
                        cells[1, row + 1, col + 1] = weight
            for part in range(2):
                for row in range(rows + 2):
                    for col in range(cols):
                        strips[part, row, col] = (
                            cells[part, row, col]
                            + cells[part, row, col + 1]
                            + cells[part, row, col + 2]
                        )
            cost = shift_cost * (down * down + across * across)
            for row in range(max(0, -down), min(rows, rows - down)):
                for col in range(max(0, -across), min(cols, cols - across)):
                    if cells[1, row + 1, col + 1] > 0:
                        total = strips[0, row, col] + strips[0, row + 1, col]
                        weight = strips[1, row, col] + strips[1, row + 1, col]
                        score = (total + strips[0, row + 2, col]) / (
                            weight + strips[1, row + 2, col] + weight_prior
                        ) - cost
                        best[other, 0, row, col] = max(best[other, 0, row, col], score)
                        to = other, 1, row + down, col + across
                        best[to] = max(best[to], score)
    return best
