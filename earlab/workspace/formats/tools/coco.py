"""COCO: keypoints, polygons, run-length masks and boxes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import cv2
import numpy as np

from earlab.core.errors import EarLabError
from earlab.core.geometry import Box
from earlab.workspace.formats.common import ellipses, masks, parts
from earlab.workspace.formats.common.classes import CLASSES, class_for
from earlab.workspace.formats.common.document import (
    DETAILS,
    GEOMETRY,
    MASKS,
    Document,
    Format,
    ImageEntry,
    Item,
    Size,
    Writing,
)
from earlab.workspace.formats.common.fields import (
    NO_EAR,
    PARTLY_HIDDEN,
    SUGGESTED,
    Fields,
    fields_of,
    read_fields,
)
from earlab.workspace.formats.common.json_values import (
    declared_size,
    each,
    expect,
    format_json,
    member,
)
from earlab.workspace.formats.common.shape import (
    COVERED,
    REGIONS,
    Shape,
    keypoint_triples,
    of_box,
    of_other,
    read_keypoints,
)
from earlab.workspace.formats.common.text import number
from earlab.workspace.labels.label import Label, other_shapes
from earlab.workspace.labels.marks import Mask, Point

Json = dict[str, Any]
Object = tuple[str, Json, Mapping[str, Point]]
"""A class, an annotation that lacks its ids and keypoints, and the keypoints."""

_ATTRIBUTE_KEYS = ("metadata", "extra", "attributes")  # COCO Annotator's, Roboflow's and CVAT's.
_AXES = [[1, 3], [2, 4]]


def _read(document: Document) -> list[ImageEntry]:
    file = expect(document.json, dict, "the file")
    categories = _by_id(member(file, "categories", list, optional=True), "category")
    images = _by_id(member(file, "images", list), "image")
    found: dict[str, list[Shape]] = {key: [] for key in images}
    classes = {}
    for key, category in categories.items():
        name = member(category, "name", str, optional=True)
        points = [str(point) for point in member(category, "keypoints", list, optional=True)]
        classes[key] = name, points
        document.reading.classes.add(name)
        if points:
            document.reading.point_names[name] = points

    def read(annotation: Json) -> None:
        if (key := str(annotation.get("image_id"))) not in images:
            raise EarLabError(f"there is no image with the id {key[:40]}")
        if "caption" not in annotation:
            name, points = classes.get(str(annotation.get("category_id")), ("", []))
            found[key].append(_shape(annotation, name, points))

    def entry(image: Json) -> ImageEntry:
        fields = read_fields({key: image.get(key) for key in (NO_EAR, "subject", "side")})
        size = declared_size(image, "width", "height")
        return ImageEntry(member(image, "file_name", str), found[str(image["id"])], size, fields)

    each(member(file, "annotations", list, optional=True), "annotation", read)
    return each(images.values(), "image", entry)


def _by_id(objects: list[Any], noun: str) -> dict[str, Json]:
    found: dict[str, Json] = {}

    def add(value: Json) -> None:
        if "id" not in value or str(value["id"]) in found:
            raise EarLabError("its 'id' is missing, or has been used already")
        found[str(value["id"])] = value

    each(objects, noun, add)
    return found


def _shape(annotation: Json, name: str, point_names: list[str]) -> Shape:
    fields, rotation = _fields(annotation)
    regions = []
    region = annotation.get("segmentation")
    if isinstance(region, dict):
        regions.append(Shape(name, "mask", mask=_read_mask(region)))
    elif polygons := member(annotation, "segmentation", list, optional=True):
        nested = polygons if isinstance(polygons[0], list) else [polygons]  # VIA may not nest one.
        points = (ellipses.as_points(expect(flat, list, "a polygon")) for flat in nested)
        regions += [Shape(name, "polygon", each) for each in points]
    regions = [region for region in regions if not region.is_empty()]
    keypoints = read_keypoints(member(annotation, "keypoints", list, optional=True), point_names)
    if bbox := member(annotation, "bbox", list, optional=bool(regions or keypoints)):
        if len(bbox) != 4:
            raise EarLabError("'bbox' should be four numbers: left, top, width and height")
        x, y, width, height = (number(value, "a coordinate") for value in bbox)
        turn = 0 if regions else rotation  # Beside a region, the box is already the upright one.
        if width and height:
            regions.append(of_box(name, (x, y, x + width, y + height), fields, turn))
    for key, part_name in (("mask", name), ("covered", COVERED)):
        if isinstance(annotation.get(key), dict):
            regions.append(Shape(part_name, "mask", mask=_read_mask(annotation[key])))
    first, *rest = regions or [Shape(name, "points")]
    first.fields, first.keypoints, first.parts = fields, keypoints, rest
    return first


def _fields(annotation: Json) -> tuple[Fields, float]:
    """Return an annotation's attributes, and the turn of its box, which CVAT keeps among them."""
    given = {key: annotation.get(key) for key in ("subject", "side")}
    for key in _ATTRIBUTE_KEYS:
        if isinstance(annotation.get(key), dict):
            given |= annotation[key]
    is_turn = isinstance(given.get("rotation"), int | float)
    rotation = number(given.pop("rotation"), "'rotation'") if is_turn else 0
    hidden = PARTLY_HIDDEN if given.get("occluded") is True and given.pop("occluded") else {}
    predicted = SUGGESTED if annotation.get("score") not in (None, 1) else {}
    return read_fields(hidden, given, predicted), rotation


