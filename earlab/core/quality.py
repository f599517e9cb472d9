"""How much of an ear a picture really shows."""

from dataclasses import replace

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.geometry import Ellipse
from earlab.core.imaging.load import to_grey
from earlab.core.normalize import normalize

LIGHT = slice(2, None)
"""The measures of an `appearance` that tell of colour and light."""

_HEIGHT = 96
_PLAIN_STEP = 0.2
# Fitted to sharp ears that were shrunk and enlarged again, then raised by half, so that blur
# counts against an ear only when it is plain.
_BLURRED_SHARE, _BLURRED_PX, _SHARE_PER_DOUBLING = 0.108, 18, 0.047


def detail_px(image: Image, ear: Ellipse) -> float:
    """Return the greatest height, in pixels, at which a sharp ear could look as soft as this one.

    It comes from the ratio of fine to coarse contrast, so enlarging a picture does not raise it.
    """
    region = to_grey(normalize(image, ear, _HEIGHT, margin=0.9)).astype(np.float32)
    fine, middle, coarse = (cv2.GaussianBlur(region, (0, 0), sigma) for sigma in (0.7, 1.4, 5.6))
    share = (fine - middle).std() / ((middle - coarse).std() + 0.5)
    return float(_BLURRED_PX * 2 ** ((min(share, 0.4) - _BLURRED_SHARE) / _SHARE_PER_DOUBLING))


def compress(image: Image, quality: int) -> Image:
    """Return an image as it is after saving as a JPEG of that quality."""
    _, data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_UNCHANGED))


def appearance(image: Image, ear: Ellipse, height_px: float) -> Array:
    """Return rough measures of how an ear was photographed, each in steps that are plain to see.

    They are its size, its detail, its colourfulness, its brightness, its contrast, and the
    brightness of its surroundings. `height_px` is its height as it was recorded.
    """
    region = normalize(image, replace(ear, semi_minor=ear.semi_major * 2 / 3), 48, margin=1.3)
    if region.ndim == 2:
        region = cv2.cvtColor(region, cv2.COLOR_GRAY2RGB)
    lab = cv2.cvtColor(region, cv2.COLOR_RGB2LAB).astype(float)
    middle, around = lab[8:-8, 6:-6], np.ones(lab.shape[:2], bool)
    around[5:-5, 4:-4] = False
    lightness, chroma = middle[..., 0], np.hypot(middle[..., 1] - 128, middle[..., 2] - 128)
    measures = (
        np.log(height_px),
        np.log(min(height_px, detail_px(image, ear))),
        np.log(chroma.mean() + 2),
        lightness.mean() / 100,
        np.log(lightness.std() + 2),
        np.log((lab[around, 0].mean() + 5) / (lightness.mean() + 5)),
    )
    steps: Array = np.array(measures) / _PLAIN_STEP
    return steps
