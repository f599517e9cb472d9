"""Letting the locator's networks extend their own training set."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.geometry import Ear
from earlab.core.imaging.warp import resample
from earlab.core.locate.detector.proposer import propose
from earlab.core.locate.detector.verifier import crop, verify
from earlab.core.normalize import region_to_image
from earlab.core.parallel import in_threads
from earlab.core.progress import Progress, Step
from earlab.training.degrade import relight
from earlab.training.locator.scenes import SceneSampler, aim
from earlab.training.locator.verifier import MISTAKE_CROP, could_be
from earlab.training.photos import ConvexOutline, TrainingPhoto

Run = Callable[[Array], Array]
_SCENE = 240


def label_ears(
    photo: TrainingPhoto, labelled: Sequence[TrainingPhoto], verifier: Run
) -> TrainingPhoto:
    """Return an unlabelled photo with the ears that the verifier finds, if it finds them all.

    It looks where `labelled` photos of the same person and set have their ears. A photo with a
    side shows one ear, and one without is a front view that shows two.
    """
    image = np.ascontiguousarray(photo.levels[0][..., :3])
    height, width = image.shape[:2]
    alike = [other for other in labelled if other.levels[0].shape[:2] == (height, width)]
    same = [other for other in alike if other.sample.subject == photo.sample.subject]
    known = [other.outlines[0].ear().values() for other in (same or alike)]
    _, cy, half, _, _ = np.median(known, axis=0)
    side = photo.sample.side
    grid = [
        Ear(width / 2 + x * half, cy + y * half, half, 0.6 * half, 0)
        for x in (np.arange(-3.2, 3.3, 0.8) if side else (-3.2, -2.7, -2.2, 2.2, 2.7, 3.2))
        for y in ((-1.6, -0.8, 0, 0.8, 1.6) if side else (-0.4, 0.4))
    ]
    verdicts = verify(verifier, image, grid)
    for _ in range(2):
        best = sorted(verdicts, key=lambda verdict: -verdict.logit)[: 5 if side else 10]
        verdicts = verify(verifier, image, [verdict.ear for verdict in best])
    # A front view leaves little doubt of where its ears are; hair may hide those of a side view.
    ears, least = [], 3.5 if side else -2.5
    for wanted in [side] if side else ["left", "right"]:
        plausible = [
            verdict
            for verdict in verdicts
            if verdict.ear.side == wanted
            and abs(math.log(verdict.ear.semi_major / half)) < 0.2
            and _is_skin(image, verdict.ear)
        ]
        if not plausible or (found := max(plausible, key=lambda v: v.logit)).logit < least:
            return photo
        ears.append(found.ear)
    return replace(photo, outlines=[ConvexOutline.of(ear) for ear in ears])


def _is_skin(image: Image, ear: Ear) -> bool:
    """Say whether most of an ellipse is reddish, as wisps of hair before a backdrop are not."""
    inside = resample(image, region_to_image(ear, 8, 16, margin=0.7), 8, 16).astype(float)
    red, green = inside[..., 0], inside[..., 1]
    return bool(np.mean(red > 1.1 * green + 4) > 0.7)


def mine_mistakes(
    scenery: SceneSampler, proposer: Run, verifier: Run, scenes: int, seed: int, progress: Progress
) -> list[Image]:
    """Return crops of false proposals in new scenes, mostly those that fool the verifier too."""

    def mine(number: int) -> list[Image]:
        rng, crops = np.random.default_rng([seed, number]), []
        image, ears = _earless_scene(scenery, rng)
        size = int(rng.uniform(110, _SCENE))
        roughs = propose(proposer, image, (size, size // 2, size // 4), 0.02)
        roughs = [rough for rough in roughs if not any(could_be(rough, ear) for ear in ears)][:4]
        for rough, verdict in zip(roughs, verify(verifier, image, roughs), strict=True):
            if any(could_be(verdict.ear, ear) for ear in ears):
                continue
            if verdict.logit > -4 or rng.random() < 0.15:
                crops.append(crop(image, rough, MISTAKE_CROP))
            if verdict.logit > -3:
                crops.append(crop(image, verdict.ear, MISTAKE_CROP))
        return crops

    mistakes = []
    for done, crops in enumerate(in_threads(mine, range(scenes))):
        mistakes += crops
        progress(Step("Mining mistakes", done + 1, scenes))
    return mistakes


def _earless_scene(scenery: SceneSampler, rng: np.random.Generator) -> tuple[Image, list[Ear]]:
    """Return clutter, or some part of a person at any turn, with any ears that still show."""
    if rng.random() < 0.4:
        return relight(scenery.backdrop(_SCENE, rng), rng), []
    photo, outline = scenery.pick(rng)
    length = math.exp(rng.uniform(2.5, 5.2))
    at = _SCENE / 2 + rng.normal(0, 1.2 * length, 2)
    to_image = aim(outline, at, length, rng.normal(rng.choice([0, 0, 90, 180, 270]), 15), rng)
    image, ears = scenery.compose(photo, to_image, _SCENE, rng)
    return relight(image, rng), ears
