"""Small dialogs that leave the window's loop running."""

from collections.abc import Callable, Mapping, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QPushButton, QWidget

from earlab.core.errors import EarLabError
from earlab.gui.widgets.basic import Part, PlainLabel, button, column, row
from earlab.gui.widgets.theme import MARGIN

_MOST_LINES = 2000


class QuestionDialog(QDialog):
    """A dialog with a button for each of `answers`, the last of which is the default.

    Cancel does nothing. If an answer raises an `EarLabError`, the dialog stays and shows it.
    """

    def __init__(
        self, parent: QWidget, title: str, answers: Mapping[str, Callable[[], object]], *parts: Part
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(460)
        self.problem = PlainLabel(tone="error", wrap=True)
        self.problem.hide()
        self.cancel = button("Cancel" if answers else "Close", self.reject)
        self.buttons: dict[str, QPushButton] = {}
        for number, (verb, act) in enumerate(answers.items(), 1):
            self.buttons[verb] = button(verb, self._answer(act), primary=number == len(answers))
        self.go = [self.cancel, *self.buttons.values()][-1]
        buttons = row(None, self.cancel, *self.buttons.values())
        self.setLayout(column(*parts, self.problem, buttons, margin=MARGIN, gap=MARGIN))
        self.go.setDefault(True)
        self.open()

    def _answer(self, act: Callable[[], object]) -> Callable[[], None]:
        def answer() -> None:
            try:
                act()
            except EarLabError as error:
                self.problem.setText(f"{str(error)[:1].upper()}{str(error)[1:]}.")
                self.problem.show()
            else:
                self.accept()

        return answer


def lines_box(lines: Sequence[str]) -> QPlainTextEdit:
    """Return a box that shows a report's lines."""
    shown = list(lines[:_MOST_LINES])
    if len(lines) > _MOST_LINES:
        shown.append(f"…and {len(lines) - _MOST_LINES:,} more")
    box = QPlainTextEdit(readOnly=True)
    box.setMinimumWidth(600)
    box.setPlainText("\n".join(shown))
    return box


def show_report(parent: QWidget, title: str, summary: str, details: Sequence[str]) -> None:
    """Show an outcome's details, if it has any."""
    if details:
        QuestionDialog(parent, title, {}, PlainLabel(summary, wrap=True), lines_box(details))
