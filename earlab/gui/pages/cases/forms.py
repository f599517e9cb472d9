"""The Cases page's questions. Call them as ``forms.ask(...)``, so that tests can answer."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QFormLayout,
    QLineEdit,
    QMessageBox,
    QPlainTextEdit,
    QWidget,
)

from earlab.gui.widgets.basic import PlainLabel, button, chooser, column, row
from earlab.gui.widgets.theme import MARGIN

Answers = dict[str, str]


class Question(NamedTuple):
    """One question: a line, several `lines`, or one of `choices`, which map words to answers."""

    title: str
    value: str = ""
    hint: str = ""
    lines: int = 1
    choices: Mapping[str, str] | None = None
    required: bool = False
    suggestions: Sequence[str] = ()


def ask(
    parent: QWidget,
    title: str,
    verb: str,
    fields: Mapping[str, Question],
    advice: str = "",
    problem: Callable[[Answers], str] = lambda _: "",
) -> Answers | None:
    """Ask several things at once; None if cancelled. `problem` says why answers will not do."""
    box, form = QDialog(parent), QFormLayout()
    box.setWindowTitle(title)
    box.setMinimumWidth(560)
    accept, warning = button(verb, box.accept, primary=True), PlainLabel(tone="warning", wrap=True)
    accept.setDefault(True)
    readers: dict[str, Callable[[], str]] = {}

    def answers() -> Answers:
        return {name: read().strip() for name, read in readers.items()}

    def check() -> None:
        given = answers()
        missing = any(field.required and not given[name] for name, field in fields.items())
        warning.setText("" if missing else problem(given))
        accept.setEnabled(not (missing or warning.text()))

    for name, field in fields.items():
        widget, readers[name] = _editor(field, check)
        widget.setObjectName(name)
        form.addRow(field.title, widget)
    check()
    lead = [PlainLabel(advice, "muted", wrap=True)] if advice else []
    buttons = row((warning, 1), button("Cancel", box.reject), accept)
    box.setLayout(column(*lead, form, buttons, margin=MARGIN, gap=MARGIN))
    accepted = box.exec()
    box.deleteLater()
    return answers() if accepted else None


def tell(parent: QWidget, title: str, text: str) -> None:
    """Say something that must be read, in words that can be copied."""
    box = QMessageBox(QMessageBox.Icon.NoIcon, title, "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    box.setText(text)
    box.exec()
    box.deleteLater()


def _editor(field: Question, changed: Callable[[], None]) -> tuple[QWidget, Callable[[], str]]:
    if field.choices is not None:
        choice = chooser(field.title, field.choices, field.value)
        choice.currentIndexChanged.connect(lambda: changed())
        return choice, lambda: str(choice.currentData())
    if field.suggestions:
        names = QComboBox(editable=True)
        names.addItems(list(field.suggestions))
        names.setEditText(field.value)
        names.editTextChanged.connect(lambda: changed())
        return names, names.currentText
    if field.lines > 1:
        text = QPlainTextEdit(field.value, tabChangesFocus=True, placeholderText=field.hint)
        text.setFixedHeight(text.fontMetrics().lineSpacing() * field.lines + 14)
        text.textChanged.connect(changed)
        return text, text.toPlainText
    line = QLineEdit(field.value, placeholderText=field.hint)
    line.textChanged.connect(lambda: changed())
    return line, line.text
