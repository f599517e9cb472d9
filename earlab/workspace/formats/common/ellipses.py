"""Other tools' shapes as ellipses. `top` is a stashed angle, which tells which end is the top."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from earlab.core.arrays import Points
from earlab.core.errors import EarLabError
from earlab.core.geometry import Box, Ellipse, ellipse_of_outline, wrap_angle
from earlab.workspace.formats.common.text import number

AXIS_ENDS = ("top", "minor_cw", "lobe", "minor_ccw")
"""The keypoints that carry a whole ellipse, clockwise from the top of the ear."""

AXIS_ENDS_BESIDE_POINTS = tuple(f"ellipse_{name}" for name in AXIS_ENDS)
"""Their names after an ear's own points, which may have a ``top`` or a ``lobe`` too."""

IBUG_NAMES = tuple(str(count) for count in range(1, 56))
_STAND_IN = Ellipse(0, 0, 1, 1, 0).outline(32)
_HELIX, _LOBE = slice(0, 20), slice(14, 20)
_LARGEST_FRACTION = 1.5
_UNTOUCHED_DEGREES = 1.0
_ROUND = 0.002
_ON_AN_ELLIPSE = 0.03
_WIDEST_GAP = 65  # Degrees. Five points, which always lie on a conic, leave at least 72.


def from_axes(
    cx: float, cy: float, rx: float, ry: float, rotation: float, top: float | None = None
) -> Ellipse:
    """Return an ellipse whose half axes `rx` and `ry` are turned clockwise by `rotation` degrees.

    The long axis runs from lobe to top, unless `top` lies along the short one.
    """
    if top is not None and math.isclose(rx, ry, rel_tol=_ROUND):
        rotation = top
    elif top is not None and abs(math.remainder(top - rotation, 90)) < _UNTOUCHED_DEGREES:
        if abs(math.remainder(top - rotation, 180)) > 45:
            rx, ry, rotation = ry, rx, rotation + 90
    elif rx > ry:
        rx, ry, rotation = ry, rx, rotation + 90
    if not -90 < round(wrap_angle(rotation - (top or 0)), 3) <= 90:
        rotation += 180
    return Ellipse(cx, cy, ry, rx, rotation)


def from_corners(corners: Points, top: float | None = None) -> Ellipse:
    """Return the ellipse inside a turned rectangle, whose corners may come in any order."""
    if len(corners) != 4:
        raise EarLabError(f"a turned rectangle has 4 corners, not {len(corners)}")
    cx, cy = centre = corners.mean(axis=0)
    a, b, c, d = corners[np.argsort(np.arctan2(*(corners - centre).T))]
    short, long = sorted([(a + b - c - d) / 4, (b + c - d - a) / 4], key=lambda x: x @ x)
    return from_axes(cx, cy, math.hypot(*short), math.hypot(*long), direction(long), top)


def from_polygon(points: Points, top: float | None = None) -> Ellipse:
    """Return an outline's ellipse: the one that its points lie on, or else that of its moments.

    Four points are taken for a rectangle.
    """
    if len(points) <= 5 and len(distinct := np.unique(points, axis=0)) == 4:
        return from_corners(distinct, top)
    fitted = fit_ellipse(points, top)
    return fitted if fitted and _go_round(points, fitted) else ellipse_of_outline(points, top or 0)


def _go_round(points: Points, ellipse: Ellipse) -> bool:
    """Say whether points lie on an ellipse, all the way round. An ear's front is often straight."""
    x, y = ellipse.to_frame(points).T
    turns = np.sort(np.degrees(np.arctan2(x, y)))
    widest_gap = np.diff(turns, append=turns[0] + 360).max()
    return bool(np.abs(np.hypot(x, y) - 1).max() < _ON_AN_ELLIPSE and widest_gap < _WIDEST_GAP)


