"""Putting an image's shapes together as labels: ears with their parts, and all else kept."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count

import numpy as np

from earlab.core.arrays import Points
from earlab.core.errors import EarLabError
from earlab.core.geometry import Box, Ellipse, ellipse_of_outline, polygon_dice
from earlab.workspace.formats.common import ellipses, masks
from earlab.workspace.formats.common.classes import is_ear, side_of
from earlab.workspace.formats.common.document import Size
from earlab.workspace.formats.common.fields import (
    GROUP,
    STASHED_ELLIPSE,
    Fields,
    details_in,
    numbers_in,
    says_no_ear,
    stashed_angle,
)
from earlab.workspace.formats.common.shape import COVERED, REGIONS, Shape
from earlab.workspace.labels.label import Label
from earlab.workspace.labels.marks import Mask, OtherShape, Point, as_polygon

_ROUND_KINDS = ("ellipse", "rotated box")
_SAME_OBJECT_DICE = 0.7
_REACH = 0.15  # How far outside an ear's box its points may lie, as a share of its length.
_UNCHANGED_PIXELS = 0.1
_FOLLOWS = 0.03  # Of the half length.
_RECTANGLE_SKEW = 0.03


def assemble(
    shapes: Sequence[Shape],
    image_fields: Mapping[str, str],
    ear_classes: Collection[str],
    size: Size,
    notes: Counter[str],
) -> list[Label]:
    """Return an image's labels. Shapes of `ear_classes`, and those with no class, make the ears.

    An ear takes in the shapes that the file groups with it, a box round it, and the points on it.
    Every other shape is kept on the first label.
    """
    usable = [shape for shape in shapes if not shape.is_empty()]
    notes["stray shapes with too few points passed over"] += len(shapes) - len(usable)
    ears: list[_Ear] = []
    rest = []
    for shape in sorted(usable, key=lambda shape: shape.kind == "box"):
        if shape.kind not in REGIONS or (shape.name and shape.name not in ear_classes):
            rest.append(shape)
        elif host := next((ear for ear in ears if ear.is_also(shape)), None):
            host.add(shape)
        else:
            ears.append(_Ear(shape))
    others = [shape for shape in rest if not _attach(shape, ears, ear_classes)]
    others.sort(key={shape: index for index, shape in enumerate(usable)}.__getitem__)
    groups = Counter(each.group for each in [*others, *(ear.shapes[0] for ear in ears)])
    several = len(ear_classes) > 1
    labels = [ear.label(image_fields, size, groups, several) for ear in ears]
    if not labels:
        fields = dict(image_fields)
        labels = [Label(no_ear=says_no_ear(fields), **details_in(fields))]
    if others:
        labels[0] = replace(labels[0], shapes=_kept(others))
    return labels


def ellipse_of_region(outline: Points, mask: Mask | None, top: float | None) -> Ellipse | None:
    """Return the ellipse that an ear's outline gives, or else its mask."""
    if len(outline):
        return ellipses.from_polygon(outline, top)
    try:
        return ellipse_of_outline(masks.centre_points(mask), top or 0) if mask else None
    except EarLabError:  # It is a single line of pixels.
        return None


def is_set_apart(ellipse: Ellipse, outline: Points) -> bool:
    """Say whether an ellipse was set by itself, since it is not the one that its outline gives."""
    followed = ellipse_of_outline(outline, ellipse.angle)
    return ellipses.distance(ellipse, followed) > _FOLLOWS * ellipse.semi_major


