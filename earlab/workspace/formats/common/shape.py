"""A shape as annotation tools have it. Readers give these, and writers take them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from earlab.core.arrays import Points
from earlab.core.errors import EarLabError
from earlab.core.geometry import Box, Ellipse
from earlab.workspace.formats.common import ellipses
from earlab.workspace.formats.common.fields import GROUP, Fields, stashed_angle
from earlab.workspace.formats.common.masks import edge_points
from earlab.workspace.formats.common.text import number
from earlab.workspace.labels.marks import Mask, OtherShape, Point

REGIONS = frozenset({"ellipse", "rotated box", "polygon", "mask", "box"})
"""The kinds of shape that have an area."""

COVERED = "covered_part"
"""The class of the part of an ear that is hidden."""

_NO_POINTS: Points = np.empty((0, 2))


@dataclass(slots=True, eq=False)
class Shape:
    """One shape of any class, in pixels.

    Parameters
    ----------
    name : str
        Its class, if the format has classes.
    kind, points, mask, keypoints
        As in `OtherShape`, except that an ellipse or a rotated box may have `ellipse` in place of
        its corners.
    fields : dict
        Its attributes, from `read_fields`.
    parts : sequence of Shape
        Other shapes that the file gives for the same object, such as its box.
    """

    name: str
    kind: str
    points: Points = field(default_factory=lambda: _NO_POINTS)
    fields: Fields = field(default_factory=dict)
    ellipse: Ellipse | None = None
    mask: Mask | None = None
    keypoints: Mapping[str, Point] = field(default_factory=dict)
    parts: Sequence["Shape"] = ()
    _is_flat: bool | None = field(default=None, init=False)

    @property
    def group(self) -> str:
        """What it shares with the other shapes of one object or person, or nothing."""
        return self.fields.get(GROUP, "")

    def corners(self) -> Points:
        """Return the points that an `OtherShape` of this kind has."""
        return self.ellipse.corners() if self.ellipse else self.points

    def as_ellipse(self) -> Ellipse:
        """Return an ellipse, or the one inside a rotated box."""
        return self.ellipse or ellipses.from_corners(self.points, stashed_angle(self.fields))

    def as_polygon(self) -> Points:
        """Return the edge of a region other than a mask."""
        if self.kind == "ellipse":
            return ellipses.stand_in(self.as_ellipse())
        return self.box().corners() if self.kind == "box" else self.corners()

    def box(self) -> Box:
        """Return the upright box round anything but a tag."""
        if self.mask:
            return ellipses.box_around(edge_points(self.mask))
        if self.kind == "ellipse":
            return self.as_ellipse().box()
        if len(corners := self.corners()):
            return ellipses.box_around(corners)
        return ellipses.box_around(np.array([point[:2] for point in self.keypoints.values()]))

    def is_empty(self) -> bool:
        """Say whether it has too few points to be of its kind, as a stray click leaves."""
        if self.kind == "tag" or self.ellipse or self.mask:
            return False
        if self.kind not in REGIONS:
            return not (len(self.points) or self.keypoints)
        if len(self.points) < 2:
            return True
        if self.kind == "box":
            (left, top), (right, bottom) = self.points[[0, -1]].tolist()
            return bool(left == right or top == bottom)
        if self._is_flat is None:
            self._is_flat = _lie_on_a_line(self.points)
        return self._is_flat

    def kept(self) -> OtherShape:
        """Return it as a label keeps a shape that is no ear."""
        points = tuple(map(tuple, self.corners().tolist()))
        return OtherShape(self.name, self.kind, points, self.mask, self.fields, self.keypoints)


def _lie_on_a_line(points: Points) -> bool:
    spread = points - points[0]
    x, y = spread[np.abs(spread).sum(axis=1).argmax()]
    return bool(np.abs(spread @ (y, -x)).max() < 1e-5)


def of_other(other: OtherShape) -> Shape:
    """Return the shape that a label has kept."""
    points, fields = np.reshape(other.points, (-1, 2)), dict(other.attributes)
    return Shape(other.name, other.kind, points, fields, None, other.mask, other.keypoints)


def of_axes(name: str, kind: str, axes: Sequence[float], fields: Fields) -> Shape:
    """Return an ellipse or a rotated box from ``(cx, cy, rx, ry, degrees clockwise)``."""
    cx, cy, rx, ry, rotation = axes
    if rx == 0 or ry == 0:
        return Shape(name, kind, fields=fields)
    ellipse = ellipses.from_axes(cx, cy, rx, ry, rotation, stashed_angle(fields))
    return Shape(name, kind, fields=fields, ellipse=ellipse)


def of_box(name: str, box: Sequence[float], fields: Fields, rotation: float = 0) -> Shape:
    """Return the box ``(left, top, right, bottom)``, turned clockwise about its centre."""
    left, right = sorted(box[0::2])
    top, bottom = sorted(box[1::2])
    if not rotation % 360:
        return Shape(name, "box", np.array([[left, top], [right, bottom]]), fields)
    axes = (left + right) / 2, (top + bottom) / 2, (right - left) / 2, (bottom - top) / 2, rotation
    return of_axes(name, "rotated box", axes, fields)


def read_keypoints(values: Sequence[Any], names: Sequence[str]) -> dict[str, Point]:
    """Return the points in triples of x, y and 0 for absent, 1 for hidden or 2 for visible.

    They are numbered from 1 unless `names` has a name for each.
    """
    if len(values) % 3:
        raise EarLabError(f"{len(values)} numbers do not make keypoints of x, y and visibility")
    count = len(values) // 3
    if len(names) != count or len(set(names)) != count:
        names = numbered(count)
    numbers = [number(value, "a keypoint") for value in values]
    triples = zip(names, numbers[0::3], numbers[1::3], numbers[2::3], strict=True)
    return {name: Point(x, y, flag != 1) for name, x, y, flag in triples if flag > 0}


def keypoint_triples(
    points: Mapping[str, Point], names: Sequence[str]
) -> list[tuple[float, float, int]]:
    """Return what `read_keypoints` reads."""
    found = map(points.get, names)
    return [
        (point.x, point.y, 2 if point.visible else 1) if point else (0, 0, 0) for point in found
    ]


def numbered(count: int) -> list[str]:
    """Return the names of points that a file leaves unnamed."""
    return [str(number) for number in range(1, count + 1)]
