"""YOLO: a text file for each image, with boxes, turned boxes (OBB), outlines or keypoints."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from earlab.core.arrays import Points
from earlab.core.errors import EarLabError
from earlab.core.geometry import Box
from earlab.workspace.formats.common import ellipses, masks, parts
from earlab.workspace.formats.common.classes import class_for
from earlab.workspace.formats.common.document import (
    ELLIPSES,
    POINTS,
    Document,
    Format,
    ImageEntry,
    Item,
    Size,
    Writing,
    has_ellipse,
    no_ear_if,
)
from earlab.workspace.formats.common.shape import Shape, keypoint_triples, of_box, read_keypoints
from earlab.workspace.formats.common.text import at, number
from earlab.workspace.formats.tools.yolo_settings import (
    SETTINGS_FILE,
    Settings,
    find_settings,
    format_settings,
)
from earlab.workspace.labels.marks import Point

_FAR_OUTSIDE = 3
_TURNED_BOX_SKEW = 0.25  # A box that its tool cut off at the image's edge is somewhat skewed.

Row = tuple[str, Sequence[float]]
"""A class and its numbers, which are fractions of the image's size or whole visibility flags."""


def _read(document: Document) -> list[ImageEntry]:
    settings = document.shared(find_settings)
    document.reading.classes.update(settings.names.values())
    rows = []
    for place, line in document.lines():
        with at(place):
            kind, *words = line.split()
            if not (found := re.fullmatch(r"0*(\d+)(\.0*)?", kind)):
                raise EarLabError(f"a row starts with its class number, not {kind[:40]!r}")
            values = [number(word, "a coordinate") for word in words]
            name = settings.names.get(found[1], found[1])
            point_names = settings.point_names.get(found[1], [])
            points, keypoints = _split(values, point_names, settings, document)
            if np.abs(points).max() > _FAR_OUTSIDE:
                raise EarLabError("YOLO's numbers are fractions of the image's size, not pixels")
            rows.append((name, points, keypoints))
            if point_names:
                document.reading.point_names[name] = point_names

    def place_in(size: Size) -> list[Shape]:
        shapes = []
        for name, points, keypoints in rows:
            shape = _shape(name, points * size)
            shape.keypoints = {
                key: Point(x * size[0], y * size[1], visible)
                for key, (x, y, visible) in keypoints.items()
            }
            shapes.append(shape)
        return shapes

    return [ImageEntry(document.path.stem, place_in, fields=no_ear_if(not rows))]


def _split(
    values: list[float], point_names: Sequence[str], settings: Settings, document: Document
) -> tuple[Points, dict[str, Point]]:
    """Return a row's box, corners or outline as pairs, and its keypoints."""
    box, rest = values[:4], values[4:]
    if settings.keypoint_shape and rest:
        count, width = settings.keypoint_shape
        if len(rest) != count * width:
            raise EarLabError(
                f"kpt_shape asks for a box and {count} points of {width} numbers, "
                f"but the row has {len(values)} numbers after its class"
            )
    elif width := _keypoint_width(box, rest):
        document.notes["rows read as a box and points, though no kpt_shape says so"] += 1
    elif len(values) in (5, 9):
        raise EarLabError("the row has a number too many or too few, or is a prediction")
    elif len(values) < 4:
        raise EarLabError("a row has a class and 8 numbers, or 4 for an upright box")
    else:
        return ellipses.as_points(values), {}
    if width == 2:
        pairs = zip(rest[0::2], rest[1::2], strict=True)
        rest = [value for x, y in pairs for value in (x, y, 2 if x > 0 or y > 0 else 0)]
    return ellipses.as_points(box), read_keypoints(rest, point_names)


def _keypoint_width(box: list[float], rest: list[float]) -> int:
    """Return the numbers per keypoint in a row that can only be a box and points, or else 0."""
    if rest and len(rest) % 3 == 0 and set(rest[2::3]) <= {0, 1, 2}:
        return 3
    if not rest or len(rest) % 2:
        return 0
    # Read as an outline, the row would stay within its "box" but for a leap to its second point.
    pairs = np.reshape(box[2:] + rest, (-1, 2))
    inside = (np.abs(pairs - box[:2]) <= np.multiply(box[2:], 0.6)).all(axis=1)
    spread = np.ptp(pairs[1:], axis=0).max()
    leaps = np.abs(pairs[0] - box[:2]).max() > 2 * max(spread, np.abs(pairs[1:] - box[:2]).max())
    return 2 if inside[1:].all() and not inside[0] and leaps else 0


def _shape(name: str, points: Points) -> Shape:
    if len(points) == 2:
        centre, half = points[0], points[1] / 2
        return of_box(name, [*(centre - half).tolist(), *(centre + half).tolist()], {})
    turned = len(points) == 4 and ellipses.skew(points) < _TURNED_BOX_SKEW
    return Shape(name, "rotated box" if turned else "polygon", points)


