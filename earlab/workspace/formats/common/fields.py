"""A label's side, subject and other details, as the named text fields that tools keep."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, get_args

from earlab.core.errors import EarLabError
from earlab.core.geometry import Side
from earlab.workspace.formats.common.table import column_key
from earlab.workspace.formats.common.text import decimal, number, parse_side
from earlab.workspace.labels.label import Label, Origin

Fields = dict[str, str]

NO_EAR = "no_ear"
GROUP = "group_id"
ODD_SIDE = "side (attribute)"
STASHED_ELLIPSE = "label_ellipse"
"""An ellipse that its shape would not give back, followed by the box that the shape then had."""

PARTLY_HIDDEN = {"occlusion": "partial"}
"""What a tool's plain "occluded" flag becomes."""

SUGGESTED = {"label_origin": "suggested"}

_OURS = {"side", "subject", "angle", NO_EAR, "hint", STASHED_ELLIPSE}
_OURS |= {"label_origin", "label_author", "label_time"}
_IN_LOWER_CASE = _OURS | {"note", "occlusion"}
_SIDE_KEYS = re.compile(
    r"(ear_?)?(side|laterality|type|l_?r|left\W?_?(or_)?right)|(which_|side_of_)?ear"
)
_SIDE_FLAGS = re.compile(r"(?:is_?)?(left|right)(?:_?ear)?")
_ORIGINS = get_args(Origin)
_YES = ("yes", "y", "true", "1")


def read_fields(*mappings: Mapping[str, Any]) -> Fields:
    """Return a tool's attributes as text, leaving out the empty ones. Later mappings win."""
    fields = {}
    for mapping in mappings:
        for name, value in mapping.items():
            if text := _text(value):
                key = column_key(name)
                fields[key if key in _IN_LOWER_CASE else name] = text
    return fields


def stashed_angle(fields: Fields) -> float | None:
    """Return the angle that an export noted, which tells which end is the top."""
    values = numbers_in(fields.get("angle", ""), 1)
    return values[0] if values else None


def numbers_in(text: str, count: int | None = None) -> list[float] | None:
    """Return the numbers that a field lists, or None unless it holds just `count` of them."""
    if not text:
        return None
    words = re.sub(r"[][(),;]", " ", text).split()
    with suppress(EarLabError):
        return [number(word) for word in words] if count in (None, len(words)) else None
    return None


def format_numbers(values: Iterable[float]) -> str:
    """Return a field that `numbers_in` reads."""
    return " ".join(map(decimal, values))


def side_among(attributes: Mapping[str, str]) -> tuple[str, Side] | None:
    """Return the attribute that tells the side under another name, such as ``ear_side``, and it."""
    found = []
    for name, text in attributes.items():
        key = column_key(name)
        flag = _SIDE_FLAGS.fullmatch(key) if text.casefold() in _YES[:3] else None
        with suppress(EarLabError):
            if side := parse_side(flag[1] if flag else text if _SIDE_KEYS.fullmatch(key) else ""):
                found.append((name, side))
    return found[0] if len({side for _, side in found}) == 1 else None


def has_odd_side(attributes: Mapping[str, str]) -> bool:
    """Say whether an attribute that is named for the side holds something else."""
    names = (ODD_SIDE.replace(" ", "_"), "ear_side", "earside", "laterality")
    return any(column_key(name) in names for name in attributes)


def details_in(fields: Fields) -> dict[str, Any]:
    """Return the arguments for a `Label` that fields give. A field that means something else in
    its tool is kept as an attribute."""
    attributes = {name: text for name, text in fields.items() if name not in _OURS}
    side = None
    try:
        side = parse_side(fields.get("side", ""))
    except EarLabError:
        attributes[ODD_SIDE] = fields["side"]
    if not side and (found := side_among(attributes)):
        side = found[1]
        del attributes[found[0]]
    if "angle" in fields and stashed_angle(fields) is None:
        attributes["angle (attribute)"] = fields["angle"]
    if "hint" in fields:
        attributes["hint (attribute)"] = fields["hint"]
    origin = fields.get("label_origin", "").casefold()
    return {
        "side": side,
        "subject": fields.get("subject"),
        "attributes": attributes,
        "origin": origin if origin in _ORIGINS else "imported",
        "author": fields.get("label_author"),
        "time": fields.get("label_time"),
    }


def says_no_ear(fields: Fields) -> bool:
    """Say whether an image's fields mark it as showing no ear."""
    return fields.get(NO_EAR, "").casefold() in (*_YES, NO_EAR)


def fields_of(label: Label) -> Fields:
    """Return the fields to write with a label's shape."""
    fields = {
        "side": label.side,
        "subject": label.subject,
        "angle": label.ellipse and f"{label.ellipse.angle:.4f}",
        "label_origin": "suggested" if label.origin == "suggested" else None,
        **attributes_of(label),
    }
    return {name: value for name, value in fields.items() if value}


def attributes_of(label: Label) -> Fields:
    """Return a label's attributes, under names that reading will not take for our own fields."""
    return {
        f"{name} (attribute)" if column_key(name) in _OURS else name: value
        for name, value in label.attributes.items()
    }


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, dict) and all(isinstance(x, bool) for x in value.values()):
        return ", ".join(name for name, ticked in value.items() if ticked)  # VIA's checkboxes.
    if isinstance(value, list) and all(isinstance(x, str) for x in value):
        return ", ".join(value)
    if value is None or value is False:
        return ""
    return json.dumps(value, ensure_ascii=False)
