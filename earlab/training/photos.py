"""Training photos held in memory, cut from their studio backdrop, viewable at any scale."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from earlab.core.arrays import Array, Image, Points
from earlab.core.geometry import Ear, Side, ellipse_of_outline, opposite, transform_points
from earlab.core.imaging.load import load_image
from earlab.core.imaging.warp import resample
from earlab.core.sample import Sample


class ConvexOutline(NamedTuple):
    """An ear's convex outline, which unlike its ellipse stays exact under any affine map."""

    points: Points
    side: Side
    top: Points  # Any vector that points from the lobe to the top.

    @classmethod
    def of(cls, ear: Ear, points: Points | None = None) -> "ConvexOutline":
        """Return `points` as the outline of `ear`, or else the ellipse itself."""
        shape = ear.outline(32) if points is None else points
        return cls(shape, ear.side or "left", -ear.frame()[:, 1])

    def seen_through(self, to_image: Array) -> "ConvexOutline":
        """Return this outline in the view that `to_image` maps to the photo."""
        to_view = cv2.invertAffineTransform(to_image[:2])
        side = self.side if np.linalg.det(to_view[:, :2]) > 0 else opposite(self.side)
        return ConvexOutline(
            transform_points(to_view, self.points), side, to_view[:, :2] @ self.top
        )

    def ear(self) -> Ear:
        """Return the ground-truth ellipse."""
        towards = math.degrees(math.atan2(self.top[0], -self.top[1]))
        return Ear(*ellipse_of_outline(self.points, towards).values(), self.side)


@dataclass(frozen=True, slots=True)
class TrainingPhoto:
    """RGBA pixels at halving sizes, alpha 0 on the backdrop. No outlines means unlabelled."""

    levels: Sequence[Image]
    outlines: Sequence[ConvexOutline]
    sample: Sample

    def view(self, to_image: Array, width: int, height: int) -> Image:
        """Return an RGBA view, read from the level nearest in scale."""
        step = math.sqrt(abs(np.linalg.det(to_image[:2, :2])))
        level = min(len(self.levels) - 1, max(0, math.ceil(math.log2(step / 1.45))))
        return resample(self.levels[level], to_image / 2**level, width, height)


def load_photos(samples: Sequence[Sample], outlines: Mapping[Path, Points]) -> list[TrainingPhoto]:
    """Load each image once, with its labelled outline if it has one, or else its ellipses."""
    rows = defaultdict(list)
    for sample in samples:
        rows[sample.image].append(sample)
    photos = []
    for path, group in rows.items():
        shapes = [ConvexOutline.of(row.ear, outlines.get(path)) for row in group if row.ear]
        image = load_image(path)
        photos.append(make_photo(image, _foreground(image, shapes), shapes, group[0]))
    return photos


def make_photo(
    image: Image, alpha: Image, outlines: Sequence[ConvexOutline], sample: Sample
) -> TrainingPhoto:
    """Return a photo of RGB pixels and their opacity."""
    levels = [np.dstack([image, alpha])]
    while min(levels[-1].shape[:2]) > 40:
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return TrainingPhoto(levels, outlines, sample)


def _foreground(image: Image, outlines: Sequence[ConvexOutline]) -> Image:
    """Key out what is pale, close in hue to the top corner, and joined to the image's edge."""
    lab = cv2.cvtColor(cv2.blur(image, (3, 3)), cv2.COLOR_RGB2LAB)
    light, a, b = np.median(lab[8:24, 16:32].reshape(-1, 3), axis=0)
    pale = cv2.inRange(lab, np.array([0.68 * light, a - 5, b - 7]), np.array([255, a + 5, b + 7]))
    for outline in outlines:
        cv2.fillConvexPoly(pale, np.rint(outline.points).astype(np.int32), (0,))
    count, regions = cv2.connectedComponents(pale)
    opacity = np.full(count, 255, np.uint8)
    opacity[np.concatenate([regions[8], regions[-8], regions[:, 12], regions[:, -12]])] = 0
    opacity[0] = 255
    return cv2.blur(
        cv2.erode(np.take(opacity, np.asarray(regions, int)), np.ones((3, 3), np.uint8)), (3, 3)
    )
