"""Taking labels apart into the shapes that a format has. `assembling` puts them together again."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from earlab.core.arrays import Points
from earlab.core.geometry import Box
from earlab.workspace.formats.common import ellipses, masks
from earlab.workspace.formats.common.assembling import ellipse_of_region, region_box
from earlab.workspace.formats.common.classes import class_for
from earlab.workspace.formats.common.document import Item, Size
from earlab.workspace.formats.common.fields import (
    GROUP,
    PARTLY_HIDDEN,
    STASHED_ELLIPSE,
    Fields,
    fields_of,
    format_numbers,
)
from earlab.workspace.formats.common.shape import COVERED, REGIONS, Shape, of_box, of_other
from earlab.workspace.labels.label import Label, other_shapes
from earlab.workspace.labels.marks import Mask, Point

_SAME_PIXELS = 0.01


def is_marked(label: Label) -> bool:
    """Say whether a label marks an ear in any way: by an ellipse, a box or points."""
    if label.is_blank:
        return bool(given_box(label) or label.points or label.outline or label.mask)
    return label.ellipse is not None


def has_region(label: Label) -> bool:
    """Say whether a label tells which pixels are the ear."""
    return is_marked(label) and bool(label.ellipse or label.outline or label.mask)


def given_box(label: Label) -> Box | None:
    """Return the box that another tool gave. An ear that has only a hint has that."""
    box = label.box or (None if label.ellipse or label.points else label.hint)
    return box if box and box.left < box.right and box.top < box.bottom else None


def outline_of(label: Label) -> Points:
    """Return a label's outline as an array ``[point, 2]``, which may be empty."""
    return np.array(label.outline).reshape(-1, 2)


def box_of(label: Label) -> Box:
    """Return a marked ear's box: the one that was given, or the one round its region or points."""
    if box := given_box(label):
        return box
    if label.ellipse:
        return region_box(label.ellipse, outline_of(label), label.mask)
    if has_region(label):
        return ellipses.box_around(polygon_of(label))
    return ellipses.box_around(np.array([point[:2] for point in label.points.values()]))


def clipped(box: Box, size: Size) -> Box:
    """Return the part of a box that lies in an image."""
    return Box(*(min(max(value, 0), limit) for value, limit in zip(box, size * 2, strict=True)))


def polygon_of(label: Label) -> Points:
    """Return an ear's outline, or else that of its mask, or else its ellipse as a polygon."""
    if label.mask and not label.outline:
        return masks.outline(label.mask)
    if label.ellipse and not label.outline:
        return ellipses.stand_in(label.ellipse)
    return outline_of(label)


def mask_of(label: Label, size: Size) -> Mask | None:
    """Return an ear's own mask, or else the pixels inside its outline, or else its ellipse."""
    if label.ellipse and not (label.mask or label.outline):
        return masks.fill(label.ellipse.outline(256), size)
    return label.mask or masks.fill(outline_of(label), size)


def axis_ends(label: Label, names: Sequence[str] = ellipses.AXIS_ENDS) -> dict[str, Point]:
    """Return the four keypoints that carry a label's ellipse, if it has one."""
    ends = label.ellipse.outline(4).tolist() if label.ellipse else []
    return {name: Point(x, y) for name, (x, y) in zip(names, ends, strict=False)}


def stash(label: Label, written: Shape) -> Fields:
    """Return the field that notes an ear's ellipse, if the shape `written` would give another."""
    if not label.ellipse:
        return {}
    outline = written.points if written.kind == "polygon" else np.empty((0, 2))
    derived = ellipse_of_region(outline, written.mask, label.ellipse.angle)
    if derived and ellipses.distance(derived, label.ellipse) < _SAME_PIXELS:
        return {}
    return {STASHED_ELLIPSE: format_numbers([*label.ellipse.values(), *written.box()])}


def other_regions(item: Item) -> list[Shape]:
    """Return an image's shapes of other classes that have an area."""
    return [of_other(shape) for shape in other_shapes(item.labels) if shape.kind in REGIONS]


