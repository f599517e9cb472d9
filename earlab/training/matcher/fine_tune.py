"""Going on training the shipped matcher's own network, on a lab's images."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from earlab.core.match.patch.matcher import PatchMatcher
from earlab.core.network import Network
from earlab.core.progress import Progress, Step
from earlab.training.export import export_convolutional
from earlab.training.matcher import patch_cnn
from earlab.training.matcher.design import REGION
from earlab.training.matcher.losses import PatchLoss
from earlab.training.matcher.pairs import LabSampler, TrainingSubject
from earlab.training.networks import fit
from earlab.training.warm_start import warm_start

STEPS_FOR_EACH_IMAGE, MOST_STEPS = 0.6, 3500
RATE = 2e-3


def best_device() -> str:
    """Return PyTorch's name for the GPU if there is one, and otherwise for the processor."""
    return "cuda" if torch.cuda.is_available() else "cpu"


def fine_tune(
    matcher: PatchMatcher,
    people: Sequence[TrainingSubject],
    whole: bool,
    effort: float,
    device: str,
    progress: Progress,
) -> PatchMatcher:
    """Return the matcher with its last network trained further. Nothing is downloaded.

    The length of training follows the number of images, so that a few cannot be learnt by heart.
    """
    sampler, rng = LabSampler(people, whole), np.random.default_rng(0)
    examples = np.concatenate([sampler.batch(REGION.size, rng)[0] for _ in range(2)])
    *others, own = matcher.encoder.networks
    torch.manual_seed(0)
    net = patch_cnn.PatchCnn()
    exported = patch_cnn.for_regions(net)
    warm_start(exported, own.onnx, examples)
    images = sum(len(person.views) for person in people)
    steps = max(1, round(effort * min(STEPS_FOR_EACH_IMAGE * images, MOST_STEPS)))
    search = matcher.settings.search if whole else matcher.settings.aligned_search
    loss = PatchLoss(search, patch_cnn.PARTS, patch_cnn.SHARPNESS, device)
    batch = partial(sampler.batch, patch_cnn.INPUT)
    fit(net.to(device), batch, loss, steps, RATE, 0, progress)
    progress(Step("Saving the network", 0, 0))
    trained = Network(export_convolutional(exported.cpu(), np.split(examples, len(examples)), []))
    return replace(matcher, encoder=replace(matcher.encoder, networks=(*others, trained)))
