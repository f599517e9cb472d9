"""The verifying network: is this rough ellipse an ear, which one, and where exactly?"""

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
LENGTH = 40  # Of the rough ellipse, in the crop's pixels.
_ASPECT = 0.6


class VerifiedEar(NamedTuple):
    """A corrected ear, with the log-odds that it is one."""

    ear: Ear
    logit: float


def crop(image: Image, rough: Ellipse, size: int = CROP) -> Image:
    """Return the RGB square that the network reads."""
    view = resample(image, square_view(rough, size, LENGTH), size, size)
    return view if view.ndim == 3 else cv2.cvtColor(view, cv2.COLOR_GRAY2RGB)


def encode(ear: Ear) -> list[float]:
    """Return what the network should say, after its log-odds, of an ear in a crop's pixels."""
    return [
        float(ear.side == "right"),
        (ear.cx - CROP / 2) / LENGTH * 2,
        (ear.cy - CROP / 2) / LENGTH * 2,
        math.radians(ear.angle),
        math.log(2 * ear.semi_major / LENGTH),
        math.log(ear.semi_minor / ear.semi_major / _ASPECT),
    ]


def verify(
    network: Callable[[Array], Array], image: Image, roughs: Sequence[Ellipse]
) -> list[VerifiedEar]:
    """Judge and correct each rough ellipse."""
    if not roughs:
        return []
    outputs = network(np.stack([standardise(crop(image, rough)) for rough in roughs]))
    verdicts = []
    for rough, (logit, right, *pose) in zip(roughs, outputs.tolist(), strict=True):
        x, y, turn, scale, aspect = (min(1.5, max(-1.5, value)) for value in pose)
        half = LENGTH / 2 * math.exp(scale)
        ear = Ear(
            (CROP + x * LENGTH) / 2,
            (CROP + y * LENGTH) / 2,
            half,
            half * min(1, _ASPECT * math.exp(aspect)),
            math.degrees(turn),
            "right" if right > 0 else "left",
        )
        verdicts.append(VerifiedEar(ear.transformed(square_view(rough, CROP, LENGTH)), logit))
    return verdicts