def shapes_of(item: Item, kinds: Collection[str]) -> list[Shape]:
    """Return all that an image's labels hold, as shapes of the `kinds` that a format has.

    The shapes of one object share a group. Each named point is a shape whose class is its name.
    """
    others = [of_other(shape) for shape in other_shapes(item.labels)]
    objects = [_ear_shapes(label, kinds) for label in item.ears]
    objects += [[*_as_kinds(shape, kinds), *_point_shapes(shape.keypoints)] for shape in others]
    taken = {shape.group for shapes in objects for shape in shapes}
    free = (group for group in map(str, count(1)) if group not in taken)
    for shapes in objects:
        if len(shapes) > 1:
            group = shapes[0].group or next(free)
            for shape in shapes:
                shape.fields = shape.fields | {GROUP: group}
    return [shape for shapes in objects for shape in shapes]


def split_group(shape: Shape) -> tuple[int | None, Fields]:
    """Return a shape's group, for a format that numbers them, and its other fields."""
    fields = dict(shape.fields)
    is_number = shape.group.isascii() and shape.group.isdecimal() and len(shape.group) < 10
    return (int(fields.pop(GROUP)) if is_number else None), fields


def ordered_names(lists: Iterable[Iterable[str]], scheme: Sequence[str] = ()) -> list[str]:
    """Return the names of some ears' points in one order. A `scheme` that they use comes whole.

    Examples
    --------
    >>> ordered_names([["a", "c"], ["a", "b", "c"]]), ordered_names([["3", "1"]])
    (['a', 'b', 'c'], ['1', '2', '3'])
    """
    order: list[str] = []
    for names in dict.fromkeys(map(tuple, lists)):
        place = len(order)
        for name in reversed(names):
            if name not in order:
                order.insert(place, name)
            place = order.index(name)
    if set(order) & set(scheme):
        return [*scheme, *(name for name in order if name not in scheme)]
    numbers = list(map(str, range(1, 1000)))
    if order and set(order) <= set(numbers):
        return numbers[: max(map(int, order))]
    return order


def _ear_shapes(label: Label, kinds: Collection[str]) -> list[Shape]:
    name, shapes = class_for(label.side), []
    if label.ellipse and "ellipse" in kinds:
        shapes.append(Shape(name, "ellipse", ellipse=label.ellipse))
    has_mask = label.mask and "mask" in kinds
    if label.outline or (label.mask and not has_mask):
        shapes.append(Shape(name, "polygon", polygon_of(label)))
    if has_mask:
        shapes.append(Shape(name, "mask", mask=label.mask))
    if has_mask and not label.outline and "ellipse" not in kinds:
        # Many readers skip masks, and would then see no ear at all.
        shapes.append(Shape(name, "polygon", polygon_of(label)))
    fields = fields_of(label)
    if label.ellipse and not shapes:
        shapes.append(Shape(name, "polygon", polygon_of(label)))
    elif shapes and "ellipse" not in kinds:
        fields |= stash(label, shapes[0])
    if given_box(label) or not shapes:
        shapes.append(of_box(name, box_of(label), {}))
    shapes[0].fields = fields
    if label.covered and "mask" in kinds:
        shapes.append(Shape(COVERED, "mask", mask=label.covered))
    return [*shapes, *_point_shapes(label.points)]


def _point_shapes(points: Mapping[str, Point]) -> Iterator[Shape]:
    for name, (x, y, visible) in points.items():
        yield Shape(name, "points", np.array([[x, y]]), {} if visible else dict(PARTLY_HIDDEN))


def _as_kinds(shape: Shape, kinds: Collection[str]) -> list[Shape]:
    """Return a shape of another class as it is, as polygons, as single points, or not at all."""
    if shape.kind == "points" and (len(shape.points) != 1 and "many points" not in kinds):
        return [replace(shape, points=point[None]) for point in shape.points]
    if shape.kind in kinds:
        return [shape] if len(shape.points) or shape.kind != "points" else []
    if shape.kind not in REGIONS:
        return []
    polygons = masks.outlines(shape.mask) if shape.mask else [shape.as_polygon()]
    return [Shape(shape.name, "polygon", polygon, shape.fields) for polygon in polygons]
