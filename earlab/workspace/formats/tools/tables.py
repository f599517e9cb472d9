"""Whole labels as tables: the manifest with its further columns, and plain tables of boxes."""

import csv
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from earlab.core.errors import EarLabError
from earlab.core.sample import Sample
from earlab.workspace.formats.common import ellipses, parts, table
from earlab.workspace.formats.common.assembling import is_set_apart
from earlab.workspace.formats.common.classes import class_for
from earlab.workspace.formats.common.document import Document, Format, ImageEntry, Item, Writing
from earlab.workspace.formats.common.fields import (
    NO_EAR,
    Fields,
    attributes_of,
    details_in,
    format_numbers,
    numbers_in,
    read_fields,
    says_no_ear,
    side_among,
)
from earlab.workspace.formats.common.json_values import declared_size, expect, parse_json
from earlab.workspace.formats.common.losses import LOSSES
from earlab.workspace.formats.common.shape import of_box, of_other
from earlab.workspace.formats.common.text import at, decimal, relative_name
from earlab.workspace.formats.manifest import format_manifest, is_box_header, is_header, parse_rows
from earlab.workspace.labels.label import Label, decode, encode

_OUTLINE = "outline"
_JSON_COLUMNS = {
    f"label_{name}": name for name in ("points", "box", "mask", "covered", "shapes", "side_guessed")
}
"""Columns that hold a label's field as the workspace stores it."""

_OWN_COLUMNS = {name: name for name in (_OUTLINE, *_JSON_COLUMNS)}
_THOUSANDS = re.compile(r"(?<=^\d)[.,\s'’](?=\d{3}$)")  # No image is under ten pixels wide.
_BOX_HEADER = ("image", "width", "height", "class", "xmin", "ymin", "xmax", "ymax")
_SIZE_COLUMNS = (("imagewidth", "imageheight"), ("imgwidth", "imgheight"), ("width", "height"))


def _read(document: Document) -> list[ImageEntry]:
    samples, box_columns, is_box_table = parse_rows(document.text, Path())
    entries = []
    for sample in samples:
        name = sample.image.as_posix()
        fields = read_fields(sample.attributes, {"side": sample.side, "subject": sample.subject})
        if (found := side_among(sample.attributes)) and found[1] == sample.side:
            fields.pop(found[0], None)
        if sample.hint and not sample.ellipse:
            fields = {key: text for key, text in fields.items() if key not in box_columns}
        with at(name):
            if is_box_table:
                entries.append(_box_entry(name, sample, fields, document))
            else:
                entries.append(ImageEntry(name, labels=[_label(sample, fields)]))
    return entries


def _label(sample: Sample, fields: Fields) -> Label:
    fields = {_OWN_COLUMNS.get(table.column_key(name), name): x for name, x in fields.items()}
    marks = _stored_marks(fields)
    ellipse, values = sample.ellipse, numbers_in(fields.get(_OUTLINE, ""))
    if values and len(values) >= 6:
        ellipses.refuse_fractions(values)
        outline = marks["outline"] = ellipses.as_points(values)
        marks["ellipse_fixed"] = bool(ellipse and is_set_apart(ellipse, outline))
        ellipse = ellipse or ellipses.from_polygon(outline)
        del fields[_OUTLINE]
    no_ear = not ellipse and says_no_ear(fields)
    return Label(ellipse, hint=sample.hint, no_ear=no_ear, **marks, **details_in(fields))


def _stored_marks(fields: Fields) -> dict[str, Any]:
    """Take the columns of `_JSON_COLUMNS` out of a row's fields, and return the label's."""
    marks = {}
    for column in _JSON_COLUMNS.keys() & fields.keys():
        name = _JSON_COLUMNS[column]
        with at(column):
            value = parse_json(fields.pop(column))
            try:
                (label,) = decode(json.dumps([{name: value}]))
                _check_marks(label)
            except (AttributeError, TypeError, ValueError) as error:
                raise EarLabError("it is not as EarLab wrote it") from error
        marks[name] = getattr(label, name)
    return marks


