"""Cascaded pose regression (Dollár, Welinder and Perona, 2010) on a prepared grey view.

A pose is ``(x, y, a, b, aspect)``, with ``a + ib = semi_major * exp(i * angle)``. Updates then
compose by multiplying, and the loop needs no trigonometry. Arrays of poses are
``[..., 5, restart]``, so that the restarts of one stage lie side by side in memory.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.imaging.load import to_grey
from earlab.core.jit import kernel
from earlab.core.modelfile import checked

DEPTH = 5
BINS = 2**DEPTH
# How far each part of a residual moves the outline, relative to a shift of one semi-major axis.
WEIGHTS = np.array([1, 1, 0.8, 1, 0.6], np.float32)


class CascadeResult(NamedTuple):
    """Every pose of a run, and its densest restart with that one's `Ellipse.values`."""

    poses: Array
    winner: int
    ellipse: Array
    density: float


@dataclass(frozen=True, slots=True)
class Cascade:
    """One fern a stage, trained on left ears."""

    pairs: Array  # [stage, DEPTH, 2, (x, y)] in the ellipse's own frame.
    thresholds: Array  # [stage, DEPTH]
    updates: Array  # [stage, BINS, 5], each a pose in the frame of the pose before it.

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Return the cascade that `arrays` stored."""
        pairs = checked(arrays, "pairs", None, DEPTH, 2, 2)
        return cls(
            pairs,
            checked(arrays, "thresholds", len(pairs), DEPTH),
            checked(arrays, "updates", len(pairs), BINS, 5),
        )

    def arrays(self) -> dict[str, Array]:
        """Return what a model file stores."""
        return {"pairs": self.pairs, "thresholds": self.thresholds, "updates": self.updates}

    def run(self, view: Image, starts: Array) -> Array:
        """Return the poses ``[stage + 1, 5, restart]`` that follow from `starts`."""
        return _run(view[None], starts[None], self.pairs, self.thresholds, self.updates)[:, 0]

    def predict(self, view: Image, starts: Array) -> CascadeResult:
        """Run the cascade, and pick the restart that most others agree with."""
        poses = self.run(view, starts)
        winner, density = densest(poses[-1])
        return CascadeResult(poses, winner, to_ellipses(poses[-1])[winner], density)


def prepare_view(view: Image, ear_length: float) -> Image:
    """Return a view in grey, slightly blurred, with its local brightness and contrast evened."""
    grey: Array = cv2.GaussianBlur(to_grey(view).astype(np.float32), (5, 5), ear_length / 72)
    window = (round(ear_length * 0.4) * 2 + 1,) * 2
    grey -= cv2.blur(grey, window)
    variance = cv2.blur(grey * grey, window)
    grey /= cv2.sqrt(variance + 0.1 * cv2.mean(variance)[0] + 1)
    return cv2.addWeighted(grey, 45, grey, 0, 128, dtype=cv2.CV_8U)


def to_poses(ellipses: Array) -> Array:
    """Turn ``[..., restart, 5]`` rows of `Ellipse.values` into poses."""
    x, y, semi_major, semi_minor, angle = np.moveaxis(ellipses, -1, 0)
    axis = semi_major * np.exp(1j * np.radians(angle))
    parts = x, y, axis.real, axis.imag, semi_minor / semi_major
    return np.ascontiguousarray(np.stack(parts, axis=-2), np.float32)


def to_ellipses(poses: Array) -> Array:
    """Turn poses into ``[..., restart, 5]`` rows of `Ellipse.values`."""
    x, y, a, b, aspect = np.moveaxis(poses, -2, 0)
    semi_major = np.hypot(a, b)
    return np.stack([x, y, semi_major, semi_major * aspect, np.degrees(np.arctan2(b, a))], axis=-1)


def residuals(poses: Array, targets: Array) -> Array:
    """Return ``[..., restart, 5]``: the weighted shift, turn, log scale and log aspect to go.

    Each is measured in the frame of the current pose; the length of a row is the poses' distance.
    """
    x, y, a, b, aspect = np.moveaxis(poses, -2, 0)
    to_x, to_y, to_a, to_b, to_aspect = np.moveaxis(targets, -2, 0)
    dx, dy, size = to_x - x, to_y - y, a * a + b * b
    parts = (
        (dx * a + dy * b) / size,
        (dy * a - dx * b) / size,
        np.arctan2(a * to_b - b * to_a, a * to_a + b * to_b),
        np.log((to_a * to_a + to_b * to_b) / size) / 2,
        np.log(to_aspect / aspect),
    )
    weighted: Array = np.stack(parts, axis=-1) * WEIGHTS
    return weighted


def as_updates(steps: Array) -> Array:
    """Turn rows of `residuals` into the rows that `advance` applies."""
    dx, dy, turn, scale, aspect = (steps / WEIGHTS).T
    axis = np.exp(scale + 1j * turn)
    return np.column_stack([dx, dy, axis.real, axis.imag, np.exp(aspect)]).astype(np.float32)


def spread_of(poses: Array) -> Array:
    """Return the mean distance of ``[..., 5, restart]`` poses from their median, in ear lengths."""
    middle = np.median(poses, axis=-1, keepdims=True)
    spread: Array = np.linalg.norm(residuals(middle, poses), axis=-1).mean(axis=-1) / 2
    return spread


def densities(poses: Array) -> Array:
    """Return how closely the restarts crowd round each one of them, from 0 to 1."""
    distances = np.square(residuals(poses.T[:, :, None], poses[None])).sum(axis=-1)
    density: Array = np.exp(distances / (-2 * 0.12**2)).mean(axis=1)
    return density


def densest(poses: Array) -> tuple[int, float]:
    """Return the restart with most others near it, and their density there."""
    density = densities(poses)
    winner = int(density.argmax())
    return winner, float(density[winner])


@kernel
def read_differences(views: Array, poses: Array, pairs: Array) -> Array:
    """Return the pose-indexed grey differences ``[pair, view * restart]``."""
    count, height, width = views.shape
    restarts = poses.shape[2]
    pixels = views.reshape(count, height * width)
    differences = np.empty((len(pairs), count * restarts), np.int16)
    places = np.empty((2, restarts), np.uint32)
    for view in range(count):
        for pair in range(len(pairs)):
            for end in range(2):
                u, v = pairs[pair, end, 0], pairs[pair, end, 1]
                for k in range(restarts):
                    a, b, across = poses[view, 2, k], poses[view, 3, k], u * poses[view, 4, k]
                    # Clamped as integers, so that even a pose that is not finite reads in bounds.
                    x = min(max(np.int32(poses[view, 0, k] + a * across - b * v), 0), width - 1)
                    y = min(max(np.int32(poses[view, 1, k] + b * across + a * v), 0), height - 1)
                    places[end, k] = y * width + x
            row = differences[pair, view * restarts :]
            for k in range(restarts):
                row[k] = np.int16(pixels[view, places[0, k]]) - pixels[view, places[1, k]]
    return differences


@kernel
def fern_bins(differences: Array, thresholds: Array) -> Array:
    """Return each sample's bin from its ``[DEPTH, sample]`` differences."""
    bins = np.zeros(differences.shape[1], np.uint8)
    for test in range(DEPTH):
        threshold = thresholds[test]
        for sample in range(len(bins)):
            bins[sample] = 2 * bins[sample] + (differences[test, sample] > threshold)
    return bins


