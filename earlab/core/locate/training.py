"""Training a locator from a user's labels."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear
from earlab.core.imaging.load import image_size, load_image, to_grey
from earlab.core.imaging.warp import resample
from earlab.core.locate.cpr.boosting import CascadeSettings, scatter, train_cascade
from earlab.core.locate.cpr.cascade import prepare_view, to_poses
from earlab.core.locate.cpr.near import near_view
from earlab.core.locate.cpr.prior import BORDER, LARGEST_VIEW, learn_prior, whole_image
from earlab.core.locate.loading import shipped_locator
from earlab.core.locate.locator import Locator, side_of
from earlab.core.locate.network_locator import NetworkLocator
from earlab.core.locate.prior_locator import PriorLocator
from earlab.core.normalize import square_view
from earlab.core.progress import Progress, Step, silent
from earlab.core.sample import Sample

__all__ = ["CascadeSettings", "train_locator"]

EAR_LENGTH = 72
FEWEST_EARS, MOST_EARS = 5, 3000
NEAR = 0.11  # The spread of restarts round a proposal, in semi-major axes.
_STARTS = 48_000
_VIEW_BYTES = 400_000_000


def train_locator(
    samples: Sequence[Sample],
    settings: CascadeSettings = CascadeSettings(),  # noqa: B008 (frozen)
    progress: Progress = silent,
) -> Locator:
    """Train a locator's cascaded pose regression (CPR) on labelled ears.

    Right ears are mirrored, so one cascade serves both sides.

    Parameters
    ----------
    samples : sequence of Sample
        Those with an ellipse are used: at least 5, and a seeded 3,000 if there are more.
    settings : CascadeSettings, optional
        By default the new cascade starts from the shipped networks' proposals, so it finds the
        ears that the shipped locator finds, and draws them as the labels do.
    progress : callable, optional
        Called with each `Step`. It may raise `Cancelled`.

    Returns
    -------
    Locator
    """
    labelled = [(sample, ear) for sample in samples if (ear := sample.ear)]
    if len(labelled) < FEWEST_EARS:
        raise EarLabError(
            f"training needs at least {FEWEST_EARS} ears with an ellipse; there are {len(labelled)}"
        )
    rng = np.random.default_rng(settings.seed)
    labelled = [labelled[index] for index in rng.permutation(len(labelled))[:MOST_EARS]]
    if settings.proposals:
        size, length = 2 * EAR_LENGTH, float(EAR_LENGTH)
    else:
        share = np.median([2 * ear.semi_major / max(image_size(s.image)) for s, ear in labelled])
        size = int(np.clip(EAR_LENGTH * BORDER / share, 32, LARGEST_VIEW))
        length = float(np.clip(round(share * size / BORDER), 8, 256))
    labelled = labelled[: _VIEW_BYTES // size**2]
    copies = max(1, min(6000, _VIEW_BYTES // size**2) // len(labelled))

    views, ellipses = np.empty((copies, len(labelled), size, size), np.uint8), []
    for index, (sample, ear) in enumerate(labelled):
        progress(Step("Reading images", index, len(labelled)))
        image = load_image(sample.image)
        side = side_of(image, ear)
        if settings.proposals:
            to_image = near_view(ear, length, side)
        else:
            whole = whole_image(*image.shape[1::-1])
            to_image = square_view(whole, size, size / BORDER, side == "right")
        views[:, index], seen = _varied_views(image, ear, to_image, size, length, copies, rng)
        ellipses.append(seen)
    stack = views.reshape(-1, size, size)
    rows = np.array(ellipses).transpose(1, 0, 2).reshape(-1, 1, 5)
    truths, count = to_poses(rows), max(4, _STARTS // len(stack))
    starts = scatter(truths, count, 1.6 * NEAR, rng)

    if settings.proposals:
        cascade = train_cascade(stack, truths, starts, settings, progress)
        starts = near_starts(length, settings)
        return NetworkLocator(cascade, length, starts, shipped_locator().detector, None)

    def anywhere(shape: tuple[int, int]) -> Array:
        """Return starts round the ears of randomly chosen views."""
        others = truths[rng.integers(len(truths), size=shape), :, 0].transpose(0, 2, 1)
        return scatter(others, shape[1], NEAR, rng)

    near = count // 4  # These let the cascade snap a rough ellipse too.
    starts[..., near:] = anywhere((len(stack), count - near))
    cascade = train_cascade(stack, truths, starts, settings, progress)
    prior = learn_prior(cascade, stack, anywhere((1, settings.restarts))[0], progress)
    return PriorLocator(cascade, length, near_starts(length, settings), prior)


def near_starts(ear_length: float, settings: CascadeSettings) -> Array:
    """Return the seeded restarts round an upright ear at the centre of its near view."""
    middle, half = int(ear_length), ear_length / 2
    upright = to_poses(np.array([[[middle, middle, half, 0.6 * half, 0]]]))
    starts: Array = scatter(upright, settings.restarts, NEAR, np.random.default_rng(settings.seed))
    return np.array(starts[0])


def _varied_views(
    image: Image,
    ear: Ear,
    to_image: Array,
    size: int,
    length: float,
    copies: int,
    rng: np.random.Generator,
) -> tuple[list[Image], list[tuple[float, ...]]]:
    """Return prepared views, each a little moved, turned and relit, and the ear in each."""
    side = math.ceil(size * 1.4)
    larger = to_grey(resample(image, to_image / [1.4, 1.4, 1], side, side))
    in_view = ear.transformed(cv2.invertAffineTransform(to_image))
    views, ellipses = [], []
    for _ in range(copies):
        move: Array = cv2.getRotationMatrix2D(
            (in_view.cx, in_view.cy), rng.normal(0, 7), math.exp(rng.normal(0, 0.07))
        )
        move[:, 2] += rng.normal(0, 0.06 * length, 2)
        view = resample(larger, 1.4 * cv2.invertAffineTransform(move), size, size)
        curve = 255 * np.linspace(0, 1, 256) ** math.exp(rng.normal(0, 0.3))
        views.append(prepare_view(cv2.LUT(view, curve.astype(np.uint8)), length))
        ellipses.append(in_view.transformed(move).values())
    return views, list(ellipses)
