"""Label Studio's JSON."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

from earlab.core.errors import EarLabError
from earlab.workspace.formats.common import ellipses, parts
from earlab.workspace.formats.common.document import (
    GEOMETRY,
    MASKS,
    Document,
    Format,
    ImageEntry,
    Item,
    Size,
    Writing,
    no_ear_if,
)
from earlab.workspace.formats.common.fields import GROUP, SUGGESTED, Fields, read_fields
from earlab.workspace.formats.common.json_values import (
    declared_size,
    each,
    expect,
    format_json,
    member,
    numbers,
)
from earlab.workspace.formats.common.shape import REGIONS, Shape, of_axes, of_box
from earlab.workspace.formats.common.text import at, number
from earlab.workspace.formats.tools.label_studio_brush import decode_brush, encode_brush

Json = dict[str, Any]

_LOCAL = "/data/local-files/?d="
_UPLOAD = re.compile(r"^.*/upload/(?:\d+/)?[0-9a-f]{8}-")
_CONTROLS = {
    "ellipse": ("ellipse", "label"),
    "polygon": ("polygon", "outline"),
    "box": ("rectangle", "box"),
    "points": ("keypoint", "point"),
    "mask": ("brush", "mask"),
}
"""For each kind of shape, Label Studio's type and the name that an export gives its control."""

_TYPES = {kind for kind, _ in _CONTROLS.values()}


def _read(document: Document) -> list[ImageEntry]:
    tasks = document.json if isinstance(document.json, list) else [document.json]
    return each(tasks, "task", lambda task: _entry(task, document))


def _entry(task: Json, document: Document) -> ImageEntry:
    data = member(task, "data", dict)
    about = read_fields({key: data[key] for key in data if key.casefold() in ("subject", "side")})
    if (results := _chosen_results(task, document)) is None:
        return ImageEntry(_image_name(data), fields=about)
    regions = defaultdict(list)
    for count, result in enumerate(results):
        regions[str(result.get("id", count))].append(result)
    parents = {str(result["parentID"]) for result in results if result.get("parentID")}
    shapes, size = [], None
    for region_id, region in regions.items():
        with at(f"region {region_id!r}"):
            if drawn := next((result for result in region if _type(result) in _TYPES), None):
                size = declared_size(drawn, "original_width", "original_height")
                group = drawn.get("parentID") or (region_id in parents and region_id)
                fields = _answers(region) | read_fields({GROUP: group})
                if drawn.get("image_rotation"):
                    document.notes["ears drawn on a turned view, left as suggestions"] += 1
                    fields |= SUGGESTED
                shapes.append(_shape(drawn, _class_name(region), fields, size))
            elif any("original_width" in result for result in region):
                document.pass_over(region[0].get("type"))
            else:
                about |= _answers(region)
    return ImageEntry(_image_name(data), shapes, size, about | no_ear_if(not results))


def _chosen_results(task: Json, document: Document) -> list[Json] | None:
    """Return the results of a task's ground truth, or else of its last annotation."""
    key = "completions" if "completions" in task else "annotations"  # The name before version 1.
    given = each(member(task, key, list, optional=True), "annotation", dict)
    if not (given := [annotation for annotation in given if not annotation.get("was_cancelled")]):
        predicted = bool(task.get("predictions"))
        document.notes["tasks with predictions alone left unlabelled"] += predicted
        return None
    if len(given) > 1:
        note = "tasks with several annotations, of which the last or the ground truth was read"
        document.notes[note] += 1
    chosen = max(reversed(given), key=lambda annotation: bool(annotation.get("ground_truth")))
    return each(member(chosen, "result", list, optional=True), "result", dict)


def _type(result: Json) -> str:
    return str(result.get("type")).removesuffix("labels")


def _class_name(region: list[Json]) -> str:
    values = [member(result, "value", dict, optional=True) for result in region]
    lists = [member(x, key, list) for x in values for key in x if key.endswith("labels")]
    return " ".join(str(name) for names in lists for name in names)


def _answers(region: list[Json]) -> Fields:
    """Return the choices, text and numbers given, by the name of their control."""
    answers = {
        str(result.get("from_name")): value
        for result in region
        for key, value in member(result, "value", dict, optional=True).items()
        if key in ("choices", "text", "number", "rating")
    }
    return read_fields(answers)


