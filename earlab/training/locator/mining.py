"""Hard-negative mining: finding what the networks mistake for an ear, to train them on it."""

import math
from collections.abc import Callable

import numpy as np

from earlab.core.arrays import Image
from earlab.core.geometry import Ear
from earlab.core.locate.detector.detector import Detector
from earlab.core.locate.detector.proposer import propose
from earlab.core.locate.detector.verifier import crop, verify
from earlab.core.parallel import in_threads
from earlab.core.progress import Progress, Step
from earlab.training.degrade import from_afar, relight
from earlab.training.locator.scenes import SceneSampler, random_view
from earlab.training.locator.verifier import MISTAKE_CROP, could_be

_SCENE, _CLOSE_SCENE = 240, 144

Miner = Callable[[SceneSampler, Detector, np.random.Generator], list[Image]]


def mine_mistakes(
    miner: Miner,
    sampler: SceneSampler,
    detector: Detector,
    scenes: int,
    seed: int,
    progress: Progress,
) -> list[Image]:
    """Return the crops that a miner finds in a number of new scenes."""

    def mine(number: int) -> list[Image]:
        return miner(sampler, detector, np.random.default_rng([seed, number]))

    mistakes = []
    for done, crops in enumerate(in_threads(mine, range(scenes))):
        mistakes += crops
        progress(Step("Mining mistakes", done + 1, scenes))
    return mistakes


def false_guesses(
    sampler: SceneSampler, detector: Detector, rng: np.random.Generator
) -> list[Image]:
    """Return the proposer's false guesses in a scene, mostly those that tempt the verifier too."""
    image, ears = _earless_scene(sampler, _SCENE, rng)
    size = int(rng.uniform(110, _SCENE))
    guesses = propose(detector.proposer, image, (size, size // 2, size // 4), 0.02)
    guesses = [guess for guess in guesses if not _could_be_any(guess, ears)][:4]
    crops = []
    for guess, verified in zip(guesses, verify(detector.verifier, image, guesses), strict=True):
        if _could_be_any(verified.ear, ears):
            continue
        if verified.logit > -4 or rng.random() < 0.15:
            crops.append(crop(image, guess, MISTAKE_CROP))
        if verified.logit > -3:
            crops.append(crop(image, verified.ear, MISTAKE_CROP))
    return crops


def false_alarms(
    sampler: SceneSampler, detector: Detector, rng: np.random.Generator
) -> list[Image]:
    """Return what fools both passes of the verifier, in a scene that is often draped or cut."""
    image, ears = _earless_scene(sampler, _CLOSE_SCENE, rng)
    if rng.random() < 0.3:
        x, y = rng.uniform(0.2, 0.8, 2) * _CLOSE_SCENE
        half = rng.uniform(12, 40)
        decoy = Ear(x, y, half, 0.6 * half, rng.normal(0, 40), "left")
        image, _ = sampler.occlude(image, decoy, decoy.outline(24), rng, 0.6, 0.6)
    if rng.random() < 0.15:
        image = from_afar(image, rng, rng.uniform(0.5, 1))
    if rng.random() < 0.5:
        height, width = rng.permutation([_CLOSE_SCENE, int(rng.integers(36, 110))])
        image = np.ascontiguousarray(image[:height, :width])
    size = int(rng.uniform(90, _CLOSE_SCENE))
    guesses = propose(detector.proposer, image, (size, size // 2, size // 4), 0.02, overhang=3)
    guesses = [guess for guess in guesses if not _could_be_any(guess, ears)][:5]
    first = verify(detector.verifier, image, guesses)
    second = verify(detector.verifier, image, [each.ear for each in first if each.logit > -2.5])
    return [
        crop(image, each.ear, MISTAKE_CROP)
        for each in second
        if each.logit > -1.5 and not _could_be_any(each.ear, ears)
    ]


def _could_be_any(guess: Ear, ears: list[Ear]) -> bool:
    return any(could_be(guess, ear) for ear in ears)


def _earless_scene(
    sampler: SceneSampler, size: int, rng: np.random.Generator
) -> tuple[Image, list[Ear]]:
    """Return clutter, or some part of a person at any turn, with any ears that still show."""
    if rng.random() < 0.4:
        return relight(sampler.backdrop(size, rng), rng), []
    photo, outline = sampler.pick(rng)
    length = math.exp(rng.uniform(2.5, 5.2))
    at = size / 2 + rng.normal(0, 1.2 * length, 2)
    angle = rng.normal(rng.choice([0, 0, 90, 180, 270]), 15)
    image, ears = sampler.compose(photo, random_view(outline, at, length, angle, rng), size, rng)
    return relight(image, rng), ears
