"""The recipe for the shipped locator and its landmarks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
import torch

from earlab.core.arrays import Image
from earlab.core.geometry import Ear
from earlab.core.locate import Locator
from earlab.core.locate.cpr.landmarks import LandmarkCascade
from earlab.core.locate.training import EAR_LENGTH, near_starts
from earlab.core.network import Network
from earlab.core.parallel import in_threads
from earlab.core.progress import Progress
from earlab.core.sample import Sample
from earlab.training.export import export_convolutional
from earlab.training.locator.clutter import make_clutter
from earlab.training.locator.cpr import SETTINGS, learn_cascade, learn_outliner
from earlab.training.locator.proposer import Proposer, proposer_batch, proposer_loss
from earlab.training.locator.pseudo_labels import label_ears, mine_mistakes
from earlab.training.locator.scenes import SceneSampler
from earlab.training.locator.verifier import Verifier, verifier_batch, verifier_loss
from earlab.training.networks import fit
from earlab.training.photos import ConvexOutline, TrainingPhoto, load_photos, make_photo
from earlab.training.sources import Sources

# Steps and learning rates of the verifier and the proposer in each round.
_ROUNDS = (
    (1200, 1.5e-3, 1500, 4e-3),
    (1800, 1.2e-3, 12_000, 4e-3),
    (3200, 1e-3, 0, 0),
    (1100, 4e-4, 0, 0),
)


def retrain_locator(sources: Sources, progress: Progress) -> tuple[Locator, LandmarkCascade]:
    """Train the networks, then CPR and the landmarks."""
    scenery, unlabelled = load_scenery(sources, progress)
    proposer, verifier = learn_networks(sources, scenery, unlabelled, progress)
    networks = export_networks(proposer, verifier, scenery)
    cascade = learn_cascade(scenery, sources.scaled(40_000), progress)
    outlined = [photo for photo in scenery.photos if photo.sample.image in sources.outlines]
    return (
        Locator(cascade, EAR_LENGTH, near_starts(EAR_LENGTH, SETTINGS), networks),
        learn_outliner(replace(scenery, photos=outlined), sources.scaled(12_000), progress),
    )


def load_scenery(sources: Sources, progress: Progress) -> tuple[SceneSampler, list[TrainingPhoto]]:
    """Return the labelled photos with clutter and renders, and the photos without labels."""
    rng = np.random.default_rng(0)
    photos = load_photos(sources.samples, sources.outlines)
    labelled = [photo for photo in photos if photo.outlines]
    people = sources.rendered_people(progress)
    renders = [
        _tinted(*views[n], rng) for views in people for n in (0, rng.integers(1, len(views)))
    ]
    scenery = SceneSampler(labelled, make_clutter(labelled, sources.scaled(1500), rng), renders)
    return scenery, [photo for photo in photos if not photo.outlines]


def learn_networks(
    sources: Sources,
    labelled: SceneSampler,
    unlabelled: Sequence[TrainingPhoto],
    progress: Progress,
) -> tuple[Proposer, Verifier]:
    """Train in rounds, each on the ears that the last labelled and the mistakes that it made."""
    torch.manual_seed(0)
    proposer, verifier = Proposer(), Verifier()

    def networks() -> tuple[Network, Network]:
        exported = export_networks(proposer, verifier, labelled)
        return Network(exported["proposer"]), Network(exported["verifier"])

    @cache
    def scenery(after_round: int) -> SceneSampler:
        if after_round < 0:
            return labelled
        network = networks()[1]
        found = list(in_threads(lambda p: label_ears(p, labelled.photos, network), unlabelled))
        # Front views are common in casework and rare here, so each counts thrice.
        added = [photo for photo in found for _ in range((0, 1, 3)[len(photo.outlines)])]
        return replace(labelled, photos=[*labelled.photos, *added])

    def train_verifier(number: int, steps: int, rate: float) -> None:
        scenes, nets = scenery(number - 1), networks()
        count = sources.scaled(min(12_000, 6000 * number)) if number else 0
        batch = partial(
            verifier_batch, scenes, mine_mistakes(scenes, *nets, count, number, progress)
        )
        fit(verifier, batch, verifier_loss, sources.scaled(steps), rate, number, progress)

    def train_proposer(number: int, steps: int, rate: float) -> None:
        batch = partial(proposer_batch, scenery(number))
        fit(proposer, batch, proposer_loss, sources.scaled(steps), rate, number, progress)

    for number, plan in enumerate(_ROUNDS):
        sources.step(f"verifier-{number}", verifier, partial(train_verifier, number, *plan[:2]))
        if plan[2]:
            sources.step(f"proposer-{number}", proposer, partial(train_proposer, number, *plan[2:]))
    return proposer, verifier


def export_networks(
    proposer: Proposer, verifier: Verifier, scenery: SceneSampler
) -> dict[str, bytes]:
    """Return both networks as ONNX."""
    rng = np.random.default_rng(0)
    scenes = [proposer_batch(scenery, rng)[0] for _ in range(4)]
    crops = [verifier_batch(scenery, [], rng)[0] for _ in range(4)]
    return {
        "proposer": export_convolutional(proposer, scenes, [0, 2, 3]),
        "verifier": export_convolutional(verifier, crops, [0]),
    }


def _tinted(grey: Image, ear: Ear, rng: np.random.Generator) -> TrainingPhoto:
    tint = 1.15, rng.uniform(0.8, 0.95), rng.uniform(0.65, 0.8)
    image = cv2.merge([cv2.convertScaleAbs(grey, alpha=gain) for gain in tint])
    return make_photo(image, np.full_like(grey, 255), [ConvexOutline.of(ear)], Sample(Path()))
