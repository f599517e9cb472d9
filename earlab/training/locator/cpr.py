"""Training the shipped cascades on degraded views of labelled photos."""

import math

import numpy as np

from earlab.core.arrays import Array
from earlab.core.geometry import Ear
from earlab.core.locate.cpr import landmarks
from earlab.core.locate.cpr.boosting import CascadeSettings, scatter, train_cascade
from earlab.core.locate.cpr.cascade import Cascade, prepare_view, to_poses
from earlab.core.locate.training import EAR_LENGTH, NEAR
from earlab.core.normalize import region_to_image
from earlab.core.progress import Progress, Step
from earlab.training.degrade import degrade, relight
from earlab.training.locator.scenes import SceneSampler, aim, crop_tightly, photograph

SETTINGS = CascadeSettings(features=256, ferns=320)


def learn_cascade(scenery: SceneSampler, count: int, progress: Progress) -> Cascade:
    """Train the ellipse's cascade on `count` views, framed as the verifier would frame them."""
    rng, size = np.random.default_rng(0), 2 * EAR_LENGTH
    views, ellipses = np.empty((count, size, size), np.uint8), np.empty((count, 1, 5))
    for index in range(count):
        photo, outline = scenery.pick(rng, rendered=0.15)
        while True:
            at, length = rng.normal(EAR_LENGTH, 1.5, 2), EAR_LENGTH * math.exp(rng.normal(0, 0.04))
            to_image = aim(outline, at, length, rng.normal(0, 4), rng)
            if (ear := outline.seen_through(to_image).ear()).side == "left":
                break
        image, _ = scenery.compose(photo, to_image, size, rng)
        if rng.random() < 0.2:
            image = crop_tightly(image, ear, rng)
        views[index] = prepare_view(photograph(image, rng, 0.3), EAR_LENGTH)
        ellipses[index] = ear.values()
        progress(Step("Making views", index + 1, count))
    truths = to_poses(ellipses)
    return train_cascade(views, truths, scatter(truths, 5, 1.1 * NEAR, rng), SETTINGS, progress)


def learn_outliner(
    scenery: SceneSampler, count: int, progress: Progress
) -> landmarks.LandmarkCascade:
    """Train the landmarks' cascade on `count` views, framed by slightly wrong ellipses."""
    rng = np.random.default_rng(0)
    views: list[Array] = []
    radii: list[Array] = []
    for _ in range(count):
        photo, outline = scenery.pick(rng)
        ear = outline.ear()
        noise = rng.normal(0, [0.025 * ear.semi_major] * 4 + [2.5])
        rough = Ear(*(ear.values() + noise))
        to_image = region_to_image(rough, *landmarks.VIEW, landmarks.MARGIN, ear.side == "right")
        image = np.ascontiguousarray(photo.view(to_image, *landmarks.VIEW)[..., :3])
        views.append(landmarks.prepare_outline_view(degrade(relight(image, rng), rng, 0.5)))
        radii.append(landmarks.outline_radii(outline.seen_through(to_image).points))
    return landmarks.train_outliner(np.array(views), np.array(radii), progress=progress)
