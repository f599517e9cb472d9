"""COCO: keypoints, polygons, run-length masks and boxes."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from earlab.core.errors import EarLabError
from earlab.core.geometry import Box, Ellipse, ellipse_of_outline
from earlab.workspace.formats.common import shapes
from earlab.workspace.formats.common.document import (
    DETAILS,
    Document,
    Format,
    ImageEntry,
    Item,
    Shape,
    declared_size,
    each,
    expect,
    format_json,
    member,
)
from earlab.workspace.formats.common.fields import CLASSES, NO_EAR, Fields, class_of, fields_of
from earlab.workspace.formats.common.text import number

_KEYPOINTS = ["top", "minor_cw", "lobe", "minor_ccw"]


def _read(document: Document) -> list[ImageEntry]:
    file = expect(document.json, dict, "the file")
    categories = _by_id(member(file, "categories", list, optional=True), "category")
    images = _by_id(member(file, "images", list), "image")
    found: dict[str, list[Shape]] = {key: [] for key in images}

    def read(annotation: dict[str, Any]) -> None:
        if (key := str(annotation.get("image_id"))) not in images:
            raise EarLabError(f"there is no image with the id {key[:40]}")
        category = categories.get(str(annotation.get("category_id")), {})
        fields = Fields(member(annotation, "attributes", dict, optional=True))
        shape = _from_keypoints(annotation, category) or _from_region(annotation, fields.top)
        found[key].append(Shape(fields.label(shape), member(category, "name", str, optional=True)))

    def entry(image: dict[str, Any]) -> ImageEntry:
        bare = Shape(Fields({NO_EAR: image.get(NO_EAR)}).label())
        size = declared_size(image, "width", "height")
        return ImageEntry(member(image, "file_name", str), found[str(image["id"])] or [bare], size)

    each(member(file, "annotations", list, optional=True), "annotation", read)
    return each(images.values(), "image", entry)


def _by_id(objects: list[Any], noun: str) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}

    def add(value: dict[str, Any]) -> None:
        if "id" not in value or str(value["id"]) in found:
            raise EarLabError("its 'id' is missing, or has been used already")
        found[str(value["id"])] = value

    each(objects, noun, add)
    return found


def _from_keypoints(annotation: dict[str, Any], category: dict[str, Any]) -> Ellipse | None:
    names = member(category, "keypoints", list, optional=True)
    values = member(annotation, "keypoints", list, optional=True)
    if len(values) != 3 * len(names) or any(name not in names for name in _KEYPOINTS):
        return None
    starts = [3 * names.index(name) for name in _KEYPOINTS]
    if not all(values[start + 2] for start in starts):
        return None
    top, back, lobe, front = shapes.as_points([x for i in starts for x in values[i : i + 2]])
    cx, cy = (top + lobe) / 2
    semi_major, semi_minor = math.dist(top, lobe) / 2, math.dist(back, front) / 2
    return Ellipse(cx, cy, semi_major, semi_minor, shapes.direction(top - lobe))


def _from_region(annotation: dict[str, Any], top: float | None) -> Ellipse | Box:
    region = annotation.get("segmentation")
    if isinstance(region, dict):
        counts, size = region.get("counts"), member(region, "size", list)
        counts = _unpack(counts) if isinstance(counts, str) else expect(counts, list, "'counts'")
        height = number(next(iter(size), None), "the mask's height")
        return ellipse_of_outline(shapes.run_ends(counts, height), top or 0)
    parts = member(annotation, "segmentation", list, optional=True)
    if flat := [x for part in parts for x in (part if isinstance(part, list) else [part])]:
        return shapes.from_polygon(shapes.as_points(flat), top)
    box = shapes.as_points(member(annotation, "bbox", list))
    if len(box) != 2:
        raise EarLabError("'bbox' should be four numbers")
    return shapes.box_around(box.cumsum(axis=0))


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


def _write(items: Sequence[Item], folder: Path) -> str:
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id, item in enumerate(items, 1):
        image = {
            "id": image_id,
            "file_name": item.name,
            "width": item.size[0],
            "height": item.size[1],
        }
        images.append(image if item.ears else image | {NO_EAR: True})
        for label, ear in item.ears:
            left, top, right, bottom = ear.box()
            outline, fields = ear.outline(32), fields_of(label)
            fields.pop("side", None)  # The category holds it.
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": CLASSES.index(class_of(label)) + 1,
                    "segmentation": [outline.round(2).ravel().tolist()],
                    "area": round(math.pi * ear.semi_major * ear.semi_minor, 2),
                    "bbox": [round(x, 2) for x in (left, top, right - left, bottom - top)],
                    "iscrowd": 0,
                    "keypoints": [v for x, y in outline[::8].round(4).tolist() for v in (x, y, 2)],
                    "num_keypoints": 4,
                    "attributes": fields,
                }
            )
    category = {"supercategory": "ear", "keypoints": _KEYPOINTS, "skeleton": [[1, 3], [2, 4]]}
    return format_json(
        {
            "info": {"description": "Ears"},
            "licenses": [],
            "images": images,
            "annotations": annotations,
            "categories": [
                {"id": i, "name": name, **category} for i, name in enumerate(CLASSES, 1)
            ],
        }
    )


COCO = Format(
    "COCO", ".json", lambda document: "images" in document.json_keys(), _read, _write, DETAILS
)
