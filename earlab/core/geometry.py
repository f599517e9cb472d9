"""Ellipses, ears and their overlap, in pixels of the upright image (x right, y down)."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import cv2
import numpy as np

from earlab.core.arrays import Array, Points
from earlab.core.errors import EarLabError

Side = Literal["left", "right"]
SIDES: tuple[Side, Side] = ("left", "right")


class Box(NamedTuple):
    """An axis-aligned rectangle."""

    left: float
    top: float
    right: float
    bottom: float

    def corners(self) -> Points:
        """Return the corners clockwise from the top left."""
        left, top, right, bottom = self
        return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


@dataclass(frozen=True, slots=True)
class Ellipse:
    """An ear's outline. The top-left pixel's centre is (0.5, 0.5).

    Parameters
    ----------
    cx, cy : float
        Centre.
    semi_major, semi_minor : float
        Half axes: lobe to top, and front to back.
    angle : float
        Degrees clockwise from image-up to the lobe-to-top direction, wrapped to (-180, 180].
    """

    cx: float
    cy: float
    semi_major: float
    semi_minor: float
    angle: float

    def __post_init__(self) -> None:
        for name in ("cx", "cy", "semi_major", "semi_minor", "angle"):
            value = float(getattr(self, name))
            if not abs(value) < 1e7:
                raise EarLabError(f"an ellipse's {name} cannot be {value}")
            object.__setattr__(self, name, value)
        if min(self.semi_major, self.semi_minor) <= 0:
            raise EarLabError("an ellipse's half axes must be above zero")
        if not -180 < self.angle <= 180:
            object.__setattr__(self, "angle", wrap_angle(self.angle))

    def values(self) -> tuple[float, float, float, float, float]:
        """Return ``(cx, cy, semi_major, semi_minor, angle)``."""
        return self.cx, self.cy, self.semi_major, self.semi_minor, self.angle

    def frame(self) -> Array:
        """Return the 2x3 map from the ear's own frame to the image.

        In that frame the ellipse is the unit circle and the top of the ear is (0, -1).
        """
        sin, cos = math.sin(math.radians(self.angle)), math.cos(math.radians(self.angle))
        return np.array(
            [
                [self.semi_minor * cos, -self.semi_major * sin, self.cx],
                [self.semi_minor * sin, self.semi_major * cos, self.cy],
            ]
        )

    def to_image(self, points: Points) -> Points:
        """Map points from the ear's own frame to the image."""
        return transform_points(self.frame(), points)

    def to_frame(self, points: Points) -> Points:
        """Map points from the image to the ear's own frame."""
        return transform_points(cv2.invertAffineTransform(self.frame()), points)

    def outline(self, count: int = 64) -> Points:
        """Return `count` points on the ellipse, clockwise from the top."""
        turn = np.linspace(0, 2 * np.pi, count, endpoint=False)
        return self.to_image(np.column_stack([np.sin(turn), -np.cos(turn)]))

    def corners(self) -> Points:
        """Return the enclosing rectangle's corners, clockwise from the ear's top left."""
        return self.to_image(Box(-1, -1, 1, 1).corners())

    def box(self) -> Box:
        """Return the tight axis-aligned box."""
        half_width, half_height = np.hypot(*self.frame()[:, :2].T).tolist()
        return Box(
            self.cx - half_width, self.cy - half_height, self.cx + half_width, self.cy + half_height
        )

    def transformed(self, matrix: Array) -> Self:
        """Return this ellipse under a 2x3 similarity. An `Ear` keeps its side, even if mirrored."""
        linear = matrix[:2, :2] @ self.frame()[:, :2]
        cx, cy = transform_points(matrix, np.array([self.cx, self.cy]))
        semi_minor, semi_major = np.hypot(*linear)
        angle = math.degrees(math.atan2(-linear[0, 1], linear[1, 1]))
        return replace(
            self, cx=cx, cy=cy, semi_major=semi_major, semi_minor=semi_minor, angle=angle
        )


