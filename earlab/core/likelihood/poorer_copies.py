"""Small or cut-off copies of good ears, so that a calibration also covers casework's pictures."""

from dataclasses import replace

import cv2
import numpy as np

from earlab.core.imaging.warp import resample
from earlab.core.likelihood.evidence import EvidenceEar
from earlab.core.likelihood.observation import LEAST_PX
from earlab.core.locate import Locator
from earlab.core.locate.selection import choose_among
from earlab.core.normalize import square_view
from earlab.core.quality import compress

_LARGEST_COPY_PX = 80
_SHRUNK_SHARE, _CUT_SHARE = 0.5, 0.25  # Of the ears that are large enough, and whole enough.
_WHOLE = 0.1  # The most that is hidden of an ear that may be cut further.
_CUT_DEPTHS = (0.15, 0.65)  # As shares of the ear's width or height.


def poorer_copy(
    original: EvidenceEar, size_px: float, locator: Locator, rng: np.random.Generator
) -> EvidenceEar | None:
    """Return a poorer picture of an ear that holds `size_px` of detail, or by chance none."""
    largest, chance = min(size_px / 1.5, _LARGEST_COPY_PX), rng.random()
    if chance < _SHRUNK_SHARE and largest > 2 * LEAST_PX:
        return _shrunk(original, LEAST_PX * (largest / LEAST_PX) ** rng.random(), locator)
    if chance > 1 - _CUT_SHARE and (original.ear.covered or 0) < _WHOLE:
        return _cut_by_frame(original, locator, rng)
    return None


def _shrunk(original: EvidenceEar, height: float, locator: Locator) -> EvidenceEar:
    """Shrink and compress the ear's surroundings, and fit its ellipse again."""
    ear, size = original.ear, round(2 * height)
    to_image = square_view(replace(ear, angle=0), size, height)
    small = compress(resample(original.image, to_image, size, size), 60)
    fitted = locator.refit(small, ear.transformed(cv2.invertAffineTransform(to_image))).ear
    # The copy is padded beyond the photo's frame, so only the original knows what is missing.
    return EvidenceEar(small, replace(fitted, side=ear.side, covered=ear.covered))


def _cut_by_frame(
    original: EvidenceEar, locator: Locator, rng: np.random.Generator
) -> EvidenceEar | None:
    """Crop the photo with one edge through the ear, and return the ear if it is still found."""
    box = np.array(original.ear.box())
    outwards = np.tile(box[2:] - box[:2], 2) * [-1, -1, 1, 1]
    margins = np.full(4, 0.5)
    margins[rng.integers(4)] = -rng.uniform(*_CUT_DEPTHS)
    left, top, right, bottom = np.rint(box + margins * outwards).clip(0).astype(int)
    image = np.ascontiguousarray(original.image[top:bottom, left:right])
    ear = choose_among(locator.locate(image)).ear if image.size else None
    return EvidenceEar(image, replace(ear, side=original.ear.side)) if ear else None
