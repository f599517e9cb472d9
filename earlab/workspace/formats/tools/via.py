"""VGG Image Annotator 2: export JSON, project JSON and CSV."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

from earlab.core.errors import EarLabError
from earlab.workspace.formats.common import ellipses, parts, table
from earlab.workspace.formats.common.classes import CLASSES, is_ear
from earlab.workspace.formats.common.document import (
    DETAILS,
    GEOMETRY,
    Document,
    Format,
    ImageEntry,
    Item,
    Writing,
)
from earlab.workspace.formats.common.fields import NO_EAR, Fields, read_fields
from earlab.workspace.formats.common.json_values import (
    each,
    expect,
    format_json,
    member,
    numbers,
    parse_json,
)
from earlab.workspace.formats.common.shape import Shape, of_axes, of_box
from earlab.workspace.formats.common.text import at, number

_PROJECT = "_via_img_metadata"
_SHAPE = "region_shape_attributes"
_HEADER = (
    *("filename", "file_size", "file_attributes", "region_count", "region_id"),
    *(_SHAPE, "region_attributes"),
)
_CLASS_KEYS = ("class", "label")
_NEVER_A_CLASS = ("side", "subject", "note", "notes", "description", "comment", "occlusion")
_KINDS = ("ellipse", "polygon", "box", "points", "polyline")


def _is_json(document: Document) -> bool:
    keys = document.json_keys()
    if _PROJECT in keys or "regions" in keys:
        return True
    first = next(iter(document.json.values())) if keys and isinstance(document.json, dict) else None
    return isinstance(first, dict) and "filename" in first


def _read_json(document: Document) -> list[ImageEntry]:
    files = document.json
    if not isinstance(files, list):
        files = expect(files, dict, "the file")
        files = (member(files, _PROJECT, dict) if _PROJECT in files else files).values()
    return _with_classes(each(files, "image", lambda file: _entry(file, document)))


def _read_csv(document: Document) -> list[ImageEntry]:
    columns, rows = table.parse_table(document.text, _SHAPE)
    keys = [table.column_key(column) for column in columns]
    entries = []
    for line, cells in rows:
        row: dict[str, Any] = dict(zip(keys, cells, strict=True))
        with at(f"line {line}"):
            for key in ("file_attributes", _SHAPE, "region_attributes"):
                with at(key):
                    row[key] = parse_json(row.get(key) or "{}")
            row["filename"] = table.unescape_formula(member(row, "filename", str))
            row["regions"] = [row | {"shape_attributes": row[_SHAPE]}] if row[_SHAPE] else []
            entries.append(_entry(row, document))
    return _with_classes(entries)


def _entry(file: dict[str, Any], document: Document) -> ImageEntry:
    def read(region: dict[str, Any]) -> Shape | None:
        fields = read_fields(member(region, "region_attributes", dict, optional=True))
        values = member(region, "shape_attributes", dict)
        if (shape := _shape(values, fields)) is None:
            document.pass_over(values.get("name"))
        return shape

    if not (name := member(file, "filename", str)):
        raise EarLabError("'filename' is empty")
    regions = file.get("regions") or []
    regions = regions.values() if isinstance(regions, dict) else expect(regions, list, "'regions'")
    fields = read_fields(member(file, "file_attributes", dict, optional=True))
    return ImageEntry(name, each(regions, "region", read), fields=fields)


def _with_classes(entries: list[ImageEntry]) -> list[ImageEntry]:
    """Name the shapes. VIA has no classes, so each project picks an attribute to hold them."""
    shapes = [shape for entry in entries if not callable(entry.shapes) for shape in entry.shapes]
    values = dict.fromkeys(pair for shape in shapes for pair in shape.fields.items())
    keys = [key for key, _ in values if table.column_key(key) in _CLASS_KEYS] or [
        key
        for key, text in values
        if is_ear(text) and text.casefold() not in ("left", "right")
        if table.column_key(key) not in _NEVER_A_CLASS
    ]
    keys = list(dict.fromkeys(keys))
    for shape in shapes:
        if key := next((key for key in keys if key in shape.fields), None):
            shape.name = shape.fields.pop(key)
    return entries


def _shape(values: dict[str, Any], fields: Fields) -> Shape | None:
    match member(values, "name", str).strip().casefold():
        case "ellipse" | "circle" as kind:
            radii = ("rx", "ry") if kind == "ellipse" else ("r", "r")
            rotation = math.degrees(number(values.get("theta", 0), "'theta'"))
            return of_axes("", "ellipse", [*numbers(values, "cx", "cy", *radii), rotation], fields)
        case "rect":
            x, y, width, height = numbers(values, "x", "y", "width", "height")
            return of_box("", (x, y, x + width, y + height), fields)
        case "point":
            return Shape("", "points", ellipses.as_points(numbers(values, "cx", "cy")), fields)
        case "polygon" | "polyline" as kind:
            xs, ys = member(values, "all_points_x", list), member(values, "all_points_y", list)
            if len(xs) != len(ys):
                raise EarLabError(f"the {kind} has {len(xs)} x values but {len(ys)} y values")
            flat = [value for point in zip(xs, ys, strict=True) for value in point]
            return Shape("", kind, ellipses.as_points(flat), fields)
    return None


def _file(item: Item) -> dict[str, Any]:
    return {
        "filename": item.name,
        "size": item.path.stat().st_size,
        "regions": [_region(shape) for shape in parts.shapes_of(item, _KINDS)],
        "file_attributes": {NO_EAR: "yes"} if item.no_ear else {},
    }


def _region(shape: Shape) -> dict[str, Any]:
    attributes = {"class": "ear" if shape.name in CLASSES else shape.name}
    for name, text in shape.fields.items():
        attributes[f"{name} (attribute)" if table.column_key(name) in _CLASS_KEYS else name] = text
    if shape.name in CLASSES[:2]:
        attributes.setdefault("side", shape.name.removesuffix("_ear"))
    return {"shape_attributes": _geometry(shape), "region_attributes": attributes}


def _geometry(shape: Shape) -> dict[str, Any]:
    if shape.kind == "ellipse":
        cx, cy, ry, rx, angle = (round(value, 4) for value in shape.as_ellipse().values())
        theta = round(math.radians(angle), 6)
        return {"name": "ellipse", "cx": cx, "cy": cy, "rx": rx, "ry": ry, "theta": theta}
    xs, ys = shape.points.round(4).T.tolist()
    if shape.kind == "box":
        width, height = round(xs[1] - xs[0], 4), round(ys[1] - ys[0], 4)
        return {"name": "rect", "x": xs[0], "y": ys[0], "width": width, "height": height}
    if shape.kind == "points":
        return {"name": "point", "cx": xs[0], "cy": ys[0]}
    return {"name": shape.kind, "all_points_x": xs, "all_points_y": ys}


def _write_json(items: Sequence[Item], writing: Writing) -> str:
    return format_json({f"{file['filename']}{file['size']}": file for file in map(_file, items)})


def _write_csv(items: Sequence[Item], writing: Writing) -> str:
    return table.format_table([_HEADER, *(row for item in items for row in _rows(_file(item)))])


def _rows(file: dict[str, Any]) -> Iterator[list[object]]:
    def cell(value: object) -> str:
        # Where a spreadsheet splits at semicolons, what follows one could start a formula.
        return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace(";", r"\u003b")

    start = table.escape_formula(file["filename"]), file["size"], cell(file["file_attributes"])
    for index, region in enumerate(file["regions"] or [{"shape": {}, "attributes": {}}]):
        yield [*start, len(file["regions"]), index, *map(cell, region.values())]


VIA = Format(
    "VIA JSON",
    ".json",
    _is_json,
    _read_json,
    _write_json,
    DETAILS | GEOMETRY | {"other points", "other lines"},
    holds=parts.is_marked,
)
VIA_CSV = VIA._replace(
    title="VIA CSV",
    suffix=".csv",
    recognises=lambda document: bool(table.find_header(document.start, _SHAPE)),
    read=_read_csv,
    write=_write_csv,
)
