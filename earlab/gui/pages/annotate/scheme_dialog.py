"""Editing a workspace's own fields and named points."""

import re
from collections.abc import Callable

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from earlab.core.names import clean_name
from earlab.gui.pages.annotate.questions import QuestionDialog
from earlab.gui.widgets.basic import Heading, PlainLabel, button, row
from earlab.workspace.labels import Field, Landmark, Scheme

_KEYED = re.compile(r"(.*?)\s*\((\d)\)")
_FIELDS = (
    "One a line: a name, and after a colon its choices. A digit in brackets is a choice's key. "
    "A field with no choices takes any text."
)
_POINTS = (
    "One a line, in the order that they are asked for: a name, and after a colon how to find it."
)


def ask_scheme(parent: QWidget, scheme: Scheme, store: Callable[[Scheme], object]) -> None:
    """Show a scheme as text, and `store` what the user makes of it."""
    fields, points = QPlainTextEdit(_fields_text(scheme)), QPlainTextEdit(_points_text(scheme))
    fields.setPlaceholderText("pose: profile (1), three-quarter (2), frontal (3)\ncamera")
    for box, name, height in ((fields, "Own fields", 90), (points, "Named points", 210)):
        box.setAccessibleName(name)
        box.setTabChangesFocus(True)
        box.setMinimumSize(560, height)

    def save() -> None:
        places = {point.name: point.place for point in (*Scheme().points, *scheme.points)}
        landmarks = [Landmark(name, rest, places.get(name)) for name, rest in _lines(points)]
        store(Scheme(landmarks, [_field(name, rest) for name, rest in _lines(fields)]))

    usual = button("Use the anatomical points", lambda: points.setPlainText(_points_text(Scheme())))
    QuestionDialog(
        parent,
        "Fields and points",
        {"Save": save},
        *(Heading("Own fields"), PlainLabel(_FIELDS, "muted", wrap=True), fields),
        row(Heading("Named points"), None, usual),
        *(PlainLabel(_POINTS, "muted", wrap=True), points),
    )
    fields.setFocus()


def _lines(box: QPlainTextEdit) -> list[tuple[str, str]]:
    parted = (line.partition(":") for line in box.toPlainText().splitlines() if line.strip())
    return [(clean_name(name), rest.strip()) for name, _, rest in parted]


def _field(name: str, text: str) -> Field:
    choices, keys = [], {}
    for entry in filter(None, map(clean_name, text.split(","))):
        keyed = _KEYED.fullmatch(entry)
        choices.append(keyed[1] if keyed else entry)
        if keyed:
            keys[keyed[2]] = keyed[1]
    return Field(name, choices, keys)


def _fields_text(scheme: Scheme) -> str:
    lines = []
    for field in scheme.fields:
        keys = {choice: f" ({key})" for key, choice in field.keys.items()}
        choices = ", ".join(choice + keys.get(choice, "") for choice in field.choices)
        lines.append(f"{field.name}: {choices}" if choices else field.name)
    return "\n".join(lines)


def _points_text(scheme: Scheme) -> str:
    return "\n".join(
        f"{x.name}: {x.description}" if x.description else x.name for x in scheme.points
    )