def _write(
    rows_of: Callable[[Item, Writing], Iterable[Row]], items: Sequence[Item], writing: Writing
) -> str:
    (item,) = items
    lines = []
    for name, values in rows_of(item, writing):
        words = (str(value) if isinstance(value, int) else f"{value:.6f}" for value in values)
        lines.append(f"{writing.classes.index(name)} {' '.join(words)}\n")
    return "".join(lines)


def _box_rows(item: Item, writing: Writing) -> list[Row]:
    boxes = [(class_for(label.side), parts.box_of(label)) for label in item.ears]
    boxes += [(shape.name, shape.box()) for shape in parts.other_regions(item)]
    return [(name, _box_values(box, item.size)) for name, box in boxes]


def _box_values(box: Box, size: Size) -> list[float]:
    (left, top, right, bottom), (width, height) = parts.clipped(box, size), size
    centre = (left + right) / 2 / width, (top + bottom) / 2 / height
    return [*centre, (right - left) / width, (bottom - top) / height]


def _turned_box_rows(item: Item, writing: Writing) -> list[Row]:
    boxes = [(class_for(x.side), x.ellipse.corners()) for x in item.ears if x.ellipse]
    for shape in parts.other_regions(item):
        turned = shape.kind in ("ellipse", "rotated box")
        boxes.append((shape.name, shape.corners() if turned else shape.box().corners()))
    return [(name, _fractions(corners, item, writing)) for name, corners in boxes]


def _outline_rows(item: Item, writing: Writing) -> list[Row]:
    polygons = [(class_for(label.side), parts.polygon_of(label)) for label in item.ears]
    for shape in parts.other_regions(item):
        pieces = masks.outlines(shape.mask) if shape.mask else [shape.as_polygon()]
        polygons += [(shape.name, piece) for piece in pieces]
    return [(name, _fractions(polygon, item, writing)) for name, polygon in polygons]


def _pose_rows(item: Item, writing: Writing) -> list[Row]:
    names = pose_names(writing)
    points = [parts.axis_ends(label, names[-4:]) | dict(label.points) for label in item.ears]
    rows: list[Row] = []
    for index, (name, box) in enumerate(_box_rows(item, writing)):
        values = list(box)
        for x, y, flag in keypoint_triples(points[index] if index < len(points) else {}, names):
            if not (0 <= x <= item.size[0] and 0 <= y <= item.size[1]) and writing.clip:
                x, y, flag = 0, 0, 0
            values += [*_fractions(np.array([[x, y]]), item, writing), flag]
        rows.append((name, values))
    return rows


def _fractions(points: Points, item: Item, writing: Writing) -> list[float]:
    fractions = points / item.size
    if writing.clip:
        fractions = fractions.clip(0, 1)
    elif fractions.min() < 0 or fractions.max() > 1:
        writing.notes[f"{item.name}: a shape crosses the edge, so YOLO may skip the image"] = 1
    values: list[float] = fractions.ravel().tolist()
    return values


def pose_names(writing: Writing) -> list[str]:
    """Return the keypoints of a row: the named ones, and then those that carry an ellipse."""
    if not writing.point_names:
        return list(ellipses.AXIS_ENDS)
    axes = ellipses.AXIS_ENDS_BESIDE_POINTS if writing.has_ellipses else ()
    return [*(name for name in writing.point_names if name not in axes), *axes]


def _side_files(items: Sequence[Item], writing: Writing) -> dict[str, str]:
    return {SETTINGS_FILE: format_settings(writing.classes)}


def _pose_side_files(items: Sequence[Item], writing: Writing) -> dict[str, str]:
    return {SETTINGS_FILE: format_settings(writing.classes, pose_names(writing))}


_CLASSES = frozenset({"side", "other regions"})

YOLO = Format(
    "YOLO",
    ".txt",
    lambda document: bool(re.match(r"\d+(\.0*)?([ \t]+[-+.\deE]+){4}", document.start)),
    _read,
    partial(_write, _box_rows),
    _CLASSES | {"box"},
    lambda item: f"{item.stem}.txt",
    parts.is_marked,
    "labels",
    _side_files,
)
YOLO_OBB = YOLO._replace(
    title="YOLO-OBB",
    write=partial(_write, _turned_box_rows),
    carries=_CLASSES | ELLIPSES,
    holds=has_ellipse,
)
YOLO_SEG = YOLO._replace(
    title="YOLO segmentation",
    write=partial(_write, _outline_rows),
    carries=_CLASSES | {"outline", "ellipse", "direction"},
    holds=parts.has_region,
)
YOLO_POSE = YOLO._replace(
    title="YOLO pose",
    write=partial(_write, _pose_rows),
    carries=_CLASSES | ELLIPSES | POINTS | {"direction", "box"},
    side_files=_pose_side_files,
)
