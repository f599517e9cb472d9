"""The recipe for the shipped matcher."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.utils.extmath import randomized_svd
from torch import nn

from earlab.core.arrays import Array
from earlab.core.imaging.load import load_image
from earlab.core.locate import load_locator
from earlab.core.match.patch.adapt import within_whitening
from earlab.core.match.patch.matcher import PatchMatcher, pooled, run_networks
from earlab.core.match.patch.nuisance import NuisanceSubspace, counted, within_class_components
from earlab.core.match.patch.region import CELLS, SIZE, cell_weights, vignette
from earlab.core.network import Network
from earlab.core.parallel import in_threads
from earlab.core.progress import Progress, Step
from earlab.training.export import export_convolutional, export_transformer
from earlab.training.matcher import patch_cnn, transformer
from earlab.training.matcher.losses import contrastive_loss
from earlab.training.matcher.pairs import PairSampler, TrainingSubject
from earlab.training.matcher.patch_cnn import PatchCnn, Shrink
from earlab.training.matcher.transformer import Transformer
from earlab.training.matcher.views import Cutout
from earlab.training.networks import fit
from earlab.training.sources import Sources

GAINS = (0.8, 0.8, 0.6)  # Of the transformer, and of the convolver's wider and closer views.
COHORT, LENGTH = 96, 192
KINDS, REAL_TURNS, RENDERED_TURNS, STRIPS = 6, 10, 6, 8  # Of the usual patterns.
_WEIGHTS = cell_weights(vignette())


def retrain_matcher(sources: Sources, progress: Progress) -> PatchMatcher:
    """Train the networks, then fit the rest of the matcher to what their exports give."""
    people = load_people(sources, progress)
    examples = _strangers(people, 256, 0)[:, None]
    own = nn.Sequential(Shrink(), learn_convolver(sources, people, progress))
    networks = (
        Network(export_transformer(learn_transformer(sources, people, progress), examples[:1])),
        Network(export_convolutional(own, np.split(examples, len(examples)), [])),
    )
    return assemble(networks, sources, people, progress)


def load_people(sources: Sources, progress: Progress) -> PairSampler:
    """Cut out the real ears as the locator sees them, and add the rendered ones."""
    real, locator = defaultdict[str | None, TrainingSubject](TrainingSubject), load_locator()
    for done, sample in enumerate(sources.samples):
        image, person = load_image(sample.image), real[sample.subject]
        if sample.ear:
            person.views.append(Cutout.of(image, locator.refit(image, sample.ear).ear))
        else:
            sure = [e for e in locator.locate(image) if e.confidence > 0.98 and e.semi_major > 35]
            person.frontal.extend(Cutout.of(image, ear) for ear in sure)
        progress(Step("Reading photos", done + 1, len(sources.samples)))
    rendered = [
        TrainingSubject([Cutout.of(*view) for view in views])
        for views in sources.rendered_people(progress)
    ]
    return PairSampler([person for person in real.values() if person.views], rendered)


def learn_convolver(sources: Sources, people: PairSampler, progress: Progress) -> PatchCnn:
    """Train the matcher's own network from scratch."""
    torch.manual_seed(0)
    net, batch = PatchCnn(), partial(people.batch, patch_cnn.INPUT, 0.45)
    loss, steps = partial(contrastive_loss, patch_cnn.PARTS, 30), sources.scaled(20_000)
    sources.step("convolver", net, partial(fit, net, batch, loss, steps, 6e-3, 1, progress, True))
    return net


def learn_transformer(sources: Sources, people: PairSampler, progress: Progress) -> Transformer:
    """Fit the transformer's head. It is there for fine detail, so few of its views are small."""
    net, batch = Transformer(), partial(people.batch, SIZE, 0.2)
    net.find_axes(torch.from_numpy(_strangers(people, sources.scaled(512), 1)[:, None]))
    loss, steps = partial(contrastive_loss, 1, 12), sources.scaled(150)
    sources.step("head", net.head, partial(fit, net, batch, loss, steps, 6e-3, 2, progress))
    return net


def assemble(
    networks: tuple[Network, ...], sources: Sources, people: PairSampler, progress: Progress
) -> PatchMatcher:
    """Find what strangers have in common, draw the cohort, and fit the shortlist's vector."""

    def features(regions: Iterable[Array]) -> Array:
        return np.array([*map(np.hstack, in_threads(partial(run_networks, networks), regions))])

    progress(Step("Describing strangers", 0, 0))
    strangers = features(_strangers(people, COHORT + sources.scaled(1500), 3))
    patterns, rng = [_kinds(strangers[COHORT:])], np.random.default_rng(5)
    # A render's first two views are from the front, where too little of the ear shows.
    rendered = [TrainingSubject(person.views[2:]) for person in people.rendered[:150]]
    for group, count in ((people.real, REAL_TURNS), (rendered, RENDERED_TURNS)):
        ears = [features(views) for person in group for views in person.turns(rng)]
        patterns.append(within_class_components(ears, _WEIGHTS, count))
    strips = features(people.strip(rng) for _ in range(sources.scaled(700)))
    usual = NuisanceSubspace(
        np.concatenate([*patterns, within_class_components([strips], _WEIGHTS, STRIPS)])
    )
    particular = partial(usual.remove_all, weights=_WEIGHTS)
    depths = [transformer.DEPTH, *[patch_cnn.DEPTH] * patch_cnn.PARTS]
    gains = np.repeat(GAINS, depths).astype(np.float32)
    projection = _projection(
        lambda regions: particular(features(regions)) * gains, people, sources.scaled(80), progress
    )
    projection[:-1] *= np.tile(gains, CELLS // 4)[:, None]
    cohort = np.rint(127 * particular(strangers[:COHORT])).clip(-127, 127).astype(np.int8)
    return PatchMatcher.from_arrays(
        PatchMatcher(networks, usual, gains, projection, cohort).arrays()
    )


def _strangers(people: PairSampler, count: int, seed: int) -> Array:
    rng = np.random.default_rng(seed)
    return np.array([people.stranger(rng) for _ in range(count)])


def _kinds(strangers: Array) -> Array:
    """Return the means of a few large clusters. These follow view and quality, not the person."""
    places, scales, _ = randomized_svd(counted(strangers, _WEIGHTS), 64, random_state=0)
    clusters = KMeans(KINDS, n_init=10, random_state=0).fit_predict(places * scales)
    return np.array([strangers[clusters == number].mean(axis=0) for number in range(KINDS)])


def _projection(
    describe: Callable[[Array], Array], people: PairSampler, batches: int, progress: Progress
) -> Array:
    """Return the `LENGTH` directions in which two views of one ear agree most, and a bias."""
    rng, parts = np.random.default_rng(4), []
    for done in range(batches):
        rows = [
            pooled(cells, _WEIGHTS) for cells in describe(people.batch(SIZE, 0.2, rng)[0][:, 0])
        ]
        parts.append(np.split(np.array(rows), 2))
        progress(Step("Fitting the shortlist's vector", done + 1, batches))
    pairs = np.concatenate(parts, axis=1)
    mean = pairs.mean(axis=(0, 1))
    axes = randomized_svd(pairs.mean(axis=0) - mean, LENGTH, random_state=0)[2].T
    who = [*range(pairs.shape[1])] * 2
    matrix = axes @ within_whitening(np.concatenate(pairs) @ axes, who, 0.1)
    return np.vstack([matrix, -mean @ matrix])
