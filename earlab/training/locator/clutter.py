"""Generated pictures without ears, full of the curves, folds and skin that resemble them."""

import string
from collections.abc import Sequence

import cv2
import numpy as np
import skimage.data

from earlab.core.arrays import Array, Image
from earlab.core.imaging.warp import resample
from earlab.training.degrade import any_of, smooth_noise
from earlab.training.photos import TrainingPhoto

SIZE = 384
# Public-domain and CC0 photos that show no person.
_FREE_PHOTOS = (
    *("brick", "chelsea", "clock", "coffee", "coins", "grass", "gravel", "hubble_deep_field"),
    *("immunohistochemistry", "retina", "rocket", "text"),
)


def make_clutter(
    photos: Sequence[TrainingPhoto], count: int, rng: np.random.Generator
) -> list[Image]:
    """Return `count` RGB pictures, `SIZE` pixels square."""
    free = [getattr(skimage.data, name)() for name in _FREE_PHOTOS]
    free = [image if image.ndim == 3 else cv2.merge([image] * 3) for image in free]
    people = [_without_ears(photo) for photo in [p for p in photos if p.outlines][::5]]

    def texture() -> Image:
        kind = rng.random()
        if kind < 0.3:
            return _folds(rng)
        sources = free if kind < 0.65 else people
        piece = _piece(any_of(sources, rng), rng)
        return _melted(piece, rng) if rng.random() < 0.5 else piece

    pictures = []
    for _ in range(count):
        picture = texture()
        for _ in range(rng.choice([0, 2, 6])):
            mask = cv2.resize(smooth_noise(rng, 96, 96, rng.integers(3, 7)), (SIZE, SIZE)) > 0.6
            cv2.copyTo(texture(), mask.view(np.uint8), picture)
        for _ in range(rng.choice([0, 6, 40])):
            _scribble(picture, rng)
        for _ in range(rng.choice([0, 0, 2, 5])):
            _hand(picture, rng)
        pictures.append(cv2.GaussianBlur(picture, (0, 0), rng.choice([0.5, 0.7, 1, 3])))
    return pictures


