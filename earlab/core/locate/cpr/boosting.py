"""Learning a cascade, one fern at a time, from views with known ears."""

from dataclasses import dataclass

import numpy as np

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError
from earlab.core.locate.cpr.cascade import (
    Cascade,
    advance,
    as_updates,
    fern_bins,
    read_differences,
    residuals,
)
from earlab.core.locate.cpr.ferns import bin_updates, choose_fern, random_pairs
from earlab.core.progress import Progress, Step

_REACH = 1.66  # Of feature points, in ellipse radii.
_MAX_SELECTION_SAMPLES = 12_000  # The most starts on which a stage's candidate ferns are compared.
LIMITS = {"stages": 10_000, "features": 2048, "ferns": 10_000, "restarts": 1000}


@dataclass(frozen=True, slots=True)
class CascadeSettings:
    """How CPR is trained and run.

    Parameters
    ----------
    stages, features, ferns, restarts
        The paper's T, F, R and K: stages; pixel pairs drawn and ferns tried at each; starts.
    proposals
        Start from the shipped networks' proposals, which suits photos of any framing. Otherwise
        CPR works alone from random starts, on images framed like its training images.
    """

    stages: int = 512
    features: int = 64
    ferns: int = 128
    restarts: int = 50
    seed: int = 0
    proposals: bool = True

    def __post_init__(self) -> None:
        for name, limit in LIMITS.items():
            if not 1 <= getattr(self, name) <= limit:
                raise EarLabError(f"{name} must be from 1 to {limit:,}")
        if self.seed < 0:
            raise EarLabError("the seed cannot be negative")


def train_cascade(
    views: Array, truths: Array, starts: Array, settings: CascadeSettings, progress: Progress
) -> Cascade:
    """Learn to move ``[view, 5, start]`` poses to each view's ``[view, 5, 1]`` true pose.

    The error is the mean distance left, in ear lengths.
    """
    rng = np.random.default_rng(settings.seed)
    poses, ferns = starts.copy(), []
    compared = min(len(views), max(1, _MAX_SELECTION_SAMPLES // starts.shape[2]))
    for stage in range(settings.stages):
        left = residuals(poses, truths).reshape(-1, 5)
        distance = np.sqrt(np.einsum("ij,ij->i", left, left))
        # Starts that are lost for good would otherwise outweigh those that can be helped.
        left *= np.minimum(1, 1.5 * np.median(distance[::7]) / (distance + 1e-9))[:, None]
        first = int(rng.integers(len(views) - compared + 1))
        part = slice(first, first + compared)
        pairs = random_pairs(settings.features, _REACH, rng)
        features, thresholds = choose_fern(
            read_differences(views[part], poses[part], pairs),
            left.reshape(len(views), -1, 5)[part].reshape(-1, 5),
            settings.ferns,
            rng,
        )
        bins = fern_bins(read_differences(views, poses, pairs[features]), thresholds)
        updates = as_updates(bin_updates(bins, left, 1 - 0.6 * stage / settings.stages))
        advance(poses, bins, updates, poses)
        ferns.append((pairs[features], thresholds, updates))
        progress(Step("Training CPR", stage + 1, settings.stages, float(distance.mean()) / 2))
    return Cascade(*map(np.array, zip(*ferns, strict=True)))


def scatter(poses: Array, count: int, amount: float, rng: np.random.Generator) -> Array:
    """Return `count` random poses round each of ``[view, 5, 1 or count]`` poses.

    `amount` is the spread of their centres, in semi-major axes.
    """
    steps = rng.standard_normal((len(poses) * count, 5)).clip(-2.5, 2.5) * amount
    moved = np.ascontiguousarray(np.broadcast_to(poses, (len(poses), 5, count)), np.float32).copy()
    advance(moved, np.arange(len(steps)), as_updates(steps * [1, 1, 0.9, 0.7, 0.5]), moved)
    return moved
