"""Training the locator's verifying network."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from earlab.core.arrays import Array, Image
from earlab.core.geometry import Ear
from earlab.core.locate.detector.verifier import CROP, LENGTH, crop, encode
from earlab.core.network import standardise
from earlab.training.degrade import any_of
from earlab.training.locator.scenes import SceneSampler, aim, crop_tightly, isolate, photograph
from earlab.training.networks import Trunk, convolution, run

_EARS, _OTHERS = 30, 34  # In a batch.
MISTAKE_CROP = 88  # Mistakes are kept with a border, so that they can be shifted and turned.


class Verifier(nn.Module):
    """A crop to: the log-odds of an ear, of a right ear, and five pose corrections."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk = Trunk()
        self.head = nn.Sequential(
            convolution(256, 64, size=1),
            nn.Flatten(),
            nn.Linear(64 * (CROP // 16) ** 2, 192),
            nn.ReLU(),
            nn.Linear(192, 7),
        )

    def forward(self, pixels: Tensor) -> Tensor:
        outputs: Tensor = self.head(self.trunk(pixels)[1])
        return outputs


def verifier_batch(
    scenery: SceneSampler, mistakes: Sequence[Image], rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return crops, ears first, and the ears' targets."""
    ears = [_ear_crop(scenery, rng) for _ in range(_EARS)]
    others = [_other_crop(scenery, mistakes, rng) for _ in range(_OTHERS)]
    crops = [standardise(image) for image in [*(image for image, _ in ears), *others]]
    return np.stack(crops), np.array([encode(ear) for _, ear in ears], np.float32)


def verifier_loss(net: nn.Module, crops: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy for ear and side, and L1 for the pose."""
    outputs = run(net, crops)
    is_ear = (torch.arange(len(crops)) < len(targets)).float()
    ears = outputs[: len(targets)]
    return (
        2 * binary_cross_entropy_with_logits(outputs[:, 0], is_ear * 0.996 + 0.002)
        + 0.5 * binary_cross_entropy_with_logits(ears[:, 1], targets[:, 0])
        + 5 * smooth_l1_loss(ears[:, 2:], targets[:, 1:], beta=0.03)
    )


def _ear_crop(scenery: SceneSampler, rng: np.random.Generator) -> tuple[Image, Ear]:
    photo, outline = scenery.pick(rng, rendered=0.15)
    error = rng.choice([0.4, 1, 1.5]) * rng.standard_normal(4).clip(-2.2, 2.2)
    at = CROP / 2 + 0.09 * LENGTH * error[:2]
    to_image = aim(outline, at, LENGTH * math.exp(0.14 * error[2]), 15 * error[3], rng)
    image, _ = scenery.compose(photo, to_image, CROP, rng)
    ear = outline.seen_through(to_image).ear()
    if rng.random() < 0.2:  # Or any bright oval in the dark would pass for a face, and not an ear.
        image = isolate(image, ear, rng)
    if rng.random() < 0.4:
        image = crop_tightly(image, ear, rng)
    return photograph(image, rng, 0.42), ear


def _other_crop(
    scenery: SceneSampler, mistakes: Sequence[Image], rng: np.random.Generator
) -> Image:
    kind = rng.random()
    if mistakes and kind < 0.65:
        x, y = MISTAKE_CROP / 2 + rng.normal(0, 2, 2)
        half = LENGTH / 2 * math.exp(rng.normal(0, 0.1))
        mistake = any_of(mistakes, rng)[:, :: rng.choice([-1, 1])]
        image = crop(mistake, Ear(x, y, half, half, rng.normal(0, 10)))
    elif rng.random() < 0.35:
        image = scenery.backdrop(CROP, rng)
    else:
        image = _part_of_a_person(scenery, rng)
    if rng.random() < 0.07:
        image = isolate(image, Ear(CROP / 2, CROP / 2, LENGTH / 2, 0.3 * LENGTH, 0), rng)
    if rng.random() < 0.25:  # A frame's edge, or the streaks beyond it, must not look like an ear.
        x, y = CROP / 2 + rng.normal(0, rng.choice([2, 16]), 2)
        frame = Ear(x, y, LENGTH / 2, LENGTH * rng.uniform(0.3, 0.6), 0)
        image = crop_tightly(image, frame, rng)
    return photograph(image, rng, 0.42)


def _part_of_a_person(scenery: SceneSampler, rng: np.random.Generator) -> Image:
    """Return a whole head, an eye, a chin, a piece of an ear or an ear upside down."""
    while True:
        photo, outline = scenery.pick(rng)
        if rng.random() < 0.1:
            at, length = CROP / 2 + rng.normal(0, 3, 2), LENGTH * math.exp(rng.normal(0, 0.15))
            to_image = aim(outline, at, length, rng.uniform(100, 260), rng)
            return scenery.compose(photo, to_image, CROP, rng)[0]
        length = LENGTH * math.exp(rng.uniform(-1.8, 1.3))
        at = CROP / 2 + rng.normal(0, 0.9 * length, 2)
        to_image = aim(outline, at, length, rng.normal(0, rng.choice([25, 120])), rng)
        ears = [other.seen_through(to_image).ear() for other in photo.outlines]
        if not any(could_be(Ear(CROP / 2, CROP / 2, LENGTH / 2, 1, 0), ear) for ear in ears):
            return scenery.compose(photo, to_image, CROP, rng)[0]


def could_be(rough: Ear, ear: Ear) -> bool:
    """Say whether a rough ellipse is too like a true ear in place and size to count as wrong."""
    distance = math.hypot(rough.cx - ear.cx, rough.cy - ear.cy)
    return distance < ear.semi_major and 0.48 < rough.semi_major / ear.semi_major < 2.2
