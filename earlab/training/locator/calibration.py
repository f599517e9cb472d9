"""Fitting the weights of `Ear.confidence` and `Ear.fit`, on generated scenes."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.optimize import least_squares
from sklearn.linear_model import LogisticRegression

from earlab.core.arrays import Array, Image
from earlab.core.geometry import Ear, dice
from earlab.core.locate.cpr.trace import CprTrace
from earlab.core.locate.detector.detector import Detector
from earlab.core.locate.detector.proposer import propose
from earlab.core.locate.detector.settings import DetectorSettings
from earlab.core.locate.fit import expected_dice
from earlab.core.locate.network_locator import NetworkLocator
from earlab.core.progress import Progress, Step
from earlab.training.locator.occlusion import frame_round
from earlab.training.locator.scenes import SceneSampler, photograph, random_view
from earlab.training.locator.verifier import could_be

# Generated scenes cannot say how real photos are framed, or how cluttered they are. So these are
# settings, chosen on the odd-numbered people of the measuring sets.
SETTINGS = DetectorSettings(
    strong=0.4,
    weak=0.15,
    most_weak=3,
    hopeless=-2.0,
    certain=5.6,
    sure=0.85,
    reported_again=0.97,
    stretches=(0.65, 1.25),
    overhang=3.0,
    second_pass_share=0.8,
)
TILT_WEIGHT, SHARE_WEIGHT = -2.5, 1.17
STRICTNESS = 3.0  # Taken off every ear's log-odds.
# Beside the verifier's estimate of its own error, which suffices only on generated scenes.
SPREAD_WEIGHT = 1.2

_SIZE = 128
_FIRST_GUESS = np.array([1, 0.6, 1, 3])


def calibrate(
    locator: NetworkLocator, sampler: SceneSampler, scenes: int, progress: Progress
) -> NetworkLocator:
    """Return the locator with both sets of weights fitted, each on a number of new scenes."""
    weights = confidence_weights(locator.detector, _scenes(sampler, scenes, 0, progress))
    detector = replace(locator.detector, settings=replace(SETTINGS, confidence_weights=weights))
    locator = replace(locator, detector=detector, fit_weights=_with_spread(_FIRST_GUESS))
    weights_of_fit = fit_weights(locator, _scenes(sampler, scenes, 1, progress))
    return replace(locator, fit_weights=weights_of_fit)


def confidence_weights(
    detector: Detector, scenes: Iterator[tuple[Image, list[Ear]]]
) -> tuple[float, ...]:
    """Weigh the two networks' log-odds by logistic regression; add the settings'."""
    # The verifier's log-odds as they stand serve as two made examples, so there are always both.
    rows, is_ear = [[4.0, 0], [-4.0, 0]], [True, False]
    for image, ears in scenes:
        longest = max(image.shape[:2])
        sizes = longest, longest // 2, longest // 4
        guesses = propose(detector.proposer, image, sizes, SETTINGS.weak, SETTINGS.overhang)
        for (found, _), evidence in detector.weigh(image, guesses[:4]):
            is_right = any(dice(found, ear) > 0.6 for ear in ears)
            if is_right or not any(could_be(found, ear) for ear in ears):
                rows.append(evidence[:2])
                is_ear.append(is_right)
    model = LogisticRegression().fit(rows, is_ear)
    weights = *model.coef_[0], TILT_WEIGHT, SHARE_WEIGHT, model.intercept_[0] - STRICTNESS
    return tuple(round(float(weight), 3) for weight in weights)


def fit_weights(locator: NetworkLocator, scenes: Iterator[tuple[Image, list[Ear]]]) -> Array:
    """Fit `expected_dice` by least squares, to located ellipses and to roughly drawn ones."""
    rng, rows, overlaps = np.random.default_rng(0), [], []
    for number, (image, ears) in enumerate(scenes):
        truth = ears[0]
        judged: list[tuple[Ear, CprTrace | None]] = [(t.ear, t) for t in locator.trace(image)[:1]]
        if number % 3 == 0:
            x, y, length, width, turn = rng.standard_normal(5) * rng.choice([0.05, 0.15, 0.4])
            half = truth.semi_major
            if rng.random() < 0.25:  # On no ear at all.
                x, y = rng.normal(0, 2, 2)
            drawn = Ear(
                truth.cx + x * half,
                truth.cy + y * half,
                half * math.exp(length / 2),
                truth.semi_minor * math.exp(width / 2),
                truth.angle + 50 * turn,
            )
            judged.append((drawn, None))
        for ellipse, trace in judged:
            verified = locator.assessor.verify(image, ellipse)
            rows.append(locator.fit_estimator.evidence(image, ellipse, verified, trace))
            overlaps.append(max(dice(ellipse, ear) for ear in ears))
    evidence = np.array(rows)
    result = least_squares(
        lambda free: expected_dice(_with_spread(free), evidence) - overlaps,
        _FIRST_GUESS,
        bounds=(0, 10),
    )
    return _with_spread(result.x).astype(np.float32)


def _with_spread(free: Array) -> Array:
    """Return the weights of `expected_dice` from all but that of CPR's spread."""
    return np.insert(free, 2, SPREAD_WEIGHT * free[1])


def _scenes(
    sampler: SceneSampler, count: int, seed: int, progress: Progress
) -> Iterator[tuple[Image, list[Ear]]]:
    """Yield hard photos and their ears, the main one first. Some are cut by their frame."""
    rng = np.random.default_rng([7, seed])
    for done in range(count):
        photo, outline = sampler.pick(rng)
        at, length = rng.uniform(0.35, 0.65, 2) * _SIZE, rng.uniform(20, 70)
        to_image = random_view(outline, at, length, rng.normal(0, 20), rng)
        image, ears, _ = sampler.scene(photo, outline, to_image, _SIZE, rng)
        image = photograph(image, rng, 0.35)
        if rng.random() < 0.4:
            _, low, high = frame_round(ears[0], rng, upright=True)
            left, top = np.rint(low).clip(0, _SIZE - 16).astype(int).tolist()
            right, bottom = np.maximum(high, [left + 16, top + 16]).astype(int).tolist()
            image = np.ascontiguousarray(image[top:bottom, left:right])
            ears = [replace(ear, cx=ear.cx - left, cy=ear.cy - top) for ear in ears]
        yield image, ears
        progress(Step("Calibrating", done + 1, count))