def _read_mask(code: Json) -> Mask | None:
    counts, size = code.get("counts"), member(code, "size", list)
    counts = _unpack(counts) if isinstance(counts, str) else expect(counts, list, "'counts'")
    height = int(number(next(iter(size), None), "the mask's height"))
    columns, left = masks.from_runs(counts, height)
    return Mask.of(columns.T, left)


def _unpack(text: str) -> list[int]:
    """Decode packed run lengths: signed numbers in groups of five bits, lowest first, and from the
    fourth on each as a difference from the run before last."""
    counts: list[int] = []
    value = shift = 0
    for group in (ord(character) - 48 for character in text):
        if not 0 <= group < 64 or shift > 40:
            raise EarLabError("the mask's 'counts' are damaged")
        value, shift = value | (group & 31) << shift, shift + 5
        if not group & 32:
            value -= bool(group & 16) << shift
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts


def _write(items: Sequence[Item], writing: Writing) -> str:
    others = defaultdict(list)
    for item in items:
        for shape in other_shapes(item.labels):
            others[shape.name].append(_named_points(of_other(shape)))
    point_names = {name: parts.ordered_names(found) for name, found in others.items()}
    point_names |= dict.fromkeys(CLASSES, writing.point_names or list(ellipses.AXIS_ENDS))
    class_ids = {name: number for number, name in enumerate(writing.classes, 1)}
    images: list[Json] = []
    annotations: list[Json] = []
    for image_id, item in enumerate(items, 1):
        width, height = item.size
        image = {"id": image_id, "file_name": item.name, "width": width, "height": height}
        images.append(image | {NO_EAR: True} if item.no_ear else image)
        objects = [_ear(label, item.size, bool(writing.point_names)) for label in item.ears]
        for name, annotation, points in [*objects, *_others(item)]:
            ids = {"id": len(annotations) + 1, "image_id": image_id, "category_id": class_ids[name]}
            triples = keypoint_triples(points, point_names[name])
            annotation["keypoints"] = [round(value, 4) for triple in triples for value in triple]
            annotations.append(ids | annotation | {"num_keypoints": len(points), "iscrowd": 0})
    categories = [
        {
            "id": number,
            "name": name,
            "supercategory": "ear" if name in CLASSES else "",
            "keypoints": point_names.get(name, []),
            "skeleton": _AXES if name in CLASSES and not writing.point_names else [],
        }
        for name, number in class_ids.items()
    ]
    about = {"info": {"description": "Ears"}, "licenses": []}
    lists = {"images": images, "annotations": annotations, "categories": categories}
    return format_json(about | lists)


def _ear(label: Label, size: Size, named_points: bool) -> Object:
    """Return an ear's class, annotation and keypoints: its named points, or its axes' ends."""
    regions = []
    if label.mask and not label.outline:
        regions.append(Shape("", "mask", mask=label.mask))
    elif parts.has_region(label):
        regions.append(Shape("", "polygon", parts.polygon_of(label)))
    fields = fields_of(label)
    fields.pop("side", None)  # The category holds it.
    if named_points and (label.outline or label.mask):
        fields |= parts.stash(label, regions[0])
    annotation = _annotation(regions, parts.box_of(label), fields, size)
    if label.mask and label.outline:
        annotation["mask"] = _mask_code(label.mask, size)
    if label.covered:
        annotation["covered"] = _mask_code(label.covered, size)
    points = label.points if named_points else parts.axis_ends(label)
    return class_for(label.side), annotation, points


def _others(item: Item) -> list[Object]:
    """Return the objects of other classes. A group's polygons of one class are one object."""

    def identity(shape: Shape) -> object:
        return (shape.name, shape.group) if shape.group and shape.kind == "polygon" else shape

    objects: list[Object] = []
    shapes = (of_other(x) for x in other_shapes(item.labels) if x.kind in REGIONS | {"points"})
    for _, group in groupby(shapes, identity):
        first, *_ = pieces = list(group)
        box = masks.box_round(*(piece.box() for piece in pieces))
        regions = [piece for piece in pieces if piece.kind not in ("box", "points")]
        annotation = _annotation(regions, box, first.fields, item.size)
        objects.append((first.name, annotation, _named_points(first)))
    return objects


def _named_points(shape: Shape) -> dict[str, Point]:
    plain = shape.points.tolist() if shape.kind == "points" else []
    return {str(n): Point(x, y) for n, (x, y) in enumerate(plain, 1)} | dict(shape.keypoints)


def _annotation(regions: Sequence[Shape], box: Box, fields: Fields, size: Size) -> Json:
    width, height = box.right - box.left, box.bottom - box.top
    segmentation: object
    if regions and (mask := regions[0].mask):
        segmentation, area = _mask_code(mask, size), float(mask.area)
    else:
        polygons = [region.as_polygon() for region in regions]
        segmentation = [polygon.round(4).ravel().tolist() for polygon in polygons]
        area = sum(cv2.contourArea(each.astype(np.float32)) for each in polygons) or width * height
    return {
        "segmentation": segmentation,
        "area": round(area, 2),
        "bbox": [round(value, 4) for value in (box.left, box.top, width, height)],
        "attributes": fields,
    }


def _mask_code(mask: Mask, size: Size) -> Json:
    width, height = size
    left, _, right, _ = map(int, parts.clipped(mask.box(), size))
    columns = mask.to_array(right - left, height, left).T
    return {"size": [height, width], "counts": masks.to_runs(columns, left, width)}


COCO = Format(
    "COCO",
    ".json",
    lambda document: "images" in document.json_keys(),
    _read,
    _write,
    DETAILS | GEOMETRY | MASKS | {"other points"},
    holds=parts.is_marked,
)
