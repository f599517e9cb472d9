"""What each view, light and kind of camera does to the features of any ear.

Each pattern is a mean over many people, so taking it out of an ear removes nothing of whose it is.
"""

from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.match.patch.encoder import CellEncoder
from earlab.core.match.patch.nuisance import principal_patterns
from earlab.core.parallel import in_threads
from earlab.core.progress import Progress, Step
from earlab.core.quality import compress
from earlab.training.matcher.design import CELL_WEIGHTS
from earlab.training.matcher.pairs import PairSampler
from earlab.training.matcher.views import Cutout

CHANGES = 8  # How many patterns the conditions are reduced to.
_NARROW = 0.45  # The aspect below which a real ear is taken to be seen from half in front.
_LEVELS = np.arange(256) / 255


def _lit_from(across: int, down: int, pixels: Image) -> Image:
    """Light a picture from one side, taking its brightness as the height of its surface."""
    height = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), 3)
    slope = across * cv2.Sobel(height, -1, 1, 0) + down * cv2.Sobel(height, -1, 0, 1)
    gains = 1 + 0.4 * np.tanh(slope / (2 * slope.std() + 1e-3))
    lit: Image = cv2.convertScaleAbs(pixels * gains)
    return lit


def _toned(curve: Array, pixels: Image) -> Image:
    return cv2.LUT(pixels, (255 * curve).clip(0, 255).astype(np.uint8))


def _shrunk(size: tuple[int, int], quality: int, pixels: Image) -> Image:
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return cv2.resize(compress(small, quality), pixels.shape[::-1])


def _sharpened(pixels: Image) -> Image:
    return cv2.addWeighted(pixels, 2.5, cv2.GaussianBlur(pixels, (0, 0), 3), -1.5, 0)


def _shaded(top: float, bottom: float, pixels: Image) -> Image:
    gains = np.interp(np.linspace(0, 1, len(pixels)), (0.25, 0.75), (top, bottom))
    return cv2.convertScaleAbs(pixels * gains[:, None])


CONDITIONS: list[Callable[[Image], Image]] = [
    *(partial(_lit_from, *side) for side in ((1, 0), (-1, 0), (0, 1), (0, -1))),
    partial(_toned, np.tanh(3.5 * _LEVELS)),
    partial(_toned, 3 * _LEVELS**3.5),
    partial(_shrunk, (18, 42), 90),
    partial(_shrunk, (32, 64), 25),
    _sharpened,
    partial(_shaded, 0.25, 1),
    partial(_shaded, 1, 0.3),
]


def condition_patterns(
    encoder: CellEncoder, people: PairSampler, count: int, progress: Progress
) -> Array:
    """Return each kind of view's mean features, and the main ways in which conditions move them.

    Up to `count` ears of each kind of view give its mean, and a quarter of those each condition's.
    """

    def features(condition: Callable[[Image], Image], cutout: Cutout) -> Array:
        return np.hstack(encoder.features(encoder.view(condition(cutout.pixels), cutout.ear())))

    def describe(cutouts: Sequence[Cutout], condition: Callable[[Image], Image]) -> Array:
        return np.array(list(in_threads(partial(features, condition), cutouts)))

    rng, kinds, means, changes = np.random.default_rng(8), _kinds_of_view(people), [], []
    for done, cutouts in enumerate(kinds):
        progress(Step("Describing views and conditions", done, len(kinds)))
        chosen = [cutouts[index] for index in rng.permutation(len(cutouts))[:count]]
        plain, few = describe(chosen, np.asarray), max(1, count // 4)
        means.append(plain.mean(axis=0))
        for condition in CONDITIONS:
            changes.append((describe(chosen[:few], condition) - plain[:few]).mean(axis=0))
    return np.concatenate([means, principal_patterns(np.array(changes), CELL_WEIGHTS, CHANGES)])


def _kinds_of_view(people: PairSampler) -> list[list[Cutout]]:
    """Group real ears by how they were seen, and rendered ones by their four ranges of yaw."""
    real = [view for person in people.real for view in person.views]
    kinds = [
        [view for person in people.real for view in person.frontal],
        [view for view in real if view.aspect < _NARROW],
        [view for view in real if view.aspect >= _NARROW],
    ]
    for first in range(0, 8, 2):
        kinds.append([x for person in people.rendered for x in person.views[first : first + 2]])
    return [cutouts for cutouts in kinds if cutouts]
