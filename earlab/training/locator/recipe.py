"""The recipe for the shipped locator, its outliner and its cascade for wide starts."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from earlab.core.arrays import Image
from earlab.core.geometry import Ear
from earlab.core.locate.detector.detector import Detector
from earlab.core.locate.loading import read_network_locator
from earlab.core.locate.network_locator import NetworkLocator
from earlab.core.locate.training import EAR_LENGTH, near_starts
from earlab.core.modelfile import model_bytes
from earlab.core.network import Network
from earlab.core.parallel import in_threads
from earlab.core.progress import Progress
from earlab.core.sample import Sample
from earlab.training.export import export_convolutional
from earlab.training.locator import cpr
from earlab.training.locator.calibration import SETTINGS, calibrate
from earlab.training.locator.clutter import make_clutter
from earlab.training.locator.materials import make_fabric, make_hair
from earlab.training.locator.mining import Miner, false_alarms, false_guesses, mine_mistakes
from earlab.training.locator.occlusion import Props
from earlab.training.locator.outliner import learn_outliner
from earlab.training.locator.proposer import Proposer, proposer_batch, proposer_loss
from earlab.training.locator.pseudo_labels import label_ears
from earlab.training.locator.scenes import SceneSampler
from earlab.training.locator.verifier import Verifier, verifier_batch, verifier_loss
from earlab.training.networks import fit
from earlab.training.photos import ConvexOutline, TrainingPhoto, load_photos, make_photo
from earlab.training.prepare import DATA
from earlab.training.sources import Sources
from earlab.training.warm_start import warm_start

START = DATA / "locator-0.1.0.npz"
_FRONT_VIEW_COPIES = 3  # They are common in casework, and rare in these sets.


class ProposerRound(NamedTuple):
    """A spell of training for the proposer."""

    steps: int
    rate: float


class VerifierRound(NamedTuple):
    """A spell of training for the verifier, on all the mistakes that have been mined so far."""

    steps: int
    rate: float
    ears_in_batch: int
    miner: Miner
    mined_scenes: int
    hard_ears_in_batch: int = 0


ROUNDS: tuple[ProposerRound | VerifierRound, ...] = (
    VerifierRound(1500, 1e-3, 38, false_guesses, 3000),
    ProposerRound(7000, 2.5e-3),
    VerifierRound(1800, 8e-4, 32, false_alarms, 14_000),
    VerifierRound(1400, 5e-4, 32, false_alarms, 12_000),
    VerifierRound(2000, 5e-4, 42, false_alarms, 10_000, hard_ears_in_batch=15),
    ProposerRound(9000, 2e-3),
    VerifierRound(4500, 7e-4, 36, false_alarms, 12_000, hard_ears_in_batch=6),
    VerifierRound(4500, 5e-4, 38, false_alarms, 16_000, hard_ears_in_batch=9),
    ProposerRound(7000, 1.5e-3),
    VerifierRound(5000, 4e-4, 38, false_alarms, 12_000, hard_ears_in_batch=7),
)


def retrain_locator(sources: Sources, progress: Progress) -> tuple[bytes, bytes, bytes]:
    """Return the contents of the files of the locator, the wide cascade and the outliner."""
    start = read_network_locator(START).detector
    sampler = make_sampler(sources, start.verifier, progress)
    detector = learn_detector(sources, sampler, start, progress)
    cascade = cpr.learn_cascade(sampler, sources.scaled(32_000), progress)
    locator = NetworkLocator(
        cascade, EAR_LENGTH, near_starts(EAR_LENGTH, cpr.SETTINGS), detector, None
    )
    locator = calibrate(locator, sampler, sources.scaled(1500), progress)
    wide = cpr.learn_wide_cascade(sampler, sources.scaled(6000), progress)
    outlined = [photo for photo in sampler.photos if photo.sample.image in sources.outlines]
    outliner = learn_outliner(sources, replace(sampler, photos=outlined), progress)
    return locator.to_bytes(), model_bytes("cascade", wide.arrays()), outliner.to_bytes()


def make_sampler(sources: Sources, labeller: Network, progress: Progress) -> SceneSampler:
    """Return the labelled photos, those that a verifier can label, renders and props."""
    photos = load_photos(sources.samples, sources.outlines)
    labelled = [photo for photo in photos if photo.outlines]
    unlabelled = [photo for photo in photos if not photo.outlines]
    added = []
    for photo in in_threads(lambda photo: label_ears(photo, labelled, labeller), unlabelled):
        if photo.outlines:
            added += [photo] * (_FRONT_VIEW_COPIES if len(photo.outlines) == 2 else 1)
    clutter = make_clutter(labelled, sources.scaled(1200), np.random.default_rng(0))
    rng = np.random.default_rng(1)
    people = sources.rendered_people(progress, people=500, views=3)
    renders = [_tinted(image, ear, rng) for views in people for image, ear in views]
    fabrics = [make_fabric(rng) for _ in range(sources.scaled(1500))]
    hair = [make_hair(rng) for _ in range(sources.scaled(250))]
    return SceneSampler(labelled + added, renders, Props(fabrics, clutter, hair))


def learn_detector(
    sources: Sources, sampler: SceneSampler, start: Detector, progress: Progress
) -> Detector:
    """Train both networks through the `ROUNDS`, from the weights of an earlier detector.

    Each ends as the mean of its last two rounds' weights, which is steadier than either.
    """
    torch.manual_seed(0)
    proposer, verifier = Proposer(), Verifier()
    scenes, crops = _examples(sampler)
    warm_start(proposer, start.proposer.onnx, np.concatenate(scenes))
    warm_start(verifier, start.verifier.onnx, np.concatenate(crops))

    def exported() -> Detector:
        return Detector(
            Network(export_convolutional(proposer, scenes, [0, 2, 3])),
            Network(export_convolutional(verifier, crops, [0])),
            SETTINGS,
        )

    mistakes: list[Image] = []
    before_last_round: dict[nn.Module, dict[str, Tensor]] = {}
    for seed, spell in enumerate(ROUNDS):
        train = partial(
            fit,
            steps=sources.scaled(spell.steps),
            rate=spell.rate,
            seed=seed,
            progress=progress,
            muon=True,
            checkpoint=sources.work / f"round-{seed}.safetensors",
        )
        net = proposer if isinstance(spell, ProposerRound) else verifier
        before_last_round[net] = deepcopy(net.state_dict())
        if isinstance(spell, ProposerRound):
            train(proposer, partial(proposer_batch, sampler), proposer_loss)
        else:
            count = sources.scaled(spell.mined_scenes)
            mistakes += mine_mistakes(spell.miner, sampler, exported(), count, seed, progress)
            batch = partial(
                verifier_batch,
                sampler,
                mistakes,
                spell.ears_in_batch,
                hard=spell.hard_ears_in_batch,
            )
            train(verifier, batch, verifier_loss)
    for trained, earlier in before_last_round.items():
        latest = trained.state_dict()
        trained.load_state_dict({name: (earlier[name] + latest[name]) / 2 for name in latest})
    return exported()


def _examples(sampler: SceneSampler) -> tuple[Sequence[Image], Sequence[Image]]:
    """Return a few batches of each network's inputs."""
    rng = np.random.default_rng(0)
    scenes = [proposer_batch(sampler, rng)[0] for _ in range(4)]
    return scenes, [verifier_batch(sampler, [], 38, rng)[0] for _ in range(4)]


def _tinted(grey: Image, ear: Ear, rng: np.random.Generator) -> TrainingPhoto:
    tint = 1.15, rng.uniform(0.8, 0.95), rng.uniform(0.65, 0.8)
    image = cv2.merge([cv2.convertScaleAbs(grey, alpha=gain) for gain in tint])
    return make_photo(image, np.full_like(grey, 255), [ConvexOutline.of(ear)], Sample(Path()))