def _shape(result: Json, name: str, fields: Fields, size: Size | None) -> Shape:
    if size is None:
        raise EarLabError("'original_width' and 'original_height' are missing")
    value, percent = member(result, "value", dict), np.divide(size, 100)

    def pixels(x: str, y: str) -> list[float]:
        pair: list[float] = np.multiply(numbers(value, x, y), percent).tolist()
        return pair

    rotation = number(value.get("rotation", 0), "'rotation'")
    match _type(result):
        case "polygon":
            pairs = member(value, "points", list)
            flat = [x for pair in pairs for x in expect(pair, list, "a point")]
            return Shape(name, "polygon", ellipses.as_points(flat) * percent, fields)
        case "keypoint":
            return Shape(name, "points", np.array([pixels("x", "y")]), fields)
        case "brush":
            mask = decode_brush(member(value, "rle", list), size)
            return Shape(name, "mask", fields=fields, mask=mask)
        case "ellipse":
            axes = [*pixels("x", "y"), *pixels("radiusX", "radiusY"), rotation]
            return of_axes(name, "ellipse", axes, fields)
    (x, y), (width, height) = pixels("x", "y"), pixels("width", "height")
    sin, cos = math.sin(math.radians(rotation)), math.cos(math.radians(rotation))
    # A rectangle turns about its first corner, which moves its centre.
    x += (width * cos - height * sin - width) / 2
    y += (width * sin + height * cos - height) / 2
    return of_box(name, (x, y, x + width, y + height), fields, rotation)


def _image_name(data: Json) -> str:
    texts = [value for value in data.values() if isinstance(value, str) and "." in value]
    address = expect(data.get("image") or next(iter(texts), None), str, "the image's address")
    if "?d=" in address:
        return unquote(address.partition("?d=")[2])
    return _UPLOAD.sub("", unquote(address.partition("?")[0]))


def _write(items: Sequence[Item], writing: Writing) -> str:
    tasks = [
        {
            "id": number,
            "data": {"image": _LOCAL + quote(item.name)},
            "annotations": [{"id": number, "was_cancelled": False, "result": results}],
            "predictions": [],
        }
        for number, item in enumerate(items, 1)
        if (results := _results(item)) or item.no_ear
    ]
    return format_json(tasks)


def _results(item: Item) -> list[Json]:
    results = []
    parents: dict[str, str] = {}
    for count, shape in enumerate(parts.shapes_of(item, _CONTROLS), 1):
        kind, control = _CONTROLS[shape.kind]
        result = {
            "id": f"ear{count}",
            "type": f"{kind}labels",
            "from_name": control,
            "to_name": "image",
            "original_width": item.size[0],
            "original_height": item.size[1],
            "image_rotation": 0,
            "value": _geometry(shape, item.size) | {f"{kind}labels": [shape.name]},
        }
        if shape.group in parents:
            result["parentID"] = parents[shape.group]
        elif shape.group and shape.kind in REGIONS:
            parents[shape.group] = f"ear{count}"
        results.append(result)
    return results


def _geometry(shape: Shape, size: Size) -> Json:
    if shape.mask:
        return {"format": "rle", "rle": encode_brush(shape.mask, size)}
    across, down = 100 / size[0], 100 / size[1]
    if shape.kind == "ellipse":
        cx, cy, ry, rx, angle = shape.as_ellipse().values()
        radii = {"radiusX": rx * across, "radiusY": ry * down}
        return {"x": cx * across, "y": cy * down, **radii, "rotation": angle % 360}
    points = (shape.points * (across, down)).tolist()
    if shape.kind == "polygon":
        return {"points": points, "closed": True}
    (x, y), (right, bottom) = points[0], points[-1]
    if shape.kind == "box":
        return {"x": x, "y": y, "width": right - x, "height": bottom - y, "rotation": 0}
    return {"x": x, "y": y, "width": 0.5}  # The dot's size.


LABEL_STUDIO = Format(
    "Label Studio",
    ".json",
    lambda document: "data" in document.json_keys(),
    _read,
    _write,
    GEOMETRY - {"point visibility"} | MASKS | {"side", "other points"},
    holds=parts.is_marked,
)
