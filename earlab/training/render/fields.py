"""Small tools for shaping things in three dimensions."""

import numpy as np

from earlab.core.arrays import Array, unit


def ramp(values: Array, start: float, end: float) -> Array:
    """Rise smoothly from 0 at `start` to 1 at `end`."""
    t = np.clip((values - start) / (end - start), 0, 1)
    smooth: Array = t * t * (3 - 2 * t)
    return smooth


def waves(points: Array, wavelength: float, rng: np.random.Generator, channels: int = 1) -> Array:
    """Return ``[point, channel]`` of smooth random fields of unit variance."""
    count = 12
    pulses = unit(rng.normal(size=(count, 3))) * rng.uniform(0.7, 1.3, (count, 1))
    pulses = (pulses * 2 * np.pi / wavelength).astype(np.float32)
    phases = rng.uniform(0, 2 * np.pi, count).astype(np.float32)
    mix = (rng.normal(size=(count, channels)) * (2 / count) ** 0.5).astype(np.float32)
    field: Array = np.sin(points.astype(np.float32) @ pulses.T + phases) @ mix
    return field
