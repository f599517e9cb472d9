"""The recipe for the shipped matcher."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.utils.extmath import randomized_svd

from earlab.core.arrays import Array
from earlab.core.imaging.load import load_image
from earlab.core.match.patch.encoder import CellEncoder
from earlab.core.match.patch.matcher import PatchMatcher, pooled
from earlab.core.match.patch.nuisance import NuisanceSubspace, counted, within_class_components
from earlab.core.network import Network
from earlab.core.parallel import in_threads
from earlab.core.progress import Progress, Step
from earlab.training.export import export_convolutional, export_transformer
from earlab.training.matcher import aligner, aligner_tuning, patch_cnn, transformer
from earlab.training.matcher.adapt import within_whitening
from earlab.training.matcher.conditions import condition_patterns
from earlab.training.matcher.design import CELL_WEIGHTS, GAINS, REGION, SETTINGS
from earlab.training.matcher.losses import PatchLoss
from earlab.training.matcher.pairs import PairSampler, TrainingSubject
from earlab.training.matcher.views import Cutout
from earlab.training.networks import fit
from earlab.training.sources import Sources

COHORT = 96
VECTOR_LENGTH = 192
KINDS, REAL_TURNS, RENDERED_TURNS, STRIPS = 6, 10, 6, 8  # Of the nuisance patterns.


def retrain_matcher(sources: Sources, progress: Progress) -> PatchMatcher:
    """Train the networks, then fit the rest of the matcher to what their exports give."""
    people = load_people(sources, progress)
    networks = (
        learn_transformer(sources, people, progress),
        learn_patch_cnn(sources, people, progress),
    )
    matcher = assemble(networks, sources, people, progress)
    encoder = replace(
        matcher.encoder,
        assessor=sources.locator.assessor,
        aligner=learn_aligner(sources, people, networks[-1], progress),
    )
    conditions = condition_patterns(encoder, people, sources.scaled(240), progress)
    encoder = replace(encoder, nuisance=encoder.nuisance.extended(conditions))
    return PatchMatcher.from_arrays(replace(matcher, encoder=encoder).arrays())


def load_people(sources: Sources, progress: Progress) -> PairSampler:
    """Cut out the real ears as the locator sees them, and add the rendered ones."""
    real, locator = defaultdict[str | None, TrainingSubject](TrainingSubject), sources.locator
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


def learn_patch_cnn(sources: Sources, people: PairSampler, progress: Progress) -> Network:
    """Train the matcher's own network from scratch."""
    torch.manual_seed(0)
    net, batch = patch_cnn.PatchCnn(), partial(people.batch, patch_cnn.INPUT, 0.45)
    loss = PatchLoss(SETTINGS.search, patch_cnn.PARTS, patch_cnn.SHARPNESS)
    steps, checkpoint = sources.scaled(20_000), sources.work / "patch-cnn.safetensors"
    fit(net, batch, loss, steps, 6e-3, 1, progress, muon=True, checkpoint=checkpoint)
    examples = list(_strangers(people, sources.scaled(256), 0)[:, None, None])
    return Network(export_convolutional(patch_cnn.for_regions(net), examples, []))


def learn_transformer(sources: Sources, people: PairSampler, progress: Progress) -> Network:
    """Fit the transformer's head. It is there for fine detail, so few of its views are small."""
    net, batch = transformer.Transformer(), partial(people.batch, REGION.size, 0.2)
    examples = _strangers(people, sources.scaled(512), 1)[:, None]
    net.find_axes(torch.from_numpy(examples))
    loss = PatchLoss(SETTINGS.search, parts=1, sharpness=12)
    train = partial(fit, net, batch, loss, sources.scaled(150), 6e-3, 2, progress)
    sources.step("transformer-head", net.head, train)
    return Network(export_transformer(net, examples[:1]))


