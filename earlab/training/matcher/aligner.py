"""The network that corrects an ellipse's lean, size and place by the folds inside the ear.

An ellipse follows the outline, and so turns and shifts with the view and with what is hidden. The
aligner learns to bring two misplaced photos of one ear to the same place. It is only loosely held
to the labelled ellipse, so it is free to find a steadier frame.
"""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import smooth_l1_loss

from earlab.core.arrays import Array, Image
from earlab.core.match.patch.region import RegionSettings
from earlab.training.degrade import any_of
from earlab.training.matcher.design import REGION
from earlab.training.matcher.pairs import PairSampler
from earlab.training.matcher.views import WHOLE_EAR, SharedWarp, photograph_wide
from earlab.training.networks import convolution, run

INPUT = RegionSettings((48, 72), margin=REGION.margin)
ZOOM_OUT = 1.3  # Room to misplace a photo in.
MISPLACEMENT = np.array([[0.07, 0.13, 0.08], [0.07, 0.05, 0.05]])  # Spreads, in the ear's frame.
UNIT = 0.05  # About the size of a correction.
_ANCHOR = 0.4  # The weight of the labelled ellipse, beside that of agreement within a pair.
_PAIRS_IN_BATCH = 32


class Aligner(nn.Module):
    """A small region to its alignment, a 2x3 map in the ear's frame, less the identity."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            convolution(1, 32, 2, 6),
            convolution(32, 64, 2),
            convolution(64, 96, 2),
            convolution(96, 96),
            convolution(96, 128, 2),
            nn.Conv2d(128, 128, (5, 3), bias=False),
            nn.BatchNorm2d(128),
            nn.ReLU(inplace=True),
            nn.Conv2d(128, 6, 1),
        )

    def forward(self, pixels: Tensor) -> Tensor:
        change: Tensor = self.layers(pixels).float().reshape(-1, 2, 3)
        return UNIT * change


def photograph_pair(people: PairSampler, rng: np.random.Generator) -> list[Image]:
    """Return two wide photos of one new ear, in one view but in other light and quality."""
    real = rng.random() < 0.6
    person = any_of(people.real if real else people.rendered, rng)
    ear = any_of((rng.random() < 0.15 and person.frontal) or person.views, rng)
    shape, photos = SharedWarp.random(rng, 0.07 if real else 0.02, WHOLE_EAR), []
    for _ in range(2):
        other = any_of(any_of(people.real, rng).views, rng)
        shown = ear.among(other, rng) if rng.random() < 0.5 else ear
        photos.append(photograph_wide(shown, shape, ZOOM_OUT, rng.random() < 0.35, rng))
    return photos


def batch(pairs: Sequence[Sequence[Image]], rng: np.random.Generator) -> tuple[Array, Array]:
    """Return misplaced regions, each pair's together, and each one's map to its ear's frame."""
    regions, misplacements = [], []
    for _ in range(_PAIRS_IN_BATCH):
        for photo in any_of(pairs, rng):
            error = MISPLACEMENT * rng.standard_normal((2, 3)) * rng.uniform(0.5, 1.3)
            misplacements.append(np.eye(2, 3) + error)
            regions.append(_misplaced(photo, misplacements[-1], rng))
    return np.array(regions)[:, None], np.array(misplacements, np.float32)


def loss(net: nn.Module, regions: Tensor, misplacements: Tensor) -> Tensor:
    """Return how far a pair's corrected frames are from each other, and from the labelled one."""
    errors = (corrected(misplacements, run(net, regions)) - torch.eye(2, 3)) / UNIT
    from_label = smooth_l1_loss(errors, torch.zeros_like(errors))
    return smooth_l1_loss(errors[::2], errors[1::2]) + _ANCHOR * from_label


def corrected(placements: Tensor, changes: Tensor) -> Tensor:
    """Return regions' maps to their ears' frames, ``[region, 2, 3]``, after these changes."""
    maps = placements[:, :, :2] @ (torch.eye(2, 3) + changes)
    maps[:, :, 2] += placements[:, :, 2]
    return maps


def _misplaced(photo: Image, misplacement: Array, rng: np.random.Generator) -> Array:
    """Return the network's input from a wide photo, now and then cut by a photo's edge."""
    to_frame = _pixels_to_frame(INPUT.size, REGION.margin)
    to_photo = np.linalg.inv(_pixels_to_frame(photo.shape[::-1], ZOOM_OUT * REGION.margin))
    matrix = (to_photo @ np.vstack([misplacement, [0, 0, 1]]) @ to_frame)[:2]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    pixels = cv2.warpAffine(photo, matrix, INPUT.size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    visible, (width, height) = INPUT.vignette.copy(), INPUT.size
    if rng.random() < 0.15:
        visible[:, int(width * rng.uniform(0.5, 1)) :] = 0
    if rng.random() < 0.06:
        visible[: int(height * rng.uniform(0, 0.3))] = 0
    return REGION.network_input(pixels, visible)


def _pixels_to_frame(size: Sequence[int], reach: float) -> Array:
    """Return the 3x3 map to the ear's frame from OpenCV's pixel coordinates."""
    across, down = (2 * reach / side for side in size)
    return np.array([[across, 0, across / 2 - reach], [0, down, down / 2 - reach], [0, 0, 1]])
