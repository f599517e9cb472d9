"""Training the shipped cascades on occluded and degraded views of labelled photos."""

import math

import numpy as np

from earlab.core.arrays import Array
from earlab.core.locate.cpr.boosting import CascadeSettings, scatter, train_cascade
from earlab.core.locate.cpr.cascade import Cascade, prepare_view, to_poses
from earlab.core.locate.cpr.wide import WIDE, WIDE_LENGTH, WIDE_VIEW
from earlab.core.locate.training import EAR_LENGTH, NEAR
from earlab.core.progress import Progress, Step
from earlab.training.locator.occlusion import crop_tightly
from earlab.training.locator.scenes import SceneSampler, photograph, random_view

SETTINGS = CascadeSettings(features=256, ferns=320)
WIDE_SETTINGS = CascadeSettings(features=128, ferns=128)


def learn_cascade(sampler: SceneSampler, count: int, progress: Progress) -> Cascade:
    """Train the ellipse's cascade on `count` views, framed as the verifier would frame them."""
    rng = np.random.default_rng(0)
    views, truths = _views(sampler, count, 2 * EAR_LENGTH, EAR_LENGTH, 1, rng, progress)
    return train_cascade(views, truths, scatter(truths, 6, 1.1 * NEAR, rng), SETTINGS, progress)


def learn_wide_cascade(sampler: SceneSampler, count: int, progress: Progress) -> Cascade:
    """Train the cascade that searches unaided, on `count` mostly plain views."""
    rng = np.random.default_rng(1)
    views, truths = _views(sampler, count, WIDE_VIEW, WIDE_LENGTH, 0.2, rng, progress)
    starts = scatter(truths, 20, WIDE, rng)
    return train_cascade(views, truths, starts, WIDE_SETTINGS, progress)


def _views(
    sampler: SceneSampler,
    count: int,
    size: int,
    length: int,
    hardship: float,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Array, Array]:
    """Return prepared views of left ears and their true poses. `hardship` scales occlusion."""
    views, ellipses = np.empty((count, size, size), np.uint8), np.empty((count, 1, 5))
    for index in range(count):
        photo, outline = sampler.pick(rng, rendered=0.15)
        while True:
            at, scale = rng.normal(size / 2, 2, 2), math.exp(rng.normal(0, 0.05))
            to_image = random_view(outline, at, length * scale, rng.normal(0, 5), rng)
            seen = outline.seen_through(to_image)
            if seen.side == "left":
                break
        image, _ = sampler.compose(photo, to_image, size, rng)
        ear = seen.ear()
        image, _ = sampler.occlude(image, ear, seen.points, rng, 0.3 * hardship, 0.2 * hardship)
        image = photograph(image, rng, 0.3)
        if rng.random() < 0.3 * hardship:
            image, _ = crop_tightly(image, ear, rng)
        views[index], ellipses[index] = prepare_view(image, length), ear.values()
        progress(Step("Making views", index + 1, count))
    return views, to_poses(ellipses)
