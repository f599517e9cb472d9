"""One ear as another camera might have seen it: turned, lit, covered, shrunk and compressed."""

import math
from dataclasses import replace
from typing import NamedTuple, Self

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.geometry import Ear, Side
from earlab.core.match.patch.region import RegionSettings
from earlab.core.quality import compress
from earlab.training.degrade import cover, relight, smooth_noise
from earlab.training.matcher.design import REGION

# Points are in the ellipse's frame, where the ear fills the unit circle and faces left.
_REACH, _STORED = 1.6, (112, 176)
_MESH, _DRAWN = (16, 24), (80, 120)
_FILLED = Ear(
    _DRAWN[0] / 2,
    _DRAWN[1] / 2,
    _DRAWN[1] / 2 / REGION.margin,
    _DRAWN[0] / 2 / REGION.margin,
    0,
    "left",
)


def _points(size: tuple[int, int], reach: float) -> Array:
    axes = (reach * ((np.arange(count, dtype=np.float32) + 0.5) * 2 / count - 1) for count in size)
    return np.stack(np.meshgrid(*axes), axis=2)


_LATTICE, _AROUND = _points(_MESH, REGION.margin), _points(_STORED, _REACH)
_RADIUS = np.linalg.norm(_AROUND, axis=2)
_BEHIND = (2 * _AROUND[..., 0] - _AROUND[..., 1] + 1).clip(0, 1)  # All but the cheek.


class Cutout(NamedTuple):
    """An ear with its surroundings: grey, upright, and mirrored to a left ear."""

    pixels: Image
    aspect: float
    side: Side | None

    @classmethod
    def of(cls, image: Image, ear: Ear, alignment: Array | None = None) -> Self:
        """Cut out an ear, at a brightness that leaves room to relight it."""
        grey = RegionSettings(_STORED, margin=_REACH).cut(image, ear, alignment)
        grey = cv2.convertScaleAbs(grey, alpha=130 / (grey[_RADIUS < 0.9].mean() + 10))
        return cls(grey, ear.semi_minor / ear.semi_major, ear.side)

    @classmethod
    def of_whole(cls, image: Image) -> Self:
        """Keep an image that is a normalised ear already, so that it fills the region."""
        x, y = image.shape[1] / 2, image.shape[0] / 2
        return cls.of(image, Ear(x, y, y / REGION.margin, x / REGION.margin, 0, "left"))

    def ear(self) -> Ear:
        """Return where the ear is in `pixels`."""
        x, y = _STORED[0] / 2, _STORED[1] / 2
        return Ear(x, y, y / _REACH, x / _REACH, 0, "left")

    def among(self, other: Self, rng: np.random.Generator) -> Self:
        """Return this ear with another's hair and background, so that those cannot name it."""
        share = ((_RADIUS - rng.uniform(1, 1.12)) * 14).clip(0, 1) * _BEHIND
        around = cv2.convertScaleAbs(other.pixels, alpha=rng.uniform(0.15, 1.5))
        return self._replace(pixels=cv2.blendLinear(self.pixels, around, 1 - share, share))


class SharedWarp(NamedTuple):
    """What all views of a pair share: a warp that makes a new ear of an old one, and a framing."""

    warp: Array
    framing: Array  # Two rows of a linear map, and the centre.

    @classmethod
    def random(cls, rng: np.random.Generator, amount: float, framing: Array) -> Self:
        """Return a smooth warp of about `amount` half-widths."""
        return cls(amount * (_field(rng, 4) + _field(rng, 8) / 2), framing)

    @property
    def is_strip(self) -> bool:
        """Whether it shows only a part of the ear."""
        return self.framing is not WHOLE_EAR

    def frame(self, points: Array) -> Array:
        """Return where points of the region fall on the ear."""
        framed: Array = points @ self.framing[:2] + self.framing[2]
        return framed


WHOLE_EAR = np.eye(3, 2, dtype=np.float32)
AS_FRAMED = WHOLE_EAR.copy()  # For cutouts that are strips already.


def strip_framing(rng: np.random.Generator) -> Array:
    """Return a narrow strip along the ear's longest chord and its helix, as some sets hold."""
    width, height = rng.uniform((0.42, 0.78), (0.72, 0.98))
    edge, down, lean, shear = rng.normal((1, -0.04, 0.16, -0.04), (0.05, 0.05, 0.14, 0.04))
    return np.array(
        [(width, shear), (lean, height), (edge - width * REGION.margin, down)], np.float32
    )


def redraw(ear: Cutout, shape: SharedWarp, size: tuple[int, int]) -> Image:
    """Return the region of an ear in a new shape, as sharp as it was photographed."""
    return _draw(ear, _warped(shape.frame(_LATTICE), shape), size)


def photograph(
    ear: Cutout, shape: SharedWarp, poor: bool, size: tuple[int, int], rng: np.random.Generator
) -> Image:
    """Return the region that the matcher would cut from a new photo. A `poor` one is small."""
    points = _misplaced(ear.aspect, rng)
    if shape.is_strip:
        points *= np.exp(rng.normal(0, (0.08, 0.03)))
        points += rng.normal(0, 0.06, 2)
    points = _warped(shape.frame(points), shape)
    if rng.random() < 0.1:  # A tight crop, whose edge the matcher repeats.
        points.clip(rng.uniform(-1.2, -0.85, 2), rng.uniform(0.9, 1.2, 2), out=points)
    return _expose(ear, points, _FILLED, poor, size, rng)


