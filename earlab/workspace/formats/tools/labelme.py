"""labelme and X-AnyLabeling: a JSON file for each image."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from earlab.core.geometry import Box, Ellipse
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
from earlab.workspace.formats.common.fields import NO_EAR, Fields, class_of, fields_of
from earlab.workspace.formats.common.text import relative_name


def _read(document: Document) -> list[ImageEntry]:
    file = expect(document.json, dict, "the file")
    flags = member(file, "flags", dict, optional=True)

    def read(shape: dict[str, Any]) -> Shape | None:
        fields = Fields(
            flags,
            member(shape, "flags", dict, optional=True),
            member(shape, "attributes", dict, optional=True),
            {"note": shape.get("description")},
        )
        if found := _shape(shape, fields.top):
            return Shape(fields.label(found), member(shape, "label", str, optional=True))
        document.pass_over(shape.get("shape_type"))
        return None

    found = each(member(file, "shapes", list), "shape", read) or [Shape(Fields(flags).label())]
    size = declared_size(file, "imageWidth", "imageHeight")
    return [ImageEntry(member(file, "imagePath", str), found, size)]


def _shape(shape: dict[str, Any], top: float | None) -> Ellipse | Box | None:
    pairs = member(shape, "points", list)
    points = shapes.as_points([x for pair in pairs for x in expect(pair, list, "a point")])
    match shape.get("shape_type") or "polygon":
        case "polygon":
            return shapes.from_polygon(points, top)
        case "oriented_rectangle" | "rotation":
            return shapes.from_corners(points, top)
        case "rectangle" | "mask":
            return shapes.box_around(points)
        case "circle" if len(points) == 2:
            radius = math.dist(*points)
            return shapes.from_axes(points[0, 0], points[0, 1], radius, radius, 0, top)
    return None


def _write(items: Sequence[Item], folder: Path) -> str:
    (item,) = items
    outlines = []
    for label, ear in item.ears:
        fields = fields_of(label)
        fields.pop("side", None)  # The class holds it, and is what people will edit.
        outlines.append(
            {
                "label": class_of(label),
                "points": ear.outline(32).round(4).tolist(),
                "group_id": None,
                "description": fields.pop("note", ""),
                "shape_type": "polygon",  # The one shape that every version opens.
                "flags": {},
                "attributes": fields,
            }
        )
    return format_json(
        {
            "version": "5.0.1",
            "flags": {} if outlines else {NO_EAR: True},
            "shapes": outlines,
            "imagePath": relative_name(item.path, folder),
            "imageData": None,
            "imageHeight": item.size[1],
            "imageWidth": item.size[0],
        }
    )


LABELME = Format(
    "labelme or X-AnyLabeling",
    ".json",
    lambda document: bool({"shapes", "imagePath"} & document.json_keys()),
    _read,
    _write,
    DETAILS,
    lambda item: f"{item.stem}.json",
)