@kernel
def advance(poses: Array, bins: Array, updates: Array, moved: Array) -> None:
    """Write into `moved` each of ``[view, 5, restart]`` poses composed with its bin's update."""
    restarts = poses.shape[2]
    for view in range(len(poses)):
        chosen = bins[view * restarts :]
        for k in range(restarts):
            n, a, b = chosen[k], poses[view, 2, k], poses[view, 3, k]
            moved[view, 0, k] = poses[view, 0, k] + a * updates[n, 0] - b * updates[n, 1]
            moved[view, 1, k] = poses[view, 1, k] + b * updates[n, 0] + a * updates[n, 1]
            moved[view, 2, k] = a * updates[n, 2] - b * updates[n, 3]
            moved[view, 3, k] = b * updates[n, 2] + a * updates[n, 3]
            moved[view, 4, k] = poses[view, 4, k] * updates[n, 4]


@kernel
def _run(views: Array, starts: Array, pairs: Array, thresholds: Array, updates: Array) -> Array:
    poses = np.empty((len(pairs) + 1, len(starts), 5, starts.shape[2]), np.float32)
    for index in np.ndindex(starts.shape):  # Compiles far quicker than assigning a slice.
        poses[0][index] = starts[index]
    for stage in range(len(pairs)):
        bins = fern_bins(read_differences(views, poses[stage], pairs[stage]), thresholds[stage])
        advance(poses[stage], bins, updates[stage], poses[stage + 1])
    return poses
