"""Training the outliner: a network for the edge, and multi-part CPR for the landmarks."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, interpolate

from earlab.core.arrays import Array, Image
from earlab.core.geometry import Ear
from earlab.core.locate.cpr.landmarks import (
    MARGIN,
    VIEW,
    outline_radii,
    prepare_outline_view,
    train_landmarks,
)
from earlab.core.locate.outliner import OVERLAP, RADII, Outliner, edge_radii, unroll
from earlab.core.network import Network
from earlab.core.normalize import region_to_image
from earlab.core.progress import Progress
from earlab.training.degrade import degrade, relight
from earlab.training.export import export_convolutional
from earlab.training.locator.scenes import SceneSampler
from earlab.training.networks import convolution, fit, run
from earlab.training.sources import Sources

_BATCH = 24
_EDGE_SPREAD = 0.03  # Of the target round the true radius.


class EdgeFinder(nn.Module):
    """An unrolled ear to the log-odds of its edge at each radius of every other ray."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = convolution(3, 32, 2, 5)
        self.position = nn.Parameter(torch.zeros(32, 40, len(RADII) // 2))
        self.fine = convolution(32, 32)
        self.middle = nn.Sequential(convolution(32, 48, 2), convolution(48, 48))
        self.coarse = nn.Sequential(
            convolution(48, 80, 2), convolution(80, 80), convolution(80, 80), convolution(80, 48)
        )
        self.merge_middle = convolution(48, 32)
        self.merge_fine = convolution(32, 16)
        self.head = nn.Conv2d(16, 2, 3, padding=1)

    def forward(self, pixels: Tensor) -> Tensor:
        stem = self.stem(pixels)
        fine = self.fine(stem + self.position.to(stem.dtype))
        middle = self.middle(fine)
        middle = self.merge_middle(middle + interpolate(self.coarse(middle), scale_factor=2.0))
        outputs: Tensor = self.head(self.merge_fine(fine + interpolate(middle, scale_factor=2.0)))
        return outputs


def learn_outliner(sources: Sources, sampler: SceneSampler, progress: Progress) -> Outliner:
    """Train the network, and then the landmarks' cascade on what the network gets wrong."""
    torch.manual_seed(0)
    net, batch = EdgeFinder(), partial(edge_batch, sampler)
    steps, checkpoint = sources.scaled(2400), sources.work / "edges.safetensors"
    fit(net, batch, edge_loss, steps, 5e-3, 0, progress, muon=True, checkpoint=checkpoint)
    rng = np.random.default_rng(0)
    network = Network(export_convolutional(net, [batch(rng)[0] for _ in range(4)], [0]))
    return add_landmarks(network, sampler, sources.scaled(6000), progress)


def add_landmarks(
    network: Network, sampler: SceneSampler, count: int, progress: Progress
) -> Outliner:
    """Return an outliner whose cascade is trained on `count` views."""
    rng = np.random.default_rng(1)
    views, radii = zip(*(outline_view(sampler, rng) for _ in range(count)), strict=True)
    starts = np.array([edge_radii(network, view) for view in views])
    prepared = np.array([prepare_outline_view(view) for view in views])
    return Outliner(network, train_landmarks(prepared, starts, np.array(radii), 40, progress))


def outline_view(sampler: SceneSampler, rng: np.random.Generator) -> tuple[Image, Array]:
    """Return a `VIEW` of a left ear, framed by a slightly wrong ellipse, and its true radii."""
    photo, outline = sampler.pick(rng)
    ear = outline.ear()
    spread = rng.choice([0.6, 1, 1.6]) * np.array([0.025 * ear.semi_major] * 4 + [3])
    framing = Ear(*(ear.values() + spread * rng.standard_normal(5).clip(-2.2, 2.2)))
    to_image = region_to_image(framing, *VIEW, MARGIN, ear.side == "right")
    image = np.ascontiguousarray(photo.view(to_image, *VIEW)[..., :3])
    seen = outline.seen_through(to_image)
    if rng.random() < 0.3:
        square = np.pad(image, [(0, 0), (0, VIEW[1] - VIEW[0]), (0, 0)], "edge")
        square, _ = sampler.occlude(square, seen.ear(), seen.points, rng, 0.5, 0.2)
        image = np.ascontiguousarray(square[:, : VIEW[0]])
    image = relight(image, rng)
    if rng.random() < 0.5:
        image = degrade(image, rng, 0.4)
    return image, outline_radii(seen.points).astype(np.float32)


def edge_batch(sampler: SceneSampler, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return unrolled ears and their true radii."""
    views, radii = zip(*(outline_view(sampler, rng) for _ in range(_BATCH)), strict=True)
    return np.stack([unroll(view) for view in views]), np.stack(radii)


def edge_loss(net: nn.Module, pixels: Tensor, radii: Tensor) -> Tensor:
    """Cross-entropy along each ray, and L1 on the expected radius."""
    logits = run(net, pixels).permute(0, 2, 3, 1).flatten(2)[:, OVERLAP:-OVERLAP]
    steps = torch.from_numpy(RADII)
    wanted = (-0.5 * ((steps - radii[..., None]) / _EDGE_SPREAD) ** 2).softmax(dim=2)
    distance = (logits.softmax(dim=2) @ steps - radii).abs().mean()
    return 20 * distance + 0.5 * cross_entropy(logits.flatten(0, 1), wanted.flatten(0, 1))
