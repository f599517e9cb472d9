"""Multi-part CPR: an ear's outline as landmarks that slide along rays from the ellipse's centre.

Each landmark is a small pose of its own, so its features follow it, and one fern moves them all.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from earlab.core.arrays import Array, Image, Points
from earlab.core.files import PathLike, shipped
from earlab.core.geometry import Ellipse, Side, transform_points
from earlab.core.imaging.warp import resample
from earlab.core.locate.cpr.cascade import BINS, DEPTH, fern_bins, prepare_view, read_differences
from earlab.core.locate.cpr.ferns import bin_updates, choose_fern, random_pairs
from earlab.core.modelfile import checked, model_bytes, read_model
from earlab.core.normalize import region_to_image
from earlab.core.outputs import write_output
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

    def predict(self, image: Image, ellipse: Ellipse, side: Side) -> Points:
        """Return `COUNT` landmarks, clockwise from the top."""
        to_image = region_to_image(ellipse, *VIEW, MARGIN, side == "right")
        view = prepare_outline_view(resample(image, to_image, *VIEW))[None]
        radii = np.ones((1, COUNT), np.float32)
        for pairs, anchors, thresholds, updates in zip(
            self.pairs, self.anchors, self.thresholds, self.updates, strict=True
        ):
            differences = _differences(view, radii, pairs)[np.arange(DEPTH), anchors]
            radii += updates[fern_bins(differences, thresholds)]
        points = transform_points(to_image, (radii.T * RAYS + MARGIN) * _UNIT)
        return points if side == "left" else np.roll(points[::-1], 1, axis=0)

    def to_bytes(self) -> bytes:
        """Return the whole model as the content of one file."""
        return model_bytes("outliner", {name: getattr(self, name) for name in self.__slots__})

    def save(self, path: PathLike, force: bool = False) -> None:
        """Write the model's file. An existing file is replaced only with `force`."""
        write_output(path, self.to_bytes(), force)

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


@cache
def load_outliner() -> LandmarkCascade:
    """Return the shipped model."""
    path = shipped("resources") / "models" / "outliner.npz"
    return read_model(path, "outliner", LandmarkCascade.from_arrays)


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


def train_outliner(
    views: Array, radii: Array, stages: int = 300, seed: int = 0, progress: Progress = silent
) -> LandmarkCascade:
    """Learn from prepared `views` of left ears and their true ``[view, COUNT]`` radii."""
    rng = np.random.default_rng(seed)
    current = np.ones_like(radii, np.float32)
    ferns = []
    for stage in range(stages):
        pairs = random_pairs(8, 1, rng)
        residuals = (radii - current).clip(-0.12, 0.12).astype(np.float32)
        differences = _differences(views, current, pairs).reshape(-1, len(views))
        features, thresholds = choose_fern(differences, residuals, 160, rng)
        bins = fern_bins(differences[features], thresholds)
        updates = bin_updates(bins, residuals, 0.5)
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