@dataclass(frozen=True, slots=True)
class Ear(Ellipse):
    """An ellipse with the subject's own side, where known, and the chance that it is an ear.

    Upright, a left ear has the face to its left in the image.

    Parameters
    ----------
    side : "left" or "right", optional
        The subject's own side.
    confidence : float
        The chance that it is an ear, from 0 to 1.
    fit : float, optional
        The expected Dice overlap with the true ellipse. None unless a locator judged it.
    covered : float, optional
        The share of the ear that is hidden or outside the frame. None unless a locator judged it.
    """

    side: Side | None = None
    confidence: float = 1.0
    fit: float | None = None
    covered: float | None = None

    @classmethod
    def of(cls, values: Array, side: Side | None = None, confidence: float = 1.0) -> Self:
        """Return the ear whose `values` are a row of five numbers."""
        cx, cy, semi_major, semi_minor, angle = values
        return cls(cx, cy, semi_major, semi_minor, angle, side, confidence)


def opposite(side: Side) -> Side:
    """Return the other side."""
    return "right" if side == "left" else "left"


def wrap_angle(degrees: float) -> float:
    """Return the same direction in (-180, 180]."""
    wrapped = math.remainder(degrees, 360)
    return 180.0 if wrapped == -180 else wrapped


def transform_points(matrix: Array, points: Points) -> Points:
    """Apply a 2x3 (or 3x3) affine map."""
    moved: Points = np.asarray(points) @ matrix[:2, :2].T + matrix[:2, 2]
    return moved


def polygon_dice(first: Points, second: Points) -> float:
    """Return ``2 |A ∩ B| / (|A| + |B|)`` of two convex polygons."""
    # OpenCV's intersection fails where edges nearly coincide, so sum thin upright strips.
    corners = np.sort(np.concatenate([first[:, 0], second[:, 0]]))
    edges = np.interp(np.arange(8 * len(corners) - 7) / 8, np.arange(len(corners)), corners)
    xs, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    (low_a, high_a), (low_b, high_b) = _spans(first, xs), _spans(second, xs)
    shared = (np.minimum(high_a, high_b) - np.maximum(low_a, low_b)).clip(0) @ widths
    return float(2 * shared / ((high_a - low_a + high_b - low_b) @ widths or 1))


def _spans(polygon: Points, xs: Array) -> tuple[Array, Array]:
    """Return a convex polygon's least and greatest y at each x; both 0 beyond it."""
    start = polygon[:, 0].argmin()
    ring = np.concatenate([polygon[start:], polygon[: start + 1]])
    turn = ring[:, 0].argmax()
    chains = ring[: turn + 1], ring[turn:][::-1]
    one, other = (np.interp(xs, chain[:, 0], chain[:, 1], 0, 0) for chain in chains)
    return np.minimum(one, other), np.maximum(one, other)


def dice(first: Ellipse, second: Ellipse) -> float:
    """Return the Dice overlap of two ellipses."""
    return polygon_dice(first.outline(), second.outline())


def ellipse_of_outline(points: Points, towards: float = 0.0) -> Ellipse:
    """Return the ellipse with the centre and second moments of the points' convex hull.

    Of the long axis's two ends, the top is the one nearer the direction `towards`, in degrees.
    """
    origin = points.mean(axis=0)
    moments = cv2.moments(cv2.convexHull((points - origin).astype(np.float32)))
    area = moments["m00"]
    if not area > 1e-6:
        raise EarLabError("the outline encloses no area")
    spread = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    variances, axes = np.linalg.eigh(spread / area)
    angle = math.degrees(math.atan2(axes[0, 1], -axes[1, 1]))
    if not -90 < wrap_angle(angle - towards) <= 90:
        angle += 180
    semi_minor, semi_major = 2 * np.sqrt(variances.clip(0))
    cx, cy = origin + np.array([moments["m10"], moments["m01"]]) / area
    return Ellipse(cx, cy, semi_major, semi_minor, angle)
