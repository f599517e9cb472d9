"""Letting the verifier label the training photos that have no ellipse."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from earlab.core.arrays import Image
from earlab.core.geometry import Ear
from earlab.core.imaging.warp import resample
from earlab.core.locate.detector.verifier import verify
from earlab.core.network import Network
from earlab.core.normalize import region_to_image
from earlab.training.photos import ConvexOutline, TrainingPhoto


def label_ears(
    photo: TrainingPhoto, labelled: Sequence[TrainingPhoto], verifier: Network
) -> TrainingPhoto:
    """Return an unlabelled photo with the ears that the verifier finds, if it finds them all.

    It looks where `labelled` photos of the same person and set have their ears. A photo with a
    side shows one ear, and one without is a front view that shows two.
    """
    image = np.ascontiguousarray(photo.levels[0][..., :3])
    height, width = image.shape[:2]
    alike = [other for other in labelled if other.levels[0].shape[:2] == (height, width)]
    same = [other for other in alike if other.sample.subject == photo.sample.subject]
    known = [other.outlines[0].ear().values() for other in (same or alike)]
    _, cy, half, _, _ = np.median(known, axis=0)
    side = photo.sample.side
    grid = [
        Ear(width / 2 + x * half, cy + y * half, half, 0.6 * half, 0)
        for x in (np.arange(-3.2, 3.3, 0.8) if side else (-3.2, -2.7, -2.2, 2.2, 2.7, 3.2))
        for y in ((-1.6, -0.8, 0, 0.8, 1.6) if side else (-0.4, 0.4))
    ]
    verified = verify(verifier, image, grid)
    for _ in range(2):
        best = sorted(verified, key=lambda each: -each.logit)[: 5 if side else 10]
        verified = verify(verifier, image, [each.ear for each in best])
    # A front view leaves little doubt of where its ears are; hair may hide those of a side view.
    ears, least = [], 3.5 if side else -2.5
    for wanted in [side] if side else ["left", "right"]:
        plausible = [
            each
            for each in verified
            if each.ear.side == wanted
            and abs(math.log(each.ear.semi_major / half)) < 0.2
            and _is_skin(image, each.ear)
        ]
        if not plausible or (found := max(plausible, key=lambda v: v.logit)).logit < least:
            return photo
        ears.append(found.ear)
    return replace(photo, outlines=[ConvexOutline.of(ear) for ear in ears])


def _is_skin(image: Image, ear: Ear) -> bool:
    """Say whether most of an ellipse is reddish, as wisps of hair before a backdrop are not."""
    inside = resample(image, region_to_image(ear, 8, 16, margin=0.7), 8, 16).astype(float)
    red, green = inside[..., 0], inside[..., 1]
    return bool(np.mean(red > 1.1 * green + 4) > 0.7)
