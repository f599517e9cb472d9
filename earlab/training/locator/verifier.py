"""Training the locator's verifying network."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import (
    binary_cross_entropy_with_logits,
    interpolate,
    pixel_shuffle,
    smooth_l1_loss,
)

from earlab.core.arrays import Array, Image
from earlab.core.geometry import SIDES, Ear
from earlab.core.locate.detector.verifier import (
    ASPECT,
    CROP,
    LENGTH,
    MAP,
    TYPICAL_ERROR,
    crop,
    encode,
)
from earlab.core.network import standardise
from earlab.training.degrade import any_of
from earlab.training.locator.occlusion import Occluder, crop_tightly, fill_outline
from earlab.training.locator.scenes import (
    SceneSampler,
    is_edge_on,
    isolate,
    photograph,
    random_view,
)
from earlab.training.networks import Trunk, convolution, run

_BATCH = 64
MISTAKE_CROP = 88  # Mistakes are kept with a border, so that they can be shifted and turned.
_MOST_HIDDEN = 0.6  # With more of it hidden, a crop need not be called an ear.
_TURNS = torch.arange(16) * math.pi / 8


class Verifier(nn.Module):
    """A crop to the row that `earlab.core.locate.detector.verifier` describes.

    A map of the visible ear follows it in training, where it sharpens the pose.
    """

    def __init__(self) -> None:
        super().__init__()
        self.trunk = Trunk(pretrained=False)
        self.head = nn.Sequential(
            convolution(256, 64, size=1),
            nn.Flatten(),
            nn.Linear(64 * (CROP // 16) ** 2, 192),
            nn.ReLU(),
            nn.Linear(192, 8),
        )
        self.from_fine = convolution(128, 64, size=1)
        self.from_coarse = convolution(256, 64, size=1)
        self.merge = convolution(64, 64)
        self.maps = nn.Conv2d(64, 2 * (MAP // 8) ** 2, 1)

    def forward(self, pixels: Tensor) -> Tensor:
        fine, coarse = self.trunk(pixels)
        merged = self.from_fine(fine) + interpolate(self.from_coarse(coarse), scale_factor=2.0)
        maps = pixel_shuffle(self.maps(self.merge(merged)), MAP // 8)
        kept = maps if self.training else maps[:, :1]
        return torch.cat([self.head(coarse), kept.flatten(1)], dim=1)


def verifier_batch(
    sampler: SceneSampler,
    mistakes: Sequence[Image],
    ears: int,
    rng: np.random.Generator,
    hard: int = 0,
) -> tuple[Array, Array, Array, Array]:
    """Return crops, the first `ears` of them ears, and what the network should say of them.

    That is each ear's pose, its maps of covered and visible ear, and whether each crop counts
    towards telling ears from other things. The first `hard` ears do not. They are partly
    hidden and badly framed, and teach the network the ear's true extent and how wrong it can be.
    """
    examples = [(_hard_crop if n < hard else _ear_crop)(sampler, rng) for n in range(ears)]
    crops, truths, maps = zip(*examples, strict=True)
    others = [_other_crop(sampler, mistakes, rng) for _ in range(_BATCH - ears)]
    pixels = np.stack([standardise(image) for image in [*crops, *others]])
    counted = np.ones(_BATCH, np.float32)
    covered, visible = np.sum(maps, axis=(2, 3)).T
    counted[:ears] = covered < _MOST_HIDDEN * (covered + visible)
    counted[:hard] = 0
    return pixels, np.array([encode(ear) for ear in truths], np.float32), np.stack(maps), counted


def verifier_loss(
    net: nn.Module, crops: Tensor, targets: Tensor, maps: Tensor, counted: Tensor
) -> Tensor:
    """Cross-entropy for ear, side and maps, L1 for the pose, and a likelihood for its error."""
    outputs, count = run(net, crops), len(targets)
    ears = outputs[:count]
    is_ear = (torch.arange(len(crops)) < count).float()
    log_error = ears[:, 7] + math.log(TYPICAL_ERROR)
    error = _dice_error(ears[:, 2:7].detach(), targets[:, 1:])
    covered, visible = ears[:, 8:].view_as(maps).unbind(dim=1)
    return (
        2 * binary_cross_entropy_with_logits(outputs[:, 0], is_ear * 0.996 + 0.002, counted)
        + 0.5 * binary_cross_entropy_with_logits(ears[:, 1], targets[:, 0])
        + 6 * smooth_l1_loss(ears[:, 2:7], targets[:, 1:], beta=0.03)
        + 0.3 * (error * torch.exp(-log_error) + ears[:, 7]).mean()
        + 5 * binary_cross_entropy_with_logits(covered, maps[:, 0])
        + 3 * binary_cross_entropy_with_logits(visible, maps[:, 1])
    )


def _dice_error(poses: Tensor, targets: Tensor) -> Tensor:
    """Return about one less the Dice overlap: the outline's mean shift, in the ellipse's radii."""
    x, y, turn, scale, aspect = (poses - targets).T[:, :, None]
    length = targets[:, 3, None].exp()
    narrowness = ASPECT * targets[:, 4, None].exp()
    cos, sin = _TURNS.cos(), _TURNS.sin()
    shift = (x * cos / narrowness + y * sin) / length + scale + aspect * cos**2
    shift += turn * (1 / narrowness - narrowness) * sin * cos
    return torch.clamp(shift.abs().mean(dim=1), max=0.6)


def _ear_crop(sampler: SceneSampler, rng: np.random.Generator) -> tuple[Image, Ear, Array]:
    photo, outline = sampler.pick(rng, rendered=0.15)
    error = rng.choice([0.3, 0.6, 1, 1.5]) * rng.standard_normal(4).clip(-2.2, 2.2)
    at = CROP / 2 + 0.09 * LENGTH * error[:2]
    to_image = random_view(outline, at, LENGTH * math.exp(0.14 * error[2]), 15 * error[3], rng)
    image, (ear, *_), hidden = sampler.scene(photo, outline, to_image, CROP, rng)
    if hidden.mean() < 0.03 and rng.random() < 0.15:  # Lest it pass for a face in the dark.
        image = isolate(image, ear, rng)
    inside = fill_outline(outline.seen_through(to_image).points, CROP) * np.float32(1 / 255)
    # Hardships seldom come together here: an ear that nobody could know would teach false alarms.
    is_clear = (inside * hidden).sum() < 0.12 * inside.sum()
    is_cropped = rng.random() < (0.42 if is_clear else 0.12)
    if hidden.mean() < 0.03:
        image = photograph(image, rng, 0.36, far=0.3)
    else:
        image = photograph(image, rng, 0.55, far=0.08)
    if is_cropped:
        image, outside = crop_tightly(image, ear, rng)
        hidden = np.maximum(hidden, outside)
    return image, ear, _maps(inside, hidden)


def _hard_crop(sampler: SceneSampler, rng: np.random.Generator) -> tuple[Image, Ear, Array]:
    """Return an ear with one end hidden, framed more or less on what shows, as a guess would be."""
    photo, outline = sampler.pick(rng, rendered=0.15)
    while is_edge_on(outline.ear()) and rng.random() < 0.9:
        photo, outline = sampler.pick(rng, rendered=0.15)
    direction = rng.normal(0, 30) if rng.random() < 0.45 else rng.uniform(0, 360)
    depth = rng.uniform(0.08, 0.48)
    ignored = min(0.36, depth * rng.uniform(-0.1, 1))
    across, along = math.sin(math.radians(direction)), -math.cos(math.radians(direction))
    error = 0.6 * rng.standard_normal(4).clip(-2.2, 2.2)
    length = LENGTH * math.exp(0.14 * error[2]) / (1 - ignored * along**2)
    at = (
        CROP / 2
        + 0.09 * LENGTH * error[:2]
        + ignored * length / 2 * np.array([ASPECT * across, along])
    )
    to_image = random_view(outline, at, length, 20 * error[3], rng)
    image, _ = sampler.compose(photo, to_image, CROP, rng)
    seen = outline.seen_through(to_image)
    ear = seen.ear()
    occluder = Occluder(image, ear, seen.points, sampler.props, rng)
    if rng.random() < 0.3:
        occluder.cover()
    occluder.cover_end(direction, depth)
    image, hidden = photograph(occluder.image, rng, 0.36), occluder.hidden
    if rng.random() < 0.2:
        image, outside = crop_tightly(image, ear, rng)
        hidden = np.maximum(hidden, outside)
    return image, ear, _maps(fill_outline(seen.points, CROP) * np.float32(1 / 255), hidden)


def _maps(inside: Array, hidden: Array) -> Array:
    maps = [cv2.resize(inside * part, (MAP, MAP)) for part in (hidden, 1 - hidden)]
    return np.stack(maps).clip(0, 1)


def _other_crop(
    sampler: SceneSampler, mistakes: Sequence[Image], rng: np.random.Generator
) -> Image:
    kind = rng.random()
    if mistakes and kind < 0.65:
        x, y = MISTAKE_CROP / 2 + rng.normal(0, 2, 2)
        half = LENGTH / 2 * math.exp(rng.normal(0, 0.1))
        mistake = any_of(mistakes, rng)[:, :: rng.choice([-1, 1])]
        image = crop(mistake, Ear(x, y, half, half, rng.normal(0, 10)))
    elif rng.random() < 0.35:
        image = sampler.backdrop(CROP, rng)
    else:
        image = _part_of_a_person(sampler, rng)
    # What lies round an ear, and a frame's edge, must not pass for an ear by themselves.
    x, y = CROP / 2 + rng.normal(0, 3, 2)
    half, side = LENGTH / 2 * math.exp(rng.normal(0, 0.12)), any_of(SIDES, rng)
    decoy = Ear(x, y, half, half * rng.uniform(0.45, 0.75), rng.normal(0, 12), side)
    image, _ = sampler.occlude(image, decoy, decoy.outline(24), rng, 0.3, 0.15)
    if rng.random() < 0.05:
        image = isolate(image, decoy, rng)
    image = photograph(image, rng, rng.choice([0.36, 0.55]), far=0.2)
    if rng.random() < 0.35:
        image, _ = crop_tightly(image, decoy, rng)
    return image


def _part_of_a_person(sampler: SceneSampler, rng: np.random.Generator) -> Image:
    """Return a whole head, an eye, a chin, a piece of an ear or an ear upside down."""
    while True:
        photo, outline = sampler.pick(rng)
        if rng.random() < 0.1:
            at, length = CROP / 2 + rng.normal(0, 3, 2), LENGTH * math.exp(rng.normal(0, 0.15))
            to_image = random_view(outline, at, length, rng.uniform(100, 260), rng)
            return sampler.compose(photo, to_image, CROP, rng)[0]
        length = LENGTH * math.exp(rng.uniform(-1.8, 1.3))
        at = CROP / 2 + rng.normal(0, 0.9 * length, 2)
        to_image = random_view(outline, at, length, rng.normal(0, rng.choice([25, 120])), rng)
        ears = [other.seen_through(to_image).ear() for other in photo.outlines]
        if not any(could_be(Ear(CROP / 2, CROP / 2, LENGTH / 2, 1, 0), ear) for ear in ears):
            return sampler.compose(photo, to_image, CROP, rng)[0]


def could_be(proposal: Ear, ear: Ear) -> bool:
    """Say whether a proposal ellipse is too like a true ear in place and size to count as wrong."""
    distance = math.hypot(proposal.cx - ear.cx, proposal.cy - ear.cy)
    return distance < ear.semi_major and 0.48 < proposal.semi_major / ear.semi_major < 2.2
