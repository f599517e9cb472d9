"""VGG Image Annotator 2: export JSON, project JSON and CSV."""

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from earlab.core.errors import EarLabError
from earlab.core.geometry import Box, Ellipse
from earlab.workspace.formats.common import shapes, table
from earlab.workspace.formats.common.document import (
    DETAILS,
    Document,
    Format,
    ImageEntry,
    Item,
    Shape,
    each,
    expect,
    format_json,
    member,
    numbers,
    parse_json,
)
from earlab.workspace.formats.common.fields import NO_EAR, Fields, fields_of
from earlab.workspace.formats.common.text import at, number

_PROJECT = "_via_img_metadata"
_SHAPE = "region_shape_attributes"
_HEADER = (
    *("filename", "file_size", "file_attributes", "region_count", "region_id"),
    *(_SHAPE, "region_attributes"),
)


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
    return each(files, "image", lambda file: _entry(file, document))


def _read_csv(document: Document) -> Iterator[ImageEntry]:
    columns, rows = table.parse_table(document.text, _SHAPE)
    keys = [table.column_key(column) for column in columns]
    for line, cells in rows:
        row: dict[str, Any] = dict(zip(keys, cells, strict=True))
        with at(f"line {line}"):
            for key in ("file_attributes", _SHAPE, "region_attributes"):
                with at(key):
                    row[key] = parse_json(row.get(key) or "{}")
            row["filename"] = table.unescape_formula(member(row, "filename", str))
            row["regions"] = [row | {"shape_attributes": row[_SHAPE]}] if row[_SHAPE] else []
            yield _entry(row, document)


def _entry(file: dict[str, Any], document: Document) -> ImageEntry:
    shared = member(file, "file_attributes", dict, optional=True)

    def read(region: dict[str, Any]) -> Shape | None:
        own = dict(member(region, "region_attributes", dict, optional=True))
        kinds = [own.pop(key) for key in ("class", "label") if isinstance(own.get(key), str)]
        fields, values = Fields(shared, own), member(region, "shape_attributes", dict)
        if shape := _shape(values, fields.top):
            return Shape(fields.label(shape), " ".join(kinds))
        document.pass_over(values.get("name"))
        return None

    if not (name := member(file, "filename", str)):
        raise EarLabError("'filename' is empty")
    regions = file.get("regions") or []
    regions = regions.values() if isinstance(regions, dict) else expect(regions, list, "'regions'")
    found = each(regions, "region", read)
    return ImageEntry(name, found or [Shape(Fields(shared).label())])


def _shape(values: dict[str, Any], top: float | None) -> Ellipse | Box | None:
    match member(values, "name", str):
        case "ellipse" | "circle" as name:
            radii = ("rx", "ry") if name == "ellipse" else ("r", "r")
            cx, cy, rx, ry = numbers(values, "cx", "cy", *radii)
            theta = number(values.get("theta", 0), "'theta'")
            return shapes.from_axes(cx, cy, rx, ry, math.degrees(theta), top)
        case "rect":
            x, y, width, height = numbers(values, "x", "y", "width", "height")
            return Box(x, y, x + width, y + height)
        case "polygon":
            xs, ys = member(values, "all_points_x", list), member(values, "all_points_y", list)
            if len(xs) != len(ys):
                raise EarLabError(f"the polygon has {len(xs)} x values but {len(ys)} y values")
            flat = [value for point in zip(xs, ys, strict=True) for value in point]
            return shapes.from_polygon(shapes.as_points(flat), top)
    return None


def _file(item: Item) -> dict[str, Any]:
    regions = [
        {
            "shape_attributes": {
                "name": "ellipse",
                "cx": round(ear.cx, 4),
                "cy": round(ear.cy, 4),
                "rx": round(ear.semi_minor, 4),
                "ry": round(ear.semi_major, 4),
                "theta": round(math.radians(ear.angle), 6),
            },
            "region_attributes": {
                f"{name} (attribute)" if name in ("class", "label") else name: text
                for name, text in fields_of(label).items()
            },
        }
        for label, ear in item.ears
    ]
    return {
        "filename": item.name,
        "size": item.path.stat().st_size,
        "regions": regions,
        "file_attributes": {} if regions else {NO_EAR: "yes"},
    }


def _write_json(items: Sequence[Item], folder: Path) -> str:
    return format_json({f"{file['filename']}{file['size']}": file for file in map(_file, items)})


def _write_csv(items: Sequence[Item], folder: Path) -> str:
    def cell(value: object) -> str:
        # Where a spreadsheet splits at semicolons, what follows one could start a formula.
        return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace(";", r"\u003b")

    rows: list[Sequence[object]] = [_HEADER]
    for file in map(_file, items):
        start = table.escape_formula(file["filename"]), file["size"], cell(file["file_attributes"])
        for index, region in enumerate(file["regions"] or [{"shape": {}, "attributes": {}}]):
            rows.append([*start, len(file["regions"]), index, *map(cell, region.values())])
    return table.format_table(rows)


VIA = Format("VIA JSON", ".json", _is_json, _read_json, _write_json, DETAILS)
VIA_CSV = Format(
    "VIA CSV",
    ".csv",
    lambda document: bool(table.find_header(document.start, _SHAPE)),
    _read_csv,
    _write_csv,
    DETAILS,
)
