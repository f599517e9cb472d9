"""The picture of an ear that the default matcher's networks read, and which of it counts."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from earlab.core.arrays import Array, Image, Points
from earlab.core.geometry import Ear, Ellipse, transform_points
from earlab.core.imaging.load import to_grey
from earlab.core.imaging.warp import inside, resample, shrink
from earlab.core.match.template import Template
from earlab.core.normalize import region_to_image


@dataclass(frozen=True)
class RegionSettings:
    """How an ear is cut out, faded and divided into cells.

    Parameters
    ----------
    size : (width, height)
        Every ear is stretched to this, in pixels.
    grid : (across, down)
        The number of cells.
    margin : float
        How far the region reaches, in semi-axes of the ellipse.
    fade_end, fade_width : float
        The surroundings fade out over `fade_width`, and are gone at `fade_end` semi-axes.
    contrast_floor : float
        Grey levels added to the region's standard deviation, so that noise is not stretched.
    """

    size: tuple[int, int] = (112, 168)
    grid: tuple[int, int] = (8, 12)
    margin: float = 1.12
    fade_end: float = 1.3
    fade_width: float = 0.2
    contrast_floor: float = 2

    @property
    def cell_count(self) -> int:
        """The number of cells in the grid."""
        return self.grid[0] * self.grid[1]

    @cached_property
    def vignette(self) -> Array:
        """A mask that fades out what surrounds the ear, so that hair cannot decide a match."""
        x, y = (self.margin * ((np.arange(size) + 0.5) * 2 / size - 1) for size in self.size)
        fading = (self.fade_end - np.hypot(x, y[:, None])) / self.fade_width
        mask: Array = fading.clip(0, 1).astype(np.float32)
        mask.flags.writeable = False
        return mask

    def to_image(self, ear: Ear, size: tuple[int, int], alignment: Array | None = None) -> Array:
        """Return the 2x3 map to the photo from the region at any `size`, seen as a left ear.

        `alignment` is a 2x3 map that corrects places in the ellipse's frame, as a left ear's.
        """
        mirrored = ear.side == "right"
        if alignment is None:
            return region_to_image(ear, *size, self.margin, mirrored)
        to_frame = region_to_image(Ellipse(0, 0, 1, 1, 0), *size, self.margin)
        corrected = _as_seen(alignment, mirrored) @ np.vstack([to_frame, [0, 0, 1]])
        matrix: Array = ear.frame() @ np.vstack([corrected, [0, 0, 1]])
        return matrix

    def cut(self, image: Image, ear: Ear | None, alignment: Array | None = None) -> Image:
        """Return an ear in grey, stretched to `size`, as a left ear. None takes the whole image."""
        if ear is None:
            return to_grey(shrink(image, *self.size))
        return to_grey(resample(image, self.to_image(ear, self.size, alignment), *self.size))

    def inside_photo(self, image: Image, ear: Ear, alignment: Array | None = None) -> Array:
        """Return which pixels of `cut` lie within the photo."""
        return inside(image, self.to_image(ear, self.size, alignment), *self.size)

    def network_input(self, pixels: Image, visible: Array) -> Array:
        """Return `pixels` at mean 0 and spread 1 over their visible part, and 0 elsewhere."""
        mean, spread = cv2.meanStdDev(pixels, mask=(visible > 0.5).view(np.uint8))
        gains = visible / (spread.item() + self.contrast_floor)
        scaled: Array = (pixels.astype(np.float32) - mean.item()) * gains
        return scaled

    def zoomed(self, pixels: Array, scale: float) -> Array:
        """Return a `network_input` enlarged about its centre."""
        centre = (self.size[0] - 1) / 2, (self.size[1] - 1) / 2
        return cv2.warpAffine(pixels, cv2.getRotationMatrix2D(centre, 0, scale), self.size)

    def with_even_contrast(self, pixels: Array, window: int) -> Array:
        """Return a `network_input` less its local mean, over its local spread.

        This lifts the folds out of deep shadow and out of glare.
        """

        def local_sum(values: Array) -> Array:
            return cv2.blur(cv2.blur(values, (window, window)), (window, window))

        area = local_sum(self.vignette) + 1e-3
        detail = pixels - self.vignette * local_sum(pixels) / area
        spread = np.sqrt(local_sum(detail**2).clip(0) / area)
        even: Array = 0.8 * detail / (spread + 0.15)
        return even

    def cell_weights(self, visible: Array) -> Array:
        """Return how much each cell counts, from 0 where it is half hidden to 1."""
        return (2 * cv2.resize(visible, self.grid, interpolation=cv2.INTER_AREA) - 1).clip(0, 1)

    @property
    def cell_size(self) -> tuple[float, float]:
        """The width and height of a cell in the ear's own frame."""
        return 2 * self.margin / self.grid[0], 2 * self.margin / self.grid[1]

    def cell_centres(self, template: Template, shifts: Array | int = 0) -> Points:
        """Return ``[row, col, (x, y)]`` in a template's ear's frame, moved by `shifts` cells."""
        cells = np.stack(np.meshgrid(*map(np.arange, self.grid)), axis=2) + shifts
        alignment = np.eye(2, 3) if template.alignment is None else template.alignment
        centres = (cells + 0.5) * self.cell_size - self.margin
        return transform_points(_as_seen(alignment, template.mirrored), centres)


def _as_seen(alignment: Array, mirrored: bool) -> Array:
    """Return a map that ends in a left ear's frame as one that ends in the ear's own frame."""
    return alignment * [[-1 if mirrored else 1], [1]]
