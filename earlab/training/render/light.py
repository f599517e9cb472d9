"""Light on skin and hair: a soft key light that casts shadows, and the sky."""

from typing import NamedTuple

import numpy as np

from earlab.core.arrays import Array, unit
from earlab.training.render.raster import FAR, draw_triangles, in_front

_SKY_DIRECTIONS = 28
_PIXELS_PER_DM = 110


class Light(NamedTuple):
    """A key light from `direction` (x right, y up, z towards the camera), and the sky's light."""

    direction: tuple[float, float, float] = (-0.4, 0.55, 0.75)
    key: float = 0.8
    sky: float = 0.42
    warmth: float = 0.0


def random_light(rng: np.random.Generator, spread: float = 1.0) -> Light:
    """Return a light from above and in front; `spread` widens the range of directions."""
    key = rng.uniform(0.6, 0.9) + spread * rng.uniform(-0.3, 0.1)
    direction = (spread * rng.normal(0, 0.7), 0.5 + spread * rng.normal(0, 0.45), 0.8)
    return Light(direction, key, (1.25 - key) * rng.uniform(0.75, 1.05), rng.normal(0, 0.05))


def reached(points: Array, normals: Array, triangles: Array, towards: Array, soft: int) -> Array:
    """Return the share of a distant light that reaches each vertex."""
    across = unit(np.cross((0.1, 1, 0.01), towards))
    axes = np.column_stack([across, np.cross(across, towards), towards])
    axes = (axes * _PIXELS_PER_DM).astype(np.float32)
    seen = points @ axes
    low, high = (np.array([end(seen[:, 0]), end(seen[:, 1]), 0]) for end in (np.min, np.max))
    seen -= (low - soft - 2).astype(np.float32)
    depth = np.full((high - low + 2 * soft + 4).astype(int)[1::-1], FAR, np.float32)
    draw_triangles(seen, triangles, np.empty((0, 0), np.float32), depth, np.empty((0, 0, 0), "f"))
    # Testing a little off the surface keeps it from shading itself.
    return in_front(seen + normals @ (axes * (1.1 / _PIXELS_PER_DM)), depth, soft)


def openness(points: Array, normals: Array, triangles: Array) -> Array:
    """Return the share of the sky that each vertex sees, weighted by the cosine."""
    turns = np.arange(_SKY_DIRECTIONS) * np.pi * (3 - 5**0.5)
    x = np.linspace(-1, 1, 2 * _SKY_DIRECTIONS + 1)[1::2]
    directions = np.column_stack([x, *(np.sqrt(1 - x**2) * (np.cos(turns), np.sin(turns)))])
    facing = (directions.astype(np.float32) @ normals.T).clip(0)
    lit = np.stack([reached(points, normals, triangles, towards, 0) for towards in directions])
    share: Array = (facing * lit).sum(axis=0) / (facing.sum(axis=0) + 1e-6)
    return share