def _check_marks(label: Label) -> None:
    ellipses.as_points(label.box or ())
    expect(label.points, dict, "it")
    for shape in label.shapes:
        for text in (shape.name, shape.kind, *shape.attributes, *shape.attributes.values()):
            expect(text, str, "a shape's class or attribute")
        if shape.kind != "tag" and of_other(shape).is_empty():
            raise ValueError(shape.kind)


def _box_entry(name: str, sample: Sample, fields: Fields, document: Document) -> ImageEntry:
    by_key = {table.bare_key(key): key for key in fields}
    size = None
    for width, height in _SIZE_COLUMNS:
        if not size and width in by_key and height in by_key:
            cells = {key: _THOUSANDS.sub("", fields.pop(by_key[key])) for key in (width, height)}
            size = declared_size(cells, width, height)
    if "id" in by_key and not sample.subject:
        note = f"rows whose {by_key['id']!r} became an attribute (call it 'subject' if it is one)"
        document.notes[note] += 1
    kind = fields.pop("class", "")
    if not sample.hint:
        return ImageEntry(name, (), size, fields)
    return ImageEntry(name, [of_box(kind, sample.hint, fields)], size)


def _write_manifest(items: Sequence[Item], writing: Writing) -> str:
    rows = (_row(item.path, label, writing) for item in items for label in item.labels or [Label()])
    return format_manifest(rows, writing.folder)


def _row(image: Path, label: Label, writing: Writing) -> Sample:
    cells = {
        NO_EAR: "yes" if label.no_ear else None,
        "label_origin": label.origin if label.ellipse or label.no_ear else None,
        "label_author": label.author,
        "label_time": label.time,
        _OUTLINE: label.outline and format_numbers(np.ravel(label.outline).tolist()),
    }
    if any(getattr(label, name) for name in _JSON_COLUMNS.values()):
        (stored,) = json.loads(encode([label]))
        for column, name in _JSON_COLUMNS.items():
            if name in stored:
                cells[column] = json.dumps(stored[name], ensure_ascii=False, separators=(",", ":"))
    attributes = attributes_of(label)
    for column, text in cells.items():
        if text and len(text) > csv.field_size_limit() - 100:
            writing.notes[f"cells of {column} that were too long for a table, and are lost"] += 1
        elif text:
            attributes[column] = text
    return replace(label.sample(image), attributes=attributes)


def _write_boxes(items: Sequence[Item], writing: Writing) -> str:
    rows: list[tuple[list[object], Fields]] = []
    for item in items:
        start = [table.escape_formula(relative_name(item.path, writing.folder)), *item.size]
        boxes = [(class_for(x.side), parts.box_of(x), _ear_fields(x)) for x in item.ears]
        boxes += [(shape.name, shape.box(), shape.fields) for shape in parts.other_regions(item)]
        for name, box, fields in boxes:
            rows.append(([*start, table.escape_formula(name), *map(decimal, box)], fields))
        if item.no_ear:
            rows.append(([*start, *[""] * 5], {NO_EAR: "yes"}))
    extras = list(dict.fromkeys(name for _, fields in rows for name in fields))
    headers = [f"{x} (attribute)" if table.column_key(x) in _BOX_HEADER else x for x in extras]
    lines: list[list[object]] = [[*_BOX_HEADER, *map(table.escape_formula, headers)]]
    for cells, fields in rows:
        lines.append([*cells, *(table.escape_formula(fields.get(name, "")) for name in extras)])
    return table.format_table(lines)


def _ear_fields(label: Label) -> Fields:
    return ({"subject": label.subject} if label.subject else {}) | attributes_of(label)


MANIFEST = Format(
    "EarLab manifest",
    ".csv",
    lambda document: bool(table.find_header(document.start, is_header)),
    _read,
    _write_manifest,
    frozenset(LOSSES),
    holds=parts.is_marked,
)
BOX_TABLE = Format(
    "Table of boxes",
    ".csv",
    lambda document: bool(table.find_header(document.start, is_box_header)),
    _read,
    _write_boxes,
    frozenset({"box", "side", "subject", "attributes", "other regions"}),
    holds=parts.is_marked,
)
