"""Going on training the shipped matcher's own network, on a lab's images."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from earlab.core.arrays import Array, unit
from earlab.core.match.patch.matcher import PatchMatcher
from earlab.core.match.patch.nuisance import NuisanceSubspace, counted
from earlab.core.network import Network
from earlab.core.parallel import in_threads
from earlab.core.progress import Progress, Step
from earlab.training.export import export_convolutional
from earlab.training.matcher import patch_cnn
from earlab.training.matcher.design import CELL_WEIGHTS, REGION
from earlab.training.matcher.losses import PatchLoss
from earlab.training.matcher.pairs import LabSampler, TrainingSubject
from earlab.training.networks import fit
from earlab.training.warm_start import warm_start

STEPS_FOR_EACH_IMAGE, MOST_STEPS = 0.2, 1200
RATE = 5e-4  # At four times this, the network loses more than it learns.
PARTNER_SHARE = 0.3  # An image is paired only with this share of its person's: the most alike.
OLD_GAIN, NEW_GAIN = 0.75, 1.15  # Of the two patch networks, beside that of the one before.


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
    """Return the matcher with a further network: a copy of its last, trained on these people.

    The two together match better than either does. Nothing is downloaded. The length of training
    follows the number of images, so that a few cannot be learnt by heart.
    """
    own, rng = matcher.encoder.networks[-1], np.random.default_rng(0)
    sampler = LabSampler(people, _partners(own, people), whole)
    examples = np.concatenate([sampler.batch(REGION.size, rng)[0] for _ in range(3)])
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
    return _with_copy(matcher, trained)


def _partners(network: Network, people: Sequence[TrainingSubject]) -> list[Array]:
    """Return each person's ``[view, partner]``: the other views that are most like each.

    A search needs only one good reference, and pairs with little in common teach only to blur.
    """

    def describe(person: TrainingSubject) -> Array:
        regions = [REGION.cut(view.pixels, view.ear()) for view in person.views]
        inputs = [REGION.network_input(region, REGION.vignette) for region in regions]
        cells = np.array([network(pixels[None, None])[0] for pixels in inputs])
        return unit(counted(cells, CELL_WEIGHTS))

    partners = []
    for features in in_threads(describe, people):
        alike = features @ features.T
        np.fill_diagonal(alike, -np.inf)
        count = max(1, round(PARTNER_SHARE * (len(alike) - 1)))
        partners.append(np.argsort(-alike, axis=1)[:, :count])
    return partners


def _with_copy(matcher: PatchMatcher, network: Network) -> PatchMatcher:
    """Add a network that gives features like the last one's. It has no nuisance patterns yet."""
    encoder, depth = matcher.encoder, patch_cnn.PARTS * patch_cnn.DEPTH

    def padded(array: Array) -> Array:
        return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, depth)])

    def repeated(array: Array) -> Array:
        return np.concatenate([array, array[..., -depth:]], axis=-1)

    gains = repeated(matcher.gains)
    gains[-2 * depth : -depth] *= OLD_GAIN
    gains[-depth:] *= NEW_GAIN
    # The shortlist's vector does not read the new features.
    length = matcher.projection.shape[1]
    weights = padded(matcher.projection[:-1].T.reshape(length, -1, len(matcher.gains)))
    projection = np.vstack([weights.reshape(length, -1).T, matcher.projection[-1]])
    encoder = replace(
        encoder,
        networks=(*encoder.networks, network),
        nuisance=NuisanceSubspace(padded(encoder.nuisance.patterns), encoder.nuisance.ridges),
        framing=None if encoder.framing is None else padded(encoder.framing),
    )
    return PatchMatcher(encoder, gains, projection, repeated(matcher.cohort))