def learn_aligner(
    sources: Sources, people: PairSampler, patch_network: Network, progress: Progress
) -> Network:
    """Train the aligner on photos that are made once and misplaced anew, then through matching."""
    rng, count, pairs = np.random.default_rng(6), sources.scaled(24_000), []
    for done in range(count):
        pairs.append(aligner.photograph_pair(people, rng))
        progress(Step("Photographing ears", done + 1, count))
    torch.manual_seed(0)
    net, batch = aligner.Aligner(), partial(aligner.batch, pairs)
    steps, checkpoint = sources.scaled(5000), sources.work / "aligner.safetensors"
    fit(net, batch, aligner.loss, steps, 5e-3, 7, progress, checkpoint=checkpoint)
    views = partial(aligner_tuning.batch, people)
    loss = aligner_tuning.AlignedMatchLoss(patch_network, views(rng))
    steps, checkpoint = sources.scaled(1000), sources.work / "aligner-tuned.safetensors"
    fit(net, views, loss, steps, 1e-3, 8, progress, checkpoint=checkpoint)
    examples = np.concatenate([batch(rng)[0] for _ in range(4)])
    return Network(export_convolutional(net, list(examples[:, None]), []))


def assemble(
    networks: tuple[Network, ...], sources: Sources, people: PairSampler, progress: Progress
) -> PatchMatcher:
    """Find what strangers have in common, draw the cohort, and fit the shortlist's vector."""

    def features(regions: Iterable[Array]) -> Array:
        def one(pixels: Array) -> Array:
            return np.hstack([network(pixels[None, None])[0] for network in networks])

        return np.array(list(in_threads(one, regions)))

    progress(Step("Describing strangers", 0, 0))
    strangers = features(_strangers(people, COHORT + sources.scaled(1500), 3))
    patterns, rng = [_kinds(strangers[COHORT:])], np.random.default_rng(5)
    # A render's first two views are from the front, where too little of the ear shows.
    rendered = [TrainingSubject(person.views[2:]) for person in people.rendered[:150]]
    for group, count in ((people.real, REAL_TURNS), (rendered, RENDERED_TURNS)):
        ears = [features(views) for person in group for views in person.turns(rng)]
        patterns.append(within_class_components(ears, CELL_WEIGHTS, count))
    strips = features(people.strip(rng) for _ in range(sources.scaled(700)))
    framing = within_class_components([strips], CELL_WEIGHTS, STRIPS)
    encoder = CellEncoder(SETTINGS, networks, NuisanceSubspace(np.concatenate(patterns)), framing)

    # The cohort and the vector serve ears and strips alike, so both kinds of pattern are removed.
    nuisance = encoder.nuisance.extended(framing)
    particular = partial(nuisance.remove_all, weights=CELL_WEIGHTS)
    depths = [transformer.DEPTH, *[patch_cnn.DEPTH] * patch_cnn.PARTS]
    gains = np.repeat(GAINS, depths).astype(np.float32)
    projection = _projection(
        lambda regions: particular(features(regions)) * gains, people, sources.scaled(80), progress
    )
    projection[:-1] *= np.tile(gains, REGION.cell_count // 4)[:, None]
    cohort = np.rint(127 * particular(strangers[:COHORT])).clip(-127, 127).astype(np.int8)
    return PatchMatcher(encoder, gains, projection, cohort)


def _strangers(people: PairSampler, count: int, seed: int) -> Array:
    rng = np.random.default_rng(seed)
    return np.array([people.stranger(rng) for _ in range(count)])


def _kinds(strangers: Array) -> Array:
    """Return the means of a few large clusters. These follow view and quality, not the person."""
    places, scales, _ = randomized_svd(counted(strangers, CELL_WEIGHTS), 64, random_state=0)
    clusters = KMeans(KINDS, n_init=10, random_state=0).fit_predict(places * scales)
    return np.array([strangers[clusters == number].mean(axis=0) for number in range(KINDS)])


def _projection(
    describe: Callable[[Array], Array], people: PairSampler, batches: int, progress: Progress
) -> Array:
    """Return the directions in which two views of one ear agree most, and a bias."""
    rng, parts = np.random.default_rng(4), []
    for done in range(batches):
        rows = [
            pooled(cells, CELL_WEIGHTS)
            for cells in describe(people.batch(REGION.size, 0.2, rng)[0][:, 0])
        ]
        parts.append(np.split(np.array(rows), 2))
        progress(Step("Fitting the shortlist's vector", done + 1, batches))
    pairs = np.concatenate(parts, axis=1)
    mean = pairs.mean(axis=(0, 1))
    axes = randomized_svd(pairs.mean(axis=0) - mean, VECTOR_LENGTH, random_state=0)[2].T
    who = [*range(pairs.shape[1])] * 2
    matrix = axes @ within_whitening(np.concatenate(pairs) @ axes, who, 0.1)
    return np.vstack([matrix, -mean @ matrix])
