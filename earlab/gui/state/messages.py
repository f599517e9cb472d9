"""Telling the user what happened, without stopping them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QFrame, QPlainTextEdit

from earlab.core.errors import EarLabError
from earlab.gui.widgets.basic import PlainLabel, button, column, row
from earlab.gui.widgets.theme import GAP

_KEPT, _LONGEST = 1000, 400


def explain(problem: BaseException | str) -> str:
    """Return the words for a problem. A fault of EarLab's own also goes to the log."""
    if isinstance(problem, str | EarLabError):
        return str(problem)
    if isinstance(problem, MemoryError):
        return "There is not enough memory for this."
    logging.getLogger("earlab").error("Unexpected fault", exc_info=problem)
    return f"Something went wrong in EarLab ({type(problem).__name__}: {problem})."


class Messages(QObject):
    """The two ways to tell the user something. Any thread may call them."""

    informed = Signal(str)
    failed = Signal(str)

    def info(self, text: str) -> None:
        """Say something in the status bar, for a few seconds."""
        self.informed.emit(text)

    def error(self, problem: BaseException | str) -> None:
        """Show a problem in the banner, until it is dismissed."""
        self.failed.emit(explain(problem))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Show the block's error, if it is one for users, and go on."""
        try:
            yield
        except EarLabError as error:
            self.error(error)


class Banner(QFrame):
    """The latest problem, with the earlier ones a click away."""

    def __init__(self, messages: Messages) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.problems: list[str] = []
        self._latest, self._all = PlainLabel(wrap=True), QPlainTextEdit(readOnly=True)
        self._latest.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._latest.setMinimumWidth(100)
        self._all.setMaximumHeight(140)
        self._all.setMaximumBlockCount(_KEPT)
        self._more = button("", lambda: self._all.setVisible(self._all.isHidden()))
        top = row((self._latest, 1), self._more, button("Dismiss", self.dismiss))
        self.setLayout(column(top, self._all, margin=GAP))
        self.dismiss()
        messages.failed.connect(self._add)

    def dismiss(self) -> None:
        """Forget the problems and hide."""
        self.problems.clear()
        self._all.clear()
        self._all.hide()
        self.hide()

    def _add(self, text: str) -> None:
        if text not in self.problems[-_KEPT:]:
            self.problems.append(text)
            self._all.appendPlainText(text)
        long = len(text) > _LONGEST or text.count("\n") > 2
        self._latest.setText(f"{text[:_LONGEST].splitlines()[0]} …" if long else text)
        self._more.setText(f"All {len(self.problems):,}" if self.problems[1:] else "Details")
        self._more.setVisible(long or len(self.problems) > 1)
        self.show()
