"""labelme and X-AnyLabeling: a JSON file for each image."""

import base64
import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import PIL.Image

from earlab.core.arrays import Points
from earlab.core.errors import EarLabError
from earlab.core.imaging.load import encode_image
from earlab.workspace.formats.common import ellipses, parts
from earlab.workspace.formats.common.classes import CLASSES
from earlab.workspace.formats.common.document import (
    DETAILS,
    GEOMETRY,
    MASKS,
    Document,
    Format,
    ImageEntry,
    Item,
    Writing,
)
from earlab.workspace.formats.common.fields import GROUP, NO_EAR, read_fields
from earlab.workspace.formats.common.json_values import (
    declared_size,
    each,
    expect,
    format_json,
    member,
)
from earlab.workspace.formats.common.shape import Shape, of_axes, of_box
from earlab.workspace.formats.common.text import relative_name
from earlab.workspace.labels.marks import MAX_MASK_PIXELS, Mask

# An ellipse or a turned box goes out as a polygon, the one shape that every version opens.
_TYPES = {
    "polygon": "polygon",
    "box": "rectangle",
    "mask": "mask",
    "points": "point",
    "polyline": "linestrip",
}


def _read(document: Document) -> list[ImageEntry]:
    file = expect(document.json, dict, "the file")

    def read(value: dict[str, Any]) -> Shape | None:
        if (shape := _shape(value)) is None:
            document.pass_over(value.get("shape_type"))
        return shape

    shapes = each(member(file, "shapes", list), "shape", read)
    size = declared_size(file, "imageWidth", "imageHeight")
    flags = read_fields(member(file, "flags", dict, optional=True))
    name = member(file, "imagePath", str)
    return [ImageEntry(name, shapes, size, flags, other_name=document.path.stem)]


def _shape(value: dict[str, Any]) -> Shape | None:
    name, pairs = member(value, "label", str, optional=True), member(value, "points", list)
    points = ellipses.as_points([x for pair in pairs for x in expect(pair, list, "a point")])
    fields = read_fields(
        member(value, "flags", dict, optional=True),
        member(value, "attributes", dict, optional=True),
        {"note": value.get("description"), GROUP: value.get(GROUP)},
    )
    match str(value.get("shape_type") or "polygon").strip().casefold():
        case "polygon" | "quadrilateral":
            return Shape(name, "polygon", points, fields)
        case "oriented_rectangle" | "rotation" if len(points) == 4:
            return Shape(name, "rotated box", points, fields)
        case "mask" if value.get("mask") and len(points):
            return Shape(name, "mask", fields=fields, mask=_read_mask(value, points))
        case "rectangle" | "mask" if len(points):
            return of_box(name, ellipses.box_around(points), fields)
        case "circle" if len(points) == 2:
            radius = math.dist(*points)
            return of_axes(name, "ellipse", (*points[0], radius, radius, 0), fields)
        case "point" | "points":
            return Shape(name, "points", points, fields)
        case "line" | "linestrip":
            return Shape(name, "polyline", points, fields)
    return None


def _read_mask(value: dict[str, Any], corners: Points) -> Mask | None:
    """Return the mask in a PNG whose first pixel is the image's at the shape's first corner."""
    try:
        data = io.BytesIO(base64.b64decode(member(value, "mask", str)))
        with PIL.Image.open(data, formats=["PNG"]) as picture:
            if picture.width * picture.height > MAX_MASK_PIXELS:
                raise EarLabError(f"the mask is over the limit of {MAX_MASK_PIXELS:,} pixels")
            pixels = np.asarray(picture.convert("L"))
    except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise EarLabError("the mask is not a PNG, or is damaged") from error
    left, top = corners.min(axis=0).astype(int).tolist()
    return Mask.of(pixels, left, top)


def _write(items: Sequence[Item], writing: Writing) -> str:
    (item,) = items
    return format_json(
        {
            "version": "5.0.1",
            "flags": {NO_EAR: True} if item.no_ear else {},
            "shapes": [_value(shape) for shape in parts.shapes_of(item, _TYPES)],
            "imagePath": relative_name(item.path, writing.folder),
            "imageData": None,
            "imageHeight": item.size[1],
            "imageWidth": item.size[0],
        }
    )


def _value(shape: Shape) -> dict[str, Any]:
    group, fields = parts.split_group(shape)
    if shape.name in CLASSES:
        fields.pop("side", None)  # The class holds it, and is what people will edit.
    value = {
        "label": shape.name,
        "points": shape.points.round(4).tolist(),
        GROUP: group,
        "description": fields.pop("note", ""),
        "shape_type": _TYPES[shape.kind],
        "flags": {},
        "attributes": fields,
    }
    if mask := shape.mask:
        left, top, right, bottom = mask.box()
        value["points"] = [[left, top], [right - 1, bottom - 1]]
        value["mask"] = base64.b64encode(encode_image(mask.pixels().astype(np.uint8))).decode()
    return value


LABELME = Format(
    "labelme or X-AnyLabeling",
    ".json",
    lambda document: bool({"shapes", "imagePath"} & document.json_keys()),
    _read,
    _write,
    DETAILS | GEOMETRY | MASKS | {"other points", "other lines"},
    lambda item: f"{item.stem}.json",
    parts.is_marked,
)
