"""The verifier's reading of any ellipse, and what it says is hidden of the ear there."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Self

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.files import shipped
from earlab.core.geometry import Ellipse
from earlab.core.imaging.warp import inside, resample
from earlab.core.locate.detector.verifier import CROP, LENGTH, MAP, VerifiedEar, sigmoid, verify
from earlab.core.modelfile import read_model
from earlab.core.network import Network
from earlab.core.normalize import region_to_image, square_view

_REGION = 24  # The side of the view, filled by the ellipse, in which `Ear.covered` is counted.
_DISC = np.hypot(*(np.indices((_REGION, _REGION)) + 0.5 - _REGION / 2)) < _REGION / 2


@dataclass(frozen=True, slots=True)
class Assessor:
    """A verifying network that also maps what is hidden. A matcher's file holds its own copy."""

    network: Network

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Return the assessor that `arrays` stored."""
        return cls(Network(arrays["assessor"].tobytes()))

    def arrays(self) -> dict[str, Array]:
        """Return what a model file stores."""
        return {"assessor": np.frombuffer(self.network.onnx, np.uint8)}

    def verify(self, image: Image, ellipse: Ellipse) -> VerifiedEar:
        """Return the network's own view of the ear under an ellipse."""
        return verify(self.network, image, [ellipse])[0]

    def cover_mask(
        self, image: Image, ear: Ellipse, to_image: Array, width: int, height: int
    ) -> Array:
        """Return what is hidden of an ear, in any view of its photo.

        Parameters
        ----------
        image : ndarray
            Grey or RGB, 8 bits.
        ear : Ellipse
            Where the ear is.
        to_image : ndarray
            The 2x3 map from the view to the photo, as `resample` takes it.
        width, height : int
            The view's size in pixels.

        Returns
        -------
        ndarray
            Float32 ``[height, width]``: the chance that a pixel is a hidden part of the ear, and 1
            wherever it lies outside the photo.
        """
        return _mask_in_view(image, ear, self.verify(image, ear), to_image, (width, height))


def covered_share(image: Image, ear: Ellipse, verified: VerifiedEar) -> float:
    """Return `Ear.covered`, given the verifier's reading of an ellipse."""
    to_image = region_to_image(ear, _REGION, _REGION)
    return float(_mask_in_view(image, ear, verified, to_image, (_REGION, _REGION))[_DISC].mean())


@cache
def shipped_assessor() -> Assessor:
    """Return the shipped locator's assessor, which also serves locators that have none."""
    path = shipped("resources") / "models" / "locator.npz"
    return read_model(path, "locator", lambda file: Assessor(Network(file["verifier"].tobytes())))


def _mask_in_view(
    image: Image, ear: Ellipse, verified: VerifiedEar, to_image: Array, size: tuple[int, int]
) -> Array:
    cover = np.full((MAP + 2, MAP + 2), -20, np.float32)  # Nothing is hidden beyond the map.
    cover[1:-1, 1:-1] = verified.cover
    image_to_map = cv2.invertAffineTransform(square_view(ear, MAP + 2, LENGTH * MAP / CROP))
    view_to_map = image_to_map @ np.vstack([to_image[:2], [0, 0, 1]])
    mask = sigmoid(resample(cover, view_to_map, *size))
    mask[~inside(image, to_image, *size)] = 1
    return mask
