"""Asking for a case's details."""

from typing import NamedTuple

from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from earlab.gui.widgets.basic import button, column, row
from earlab.gui.widgets.theme import MARGIN
from earlab.workspace.cases import MAX_NAME


class CaseDetails(NamedTuple):
    """What a case is called, who works on it, what was asked, and what they were told."""

    name: str
    operator: str
    request: str = ""
    context: str = ""


def ask_details(parent: QWidget, details: CaseDetails, taken: list[str]) -> CaseDetails | None:
    """Ask for a new case's details or, if `details` has a name, for changes to its words."""
    box, form = QDialog(parent), QFormLayout()
    box.setWindowTitle("Case details" if details.name else "New case")
    box.setMinimumWidth(520)
    name, operator = (QLineEdit(text, maxLength=MAX_NAME) for text in details[:2])
    request, context = (QPlainTextEdit(text, tabChangesFocus=True) for text in details[2:])
    context.setPlaceholderText("Anything you were told that could sway a judgement")
    for title, field in zip(
        ("Name", "Examiner", "Request", "Context"), (name, operator, request, context), strict=True
    ):
        field.setMaximumHeight(90)
        form.addRow(title, field)
    for line in (name, operator):
        line.setEnabled(not details.name)
    accept = button("Store" if details.name else "Open the case", box.accept, primary=True)
    accept.setDefault(True)

    def check() -> None:
        new = " ".join(name.text().split())
        accept.setEnabled(
            bool(details.name or (new and new not in taken and operator.text().strip()))
        )
        box.setWindowTitle(
            "New case: that name is taken" if new in taken and not details.name else title
        )

    title = box.windowTitle()
    name.textChanged.connect(check)
    operator.textChanged.connect(check)
    check()
    box.setLayout(column(form, row(None, button("Cancel", box.reject), accept), margin=MARGIN))
    accepted = box.exec()
    box.deleteLater()
    answers = name.text(), operator.text(), request.toPlainText(), context.toPlainText()
    return CaseDetails(*answers) if accepted else None
