"""Label Studio's JSON."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from earlab.core.errors import EarLabError
from earlab.core.geometry import Box, Ellipse
from earlab.workspace.formats.common import shapes
from earlab.workspace.formats.common.document import (
    Document,
    Format,
    ImageEntry,
    Item,
    Shape,
    Size,
    declared_size,
    each,
    expect,
    format_json,
    member,
    numbers,
)
from earlab.workspace.formats.common.fields import NO_EAR, Fields, class_of
from earlab.workspace.formats.common.text import at, number

_LOCAL = "/data/local-files/?d="
_UPLOAD = re.compile(r"^.*/upload/(?:\d+/)?[0-9a-f]{8}-")
_SHAPES = ("ellipse", "rectangle", "polygon")


def _read(document: Document) -> list[ImageEntry]:
    tasks = document.json if isinstance(document.json, list) else [document.json]
    return each(tasks, "task", lambda task: _entry(task, document))


def _entry(task: dict[str, Any], document: Document) -> ImageEntry:
    data = member(task, "data", dict)
    shared = {key: value for key, value in data.items() if key.casefold() in ("subject", "side")}
    given = each(member(task, "annotations", list, optional=True), "annotation", dict)
    if not (given := [annotation for annotation in given if not annotation.get("was_cancelled")]):
        document.notes["tasks with predictions alone left unlabelled"] += bool(
            task.get("predictions")
        )
        return ImageEntry(_image_name(data), [Shape(Fields(shared).label())])
    if len(given) > 1:
        document.notes[
            "tasks with several annotations, of which the last or the ground truth was read"
        ] += 1
    chosen = max(reversed(given), key=lambda annotation: bool(annotation.get("ground_truth")))
    results = each(member(chosen, "result", list, optional=True), "result", dict)
    regions = defaultdict(list)
    for count, result in enumerate(results):
        regions[str(result.get("id", count))].append(result)
    found, size = [], None
    for parts in regions.values():
        if not any("original_width" in part for part in parts):  # About the whole image.
            shared |= _answers(parts)
    for name, parts in regions.items():
        with at(f"region {name!r}"):
            drawn = [x for x in parts if str(x.get("type")).removesuffix("labels") in _SHAPES]
            if drawn:
                size = declared_size(drawn[0], "original_width", "original_height")
                found.append(_region(drawn[0], parts, size, shared, document))
            elif "original_width" in parts[0]:
                document.pass_over(parts[0].get("type"))
    bare = Fields(shared, {NO_EAR: not results}).label()
    return ImageEntry(_image_name(data), found or [Shape(bare)], size)


def _region(
    result: dict[str, Any],
    parts: list[dict[str, Any]],
    size: Size | None,
    shared: dict[str, Any],
    document: Document,
) -> Shape:
    if size is None:
        raise EarLabError("'original_width' and 'original_height' are missing")
    answers = _answers(parts)
    if result.get("image_rotation"):
        document.notes["ears drawn on a turned view, left as suggestions to check"] += 1
        answers["label_origin"] = "suggested"
    fields = Fields(shared, answers)
    values = [member(part, "value", dict, optional=True) for part in parts]
    kinds = [member(x, key, list) for x in values for key in x if key.endswith("labels")]
    shape = _shape(result, size[0] / 100, size[1] / 100, fields.top)
    return Shape(fields.label(shape), " ".join(str(name) for names in kinds for name in names))


def _answers(parts: list[dict[str, Any]]) -> dict[str, Any]:
    """Return the choices, text and numbers given, by the name of their control."""
    return {
        str(part.get("from_name")): value
        for part in parts
        for key, value in member(part, "value", dict, optional=True).items()
        if key in ("choices", "text", "number")
    }


def _shape(result: dict[str, Any], across: float, down: float, top: float | None) -> Ellipse | Box:
    value = member(result, "value", dict)
    if result["type"].startswith("polygon"):
        flat = [
            x for point in member(value, "points", list) for x in expect(point, list, "a point")
        ]
        return shapes.from_polygon(shapes.as_points(flat) * [across, down], top)
    rotation = number(value.get("rotation", 0), "'rotation'")
    if result["type"].startswith("ellipse"):
        x, y, rx, ry = numbers(value, "x", "y", "radiusX", "radiusY")
        return shapes.from_axes(x * across, y * down, rx * across, ry * down, rotation, top)
    x, y, width, height = numbers(value, "x", "y", "width", "height")
    x, y, rx, ry = x * across, y * down, width * across / 2, height * down / 2
    if not rotation:
        return Box(x, y, x + 2 * rx, y + 2 * ry)
    sin, cos = math.sin(math.radians(rotation)), math.cos(math.radians(rotation))
    cx, cy = x + rx * cos - ry * sin, y + rx * sin + ry * cos  # It turns about its first corner.
    return shapes.from_axes(cx, cy, rx, ry, rotation, top)


def _image_name(data: dict[str, Any]) -> str:
    texts = [value for value in data.values() if isinstance(value, str) and "." in value]
    address = expect(data.get("image") or next(iter(texts), None), str, "the image's address")
    if "?d=" in address:
        return unquote(address.partition("?d=")[2])
    return _UPLOAD.sub("", unquote(address.partition("?")[0]))


def _write(items: Sequence[Item], folder: Path) -> str:
    def task(number: int, item: Item) -> dict[str, Any]:
        width, height = item.size
        results = [
            {
                "id": f"ear{count}",
                "type": "ellipselabels",
                "from_name": "label",
                "to_name": "image",
                "original_width": width,
                "original_height": height,
                "image_rotation": 0,
                "value": {
                    "x": 100 * ear.cx / width,
                    "y": 100 * ear.cy / height,
                    "radiusX": 100 * ear.semi_minor / width,
                    "radiusY": 100 * ear.semi_major / height,
                    "rotation": ear.angle % 360,
                    "ellipselabels": [class_of(label)],
                },
            }
            for count, (label, ear) in enumerate(item.ears, 1)
        ]
        return {
            "id": number,
            "data": {"image": _LOCAL + quote(item.name)},
            "annotations": [{"id": number, "was_cancelled": False, "result": results}],
            "predictions": [],
        }

    return format_json([task(number, item) for number, item in enumerate(items, 1)])


LABEL_STUDIO = Format(
    "Label Studio",
    ".json",
    lambda document: "data" in document.json_keys(),
    _read,
    _write,
    frozenset({"side"}),
)
