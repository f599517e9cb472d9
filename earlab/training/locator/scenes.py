"""Random views of training photos in new surroundings, with their ears' exact ellipses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from earlab.core.arrays import Array, Image, Points
from earlab.core.geometry import Ear
from earlab.training.degrade import any_of, cover, degrade, relight, smooth_noise
from earlab.training.photos import ConvexOutline, TrainingPhoto


def rotation(degrees: float) -> Array:
    """Return the 2x2 matrix of a clockwise turn on screen."""
    sin, cos = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])


def aim(
    outline: ConvexOutline, at: Points, length: float, angle: float, rng: np.random.Generator
) -> Array:
    """Return a view's map to the photo that shows an ear `length` px long at `at`, at `angle`.

    The view is mirrored half the time, and squeezed and sheared as a turn of the head would.
    """
    ear = outline.ear()
    squeeze = math.exp(rng.normal(0, 0.1) + (rng.random() < 0.2) * rng.uniform(0, 0.45))
    shape = np.array([[squeeze * rng.choice([-1, 1]), 0], [rng.normal(0, 0.08), 1]])
    linear = rotation(ear.angle) @ shape @ rotation(-angle) * (2 * ear.semi_major / length)
    return np.column_stack([linear, [ear.cx, ear.cy] - linear @ at])


@dataclass(frozen=True, slots=True)
class SceneSampler:
    """Labelled photos, clutter to put behind them, and rendered close-ups."""

    photos: Sequence[TrainingPhoto]
    clutter: Sequence[Image]
    renders: Sequence[TrainingPhoto]

    def pick(
        self, rng: np.random.Generator, rendered: float = 0
    ) -> tuple[TrainingPhoto, ConvexOutline]:
        """Return a random photo, or with the chance `rendered` a render, and one of its ears."""
        photos = self.renders if rng.random() < rendered else self.photos
        photo = any_of(photos, rng)
        return photo, any_of(photo.outlines, rng)

    def backdrop(self, size: int, rng: np.random.Generator) -> Image:
        """Return a square of clutter."""
        picture = any_of(self.clutter, rng)
        side = min(len(picture), round(size * math.exp(rng.uniform(-0.5, 1))))
        top, left = rng.integers(0, len(picture) - side + 1, 2)
        piece = np.rot90(picture[top : top + side, left : left + side], 2 * int(rng.integers(2)))
        return cv2.resize(piece, (size, size))

    def compose(
        self, photo: TrainingPhoto, to_image: Array, size: int, rng: np.random.Generator
    ) -> tuple[Image, list[Ear]]:
        """Return a square RGB view of a photo, mostly on a new backdrop, and the ears in it."""
        view = photo.view(to_image, size, size)
        image = cv2.cvtColor(view, cv2.COLOR_RGBA2RGB)
        if rng.random() < 0.85:
            opacity = view[..., 3] * np.float32(1 / 255)
            backdrop = self.backdrop(size, rng)
            if rng.random() < 0.25:
                backdrop = cv2.convertScaleAbs(backdrop, alpha=rng.uniform(0, 0.3))
            image = cv2.blendLinear(image, backdrop, opacity, 1 - opacity)
        ears = [outline.seen_through(to_image).ear() for outline in photo.outlines]
        for ear in ears:
            cover(image, ear, rng)
        return image, ears


def photograph(image: Image, rng: np.random.Generator, smallest: float) -> Image:
    """Return the scene as some other camera would have taken it."""
    return degrade(relight(image, rng), rng, smallest)


def crop_tightly(
    image: Image, ear: Ear, rng: np.random.Generator, fill: int | None = None
) -> Image:
    """Blank all but a close frame round an ear, with `fill` or by repeating the frame's edge.

    A repeated edge is that of a photo seen with its ear turned upright, so it lies at an angle.
    """
    turn = rotation(rng.normal(0, 25) if fill is None else 0)
    slack = ear.semi_major * (rng.uniform(-0.15, 0.2, 4) + rng.uniform(0, 0.8) * rng.random(4))
    outline = ear.outline(16) @ turn
    pixels = np.indices(image.shape[1::-1]).T @ turn
    framed = pixels.clip(outline.min(axis=0) - slack[:2], outline.max(axis=0) + slack[2:])
    if fill is not None:
        return np.where((framed == pixels).all(axis=2, keepdims=True), image, np.uint8(fill))
    x, y = (framed @ turn.T).astype(np.float32).transpose(2, 0, 1)
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def isolate(image: Image, ear: Ear, rng: np.random.Generator) -> Image:
    """Darken an ear's surroundings, as a spotlight, a beard or a capture rig's window does."""
    height, width = image.shape[:2]
    away = np.linalg.norm(ear.to_frame(np.indices((width, height)).T), axis=2)
    edge = rng.uniform(1, 1.7) + 0.3 * np.abs(smooth_noise(rng, width, height, 4))
    light = ((edge - away) / rng.uniform(0.1, 0.8) + 1).clip(rng.uniform(0.05, 0.4), 1)
    lit: Image = (image * light[..., None]).astype(np.uint8)
    return lit
