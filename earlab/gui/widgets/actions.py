"""One table for menus, shortcuts and the help sheet."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple, cast

from PySide6.QtCore import QEvent, QObject, QSize, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDialog,
    QGridLayout,
    QLineEdit,
    QMainWindow,
    QMenu,
    QPlainTextEdit,
    QScrollArea,
    QTextEdit,
    QWidget,
)

from earlab.gui.widgets.basic import Heading, PlainLabel, button, column, panel, row
from earlab.gui.widgets.theme import MARGIN

_FIELDS = QLineEdit, QAbstractSpinBox, QComboBox, QTextEdit, QPlainTextEdit
_COMMAND = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.MetaModifier
_FIRST_MENUS, _LAST_MENU = ("File", "Edit", "View", "Ear"), "Help"
_SHEET_COLUMNS, _LARGEST_SHEET = 3, QSize(1340, 690)


class Action(NamedTuple):
    """Something the user can do.

    `keys` is a shortcut such as ``"Ctrl+L"``, or several: ``"Return; Enter"``. Without `run` the
    row only appears in the help sheet, and `keys` may be any words, such as ``"Wheel"``.
    `enabled` and `checked` are asked whenever the answer is needed. A held key runs it again and
    again only if it `repeats`.
    """

    menu: str
    title: str
    keys: str = ""
    run: Callable[[], object] | None = None
    enabled: Callable[[], bool] | None = None
    checked: Callable[[], bool] | None = None
    repeats: bool = True

    def shortcuts(self) -> list[QKeySequence]:
        """Return the key sequences that run it."""
        return [QKeySequence(keys) for keys in self.keys.split("; ") if keys]


SEPARATOR = "-"
"""As an action's title, a line across its menu."""


class Menus(QObject):
    """Fills a window's menu bar from a table, and keeps shortcuts out of text fields."""

    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self.table: Sequence[Action] = ()
        self._window, self._menus = window, list[QMenu]()
        cast(QApplication, QApplication.instance()).focusChanged.connect(self._watch)

    def fill(self, table: Sequence[Action]) -> None:
        """Replace the menus and their shortcuts."""
        self.table, bar = table, self._window.menuBar()
        bar.clear()
        for menu in self._menus:
            menu.deleteLater()
        runnable = [action for action in table if action.run or action.title == SEPARATOR]
        self._menus = [self._menu(name, actions) for name, actions in _grouped(runnable)]
        taken = ""
        for menu in self._menus:  # Alt with the first letter that no earlier menu has.
            letter = next(each for each in menu.title() if each.lower() not in taken)
            taken += letter.lower()
            menu.setTitle(menu.title().replace(letter, f"&{letter}", 1))
            bar.addMenu(menu)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            if isinstance(watched, QAbstractButton):
                typed = event.key() == Qt.Key.Key_Space
            else:
                special = event.key() == Qt.Key.Key_Escape or event.key() >= Qt.Key.Key_F1
                typed = not (special or event.modifiers() & _COMMAND)
            if typed:
                event.accept()
                return True
        return False

    def _watch(self, old: QWidget | None, new: QWidget | None) -> None:
        if isinstance(new, (*_FIELDS, QAbstractButton)):
            new.installEventFilter(self)

    def _menu(self, name: str, actions: list[Action]) -> QMenu:
        menu = QMenu(name, self._window)
        entries = [(action, self._entry(menu, action)) for action in actions]

        def refresh(showing: bool) -> None:
            # A closed menu's entries stay enabled, or their shortcuts would go stale with them.
            for action, entry in entries:
                entry.setEnabled(not (showing and action.enabled and not action.enabled()))
                entry.setChecked(bool(action.checked and action.checked()))

        menu.aboutToShow.connect(lambda: refresh(True))
        menu.aboutToHide.connect(lambda: refresh(False))
        return menu

    @staticmethod
    def _entry(menu: QMenu, action: Action) -> QAction:
        def run() -> None:
            if action.run and (not action.enabled or action.enabled()):
                action.run()

        if action.title == SEPARATOR:
            return menu.addSeparator()
        entry = menu.addAction(action.title)
        entry.setCheckable(bool(action.checked))
        entry.setShortcuts(action.shortcuts())
        entry.setAutoRepeat(action.repeats)
        entry.triggered.connect(run)
        return entry


class HelpSheet(QDialog):
    """Every key and gesture of a table."""

    def __init__(self, parent: QWidget, title: str, table: Iterable[Action]) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        grids: list[QGridLayout] = []
        groups = _grouped(action for action in table if action.keys)
        rows = sum(len(actions) + 1 for _, actions in groups) / _SHEET_COLUMNS
        for name, actions in groups:
            is_full = grids and grids[-1].rowCount() + len(actions) / 2 > rows
            if not grids or (is_full and len(grids) < _SHEET_COLUMNS):
                grids.append(QGridLayout())
                grids[-1].setHorizontalSpacing(MARGIN)
                grids[-1].setVerticalSpacing(4)
            grid, heading = grids[-1], Heading(name)
            heading.setContentsMargins(0, 8, 0, 0)
            grid.addWidget(heading, grid.rowCount(), 0)
            for line, action in enumerate(actions, grid.rowCount()):
                native = QKeySequence.SequenceFormat.NativeText
                keys = action.shortcuts()[0].toString(native) if action.run else action.keys
                grid.addWidget(PlainLabel(action.title.removesuffix("…")), line, 0)
                grid.addWidget(PlainLabel(keys, "accent"), line, 1)
        columns = row(*(column(grid, None) for grid in grids), gap=3 * MARGIN)
        area = QScrollArea(widgetResizable=True)
        area.setFrameShape(QScrollArea.Shape.NoFrame)
        area.setWidget(panel(columns))
        self.setLayout(column(area, row(None, button("Close", self.accept)), margin=2 * MARGIN))
        self.resize((columns.sizeHint() + QSize(6 * MARGIN, 8 * MARGIN)).boundedTo(_LARGEST_SHEET))


def _grouped(table: Iterable[Action]) -> list[tuple[str, list[Action]]]:
    actions = list(table)
    names = list(dict.fromkeys([*_FIRST_MENUS, *(action.menu for action in actions)]))
    actions.sort(key=lambda action: (action.menu == _LAST_MENU, names.index(action.menu)))
    return [(name, list(group)) for name, group in groupby(actions, lambda action: action.menu)]
