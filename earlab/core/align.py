"""Laying two ears on one square by shift, rotation and scale. Nothing is ever warped."""

from typing import NamedTuple

import cv2
import numpy as np

from earlab.core.arrays import Array, Image, Points
from earlab.core.geometry import Ellipse, transform_points
from earlab.core.imaging.warp import resample
from earlab.core.normalize import square_view

MARGIN = 1.5  # The square's side, in ear lengths.
_LEAST_SIZE, _MOST_SIZE = 720, 1600


class Alignment(NamedTuple):
    """The maps from a square of `size` pixels to the questioned image and to the reference."""

    size: int
    to_images: tuple[Array, Array]

    def view(self, which: int, image: Image) -> Image:
        """Return the square of the questioned image (0) or the reference (1)."""
        return resample(image, self.to_images[which], self.size, self.size)

    def to_image(self, which: int, points: Points) -> Points:
        """Map points from the square to an image."""
        return transform_points(self.to_images[which], points)

    def to_view(self, which: int, points: Points) -> Points:
        """Map points from an image to the square."""
        return transform_points(cv2.invertAffineTransform(self.to_images[which]), points)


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
