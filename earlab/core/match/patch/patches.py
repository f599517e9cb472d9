"""Comparing two grids of features, where each patch of 3x3 cells is free to shift a little."""

import cv2
import numpy as np

from earlab.core.arrays import Array
from earlab.core.jit import kernel

SHIFT = 2  # In cells, each way.
THIN = 1.0  # Added to a patch's weight, so that one with few cells to count cannot score well.
SHIFT_COST = 0.004  # Per squared cell of shift.


@kernel
def best_patches(patches: Array, weights: Array, others: Array, other_weights: Array) -> Array:
    """Return ``[other, 2, row, col]``: each cell's best patch cosine, in the probe and the other.

    `patches` is int8 ``[row, col, feature]`` and `weights` is ``[row, col]`` from 0 to 1; `others`
    and `other_weights` stack the same. A cell with no counterpart that counts gets -1.
    """
    rows, cols, depth = patches.shape
    best = np.full((len(others), 2, rows, cols), -1, np.float32)
    # Weighted cosine and weight for one shift, with a border of zeros.
    cells = np.zeros((2, rows + 2, cols + 2), np.float32)
    strips = np.zeros((2, rows + 2, cols), np.float32)
    for other in range(len(others)):
        for down in range(-SHIFT, SHIFT + 1):
            for across in range(-SHIFT, SHIFT + 1):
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
                cost = SHIFT_COST * (down * down + across * across)
                for row in range(max(0, -down), min(rows, rows - down)):
                    for col in range(max(0, -across), min(cols, cols - across)):
                        if cells[1, row + 1, col + 1] > 0:
                            total = strips[0, row, col] + strips[0, row + 1, col]
                            weight = strips[1, row, col] + strips[1, row + 1, col]
                            score = (total + strips[0, row + 2, col]) / (
                                weight + strips[1, row + 2, col] + THIN
                            ) - cost
                            best[other, 0, row, col] = max(best[other, 0, row, col], score)
                            to = other, 1, row + down, col + across
                            best[to] = max(best[to], score)
    return best


def best_shifts(
    patches: Array, weights: Array, other: Array, other_weights: Array
) -> tuple[Array, Array]:
    """Return each cell's best patch cosine ``[row, col]``, and its shift ``[row, col, (x, y)]``."""
    rows, cols = weights.shape
    shifts = [(x, y) for y in range(-SHIFT, SHIFT + 1) for x in range(-SHIFT, SHIFT + 1)]
    padded = np.pad(other, ((SHIFT, SHIFT), (SHIFT, SHIFT), (0, 0))) / 127
    padded_weights = np.pad(other_weights, SHIFT)
    scores = []
    for x, y in shifts:
        met = np.s_[SHIFT + y : SHIFT + y + rows, SHIFT + x : SHIFT + x + cols]
        weight = weights * padded_weights[met]
        total, count = (
            cv2.boxFilter(part, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
            for part in (weight * (patches / 127 * padded[met]).sum(axis=2), weight)
        )
        score = total / (count + THIN) - SHIFT_COST * (x * x + y * y)
        scores.append(np.where(weight > 0, score, -1))
    return np.max(scores, axis=0), np.array(shifts)[np.argmax(scores, axis=0)]


def patch_scores(patches: Array, weights: Array, others: Array, other_weights: Array) -> Array:
    """Return, for each of `others`, the weighted mean of `best_patches` over both ears."""
    best = best_patches(patches, weights, others, other_weights)
    counted = (weights * other_weights)[:, None] * (best > -1)
    scores: Array = (best * counted).sum(axis=(1, 2, 3)) / (counted.sum(axis=(1, 2, 3)) + 1e-6)
    return scores
