"""What light, hair, jewellery and cheap cameras do to a picture, applied at random."""

from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.geometry import Ear
from earlab.core.quality import compress

Item = TypeVar("Item")


def any_of(items: Sequence[Item], rng: np.random.Generator) -> Item:
    """Return a random item."""
    return items[int(rng.integers(len(items)))]


def smooth_noise(
    rng: np.random.Generator, width: int, height: int, cells: int | np.integer
) -> Array:
    """Return float32 noise of about unit spread, with `cells` bumps along each side."""
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def cover(image: Image, ear: Ear, rng: np.random.Generator) -> None:
    """Now and then draw hair, a spectacle arm, an earring or an object over an ear, in place."""
    front = -1 if ear.side == "left" else 1

    def stroke(points: Array, shade: float, width: float) -> None:
        line = np.rint(ear.to_image(points * [front, 1]) * 16).astype(np.int32)
        colour = (shade * np.array([1, rng.uniform(0.8, 1), rng.uniform(0.6, 1)])).tolist()
        thickness = max(1, round(width * ear.semi_major))
        cv2.polylines(image, [line], False, colour, thickness, cv2.LINE_AA, 4)

    if rng.random() < 0.2:
        shade, root = rng.choice([20, 50, 150]), np.array([rng.uniform(-1.5, 1.5), -1.7])
        fall = np.array([rng.normal(0, 0.5), rng.uniform(0.3, 0.7)])
        for _ in range(rng.integers(3, 22)):
            steps = fall + rng.normal(0, 0.13, (3, 2))
            strand = root + rng.normal(0, [0.5, 0.15]) + np.vstack([[0, 0], steps.cumsum(axis=0)])
            stroke(strand, shade * rng.uniform(0.5, 1.5), rng.uniform(0, 0.08))
    if rng.random() < 0.1:
        arm = np.array([[0.5, -0.75], [4, rng.uniform(-1.6, -0.3)]])
        stroke(arm, rng.uniform(0, 160), rng.uniform(0.04, 0.16))
    if rng.random() < 0.15:
        hook = rng.normal([0.15, 0.75], 0.08)
        drop = np.array([hook, hook + np.array([0, rng.choice([0.01, rng.uniform(0, 0.9)])])])
        stroke(drop, rng.uniform(0, 255), rng.uniform(0.06, 0.25))
    if rng.random() < 0.08:
        turn = rng.uniform(0, 2 * np.pi)
        edge = 1.2 * np.array([np.cos(turn), np.sin(turn)]) + rng.normal(0, 0.25, (2, 2))
        stroke(edge, rng.uniform(0, 255), rng.uniform(0.3, 0.8))


def relight(image: Image, rng: np.random.Generator) -> Image:
    """Change exposure, tone curve, shading and, for RGB, colour."""
    height, width = image.shape[:2]
    shading = np.exp(smooth_noise(rng, width, height, rng.integers(2, 6)) * rng.uniform(0, 0.35))
    if image.ndim == 3:
        grey = np.tile(rng.dirichlet([6, 10, 3]), (3, 1))
        saturation = 0 if rng.random() < 0.25 else rng.uniform(0.5, 1.5)
        cast = np.exp(rng.normal(0, 0.09 * bool(saturation), (3, 1)))
        image = cv2.transform(image, cast * (grey + saturation * (np.eye(3) - grey)))
        shading = cv2.merge([shading] * 3)
    image = cv2.multiply(image, shading, dtype=cv2.CV_8U)
    levels = np.linspace(0, 1, 256) * np.exp(rng.normal(0, 0.25))
    haze = rng.uniform(0, 0.25) * (rng.random() < 0.3)
    curve = haze + (1 - haze) * levels ** np.exp(rng.normal(0, 0.35))
    return cv2.LUT(image, (255 * curve).clip(0, 255).astype(np.uint8))


def degrade(image: Image, rng: np.random.Generator, smallest: float) -> Image:
    """Blur or sharpen, shrink to as little as `smallest` of the size, add noise and compress."""
    height, width = image.shape[:2]
    kind = rng.random()
    if kind < 0.15:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 0.5 / smallest), None, 0.5)
    elif kind < 0.35:
        gain = rng.uniform(0.3, 1.5)
        image = cv2.addWeighted(image, 1 + gain, cv2.blur(image, (5, 5)), -gain, 0)
    if rng.random() < 0.45:
        scale = smallest ** rng.random()
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if rng.random() < 0.3:
        noise = rng.standard_normal(image.shape, np.float32) * np.float32(rng.uniform(1, 8))
        image = cv2.add(image, noise, dtype=cv2.CV_8U)
    if rng.random() < 0.4:
        image = compress(image, int(rng.integers(20, 90)))
    return cv2.resize(image, (width, height))


def from_afar(image: Image, rng: np.random.Generator, scale: float) -> Image:
    """Return a view as a cheap camera records it at `scale` of its size, enlarged again.

    Blur, noise and compression all come together, at the size of the camera's own pixels.
    """
    height, width = image.shape[:2]
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    along, across = rng.uniform(0.3, 1.3) * np.exp(rng.normal(0, 0.2, 2))
    small = cv2.GaussianBlur(small, (0, 0), along, None, across)
    noise = rng.normal(0, rng.uniform(0, 8), np.shape(small)).astype(np.float32)
    small = cv2.add(small, noise, dtype=cv2.CV_8U)
    # The blocks of a JPEG fall anywhere on an ear.
    top, left = rng.integers(0, 16, 2).tolist()
    shifted = cv2.copyMakeBorder(small, top, 0, left, 0, cv2.BORDER_REPLICATE)
    saved = compress(shifted, int(rng.integers(14, 75)))[top:, left:]
    return cv2.resize(saved, (width, height))