class _Ear:
    """The shapes of one ear."""

    def __init__(self, shape: Shape) -> None:
        self.shapes = [shape, *shape.parts]
        self.points = dict(shape.keypoints)
        self._joined = False

    @cached_property
    def box(self) -> Box:
        return masks.box_round(*(shape.box() for shape in self.shapes if not shape.is_empty()))

    def is_also(self, shape: Shape) -> bool:
        """Say whether a region is another view or piece of this ear."""
        first = self.shapes[0]
        if shape.name != first.name or shape.parts:
            return False
        if shape.kind in _ROUND_KINDS and self._of_kind(*_ROUND_KINDS):
            return False
        if shape.kind == "box" and self._of_kind("box"):
            return False
        if shape.group and first.group:
            # A group may also be a whole person, whose other ear is far away.
            return shape.group == first.group and masks.are_close(self.box, shape.box())
        if shape.kind != "box" or not masks.are_close(self.box, shape.box()):
            return False
        return polygon_dice(self.box.corners(), shape.box().corners()) > _SAME_OBJECT_DICE

    def add(self, shape: Shape) -> None:
        """Take in a region."""
        self.box = masks.box_round(self.box, shape.box())
        self.shapes.append(shape)
        self.points |= shape.keypoints
        self._joined = True

    def add_points(self, points: Mapping[str, Point]) -> None:
        """Take in named points."""
        self.points |= points
        self._joined = True

    def reaches(self, x: float, y: float) -> bool:
        """Say whether a place is on this ear."""
        left, top, right, bottom = self.box
        reach = _REACH * max(right - left, bottom - top)
        return left - reach <= x <= right + reach and top - reach <= y <= bottom + reach

    def label(
        self, image_fields: Mapping[str, str], size: Size, groups: Counter[str], several: bool
    ) -> Label:
        """Return the ear's label. `groups` counts the image's objects in each group."""
        name, fields = self.shapes[0].name, dict(image_fields)
        for shape in reversed(self.shapes):
            if shape.name != COVERED:
                fields |= shape.fields
        if self._joined and groups[fields.get(GROUP, "")] == 1:
            fields.pop(GROUP, None)  # It only held this ear's shapes together.
        if name and several and not is_ear(name):
            fields.setdefault("class", name)
        details = details_in(fields)
        details["side"] = details["side"] or side_of(name)

        ellipse, outline, mask, box = self._geometry(fields, size)
        covered = [_pixels(shape, size) for shape in self.shapes if shape.name == COVERED]
        if ellipse:
            ellipses.refuse_fractions(ellipse.values()[:4])
        elif box:
            ellipses.refuse_fractions(box)
        return Label(
            ellipse=ellipse,
            outline=as_polygon(outline) if len(outline) else (),
            points=self.points,
            mask=mask,
            covered=masks.union(covered),
            box=box,
            hint=None if ellipse else box or self.box,
            ellipse_fixed=bool(ellipse and len(outline) > 4 and is_set_apart(ellipse, outline)),
            **details,
        )

    def _of_kind(self, *kinds: str) -> list[Shape]:
        return [
            shape
            for shape in self.shapes
            if shape.kind in kinds and shape.name != COVERED and not shape.is_empty()
        ]

    def _geometry(
        self, fields: Fields, size: Size
    ) -> tuple[Ellipse | None, Points, Mask | None, Box | None]:
        top = stashed_angle(fields)
        ellipse = next((shape.as_ellipse() for shape in self._of_kind(*_ROUND_KINDS)), None)
        for names in (ellipses.AXIS_ENDS_BESIDE_POINTS, ellipses.AXIS_ENDS):
            if not ellipse and all(name in self.points for name in names):
                ellipse = ellipses.from_axis_ends([self.points.pop(name)[:2] for name in names])
        box = next((shape.box() for shape in self._of_kind("box")), None)
        polygons, pixels = self._of_kind("polygon"), self._of_kind("mask")
        outline: Points = np.empty((0, 2))
        if pixels:
            polygons = [x for x in polygons if not _traces(x.points, pixels[0].mask)]
        if len(polygons) != 1:
            pixels += polygons  # An outline is one polygon, so an ear in pieces is a mask.
        elif stood_for := ellipses.from_stand_in(polygons[0].points):
            ellipse = ellipse or stood_for
        elif _is_upright_box(polygons[0].points):
            box = box or polygons[0].box()
        elif len(corners := polygons[0].points) == 4 and ellipses.skew(corners) < _RECTANGLE_SKEW:
            ellipse = ellipse or ellipses.from_corners(corners, top)
        else:
            outline = polygons[0].points
        mask = masks.union([_pixels(shape, size) for shape in pixels])
        ellipse = ellipse or self._stashed(fields) or ellipse_of_region(outline, mask, top)
        if not ellipse and self.points.keys() == set(ellipses.IBUG_NAMES):
            ellipse = ellipses.from_ibug(
                np.array([self.points[x][:2] for x in ellipses.IBUG_NAMES])
            )
        if box and ellipse and _same_box(box, region_box(ellipse, outline, mask)):
            box = None  # It says no more than the region does, and should follow an edit of that.
        return ellipse, outline, mask, box

    def _stashed(self, fields: Fields) -> Ellipse | None:
        """Return the ellipse that an export noted, unless the shape has been edited since."""
        values = numbers_in(fields.get(STASHED_ELLIPSE, ""), 9)
        if values and _same_box(Box(*values[5:]), self.shapes[0].box()):
            return Ellipse(*values[:5])
        return None


