"""Real ears in made surroundings, light and cover, drawn by other code than the training's."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from sklearn.datasets import load_sample_images

from earlab.core.arrays import Array, Image
from earlab.core.geometry import Ear
from earlab.core.imaging.load import load_image, to_grey
from earlab.core.imaging.warp import resample
from earlab.core.sample import Sample

LENGTH, SIZE = 240, 480
Rng = np.random.Generator


class CloseUp(NamedTuple):
    """A square RGB view and the true ear in it."""

    image: Image
    ear: Ear


def close_up(sample: Sample) -> CloseUp:
    """Return a labelled ear, `LENGTH` pixels long, in the middle of a `SIZE` view."""
    assert sample.ear
    ear, step = sample.ear, 2 * sample.ear.semi_major / LENGTH
    to_image = np.array([[step, 0, ear.cx - step * SIZE / 2], [0, step, ear.cy - step * SIZE / 2]])
    image = resample(load_image(sample.image), to_image, SIZE, SIZE)
    return CloseUp(image, ear.transformed(cv2.invertAffineTransform(to_image)))


def polygon_mask(points: Array) -> Array:
    """Return a `SIZE` mask that is true inside a polygon."""
    mask = np.zeros((SIZE, SIZE), np.uint8)
    return cv2.fillPoly(mask, [np.rint(points - 0.5).astype(np.int32)], (1,)).astype(bool)


def _oval(ear: Ear, scale: float) -> Array:
    return polygon_mask(ear.to_image(scale * ear.to_frame(ear.outline())))


def _disc(radius: float) -> Array:
    return polygon_mask(Ear(SIZE / 2, SIZE / 2, radius, radius, 0).outline())


def _shown(image: Image, opening: Array, material: object) -> Image:
    opacity = cv2.blur(opening.astype(np.float32), (3, 3))
    return cv2.blendLinear(image, np.full_like(image, material), opacity, 1 - opacity)


@cache
def _photos() -> list[Image]:
    return list(load_sample_images().images)


def _photo(rng: Rng) -> Image:
    """Return a piece of a picture of a temple or a flower."""
    top, left = rng.integers(0, 170), rng.integers(0, 380)
    return cv2.resize(_photos()[rng.integers(2)][top : top + 256, left : left + 256], (SIZE, SIZE))


def _drape(view: CloseUp, rng: Rng) -> Image:
    rows, cols = np.indices((SIZE, SIZE))
    folds = 1 + 0.15 * np.sin(cols / rng.uniform(8, 20) + 2 * np.sin(rows / 70))
    window = polygon_mask(view.ear.to_image(1.25 * view.ear.to_frame(view.ear.corners())))
    return _shown(view.image, window, folds[..., None] * [60, 130, 190])


def _knitted_hood(view: CloseUp, rng: Rng) -> Image:
    rows, cols = np.indices((SIZE, SIZE))
    zigzag = (rows + np.abs(cols % 24 - 12) * 2) // 14 % 3
    return _shown(view.image, _oval(view.ear, 1.2), rng.integers(0, 256, (3, 3))[zigzag])


def _rulers(view: CloseUp, rng: Rng) -> Image:
    image, (left, _, _, bottom) = view.image.copy(), map(round, view.ear.box())
    cv2.rectangle(image, (left - 70, 0), (left - 6, SIZE), (245, 245, 240), -1)
    cv2.rectangle(image, (0, bottom + 6), (SIZE, bottom + 70), (245, 245, 240), -1)
    for at in range(0, SIZE, 40):
        cv2.rectangle(image, (left - 40, at), (left - 6, at + 19), (0, 0, 0), -1)
        cv2.rectangle(image, (at, bottom + 6), (at + 19, bottom + 40), (0, 0, 0), -1)
    return image


def _mono(image: Image, tint: tuple[float, float, float], noise: float, rng: Rng) -> Image:
    grey = to_grey(image) + rng.normal(0, noise, image.shape[:2])
    return np.asarray((grey[..., None] * tint).clip(0, 255), np.uint8)


def _infrared(view: CloseUp, rng: Rng) -> Image:
    glow = 255 * (cv2.GaussianBlur(view.image[..., 0], (0, 0), 2) / 255) ** 0.6
    return _mono(glow.astype(np.uint8), (0.95, 0.85, 1), 6, rng)


SURROUNDINGS: dict[str, Callable[[CloseUp, Rng], Image]] = {
    "as it is": lambda view, _: view.image,
    "through a pale round opening": lambda view, _: _shown(view.image, _disc(140), 232),
    "the same, a darker ear": lambda view, _: _shown(view.image // 2, _disc(140), 232),
    "in a blue drape": _drape,
    "cut out on white": lambda view, _: _shown(view.image, _oval(view.ear, 1.08), 255),
    "cut out on black": lambda view, _: _shown(view.image, _oval(view.ear, 1.08), 0),
    "cut out on a photo": lambda view, rng: _shown(view.image, _oval(view.ear, 1.1), _photo(rng)),
    "in a knitted hood": _knitted_hood,
    "between rulers": _rulers,
    "night vision": lambda view, rng: _mono(view.image, (0.2, 1.1, 0.2), 8, rng),
    "infrared": _infrared,
    "under a red lamp": lambda view, _: cv2.transform(view.image, np.diag([1.1, 0.25, 0.15])),
    "under a blue lamp": lambda view, _: cv2.transform(view.image, np.diag([0.15, 0.35, 1.3])),
}


def _star(ear: Ear, rng: Rng) -> Array:
    turns = np.linspace(0, 2 * np.pi, 12, endpoint=False) + rng.random()
    radii = rng.uniform(0.3, 0.9) * ear.semi_major * np.tile([1, 0.55], 6)
    points = np.column_stack([np.cos(turns), np.sin(turns)]) * radii[:, None]
    return polygon_mask(points + ear.to_image(rng.uniform(-0.8, 0.8, 2)))


def _bars(ear: Ear, rng: Rng) -> Array:
    rows, cols = np.indices((SIZE, SIZE))
    turn = rng.uniform(0, np.pi)
    across = (cols * math.cos(turn) + rows * math.sin(turn)) / rng.uniform(60, 120)
    return np.asarray(across % 1 < rng.uniform(0.15, 0.4))


def _torn_sheet(ear: Ear, rng: Rng) -> Array:
    turn, depth = rng.uniform(0, 2 * np.pi), rng.uniform(0, 0.8)
    edge = np.column_stack([np.linspace(-4, 4, 40), depth + rng.uniform(-0.12, 0.12, 40)])
    points = np.vstack([edge, [[4, 6], [-4, 6]]])
    sin, cos = math.sin(turn), math.cos(turn)
    return polygon_mask(ear.to_image(points @ [[cos, sin], [-sin, cos]]))


def _printed_page(rng: Rng) -> Image:
    page = np.full((SIZE, SIZE, 3), 238, np.uint8)
    for top in range(0, SIZE, 22):
        cv2.putText(page, str(rng.integers(10**18)) * 3, (0, top), 0, 0.7, (30, 30, 30), 2)
    return page


def _mosaic(rng: Rng) -> Image:
    tiles = rng.integers(0, 256, (24, 24, 3), np.uint8)
    return cv2.resize(tiles, (SIZE, SIZE), interpolation=cv2.INTER_NEAREST)


def covered(view: CloseUp, rng: Rng) -> tuple[Image, Array]:
    """Return a view under a kind of cover that training never draws, and the cover's mask."""
    mask = (_star, _bars, _torn_sheet)[rng.integers(3)](view.ear, rng)
    material = (_photo, _printed_page, _mosaic)[rng.integers(3)](rng)
    return _shown(view.image, ~mask, material), mask