def _without_ears(photo: TrainingPhoto) -> Image:
    image = photo.levels[0][..., :3].copy()
    for outline in photo.outlines:
        ear = outline.ear()
        patch = ear.to_image(1.4 * ear.to_frame(ear.outline()))
        colour = image[int(ear.cy), int(ear.cx)].tolist()
        cv2.fillConvexPoly(image, patch.astype(np.int32), colour)
    height, width = image.shape[:2]
    return image[height // 8 : -height // 8, width // 6 : -width // 6]


def _piece(image: Image, rng: np.random.Generator) -> Image:
    turn, step = rng.uniform(0, 2 * np.pi), min(image.shape[:2]) / SIZE * rng.uniform(0.3, 1)
    linear = step * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    centre = np.array(image.shape[1::-1]) * rng.uniform(0.35, 0.65, 2)
    to_image = np.column_stack([linear, centre - linear.sum(axis=1) * SIZE / 2])
    piece = resample(image, to_image, SIZE, SIZE)
    return np.ascontiguousarray(piece[..., rng.permutation(3)]) if rng.random() < 0.3 else piece


def _melted(image: Image, rng: np.random.Generator) -> Image:
    cells = rng.integers(4, 12)
    rows, cols = np.indices((SIZE, SIZE), np.float32)
    x, y = (grid + smooth_noise(rng, SIZE, SIZE, cells) * 150 / int(cells) for grid in (cols, rows))
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _folds(rng: np.random.Generator) -> Image:
    """Creased cloth or flesh: a ridged surface, lit from one side."""
    height = np.abs(smooth_noise(rng, SIZE, SIZE, rng.integers(3, 14)))
    height = cv2.GaussianBlur(np.sin(height * rng.uniform(1, 4)), (0, 0), rng.uniform(0.8, 3))
    down, across = np.gradient(height)
    slope = down * rng.normal() + across * rng.normal()
    shade = 0.75 + 0.2 * np.tanh(slope / slope.std()) + rng.uniform(0, 0.3) * (height - 0.5)
    return tinted(shade, skin_colour(rng) if rng.random() < 0.5 else random_colour(rng))


def _scribble(picture: Image, rng: np.random.Generator) -> None:
    colour, kind = random_colour(rng).tolist(), rng.integers(4)
    at, size = rng.integers(0, SIZE, 2), int(np.exp(rng.uniform(2, 4.5)))
    width = int(rng.integers(1, 3 + size // 6))
    if kind == 0:
        text = "".join(rng.choice(list(string.ascii_letters + string.digits), rng.integers(1, 8)))
        cv2.putText(picture, text, at.tolist(), int(rng.integers(8)), size / 25, colour, width)
    elif kind == 1:
        corners = at + rng.integers(-size, size, (rng.integers(3, 6), 2))
        cv2.fillPoly(picture, [corners.astype(np.int32)], colour, cv2.LINE_AA)
    elif kind == 2:
        end = at + rng.integers(-3 * size, 3 * size, 2)
        cv2.rectangle(picture, at.tolist(), end.tolist(), colour, int(rng.choice([width, -1])))
    else:
        axes, turn = size * rng.uniform(0.4, 1, 2), rng.uniform(0, 360)
        for scale in (1, 0.7, 0.35)[: rng.integers(1, 4)]:
            half, arc = (axes * scale).astype(int).tolist(), rng.choice([200, 280, 360])
            fill = int(rng.choice([width, -1]))
            cv2.ellipse(picture, at.tolist(), half, turn, 0, arc, colour, fill, cv2.LINE_AA)
            colour = (np.array(colour) * rng.uniform(0.4, 1.3)).clip(0, 255).tolist()


def _hand(picture: Image, rng: np.random.Generator) -> None:
    """A palm and a row of bent fingers with nails, each rounded, lit and casting a shadow."""
    skin, width, light = skin_colour(rng), int(rng.integers(7, 40)), rng.normal(0, 0.25, 2).tolist()
    start, heading, curl = rng.uniform(0, SIZE, 2), rng.uniform(0, 6.3), rng.normal(0, 0.8)
    across = np.array([-np.sin(heading), np.cos(heading)])
    palm = start + width * (1.5 * across + np.outer([-3, -0.5], [across[1], -across[0]]))
    limbs = [(palm, 4 * width)] if rng.random() < 0.6 else []
    for finger in range(rng.integers(2, 6)):
        turns = heading + rng.normal(0, 0.25) + curl * np.arange(4)
        steps = np.column_stack([np.cos(turns), np.sin(turns)]) * width * rng.uniform(0.7, 1.4)
        limbs.append((start + finger * width * across + steps.cumsum(axis=0), width))
    for joints, thickness in limbs:
        mask = np.zeros((SIZE, SIZE), np.uint8)
        cv2.polylines(mask, [joints.astype(np.int32)], False, (255,), thickness)
        left, top, wide, tall = cv2.boundingRect(mask)
        if min(wide, tall) < 3:
            continue
        part = np.s_[max(0, top - 9) : top + tall + 9, max(0, left - 9) : left + wide + 9]
        inside = cv2.blur(cv2.distanceTransform(mask[part], cv2.DIST_L2, 3), (3, 3))
        down, right = np.gradient(np.sqrt(inside * thickness))
        shade = 0.55 + 0.4 * np.sqrt(2 * inside / thickness) + np.tanh(down) * light[0]
        shade += np.tanh(right) * light[1] + 0.04 * smooth_noise(
            rng, inside.shape[1], len(inside), 14
        )
        shadow = 255 - cv2.blur(mask[part], (17, 17))
        picture[part] = cv2.multiply(picture[part], cv2.merge([shadow] * 3), scale=1 / 255)
        np.copyto(picture[part], tinted(shade, skin), where=mask[part][..., None] > 0)
        if thickness == width and rng.random() < 0.4:
            nail = (skin * [1, 1.1, 1.2] * rng.uniform(0.8, 1.1)).tolist()
            cv2.circle(picture, joints[-1].astype(int).tolist(), width // 3, nail, -1, cv2.LINE_AA)


def tinted(shade: Array, colour: Array) -> Image:
    """Return a surface of one RGB `colour` under a map of shading."""
    image: Image = (shade[..., None] * colour.astype(np.float32)).clip(0, 255).astype(np.uint8)
    return image


def skin_colour(rng: np.random.Generator) -> Array:
    """Return the RGB of some skin."""
    tone = 1, rng.uniform(0.68, 0.82), rng.uniform(0.52, 0.7)
    colour: Array = np.array(tone) * rng.uniform(110, 255)
    return colour


def random_colour(rng: np.random.Generator) -> Array:
    """Return an RGB colour, as often nearly grey as strong."""
    colour: Array = (rng.uniform(0, 255) + rng.normal(0, rng.choice([8, 70]), 3)).clip(0, 255)
    return colour