def photograph_wide(
    ear: Cutout, shape: SharedWarp, zoom_out: float, poor: bool, rng: np.random.Generator
) -> Image:
    """Return a new photo that shows `zoom_out` times the region, with the ear exactly in place."""
    points = _warped(_LATTICE * np.float32(zoom_out), shape)
    drawn = replace(
        _FILLED, semi_major=_FILLED.semi_major / zoom_out, semi_minor=_FILLED.semi_minor / zoom_out
    )
    return _expose(ear, points, drawn, poor, _DRAWN, rng)


def _expose(
    ear: Cutout,
    points: Array,
    drawn: Ear,
    poor: bool,
    size: tuple[int, int],
    rng: np.random.Generator,
) -> Image:
    """Draw an ear at `points`, where it fills `drawn`; then cover, light and record it."""
    grey = _draw(ear, points, _DRAWN)
    if rng.random() < 0.5:
        cover(grey, drawn, rng)
    light = _side_light(relight(grey, rng).astype(np.float32), rng)
    return _record(_focus(light, 2.2 if poor else 1.2, rng), ear.aspect, poor, size, rng)


def _warped(points: Array, shape: SharedWarp) -> Array:
    # The warp is fixed to the ear. Were it fixed to the region, it would give a pair away.
    moved: Array = points + _look_up(shape.warp, points, 1.5)
    return moved


def _draw(ear: Cutout, points: Array, size: tuple[int, int]) -> Image:
    return _look_up(ear.pixels, cv2.resize(points, size, interpolation=cv2.INTER_CUBIC), _REACH)


def _misplaced(aspect: float, rng: np.random.Generator) -> Array:
    """Return where a region's points fall, given the locator's errors and a turn of the head."""
    error = rng.standard_normal(5) * rng.choice([0.4, 1]) * (0.06, 0.035, 0.06, 0.04, 0.07)
    matrix = [[math.exp(error[2]), error[4] * aspect], [-error[4] / aspect, math.exp(error[3])]]
    points = (_LATTICE @ np.array(matrix) + error[:2]).astype(np.float32)
    points += 0.03 * rng.random() * _field(rng, 4)
    if rng.random() < 0.6:  # The hollow of an ear slides against its rim as the head turns.
        x, y = points[..., 0], points[..., 1]
        x += rng.normal(0, 0.22) * np.exp(-(((x - rng.normal(0.1, 0.25)) / 0.7) ** 2) - y**2)
        y += rng.normal(0, 0.06) * np.exp(-2 * (x**2 + y**2))
    moved: Array = points
    return moved


def _field(rng: np.random.Generator, cells: int) -> Array:
    return np.stack([scale * smooth_noise(rng, *_MESH, cells) for scale in (1, 0.62)], axis=2)


def _look_up(image: Array, points: Array, reach: float) -> Array:
    x, y = ((points[..., axis] / reach + 1) * image.shape[1 - axis] / 2 - 0.5 for axis in range(2))
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _side_light(light: Array, rng: np.random.Generator) -> Array:
    """Light a studio photo from one side, taking its brightness as the height of its surface."""
    if rng.random() < 0.4:
        return light
    height = cv2.GaussianBlur(light, (0, 0), rng.uniform(1, 3.5))
    slope = rng.normal() * cv2.Sobel(height, -1, 1, 0) + rng.normal() * cv2.Sobel(height, -1, 0, 1)
    lit: Array = light * (1 + rng.uniform(0, 0.45) * np.tanh(slope / (2 * slope.std() + 1e-3)))
    return lit


def _focus(light: Array, most_blur: float, rng: np.random.Generator) -> Array:
    if (kind := rng.random()) < 0.2:
        across, down = rng.uniform(0.4, most_blur, 2)
        return cv2.GaussianBlur(light, (0, 0), across, None, down)
    if kind < 0.4:
        gain = rng.uniform(0.3, 1.5)
        return cv2.addWeighted(light, 1 + gain, cv2.blur(light, (5, 5)), -gain, 0)
    return light


def _record(
    light: Array, aspect: float, poor: bool, size: tuple[int, int], rng: np.random.Generator
) -> Image:
    """Put a region on a sensor, tilted and at its true aspect, save it, and cut it out again."""
    height = 28 * 2.5 ** rng.random() if poor else rng.uniform(70, 130)
    extent = np.array([max(10, height * aspect * rng.uniform(0.85, 1.15)), height])
    axes = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 17), 1)[:, :2] * extent
    sensor = (np.abs(axes).sum(axis=1) + rng.uniform(0, 8, 2)).astype(int)

    def to_sensor(region: tuple[int, int], samples: int) -> Array:
        matrix = samples * axes / region
        shift = (samples * sensor - 1 - matrix @ np.subtract(region, 1)) / 2
        return np.column_stack([matrix, shift])

    samples, edge = 1 + poor, cv2.BORDER_REPLICATE
    fine = cv2.warpAffine(light, to_sensor(_DRAWN, samples), samples * sensor, borderMode=edge)
    pixels = cv2.resize(fine, sensor, interpolation=cv2.INTER_AREA) * rng.uniform(0.45, 1.1)
    if rng.random() < 0.3:
        pixels += rng.uniform(0.5, 4) * rng.standard_normal(pixels.shape, np.float32)
    saved = pixels.clip(0, 255).astype(np.uint8)
    if rng.random() < (0.75 if poor else 0.3):
        saved = compress(saved, int(rng.integers(22, 85)))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    region: Image = cv2.warpAffine(saved, to_sensor(size, 1), size, flags=flags, borderMode=edge)
    return region
