"""CPR from restarts that are scattered closely round a given ellipse."""

import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.geometry import Ear, Ellipse, Side
from earlab.core.imaging.warp import resample
from earlab.core.locate.cpr.cascade import prepare_view
from earlab.core.normalize import square_view


def near_view(ellipse: Ellipse, ear_length: float, side: Side | None) -> Array:
    """Return the map to the image from a square, two ears wide, that shows an upright left ear."""
    return square_view(ellipse, 2 * int(ear_length), ear_length, side == "right")


def start_near(
    image: Image, ear: Ear, ear_length: float, starts: Array
) -> tuple[Image, Array, Array]:
    """Return an ear's prepared `near_view`, `starts` given its aspect, and the map to the image."""
    to_image, size = near_view(ear, ear_length, ear.side), 2 * int(ear_length)
    shaped = np.array(starts, order="C")
    shaped[4] *= ear.semi_minor / ear.semi_major / shaped[4].mean()
    return prepare_view(resample(image, to_image, size, size), ear_length), shaped, to_image