def cropped(view: CloseUp, rng: Rng) -> CloseUp:
    """Return a tight crop, with one of its edges cutting up to half of the ear away."""
    box = np.array(view.ear.box())
    extent = np.tile(box[2:] - box[:2], 2) * [-1, -1, 1, 1]
    slack = rng.uniform(0, 0.2, 4)
    slack[rng.integers(4)] = -rng.uniform(0, 0.5)
    left, top, right, bottom = np.rint(box + slack * extent).clip(0, SIZE).astype(int)
    ear = view.ear.transformed(np.array([[1, 0, -left], [0, 1, -top]]))
    return CloseUp(np.ascontiguousarray(view.image[top:bottom, left:right]), ear)


def degraded(view: CloseUp, rng: Rng) -> CloseUp:
    """Return a view small, blurred, noisy and compressed."""
    scale = rng.uniform(18, 50) / LENGTH
    small = cv2.resize(view.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    small = cv2.GaussianBlur(small, (0, 0), rng.uniform(0.3, 1.3))
    noisy = (small + rng.normal(0, rng.uniform(0, 8), small.shape)).clip(0, 255).astype(np.uint8)
    _, data = cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(15, 70))])
    image = np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))
    return CloseUp(image, view.ear.transformed(np.diag([scale, scale, 1])))
