"""Laying two ears on one square by shift, rotation and scale. Nothing is ever warped."""

from typing import NamedTuple

import cv2
import numpy as np

from earlab.core.arrays import Array, Image, Points
from earlab.core.geometry import Ellipse, transform_points
from earlab.core.imaging.warp import BLANK, resample
from earlab.core.normalize import square_view

MARGIN = 1.5  # The square's side, in ear lengths.
_LEAST_SIZE, _MOST_SIZE = 720, 1600


class Alignment(NamedTuple):
    """The maps from a square of `size` pixels to the questioned image and to the reference."""

    size: int
    to_images: tuple[Array, Array]

    def view(self, which: int, image: Image, true_pixels: bool = False) -> Image:
        """Return the square of the questioned image (0) or the reference (1)."""
        return view_of(image, self.to_images[which], self.size, self.size, true_pixels)

    def to_image(self, which: int, points: Points) -> Points:
        """Map points from the square to an image."""
        return transform_points(self.to_images[which], points)

    def to_view(self, which: int, points: Points) -> Points:
        """Map points from an image to the square."""
        return transform_points(cv2.invertAffineTransform(self.to_images[which]), points)


class Mark(NamedTuple):
    """One place on both ears, in the pixels of each picture, and the worksheet row it is about."""

    questioned: tuple[float, float]
    reference: tuple[float, float]
    note: str = ""
    feature: str = ""


class Pairing(NamedTuple):
    """How a user has laid one reference on one questioned picture."""

    marks: tuple[Mark, ...] = ()
    mirror: bool = False
    by_marks: bool = False

    def points(self) -> Points:
        """Return the marks as ``[pair, (questioned, reference), (x, y)]``."""
        return np.array([mark[:2] for mark in self.marks], float).reshape(-1, 2, 2)

    def alignment(self, questioned: Ellipse, reference: Ellipse) -> Alignment:
        """Return the alignment of two ears under these choices."""
        return align(questioned, reference, self.mirror, self.points() if self.by_marks else None)


def view_of(
    image: Image, to_image: Array, width: int, height: int, true_pixels: bool = False
) -> Image:
    """Return a view of an image, `BLANK` wherever it reaches past the image's edge.

    Parameters
    ----------
    image : ndarray
        Grey or RGB.
    to_image : ndarray
        The 2x3 map from the view to the image.
    width, height : int
        The view's size, in pixels.
    true_pixels : bool
        Whether each recorded pixel is shown as a block of its own value, with no interpolation.
    """
    if not true_pixels:
        return resample(image, to_image, width, height, blank=True)
    to_centres = to_image.copy()
    to_centres[:, 2] += to_image[:, :2].sum(axis=1) / 2 - 0.5  # OpenCV puts them on whole numbers.
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, to_centres, (width, height), flags=flags, borderValue=(BLANK,) * 3)


def align(
    questioned: Ellipse, reference: Ellipse, mirror: bool = False, pairs: Points | None = None
) -> Alignment:
    """Align two ears by their ellipses or, given two or more, by `pairs` of image points.

    `pairs` is ``[pair, (questioned, reference), (x, y)]``. `mirror` flips the reference.
    """
    finest = 2 * MARGIN * max(questioned.semi_major, reference.semi_major)
    size = round(min(max(finest, _LEAST_SIZE), _MOST_SIZE))
    first = square_view(questioned, size, size / MARGIN)
    aligned = Alignment(size, (first, square_view(reference, size, size / MARGIN, mirror)))
    if pairs is None or len(pairs) < 2:
        return aligned
    flip = -1 if mirror else 1
    source = aligned.to_view(0, pairs[:, 0]) @ (flip, 1j)
    target = pairs[:, 1] @ (1, 1j)
    if min(source.std(), target.std()) < 1:  # Marks in one place give no direction.
        return aligned
    turn, shift = np.polyfit(source, target, 1)
    if abs(turn) < 1e-6:
        return aligned
    columns = np.array([flip * turn, 1j * turn, shift])
    return Alignment(size, (first, np.stack([columns.real, columns.imag])))