def region_box(ellipse: Ellipse, outline: Points, mask: Mask | None) -> Box:
    """Return the box round an ear's outline, or else its mask, or else its ellipse."""
    if len(outline):
        return ellipses.box_around(outline)
    return ellipses.box_around(masks.edge_points(mask)) if mask else ellipse.box()


def _attach(shape: Shape, ears: list[_Ear], ear_classes: Collection[str]) -> bool:
    """Give points or a covered part to their ear, and say whether they have one."""
    is_covered = shape.name == COVERED and shape.kind in REGIONS
    of_ear_class = not shape.name or shape.name in ear_classes
    if not (is_covered or (shape.kind == "points" and (of_ear_class or len(shape.points) == 1))):
        return False
    x, y = shape.box().corners().mean(axis=0)
    hosts = [ear for ear in ears if shape.group and ear.shapes[0].group == shape.group]
    if len(hosts) != 1 or not masks.are_close(hosts[0].box, shape.box()):
        hosts = [ear for ear in hosts or ears if ear.reaches(x, y)]
    host = min(hosts, key=lambda ear: math.dist(ear.box.corners().mean(0), (x, y)), default=None)
    if is_covered:
        if host:
            host.add(shape)
        return host is not None
    points = _named(shape, host.points if host else {}, of_ear_class)
    if host and not points.keys() & host.points.keys():
        host.add_points(points)
        if of_ear_class:
            host.shapes.append(shape)  # For its fields.
    elif of_ear_class:
        ears.append(_Ear(replace(shape, keypoints=points)))
    else:
        return False
    return True


def _named(shape: Shape, taken: Collection[str], by_number: bool) -> dict[str, Point]:
    """Return a shape's points by name: their own, their class's, or the next free numbers."""
    free = (name for name in map(str, count(1)) if name not in taken)
    visible = shape.fields.get("occlusion", "none") == "none"
    points = {
        next(free) if by_number else shape.name: Point(x, y, visible)
        for x, y in shape.points.tolist()
    }
    return points | dict(shape.keypoints)


def _kept(shapes: list[Shape]) -> tuple[OtherShape, ...]:
    """Return other classes' shapes. A single point becomes a keypoint of its group's region."""
    hosts = {x.group: replace(x) for x in reversed(shapes) if x.group and x.kind in REGIONS}
    members = Counter(shape.group for shape in shapes if shape.kind in REGIONS)
    kept: list[Shape] = []
    for number, shape in enumerate(shapes, 1):
        host = hosts.get(shape.group) if members[shape.group] == 1 else None
        is_point = shape.kind == "points" and len(shape.points) == 1
        if host and is_point and shape.name not in host.keypoints:
            host.keypoints = {**host.keypoints, **_named(shape, (), by_number=False)}
        elif pieces := [x for x in shape.parts if x.kind == "polygon" and not x.is_empty()]:
            fields = {GROUP: str(number)} | shape.fields
            kept += [replace(piece, fields=fields) for piece in (shape, *pieces)]
        else:
            kept.append(host if host and shape.kind in REGIONS else shape)
    return tuple(shape.kept() for shape in kept)


def _pixels(shape: Shape, size: Size) -> Mask | None:
    return shape.mask if shape.kind == "mask" else masks.fill(shape.as_polygon(), size)


def _traces(polygon: Points, mask: Mask | None) -> bool:
    """Say whether a polygon is only the edge of a mask, as an export adds it."""
    return mask is not None and np.array_equal(polygon, masks.outline(mask))


def _is_upright_box(points: Points) -> bool:
    if len(points) > 5:
        return False
    distinct = set(map(tuple, points.tolist()))
    return len(distinct) == 4 and all(len(set(values)) == 2 for values in points.T.tolist())


def _same_box(first: Box, second: Box) -> bool:
    return all(abs(a - b) <= _UNCHANGED_PIXELS for a, b in zip(first, second, strict=True))
