"""Random views of training photos in new surroundings, with their ears' exact ellipses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from earlab.core.arrays import Array, Image, Points
from earlab.core.geometry import Ear
from earlab.core.locate.detector.proposer import brighten
from earlab.training.degrade import any_of, degrade, from_afar, relight, smooth_noise
from earlab.training.locator.occlusion import Occluder, Props, rotation
from earlab.training.photos import ConvexOutline, TrainingPhoto


class Scene(NamedTuple):
    """A square RGB view, the ears in it, and how opaque what was painted over each pixel is."""

    image: Image
    ears: list[Ear]
    hidden: Array


def random_view(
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
    """Labelled photos, rendered close-ups, and things to put behind, round and over them."""

    photos: Sequence[TrainingPhoto]
    renders: Sequence[TrainingPhoto]
    props: Props

    def pick(
        self, rng: np.random.Generator, rendered: float = 0
    ) -> tuple[TrainingPhoto, ConvexOutline]:
        """Return a random photo, or with the chance `rendered` a render, and one of its ears."""
        photos = self.renders if rng.random() < rendered else self.photos
        photo = any_of(photos, rng)
        return photo, any_of(photo.outlines, rng)

    def backdrop(self, size: int, rng: np.random.Generator) -> Image:
        """Return a square of clutter or cloth."""
        picture = any_of(self.props.clutter if rng.random() < 0.8 else self.props.fabrics, rng)
        side = min(len(picture), round(size * math.exp(rng.uniform(-0.5, 1))))
        top, left = rng.integers(0, len(picture) - side + 1, 2)
        piece = np.rot90(picture[top : top + side, left : left + side], 2 * int(rng.integers(2)))
        return cv2.resize(piece, (size, size))

    def compose(
        self, photo: TrainingPhoto, to_image: Array, size: int, rng: np.random.Generator
    ) -> tuple[Image, list[Ear]]:
        """Return a square RGB view of a photo, mostly on a new backdrop, and the ears in it."""
        view = photo.view(to_image, size, size)
        image = _retouch_skin(cv2.cvtColor(view, cv2.COLOR_RGBA2RGB), rng)
        if rng.random() < 0.85:
            opacity = view[..., 3] * np.float32(1 / 255)
            backdrop = self.backdrop(size, rng)
            if rng.random() < 0.25:
                backdrop = cv2.convertScaleAbs(backdrop, alpha=rng.uniform(0, 0.3))
            elif rng.random() < 0.1:
                backdrop = cv2.convertScaleAbs(backdrop, None, rng.uniform(0, 0.2), 225)
            image = cv2.blendLinear(image, backdrop, opacity, 1 - opacity)
        return image, [outline.seen_through(to_image).ear() for outline in photo.outlines]

    def occlude(
        self,
        image: Image,
        ear: Ear,
        outline: Points,
        rng: np.random.Generator,
        surrounded: float = 0.42,
        covered: float = 0.33,
    ) -> tuple[Image, Array]:
        """Return a view with things laid round and over an ear, and their opacity.

        `surrounded` and `covered` are the chances of each.
        """
        occluder = Occluder(image, ear, outline, self.props, rng)
        occluder.adorn()
        if rng.random() < covered:
            occluder.cover()
        if rng.random() < surrounded:
            occluder.surround()
        return occluder.image, occluder.hidden

    def scene(
        self,
        photo: TrainingPhoto,
        outline: ConvexOutline,
        to_image: Array,
        size: int,
        rng: np.random.Generator,
    ) -> Scene:
        """Compose and occlude a view. The ear of `outline` comes first."""
        image, ears = self.compose(photo, to_image, size, rng)
        seen = outline.seen_through(to_image)
        ear = seen.ear()
        ease = 0.3 if is_edge_on(ear) else 1
        image, hidden = self.occlude(image, ear, seen.points, rng, 0.42 * ease, 0.33 * ease)
        return Scene(image, [ear, *(other for other in ears if other != ear)], hidden)


def is_edge_on(ear: Ear) -> bool:
    """Say whether an ear shows too little of itself to be known without the head beside it."""
    return ear.semi_minor <= 0.36 * ear.semi_major


def photograph(image: Image, rng: np.random.Generator, smallest: float, far: float = 0) -> Image:
    """Return the scene as some other camera would have taken it, in some other light.

    The camera may have as few as `smallest` of the scene's pixels each way. With the chance `far`
    it is a surveillance camera.
    """
    image = _strange_light(image, rng) if rng.random() < 0.2 else relight(image, rng)
    if rng.random() < 0.75:  # Most cameras set their exposure.
        image = brighten(image)
    if rng.random() < 0.15:
        image = _harsh_tones(image, rng)
    if rng.random() < far:
        return from_afar(image, rng, (1.15 * smallest) ** rng.random())
    return degrade(image, rng, smallest)


def isolate(image: Image, ear: Ear, rng: np.random.Generator) -> Image:
    """Darken an ear's surroundings, as a spotlight, a beard or a capture rig's window does."""
    height, width = image.shape[:2]
    away = np.linalg.norm(ear.to_frame(np.indices((width, height)).T), axis=2)
    edge = rng.uniform(1, 1.7) + 0.3 * np.abs(smooth_noise(rng, width, height, 4))
    light = ((edge - away) / rng.uniform(0.1, 0.8) + 1).clip(rng.uniform(0.05, 0.4), 1)
    lit: Image = (image * light[..., None]).astype(np.uint8)
    return lit


def _retouch_skin(image: Image, rng: np.random.Generator) -> Image:
    """Often make a person darker or paler, apart from their surroundings."""
    if rng.random() < 0.7:
        return image
    levels = np.linspace(0, 1, 256)[:, None]
    if rng.random() < 0.75:
        gamma = rng.uniform(1, 1.6) * np.array([1, rng.uniform(1, 1.1), rng.uniform(1, 1.15)])
        curves = rng.uniform(0.45, 1) * levels**gamma
    else:
        curves = levels ** (rng.uniform(0.5, 0.9) * rng.uniform(0.92, 1.08, 3))
    return cv2.LUT(image, (255 * curves).astype(np.uint8)[None])


def _harsh_tones(image: Image, rng: np.random.Generator) -> Image:
    """Return a scene overexposed until its skin is nearly white, or with its shadows black."""
    middle = np.median(image[::3, ::3]) / 255
    levels = np.linspace(0, 1, 256)
    if rng.random() < 0.55:
        gain = rng.uniform(1.1, 2.4) / max(middle, 0.15)
        curve = 1.03 * np.tanh(gain * levels) ** rng.uniform(0.8, 2)
    else:
        midpoint = middle + rng.uniform(-0.05, 0.15)
        curve = 1 / (1 + np.exp(rng.uniform(8, 20) * (midpoint - levels)))
    return cv2.LUT(image, (255 * curve).clip(0, 255).astype(np.uint8))


def _strange_light(image: Image, rng: np.random.Generator) -> Image:
    """Return a scene under coloured lamps, near infrared or an image intensifier."""
    image, kind = relight(image, rng), rng.random()
    colour = rng.random(3) ** 1.5 + 0.02
    colour /= colour.max()
    if kind < 0.3:
        return cv2.transform(image, np.diag(colour * rng.uniform(0.9, 1.4)))
    if kind < 0.45:  # Two lamps of different colours, from different sides.
        share = (0.5 + 0.5 * smooth_noise(rng, image.shape[1], len(image), 3)).clip(0, 1)
        first = cv2.transform(image, np.diag(colour))
        second = cv2.transform(image, np.diag(rng.uniform(0.1, 1.2, 3)))
        return cv2.blendLinear(first, second, share, 1 - share)
    # One channel. In infrared, skin is pale and flat, as in the red channel.
    grey = cv2.transform(image, rng.dirichlet([3, 2, 0.7])[None])
    if rng.random() < 0.4:
        glow = rng.uniform(0.1, 0.5)
        grey = cv2.addWeighted(grey, 1 - glow, cv2.blur(grey, (7, 7)), glow, 0)
    if kind < 0.6:
        colour = rng.uniform(0.8, 1, 3)
    elif kind < 0.75:
        colour = np.array([rng.uniform(0, 0.5), 1, rng.uniform(0, 0.5)])
    levels = np.linspace(0, 1, 256)[:, None] ** rng.uniform(0.55, 1.2)
    curves = colour * levels * rng.uniform(0.8, 1.3) + (1 - colour) * levels**4 * rng.random() ** 2
    return cv2.LUT(cv2.merge([grey] * 3), (255 * curves).clip(0, 255).astype(np.uint8)[None])
