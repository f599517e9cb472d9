"""An ear's outline: a network finds its edge, and multi-part CPR then moves the landmarks.

The network reads the ear unrolled, with a ray from the ellipse's centre in each row. The rays go
once round and a little further at each end, so that there is no seam.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Self

import cv2
import numpy as np

from earlab.core.arrays import Array, Image, Points
from earlab.core.files import shipped
from earlab.core.geometry import Ellipse, Side, ellipse_of_outline, transform_points
from earlab.core.imaging.warp import resample
from earlab.core.locate.cpr.landmarks import (
    COUNT,
    MARGIN,
    VIEW,
    LandmarkCascade,
    points_in_view,
    prepare_outline_view,
)
from earlab.core.modelfile import model_bytes, read_model
from earlab.core.network import Network, standardise
from earlab.core.normalize import region_to_image

OVERLAP = 4  # Landmarks that are repeated at each end.
RADII = np.linspace(0.25, MARGIN, 48, dtype=np.float32)
_TURNS = np.arange(-2 * OVERLAP, 2 * (COUNT + OVERLAP)) * np.pi / COUNT
_COLS = (np.outer(np.sin(_TURNS), RADII) / MARGIN + 1) * VIEW[0] / 2 - 0.5
_ROWS = (np.outer(-np.cos(_TURNS), RADII) / MARGIN + 1) * VIEW[1] / 2 - 0.5
_MAPS = _COLS.astype(np.float32), _ROWS.astype(np.float32)


@dataclass(frozen=True, slots=True)
class Outliner:
    """The network that finds an ear's edge, and the cascade that starts from there."""

    network: Network
    landmarks: LandmarkCascade

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Return the model that a file stored."""
        return cls(Network(arrays["network"].tobytes()), LandmarkCascade.from_arrays(arrays))

    def to_bytes(self) -> bytes:
        """Return the whole model as the content of one file."""
        network = np.frombuffer(self.network.onnx, np.uint8)
        return model_bytes("outliner", {"network": network, **self.landmarks.arrays()})

    def predict(self, image: Image, ellipse: Ellipse, side: Side) -> Points:
        """Return `COUNT` landmarks, clockwise from the top.

        A first look centres the rays on the ear, so that a roughly drawn ellipse will do.
        """
        to_image = region_to_image(ellipse, *VIEW, MARGIN, side == "right")
        radii = edge_radii(self.network, resample(image, to_image, *VIEW))
        first = transform_points(to_image, points_in_view(radii))
        centred = ellipse_of_outline(first, ellipse.angle)
        to_image = region_to_image(centred, *VIEW, MARGIN, side == "right")
        view = resample(image, to_image, *VIEW)
        radii = self.landmarks.predict(prepare_outline_view(view), edge_radii(self.network, view))
        points = transform_points(to_image, points_in_view(radii))
        if side == "right":
            points = points[::-1]
        top = ellipse.to_image(np.array([0, -1]))
        return np.roll(points, -np.linalg.norm(points - top, axis=1).argmin(), axis=0)


@cache
def load_outliner() -> Outliner:
    """Return the shipped model."""
    path = shipped("resources") / "models" / "outliner.npz"
    return read_model(path, "outliner", Outliner.from_arrays)


def unroll(view: Image) -> Array:
    """Return the network's ``[3, ray, radius]`` input for a `VIEW` of a left ear."""
    colour = view if view.ndim == 3 else cv2.cvtColor(view, cv2.COLOR_GRAY2RGB)
    unrolled = cv2.remap(colour, *_MAPS, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return standardise(unrolled)


def edge_radii(network: Network, view: Image) -> Array:
    """Return the edge's expected radius along each of `COUNT` rays, in the ellipse's radii."""
    halves = network(unroll(view)[None])[0]  # Even and odd radii come as two channels.
    logits = halves.transpose(1, 2, 0).reshape(-1, len(RADII))[OVERLAP:-OVERLAP]
    chances = np.exp(logits - logits.max(axis=1, keepdims=True))
    radii: Array = chances @ RADII / chances.sum(axis=1)
    return radii
