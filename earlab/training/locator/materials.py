"""Generated cloth, rulers and hair, to lay round an ear and over it."""

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.training.degrade import any_of, smooth_noise
from earlab.training.locator.clutter import random_colour, skin_colour, tinted

SIZE = 192
_HAIR_COLOURS = np.array(
    [(22, 20, 20), (45, 34, 28), (90, 62, 42), (140, 78, 44), (200, 165, 115), (190, 186, 182)]
)


def make_fabric(rng: np.random.Generator) -> Image:
    """Return an RGB square of plain or patterned material, flat or creased."""
    ground = _dye(rng)
    pattern = any_of([_plain, _plain, _stripes, _checks, _dots, _blotches, _ruler], rng)(rng)
    fabric = (ground + pattern[..., None] * (_dye(rng) - ground)).astype(np.float32)
    if rng.random() < 0.7:
        fabric *= _creases(rng)[..., None]
    if rng.random() < 0.5:
        weave = smooth_noise(rng, SIZE, SIZE, rng.integers(40, SIZE))
        fabric *= 1 + np.float32(rng.uniform(0, 0.15)) * weave[..., None]
    image: Image = cv2.GaussianBlur(fabric.clip(0, 255).astype(np.uint8), (0, 0), 0.6)
    return image


def make_hair(rng: np.random.Generator) -> Image:
    """Return an RGBA square of hair that hangs from the top and ends raggedly near the middle."""
    shade, opacity = np.zeros((2, SIZE, SIZE), np.uint8)
    shade[:] = 80
    sweep, wave, ragged = rng.normal(0, 0.6), rng.choice([0.5, 3, 9]), rng.uniform(2, 22)
    along = np.linspace(0, 1, 12)
    for _ in range(rng.choice([12, 40, 120, 120])):
        root, end = rng.uniform(-0.5, 1.5) * SIZE, SIZE / 2 + rng.normal(0, ragged)
        drift = (sweep + rng.normal(0, 0.15)) * end * along ** rng.uniform(1, 2)
        curl = wave * np.sin(along * rng.uniform(4, 14) + rng.uniform(0, 7))
        lock = np.column_stack([root + drift + curl, end * along])
        lightness = rng.uniform(70, 170)
        for _ in range(14):
            strand = lock * [1, rng.uniform(0.9, 1.08)]
            strand[:, 0] += rng.normal(0, 5) * (1.3 - along) + rng.normal(0, 0.5, 12).cumsum()
            line = [np.rint(strand * 16).astype(np.int32)]
            tone = (lightness * rng.uniform(0.65, 1.35),)
            cv2.polylines(shade, line, False, tone, 1, cv2.LINE_AA, 4)
            cv2.polylines(opacity, line, False, (255,), 1, cv2.LINE_AA, 4)
    sheen = np.exp(0.2 * smooth_noise(rng, SIZE, SIZE, 5))
    colour = any_of(list(_HAIR_COLOURS), rng) * rng.uniform(0.75, 1.2)
    hair = np.dstack([tinted(shade / 128 * sheen, colour), opacity])
    return cv2.GaussianBlur(hair, (0, 0), 0.7)


def _dye(rng: np.random.Generator) -> Array:
    kind = rng.random()
    if kind < 0.25:
        return np.asarray(255 - rng.uniform(0, 45) * rng.uniform(0.5, 1, 3))
    if kind < 0.37:
        return np.multiply(rng.uniform(0, 35), rng.uniform(0.5, 1, 3))
    if kind < 0.45:
        return skin_colour(rng)
    if kind < 0.7:
        return rng.uniform(0, 255, 3)
    return random_colour(rng)


def _creases(rng: np.random.Generator) -> Array:
    ridges = smooth_noise(rng, SIZE, 3 * SIZE, rng.integers(3, 16))[:SIZE]
    if rng.random() < 0.5:
        ridges = 1.5 * np.abs(ridges) - 1.2
    shading: Array = np.exp(ridges * rng.uniform(0.02, 0.25))
    return shading


def _waves(rng: np.random.Generator, period: float) -> tuple[Array, Array]:
    """Return the phases across and down of a slightly rumpled grid."""
    rumple = rng.choice([0, 2, 6])
    rows, cols = np.indices((SIZE, SIZE), np.float32)
    across = cols + rumple * smooth_noise(rng, SIZE, SIZE, 4)
    down = rows + rumple * smooth_noise(rng, SIZE, SIZE, 4)
    return 2 * np.pi * across / period, 2 * np.pi * down / period


def _plain(rng: np.random.Generator) -> Array:
    return np.zeros((SIZE, SIZE))


def _stripes(rng: np.random.Generator) -> Array:
    across, _ = _waves(rng, rng.uniform(5, 40))
    return np.asarray(np.sin(across) > rng.uniform(-0.3, 0.8), float)


def _checks(rng: np.random.Generator) -> Array:
    across, down = _waves(rng, rng.uniform(8, 48))
    if rng.random() < 0.5:
        return np.asarray(np.sin(across) * np.sin(down) > 0, float)
    width = rng.uniform(0, 0.9)
    return np.asarray(np.mean([np.sin(across) > width, np.sin(down) > width], axis=0))


def _dots(rng: np.random.Generator) -> Array:
    across, down = _waves(rng, rng.uniform(7, 40))
    return np.asarray(np.sin(across) + np.sin(down) > rng.uniform(0.5, 1.5), float)


def _blotches(rng: np.random.Generator) -> Array:
    noise = smooth_noise(rng, SIZE, SIZE, rng.integers(6, 60))
    return np.asarray((noise * rng.choice([0.5, 8]) + 0.3).clip(0, 1))


def _ruler(rng: np.random.Generator) -> Array:
    marks, step = np.zeros((SIZE, SIZE), np.uint8), int(rng.integers(3, 9))
    for top in range(0, SIZE, int(rng.integers(26, 60))):
        for number, x in enumerate(range(0, SIZE, step)):
            cv2.line(marks, (x, top), (x, top + (7 if number % 5 else 13)), (255,))
            if number % 10 == 0:
                cv2.putText(marks, str(number // 10), (x - 3, top + 25), 0, 0.4, (255,))
    return np.asarray(marks / 255)
