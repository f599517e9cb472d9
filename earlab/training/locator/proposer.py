"""Training the locator's proposing network."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, interpolate

from earlab.core.arrays import Array, Image
from earlab.core.geometry import Ear
from earlab.core.locate.detector.proposer import (
    BLANK,
    LONGEST,
    SHORTEST,
    STRIDE,
    TYPICAL,
    as_planes,
    brighten,
)
from earlab.training.locator.occlusion import crop_tightly
from earlab.training.locator.scenes import SceneSampler, photograph, random_view
from earlab.training.networks import convolution, run

_SIZE, _BATCH = 96, 32


class Proposer(nn.Module):
    """Pixels to, for every cell: an ear's log-odds, its offset, log length, sine and cosine."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            convolution(3, 16, 2), convolution(16, 32, 2), convolution(32, 48, 2)
        )
        self.detail = convolution(48, 48)
        self.coarse = convolution(48, 96, 2)
        self.context = nn.Sequential(convolution(96, 64), convolution(64, 96))
        self.narrow = convolution(96, 48, size=1)
        self.merge = convolution(48, 48)
        self.head = nn.Conv2d(48, 6, 1)
        self.head.bias = nn.Parameter(torch.tensor([-5.0, 0, 0, 0, 0, 1]))

    def forward(self, pixels: Tensor) -> Tensor:
        fine = self.fine(pixels)
        fine = fine + self.detail(fine)
        coarse = self.coarse(fine)
        coarse = self.narrow(coarse + self.context(coarse))
        outputs: Tensor = self.head(self.merge(fine + interpolate(coarse, scale_factor=2.0)))
        return outputs


def proposer_batch(sampler: SceneSampler, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return scenes and their target maps."""
    scenes = [_scene(sampler, _SIZE, rng) for _ in range(_BATCH)]
    pixels = np.stack([as_planes(brighten(image)) for image, _ in scenes])
    return pixels, np.stack([_targets(ears) for _, ears in scenes])


def proposer_loss(net: nn.Module, pixels: Tensor, targets: Tensor) -> Tensor:
    """A focal loss on the heat map, and L1 on the pose near each ear's centre."""
    outputs = run(net, pixels)
    heat, counted = targets[:, 0], targets[:, 6]
    entropy = binary_cross_entropy_with_logits(outputs[:, 0], heat, reduction="none")
    focus = (outputs[:, 0].sigmoid() - heat).abs() + 0.02
    pose = (outputs[:, 1:] - targets[:, 1:6]).abs().transpose(1, 3) @ torch.tensor(
        [0.5, 0.5, 2, 2, 1]
    )
    found: Tensor = (entropy * focus * counted).sum() / len(pixels)
    return found + (pose.transpose(1, 2) * heat).sum() / heat.sum().clamp(min=1)


def _scene(sampler: SceneSampler, size: int, rng: np.random.Generator) -> tuple[Image, list[Ear]]:
    """Return clutter alone, or a person at any scale, and the ears shown."""
    kind = rng.random()
    if kind < 0.12:
        x, y = rng.uniform(0.2, 0.8, 2) * size
        half = rng.uniform(SHORTEST, LONGEST) / 2
        decoy = Ear(x, y, half, 0.6 * half, rng.normal(0, 24), "left")
        image, _ = sampler.occlude(sampler.backdrop(size, rng), decoy, decoy.outline(24), rng)
        return photograph(image, rng, 0.6, far=0.15), []
    photo, outline = sampler.pick(rng)
    if kind < 0.8:
        length = math.exp(rng.uniform(math.log(SHORTEST), math.log(LONGEST)))
        at = rng.uniform(0.12, 0.88, 2) * size
    else:
        length = math.exp(rng.choice([rng.uniform(1.2, 2.3), rng.uniform(3, 4.8)]))
        at = size / 2 + rng.normal(0, max(length, size / 5), 2)
    angle = rng.uniform(-85, 85) if rng.random() < 0.25 else rng.normal(0, 24)
    to_image = random_view(outline, at, length, angle, rng)
    image, ears, hidden = sampler.scene(photo, outline, to_image, size, rng)
    ears[1:] = [ear for ear in ears[1:] if not _is_hidden(ear, hidden)]
    image = photograph(image, rng, float(np.clip(16 / length, 0.4, 0.85)), far=0.18)
    if length > 16 and len(ears) == 1 and rng.random() < 0.3:
        image, _ = crop_tightly(brighten(image), ears[0], rng, BLANK)
    return image, ears


def _is_hidden(ear: Ear, hidden: Array) -> bool:
    row, col = np.clip([ear.cy, ear.cx], 0, len(hidden) - 1).astype(int)
    return bool(hidden[row, col] > 0.5)


def _targets(ears: list[Ear]) -> Array:
    """Return ``[heat, dx, dy, log length, sine, cosine, counted]`` maps."""
    cells = _SIZE // STRIDE
    targets = np.zeros((7, cells, cells), np.float32)
    targets[6] = 1
    rows, cols = np.indices((cells, cells)) + 0.5
    for ear in ears:
        length, turn = 2 * ear.semi_major, math.radians(ear.angle)
        dx, dy = ear.cx / STRIDE - cols, ear.cy / STRIDE - rows
        distance = np.hypot(dx, dy)
        near = distance < max(1.3, 0.4 * length / STRIDE)
        inside = 0 < ear.cx < _SIZE and 0 < ear.cy < _SIZE
        if inside and 0.9 * SHORTEST < length < 1.1 * LONGEST:
            targets[0, near] = np.exp(-1.5 * (distance[near] ** 2 - distance.min() ** 2))
            targets[1, near], targets[2, near] = dx[near], dy[near]
            targets[3:6, near] = [[math.log(length / TYPICAL)], [math.sin(turn)], [math.cos(turn)]]
        elif 0.6 * SHORTEST < length < 1.6 * LONGEST:
            targets[6, near] = 0
    return targets
