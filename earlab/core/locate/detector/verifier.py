"""The verifying network: is there an ear at this ellipse, which one, and where exactly?

For each crop, it gives one row: the log-odds of an ear; the six values of `encode`; the log of its
own expected Dice error, over `TYPICAL_ERROR`; and a `MAP` x `MAP` map over the crop, with the
log-odds of a hidden part of the ear. The networks of EarLab 0.1 give only the first seven values.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.geometry import Ear, Ellipse
from earlab.core.imaging.warp import resample
from earlab.core.network import standardise
from earlab.core.normalize import square_view

CROP = 64
LENGTH = 40  # Of the given ellipse, in the crop's pixels.
ASPECT = 0.6
MAP = 32
TYPICAL_ERROR = 0.06


class VerifiedEar(NamedTuple):
    """A corrected ear, with the log-odds that it is one, and the rest of the network's row."""

    ear: Ear
    logit: float
    rest: Array

    @property
    def error(self) -> float:
        """The expected Dice error of `ear`; that is, one less its overlap with the truth."""
        return TYPICAL_ERROR * math.exp(min(3, float(self.rest[0])))

    @property
    def cover(self) -> Array:
        """The log-odds of a hidden part of the ear, over the crop."""
        return self.rest[1:].reshape(MAP, MAP)


def crop(image: Image, ellipse: Ellipse, size: int = CROP) -> Image:
    """Return the RGB square that the network reads."""
    return _crop(image, square_view(ellipse, size, LENGTH), size)


def _crop(image: Image, to_image: Array, size: int) -> Image:
    view = resample(image, to_image, size, size)
    return view if view.ndim == 3 else cv2.cvtColor(view, cv2.COLOR_GRAY2RGB)


def encode(ear: Ear) -> list[float]:
    """Return what the network should say, after its log-odds, of an ear in a crop's pixels."""
    return [
        float(ear.side == "right"),
        (ear.cx - CROP / 2) / LENGTH * 2,
        (ear.cy - CROP / 2) / LENGTH * 2,
        math.radians(ear.angle),
        math.log(2 * ear.semi_major / LENGTH),
        math.log(ear.semi_minor / ear.semi_major / ASPECT),
    ]


def verify(
    network: Callable[[Array], Array], image: Image, ellipses: Sequence[Ellipse]
) -> list[VerifiedEar]:
    """Judge and correct each ellipse."""
    if not ellipses:
        return []
    views = [square_view(ellipse, CROP, LENGTH) for ellipse in ellipses]
    outputs = network(np.stack([standardise(_crop(image, view, CROP)) for view in views]))
    verified = []
    for to_image, row in zip(views, outputs, strict=True):
        logit, right, *pose = row[:7].tolist()
        x, y, turn, scale, aspect = (min(1.5, max(-1.5, value)) for value in pose)
        half = LENGTH / 2 * math.exp(scale)
        ear = Ear(
            (CROP + x * LENGTH) / 2,
            (CROP + y * LENGTH) / 2,
            half,
            half * min(1, ASPECT * math.exp(aspect)),
            math.degrees(turn),
            "right" if right > 0 else "left",
        )
        verified.append(VerifiedEar(ear.transformed(to_image), logit, row[7:]))
    return verified


def sigmoid(logits: Array | float) -> Array:
    """Return the probabilities of log-odds."""
    probabilities: Array = 1 / (1 + np.exp(np.minimum(30, np.negative(logits))))
    return probabilities