def from_axis_ends(ends: Sequence[Sequence[float]]) -> Ellipse:
    """Return the ellipse through four (x, y), in the order of `AXIS_ENDS`."""
    top, clockwise, lobe, anticlockwise = ends
    cx, cy = (top[0] + lobe[0]) / 2, (top[1] + lobe[1]) / 2
    semi_major, semi_minor = math.dist(top, lobe) / 2, math.dist(clockwise, anticlockwise) / 2
    return Ellipse(cx, cy, semi_major, semi_minor, direction((top[0] - cx, top[1] - cy)))


def stand_in(ellipse: Ellipse) -> Points:
    """Return the polygon that stands for an ellipse in a format that has none."""
    return ellipse.to_image(_STAND_IN)


def from_stand_in(points: Points) -> Ellipse | None:
    """Return the ellipse that a polygon stands for, if it is one that EarLab wrote as a polygon."""
    if len(points) != len(_STAND_IN):
        return None
    ends = points[:: len(points) // 4].tolist()
    if ends[0] == ends[2] or ends[1] == ends[3]:
        return None
    ellipse = from_axis_ends(ends)
    return ellipse if np.abs(stand_in(ellipse) - points).max() < 0.03 else None


def from_ibug(points: Points) -> Ellipse:
    """Return the ellipse of the outer helix among iBUG's 55 landmarks."""
    top = direction(points[_HELIX].mean(axis=0) - points[_LOBE].mean(axis=0))
    fitted = fit_ellipse(points[_HELIX]) or ellipse_of_outline(points[_HELIX])
    upside_down = abs(wrap_angle(fitted.angle - top)) > 90
    return replace(fitted, angle=fitted.angle + 180) if upside_down else fitted


def distance(first: Ellipse, second: Ellipse) -> float:
    """Return how far apart two ellipses' corresponding corners are at most, in pixels."""
    return float(np.abs(first.corners() - second.corners()).max())


def skew(corners: Points) -> float:
    """Return how far four points are from a parallelogram, as a share of their extent."""
    a, b, c, d = corners[np.argsort(np.arctan2(*(corners - corners.mean(axis=0)).T))]
    return float(np.abs(a + c - b - d).max() / max(np.ptp(corners, axis=0).max(), 1e-9))


def fit_ellipse(points: Points, top: float | None = None) -> Ellipse | None:
    """Return the least-squares conic through points, if it is an ellipse of about their size."""
    origin, scale = points.mean(axis=0), max(np.ptp(points, axis=0).max(), 1e-9)
    x, y = ((points - origin) / scale).T
    terms = np.column_stack([x * x, 2 * x * y, y * y, 2 * x, 2 * y])
    (a, b, c, d, e), _, rank, _ = np.linalg.lstsq(terms, np.ones(len(x)))
    form = np.array([[a, b], [b, c]])
    curvatures, axes = np.linalg.eigh(form)
    if rank < 5 or curvatures[0] < 0.5:
        return None
    centre = np.linalg.solve(form, [-d, -e])
    long, short = scale * np.sqrt((1 + centre @ form @ centre) / curvatures)
    cx, cy = origin + scale * centre
    return from_axes(cx, cy, short, long, direction(axes[:, 0]), top)


def box_around(points: Points) -> Box:
    """Return the axis-aligned box of some points."""
    return Box(*points.min(axis=0).tolist(), *points.max(axis=0).tolist())


def refuse_fractions(values: Iterable[float]) -> None:
    """Refuse an ear's coordinates that can only be fractions of the image's size."""
    if max(map(abs, values)) <= _LARGEST_FRACTION:
        raise EarLabError(
            "the coordinates run from 0 to 1, but should be pixels: "
            "multiply them by the image's width and height"
        )


def direction(vector: Points | tuple[float, float]) -> float:
    """Return a vector's direction in degrees clockwise from image-up."""
    return math.degrees(math.atan2(vector[0], -vector[1]))


def as_points(values: Sequence[object]) -> Points:
    """Return the points in a flat list ``x, y, x, y, ...``."""
    if len(values) % 2:
        raise EarLabError(f"{len(values)} numbers do not make pairs of x and y")
    return np.array([number(value, "a coordinate") for value in values]).reshape(-1, 2)
