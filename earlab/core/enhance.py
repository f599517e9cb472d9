"""Enhancing a picture for the eye, by steps that can be logged and replayed. None is generative."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.errors import EarLabError
from earlab.core.imaging.load import as_image, to_grey

LIMITS: dict[str, tuple[float, float]] = {
    "denoise": (0, 30),
    "black": (0, 254),
    "white": (1, 255),
    "gamma": (0.2, 5),
    "local_contrast": (0, 8),
    "tile_px": (8, 1024),
    "sharpen": (0, 4),
    "radius_px": (0.5, 20),
}
"""The least and greatest value of each numeric setting."""

_PATCH_PX, _WINDOW_PX = 5, 11  # Of non-local means.


@dataclass(frozen=True, slots=True)
class Enhancement:
    """Steps that always run in this order. The defaults change nothing, and are false.

    Parameters
    ----------
    grey : bool
        Drop the colour.
    denoise : float
        The strength of non-local means, about the noise's spread in grey levels.
    black, white : int
        The levels that become 0 and 255.
    gamma : float
        Above 1 lifts the shadows.
    local_contrast, tile_px : float, int
        How far the clip limit of CLAHE is above 1, and the side of its tiles.
    sharpen, radius_px : float
        An unsharp mask's amount, and its Gaussian's sigma.

    Examples
    --------
    >>> lifted = Enhancement(grey=True, gamma=1.5)
    >>> lifted.describe()
    ['Grey', 'Gamma 1.5']
    >>> Enhancement.from_json(lifted.to_json()) == lifted
    True
    """

    grey: bool = False
    denoise: float = 0
    black: int = 0
    white: int = 255
    gamma: float = 1
    local_contrast: float = 0
    tile_px: int = 64
    sharpen: float = 0
    radius_px: float = 1.5

    def __post_init__(self) -> None:
        for name, (least, most) in LIMITS.items():
            value = getattr(self, name)
            if not (isinstance(value, int | float) and least <= value <= most):
                raise EarLabError(f"an enhancement's {name} is from {least} to {most}: {value!r}")
        if self.black >= self.white:
            raise EarLabError("the black level must be below the white level")

    def __bool__(self) -> bool:
        return bool(self.describe())

    def describe(self) -> list[str]:
        """Return each active step with its settings, in order, for a log or a caption."""
        steps = [
            (self.grey, "Grey"),
            (self.denoise, f"Denoise {self.denoise:g} (non-local means)"),
            (self.black > 0 or self.white < 255, f"Levels {self.black:g} to {self.white:g}"),
            (self.gamma != 1, f"Gamma {self.gamma:g}"),
            (
                self.local_contrast,
                f"Local contrast {self.local_contrast:g} (CLAHE, {self.tile_px:g} px tiles)",
            ),
            (self.sharpen, f"Sharpen {self.sharpen:g} (unsharp mask, {self.radius_px:g} px)"),
        ]
        return [words for active, words in steps if active]

    def apply(self, image: Image) -> Image:
        """Return the enhanced picture, of the same size: uint8 grey or RGB."""
        image = to_grey(image) if self.grey else as_image(image)
        if self.denoise:
            image = cv2.fastNlMeansDenoising(image, None, self.denoise, _PATCH_PX, _WINDOW_PX)
        if (self.black, self.white, self.gamma) != (0, 255, 1):
            levels = ((np.arange(256) - self.black) / (self.white - self.black)).clip(0, 1)
            table = np.rint(np.round(255 * levels ** (1 / self.gamma), 6))
            image = cv2.LUT(image, table.astype(np.uint8))
        if self.local_contrast:
            grey = to_grey(image)
            tiles = [math.ceil(side / self.tile_px) for side in grey.shape[::-1]]
            equalised = cv2.createCLAHE(1 + self.local_contrast, tiles).apply(grey)
            image = _add_to_brightness(image, equalised.astype(np.int16) - grey)
        if self.sharpen:
            grey = to_grey(image)
            detail = grey.astype(np.int16) - cv2.GaussianBlur(grey, (0, 0), self.radius_px)
            image = _add_to_brightness(image, np.rint(self.sharpen * detail).astype(np.int16))
        return image

    def to_json(self) -> dict[str, Any]:
        """Return every setting, as JSON values."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @classmethod
    def from_json(cls, settings: Mapping[str, Any]) -> Self:
        """Return the enhancement that `to_json` gave. Settings that are left out do nothing."""
        if unknown := sorted(set(settings) - {each.name for each in fields(cls)}):
            raise EarLabError(f"this version of EarLab knows no enhancement {unknown[0]!r}")
        return cls(**settings)


def _add_to_brightness(image: Image, change: Array) -> Image:
    """Add the same to each channel, so that colour noise is not raised."""
    changed = image + (change if image.ndim == 2 else change[..., None])
    return changed.clip(0, 255).astype(np.uint8)
