"""The side panel while editing: where the chosen label came from, and its fields."""

from contextlib import suppress
from datetime import datetime
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QWidget

from earlab.gui.pages.annotate.model import AnnotationModel
from earlab.gui.widgets.basic import ElidedLabel, Heading, button, chooser, column, row
from earlab.gui.widgets.theme import GAP, Tone
from earlab.workspace.labels import Label

_SIDES = {"Unknown": "", "Left": "left", "Right": "right"}
_OCCLUSIONS = {"Not recorded": "", "None": "none", "Partial": "partial", "Heavy": "heavy"}


class LabelPanel(QWidget):
    """Each keystroke in a field is stored."""

    accepted = Signal()
    no_ear = Signal()
    typed = Signal()
    """The user has finished with a field, and the keys can go back to the image."""

    def __init__(self, model: AnnotationModel) -> None:
        super().__init__()
        self._model = model
        self.title, self.origin = Heading(""), ElidedLabel()
        self.subject, self.note = QLineEdit(), QLineEdit()
        self.side, self.occlusion = chooser("Side", _SIDES), chooser("Occlusion", _OCCLUSIONS)
        self._fields: dict[str, QLineEdit | QComboBox] = {
            "subject": self.subject,
            "side": self.side,
            "occlusion": self.occlusion,
            "note": self.note,
        }
        form = QFormLayout(verticalSpacing=GAP)
        for name, field in self._fields.items():
            form.addRow(name.capitalize(), field)
            field.setAccessibleName(name.capitalize())
            if isinstance(field, QLineEdit):
                field.textEdited.connect(partial(self._set_text, name))
                field.returnPressed.connect(self.typed)
            else:
                field.activated.connect(partial(self._set_choice, name, field))
        self.accept_button = button(
            "Accept (Enter)", self.accepted.emit, "Accept, and go to the next unchecked image", True
        )
        self.snap_button = button("Snap (R)", model.snap, "Let CPR fit the ellipse to the ear")
        self.no_ear_button = button(
            "No ear (V)", self.no_ear.emit, "Record that this image shows no ear"
        )
        tools = row(self.snap_button, self.no_ear_button)
        self.setLayout(
            column(column(self.title, self.origin, gap=2), form, None, tools, self.accept_button)
        )
        model.changed.connect(self._refresh)

    def _set_text(self, name: str, text: str) -> None:
        self._model.set_detail(name, text.strip())

    def _set_choice(self, name: str, field: QComboBox, index: int) -> None:
        self._model.set_detail(name, field.itemData(index))
        self.typed.emit()

    def _refresh(self) -> None:
        model, label = self._model, self._model.label
        self.setEnabled(model.app_state.pixels is not None and not model.busy)
        self.snap_button.setEnabled(label.ellipse is not None)
        self.title.setText(_title(model))
        self.origin.say(*_origin(label))
        values = {**label.attributes, "subject": label.subject, "side": label.side}
        for name, field in self._fields.items():
            text = values.get(name) or ""
            if isinstance(field, QComboBox):
                _choose(field, text)
            elif field.text().strip() != text:  # Otherwise the cursor would jump while typing.
                field.setText(text)
                field.setCursorPosition(0)


def _choose(field: QComboBox, value: str) -> None:
    """Show a value, also one that came from another tool."""
    if field.findData(value) < 0:
        field.addItem(value[:24], value)
    field.setCurrentIndex(field.findData(value))


def _title(model: AnnotationModel) -> str:
    label = model.label
    if not label.ellipse:
        return "No ear" if label.no_ear else "No ellipse yet"
    place = f" ({model.index + 1} of {len(model.shown)})" if model.shown[1:] else ""
    return f"{label.side or ''} ear{place}".strip().capitalize()


def _origin(label: Label) -> tuple[str, Tone]:
    if not label.is_truth:
        sure = f", confidence {min(label.confidence, 0.99):.2f}" if label.confidence else ""
        return (f"Suggested{sure}", "warning") if label.ellipse else ("", "muted")
    when = label.time or ""
    with suppress(ValueError, OverflowError, OSError):  # An imported time may be any text.
        when = f"{datetime.fromisoformat(when).astimezone():%d %b %H:%M}".lstrip("0")
    how = "Marked" if label.no_ear and label.origin == "drawn" else label.origin.capitalize()
    return f"{how} by {label.author}, {when}", "good"
