"""Multi-part CPR: an ear's outline as landmarks that slide along rays from the ellipse's centre.

Each landmark is a small pose of its own, so its features follow it, and one fern moves them all.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from earlab.core.arrays import Array, Image, Points
from earlab.core.locate.cpr.cascade import BINS, DEPTH, fern_bins, prepare_view, read_differences
from earlab.core.locate.cpr.ferns import bin_updates, choose_fern, random_pairs
from earlab.core.modelfile import checked
from earlab.core.progress import Progress, Step, silent

COUNT = 32
VIEW = (72, 112)
MARGIN = 1.4
_TURNS = np.linspace(0, 2 * np.pi, COUNT, endpoint=False)
RAYS = np.column_stack([np.sin(_TURNS), -np.cos(_TURNS)])
_UNIT = np.array(VIEW) / 2 / MARGIN  # The ellipse's half axes in the view.
_REACH = 14  # Of a landmark's features, in the view's pixels.


@dataclass(frozen=True, slots=True)
class LandmarkCascade:
    """Ferns that regress the outline's radius along each of `RAYS`, in a left ear's frame."""

    pairs: Array  # [stage, DEPTH, 2, (x, y)], round the landmark that `anchors` names.
    anchors: Array  # [stage, DEPTH]
    thresholds: Array  # [stage, DEPTH]
    updates: Array  # [stage, BINS, COUNT]

    def predict(self, view: Image, start: Array) -> Array:
        """Return the `COUNT` radii that follow from those of `start`, in a prepared view."""
        radii = np.array([start], np.float32)
        for pairs, anchors, thresholds, updates in zip(
            self.pairs, self.anchors, self.thresholds, self.updates, strict=True
        ):
            differences = _differences(view[None], radii, pairs)[np.arange(DEPTH), anchors]
            radii += updates[fern_bins(differences, thresholds)]
        return radii.ravel()

    def arrays(self) -> dict[str, Array]:
        """Return what a model file stores."""
        return {name: getattr(self, name) for name in self.__slots__}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Return the model that a file stored."""
        pairs = checked(arrays, "pairs", None, DEPTH, 2, 2)
        return cls(
            pairs,
            checked(arrays, "anchors", len(pairs), DEPTH).astype(int),
            checked(arrays, "thresholds", len(pairs), DEPTH),
            checked(arrays, "updates", len(pairs), BINS, COUNT),
        )


def points_in_view(radii: Array) -> Points:
    """Return the landmarks at `COUNT` radii, in a view's pixels."""
    points: Points = (radii[:, None] * RAYS + MARGIN) * _UNIT
    return points


def prepare_outline_view(view: Image) -> Image:
    """Prepare a `VIEW` that the ellipse fills up to `MARGIN`."""
    return prepare_view(view, 2 * _UNIT[1])


def outline_radii(outline: Points) -> Array:
    """Return where each of `RAYS` meets a convex outline given in a view's pixels."""
    start = outline / _UNIT - MARGIN
    edge = np.roll(start, -1, axis=0) - start
    normals = np.column_stack([edge[:, 1], -edge[:, 0]])[np.hypot(*edge.T) > 1e-9]
    offsets = (normals * start[np.hypot(*edge.T) > 1e-9]).sum(axis=1)
    radii: Array = 1 / (RAYS @ (normals / offsets[:, None]).T).max(axis=1)
    return radii


def train_landmarks(
    views: Array, starts: Array, radii: Array, stages: int, progress: Progress = silent
) -> LandmarkCascade:
    """Learn to move ``[view, COUNT]`` `starts` to the true `radii`, in prepared `views`."""
    rng = np.random.default_rng(0)
    current = starts.astype(np.float32)
    ferns = []
    for stage in range(stages):
        pairs = random_pairs(8, 1, rng)
        residuals = (radii - current).clip(-0.05, 0.05).astype(np.float32)
        differences = _differences(views, current, pairs).reshape(-1, len(views))
        features, thresholds = choose_fern(differences, residuals, 160, rng)
        bins = fern_bins(differences[features], thresholds)
        updates = bin_updates(bins, residuals, 0.3)
        current += updates[bins]
        ferns.append((pairs[features // COUNT], features % COUNT, thresholds, updates))
        progress(Step("Training landmarks", stage + 1, stages, float(abs(residuals).mean())))
    return LandmarkCascade(*map(np.array, zip(*ferns, strict=True)))


def _differences(views: Array, radii: Array, pairs: Array) -> Array:
    """Return ``[pair, landmark, view]`` differences round each landmark."""
    poses = np.ones((len(views), 5, COUNT), np.float32)
    poses[:, :2] = (radii[:, None] * RAYS.T + MARGIN) * _UNIT[:, None]
    poses[:, 2:4] = _REACH * np.cos(_TURNS), _REACH * np.sin(_TURNS)
    differences = read_differences(views, poses, pairs).reshape(len(pairs), len(views), COUNT)
    return differences.transpose(0, 2, 1)
