"""Judging any ellipse: how well it fits the ear under it, and what of that ear is hidden."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import cv2
import numpy as np

from earlab.core.arrays import Array, Image, Points
from earlab.core.files import shipped
from earlab.core.geometry import Ear, Ellipse, dice, transform_points
from earlab.core.imaging.warp import resample
from earlab.core.locate.detector.verifier import CROP, LENGTH, MAP, VerifiedEar, sigmoid, verify
from earlab.core.modelfile import checked, read_model
from earlab.core.network import Network
from earlab.core.normalize import square_view

DOUBTFUL_FIT = 0.85
"""The `Ear.fit` below which a person should look at the ellipse before it is relied on."""

FIT_WEIGHTS = 4
_GRID = (np.indices((24, 24)).reshape(2, -1).T + 0.5) / 12 - 1
_DISC = _GRID[np.hypot(*_GRID.T) < 1]  # Even points inside an ellipse, in its own frame.


def is_doubtful(ear: Ear) -> bool:
    """Say whether a locator has judged an ear's ellipse, and thinks that it may be wrong.

    Examples
    --------
    >>> is_doubtful(Ear(50, 60, 30, 18, 0, fit=0.7)), is_doubtful(Ear(50, 60, 30, 18, 0))
    (True, False)
    """
    return ear.fit is not None and ear.fit < DOUBTFUL_FIT


@dataclass(frozen=True, slots=True)
class Assessor:
    """The verifying network, with the weights that turn its answers into `Ear.fit`."""

    network: Network
    fit_weights: Array

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Return the assessor that `arrays` stored."""
        weights = checked(arrays, "assessor_weights", FIT_WEIGHTS)
        return cls(Network(arrays["assessor"].tobytes()), weights)

    def arrays(self) -> dict[str, Array]:
        """Return what a model file stores."""
        network = np.frombuffer(self.network.onnx, np.uint8)
        return {"assessor": network, "assessor_weights": self.fit_weights}

    def verify(self, image: Image, ellipse: Ellipse) -> VerifiedEar:
        """Return the network's own view of the ear under an ellipse."""
        return verify(self.network, image, [ellipse])[0]

    def assess(self, image: Image, ear: Ear) -> Ear:
        """Return the same ear with its `fit` and `covered`."""
        verified = self.verify(image, ear)
        fit = expected_dice(self.fit_weights, np.array(fit_evidence(ear, verified)))
        return replace(ear, fit=float(fit), covered=_covered_share(image, ear, verified))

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
        to_map = _image_to_map(ear) @ np.vstack([to_image[:2], [0, 0, 1]])
        cover = np.pad(self.verify(image, ear).cover, 1, constant_values=-20)
        to_map[:, 2] += 1
        mask = sigmoid(resample(cover, to_map, width, height))
        centres = np.indices((width, height)).T + 0.5
        mask[_is_outside(image, transform_points(to_image, centres))] = 1
        return np.asarray(mask, np.float32)


def fit_evidence(ellipse: Ellipse, verified: VerifiedEar) -> tuple[float, float, float]:
    """Return the ellipse's Dice error against the network's, that one's own, and the log-odds."""
    return 1 - dice(ellipse, verified.ear), verified.error, verified.logit


def expected_dice(weights: Array, evidence: Array) -> Array:
    """Return `Ear.fit` for ``[..., 3]`` rows of `fit_evidence`.

    The two errors add as independent ones do, and the result falls where there may be no ear.
    """
    disagreement, uncertainty, logit = np.moveaxis(evidence, -1, 0)
    error = np.hypot(weights[0] * disagreement, weights[1] * uncertainty)
    fit: Array = (1 - error).clip(0, 1) * sigmoid(weights[2] * logit + weights[3])
    return fit


@cache
def shipped_assessor() -> Assessor:
    """Return the shipped locator's assessor, which also serves locators that have none."""
    return read_model(shipped("resources") / "models" / "locator.npz", "locator", _interim)


def _interim(arrays: Mapping[str, Array]) -> Assessor:
    return Assessor(Network(arrays["verifier"].tobytes()), np.array([1, 0.7, 0.7, 3], np.float32))


def _covered_share(image: Image, ear: Ellipse, verified: VerifiedEar) -> float:
    points = ear.to_image(_DISC)
    cols, rows = transform_points(_image_to_map(ear), points).astype(int).clip(0, MAP - 1).T
    return float(np.maximum(sigmoid(verified.cover[rows, cols]), _is_outside(image, points)).mean())


def _image_to_map(ear: Ellipse) -> Array:
    return cv2.invertAffineTransform(square_view(ear, MAP, LENGTH * MAP / CROP))


def _is_outside(image: Image, points: Points) -> Array:
    x, y = points[..., 0], points[..., 1]
    outside: Array = (x < 0) | (y < 0) | (x > image.shape[1]) | (y > image.shape[0])
    return outside
