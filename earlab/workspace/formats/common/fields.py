"""A label's side, subject and other details, as named text fields and class names."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from unicodedata import normalize

from earlab.core.errors import EarLabError
from earlab.core.geometry import SIDES, Box, Ellipse, Side
from earlab.workspace.formats.common.shapes import as_points, box_around
from earlab.workspace.formats.common.table import column_key
from earlab.workspace.formats.common.text import number, parse_side
from earlab.workspace.labels.label import Label

CLASSES = ("left_ear", "right_ear", "ear")
NO_EAR = "no_ear"
ODD_SIDE = "side (attribute)"
_OURS = {"side", "subject", "angle", NO_EAR, "hint", "label_origin", "label_author", "label_time"}
_EAR = re.compile(r"(?<![a-z])(left|right|l|r)?[ _-]?ears?(?![a-z])|^(left|right)$")


class Fields:
    """The fields that another tool keeps with a shape. Later mappings win."""

    def __init__(self, *mappings: Mapping[str, Any]) -> None:
        self._ours: dict[str, str] = {}
        self._others: dict[str, str] = {}
        for name, value in (pair for mapping in mappings for pair in mapping.items()):
            if text := _text(value):
                key = column_key(name)
                if key in _OURS:
                    self._ours[key] = text
                else:
                    self._others[key if key in ("note", "occlusion") else name] = text
        self.top: float | None = self._parsed("angle", number)
        """The stashed angle."""
        self._side = self._parsed("side", parse_side)
        self._hint = self._parsed("hint", lambda text: box_around(as_points(text.split())))

    @property
    def no_ear(self) -> bool:
        """Whether the fields say that the image shows no ear."""
        return self._ours.get(NO_EAR, "").casefold() in ("yes", "y", "true", "1", NO_EAR)

    def label(self, shape: Ellipse | Box | None = None) -> Label:
        """Return the label of an ellipse, of a box that hints at one, or of the image alone."""
        suggested = self._ours.get("label_origin") == "suggested"
        return Label(
            ellipse=shape if isinstance(shape, Ellipse) else None,
            side=self._side,
            subject=normalize("NFC", self._ours.get("subject", "")) or None,
            attributes=self._others,
            hint=shape if isinstance(shape, Box) else self._hint,
            no_ear=shape is None and self.no_ear,
            origin="suggested" if suggested else "imported",
            author=self._ours.get("label_author"),
            time=self._ours.get("label_time"),
        )

    def _parsed(self, key: str, parse: Any) -> Any:
        """Return a field's value. One that means something else there is kept as an attribute."""
        if key in self._ours:
            with suppress(EarLabError):
                return parse(self._ours[key])
            self._others[f"{key} (attribute)"] = self._ours[key]
        return None


def fields_of(label: Label) -> dict[str, str]:
    """Return the fields to write with a label's shape."""
    fields = {
        "side": label.side,
        "subject": label.subject,
        "angle": label.ellipse and f"{label.ellipse.angle:.4f}",
        "label_origin": "suggested" if label.origin == "suggested" else None,
        **attributes_of(label),
    }
    return {name: value for name, value in fields.items() if value}


def attributes_of(label: Label) -> dict[str, str]:
    """Return a label's attributes, under names that reading will not take for our own fields."""
    return {
        f"{name} (attribute)" if column_key(name) in _OURS else name: value
        for name, value in label.attributes.items()
    }


def class_of(label: Label) -> str:
    """Return the class name that carries a label's side."""
    return f"{label.side}_ear" if label.side else "ear"


def is_ear(kind: str) -> bool:
    """Say whether a class name, such as ``LeftEar`` or ``ear_r``, is that of an ear."""
    return bool(_EAR.search(kind.casefold()))


def side_of(kind: str) -> Side | None:
    """Return the side in an ear's class name."""
    words = re.split(r"[^a-z]+|ears?", kind.casefold())
    sides = [side for side in SIDES if side in words or side[0] in words]
    return sides[0] if len(sides) == 1 else None


def _text(value: object) -> str:
    if isinstance(value, dict) and all(isinstance(x, bool) for x in value.values()):
        return ", ".join(name for name, ticked in value.items() if ticked)  # VIA's checkboxes.
    if isinstance(value, list) and all(isinstance(x, str) for x in value):
        return ", ".join(value)
    if value is None or value is False:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
