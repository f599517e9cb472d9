"""How much of an ear a picture really shows."""

import cv2
import numpy as np

from earlab.core.arrays import Image
from earlab.core.geometry import Ellipse
from earlab.core.imaging.load import to_grey
from earlab.core.normalize import normalize

_HEIGHT = 96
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
