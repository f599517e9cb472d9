"""Cutting an ear out of its image, upright and at a fixed size."""

import math
from dataclasses import replace

import numpy as np

from earlab.core.arrays import Array, Image, Points
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ellipse, wrap_angle
from earlab.core.imaging.load import as_image
from earlab.core.imaging.warp import resample

MAX_ASPECT = 20


def normalize(
    image: Array, ear: Ellipse, height: int = 200, margin: float = 1.0, blank: bool = False
) -> Image:
    """Return the ellipse's enclosing rectangle, upright, `height` pixels tall, aspect kept.

    Parameters
    ----------
    image : ndarray
        Grey or RGB. Colour is kept, and nothing is mirrored.
    margin : float
        1.2 shows a fifth more around the ear.
    blank : bool
        Leave what lies outside the image plain grey, for a picture that people will look at.
        Otherwise the edge is repeated, so that descriptors meet no false contour.

    Returns
    -------
    ndarray
        uint8, ``[height, width]`` or ``[height, width, 3]``.

    Examples
    --------
    >>> normalize(np.zeros((300, 300)), Ellipse(150, 150, 60, 30, 10)).shape
    (200, 100)
    """
    image, box = as_image(image), ear.box()
    if box.right <= 0 or box.bottom <= 0 or box.left >= image.shape[1] or box.top >= image.shape[0]:
        raise EarLabError(f"the ellipse lies outside the {image.shape[1]}x{image.shape[0]} image")
    if ear.semi_minor > MAX_ASPECT * ear.semi_major:
        raise EarLabError(f"the ellipse is over {MAX_ASPECT} times as wide as it is tall")
    width = max(1, round(height * ear.semi_minor / ear.semi_major))
    return resample(image, region_to_image(ear, width, height, margin), width, height, blank)


def region_to_image(
    ear: Ellipse, width: int, height: int, margin: float = 1.0, mirror: bool = False
) -> Array:
    """Return the 2x3 map from a `width` x `height` region that the ellipse fills to the image."""
    across = -margin if mirror else margin
    to_frame = np.array(
        [[2 * across / width, 0, -across], [0, 2 * margin / height, -margin], [0, 0, 1]]
    )
    matrix: Array = ear.frame() @ to_frame
    return matrix


def long_axis_ellipse(outline: Points, ear: Ellipse) -> Ellipse:
    """Return the ellipse whose `normalize` is the outline's crop along its longest chord.

    The chord's two ends give direction and length, and `ear` says which end is the top.
    """
    chords = (outline[:, None] - outline[None]).reshape(-1, 2)
    dx, dy = chords[np.hypot(*chords.T).argmax()]
    angle = math.degrees(math.atan2(dx, -dy))
    axes = Ellipse(0, 0, 1, 1, angle + 180 * (abs(wrap_angle(angle - ear.angle)) > 90))
    upright = axes.to_frame(outline)
    low, high = upright.min(axis=0), upright.max(axis=0)
    (cx, cy), (semi_minor, semi_major) = axes.to_image((low + high) / 2), (high - low) / 2
    return replace(
        ear, cx=cx, cy=cy, semi_major=semi_major, semi_minor=semi_minor, angle=axes.angle
    )


def square_view(ellipse: Ellipse, size: int, length: float, mirror: bool = False) -> Array:
    """Return the map to the image from a square that shows `ellipse` upright, `length` px long."""
    circle = replace(ellipse, semi_minor=ellipse.semi_major)
    return region_to_image(circle, size, size, size / length, mirror)
