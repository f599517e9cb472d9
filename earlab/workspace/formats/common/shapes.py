"""Other tools' shapes as ellipses. `top` is a stashed angle, which tells which end is the top."""

import math
from collections.abc import Sequence

import numpy as np

from earlab.core.arrays import Points
from earlab.core.errors import EarLabError
from earlab.core.geometry import Box, Ellipse, ellipse_of_outline, wrap_angle
from earlab.workspace.formats.common.text import number

_UNTOUCHED_DEGREES = 1.0
_ROUND = 0.002
_ON_AN_ELLIPSE = 0.03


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


def from_polygon(points: Points, top: float | None = None) -> Ellipse | Box:
    """Return an outline's ellipse: the one that its points lie on, or else that of its moments.

    Four points are taken for a rectangle.
    """
    if len(points) < 3:
        raise EarLabError(f"an outline needs 3 points or more, not {len(points)}")
    if len(distinct := np.unique(points, axis=0)) == 4:
        upright = all(len(set(values)) == 2 for values in distinct.T)
        return box_around(distinct) if upright else from_corners(distinct, top)
    fitted = fit_ellipse(points, top)
    if fitted and np.abs(np.hypot(*fitted.to_frame(points).T) - 1).max() < _ON_AN_ELLIPSE:
        return fitted
    return ellipse_of_outline(points, top or 0)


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


def run_ends(counts: Sequence[object], length: float) -> Points:
    """Return the ends of a run-length mask's runs, as pixel centres (line, place along it).

    `counts` alternate between background and mask, in lines of `length` pixels.
    """
    edges = np.cumsum([number(count, "a run's length") for count in counts])
    starts, stops = edges[0:-1:2], edges[1::2]
    if length < 1 or not (filled := stops > starts).any():
        raise EarLabError("the mask is empty")
    first, last = starts[filled], stops[filled] - 1
    line_ends = np.minimum(last, first // length * length + length - 1)
    line_starts = np.maximum(first, last // length * length)
    ends = np.concatenate([first, last, line_ends, line_starts])
    centres: Points = np.column_stack(np.divmod(ends, length)) + 0.5
    return centres


def box_around(points: Points) -> Box:
    """Return the axis-aligned box of some points."""
    if len(points) < 2:
        raise EarLabError("a box needs two corners")
    return Box(*points.min(axis=0).tolist(), *points.max(axis=0).tolist())


def direction(vector: Points) -> float:
    """Return a vector's direction in degrees clockwise from image-up."""
    return math.degrees(math.atan2(vector[0], -vector[1]))


def as_points(values: Sequence[object]) -> Points:
    """Return the points in a flat list ``x, y, x, y, ...``."""
    if len(values) % 2:
        raise EarLabError(f"{len(values)} numbers do not make pairs of x and y")
    return np.array([number(value, "a coordinate") for value in values]).reshape(-1, 2)
