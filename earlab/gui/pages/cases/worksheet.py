"""The worksheet: both descriptions side by side, the fields of the chosen row, and the diagram."""

from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFocusEvent, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QComboBox,
    QCompleter,
    QHeaderView,
    QPlainTextEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from earlab.gui.pages.cases.session import CaseSession
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.actions import Action
from earlab.gui.widgets.basic import PlainLabel, button, column, panel, row, tooltip
from earlab.gui.widgets.theme import GAP, colour, colours
from earlab.reports.drawing import paint_diagram
from earlab.workspace.cases import Examination
from earlab.workspace.cases.findings import WorksheetRow
from earlab.workspace.cases.worksheet import (
    CLOSED,
    FEATURES,
    IMAGING,
    NOT_VISIBLE,
    OUTCOMES,
    Feature,
    row_number,
)

_ROWS = IMAGING + FEATURES
_NOTE_HINT = "Note. Could pose, light or time explain a difference?"
_OUTCOME_KEYS = ("F7", "F8", "F9")
_ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


class _Line(NamedTuple):
    """What the table shows of one row."""

    questioned: str = ""
    reference: str = ""
    outcome: str = ""
    note: str = ""


class Diagram(QWidget):
    """The parts of the ear, with one picked out."""

    chosen = ""

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            inks = colour("muted"), QColor(colours().window), colour("accent")
            paint_diagram(painter, QRectF(self.rect()), *inks, self.chosen)


class DescriptionField(QComboBox):
    """Any words, with typical ones on offer; in a closed row, only its choices."""

    left = Signal()
    entered = Signal()

    def __init__(self, name: str) -> None:
        super().__init__(insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.setAccessibleName(name)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.activated.connect(self.left)

    def load(self, feature: Feature, text: str) -> None:
        """Turn to a row."""
        closed = feature.name in CLOSED
        self.clear()
        self.setEditable(not closed)
        if line := self.lineEdit():
            line.setCompleter(QCompleter(self))  # Or typing would end in a typical value.
            line.setPlaceholderText("Describe…")
        unseen = [NOT_VISIBLE] if feature in FEATURES else []
        offered = ["", *feature.typical, text] if closed else [*feature.typical, *unseen]
        self.addItems(list(dict.fromkeys(offered)))
        self.setCurrentIndex(self.findText(text))
        self.setCurrentText(text)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _ENTER:
            self.entered.emit()
        elif not self.isEditable() and event.text().isalpha():
            # Qt would join the letter to the one that was typed in the row before.
            place = self.findText(event.text(), Qt.MatchFlag.MatchStartsWith)
            self.setCurrentIndex(self.currentIndex() if place < 0 else place)
        else:
            super().keyPressEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self.left.emit()


class NoteField(QPlainTextEdit):
    """Several lines, which are stored when the field is left."""

    left = Signal()

    def __init__(self, name: str, hint: str) -> None:
        super().__init__(tabChangesFocus=True, placeholderText=hint)
        self.setAccessibleName(name)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.left.emit()


class WorksheetView(QWidget):
    """Describes the questioned ear and, once that is locked, compares it with the reference.

    A field is stored when it is left. Enter, or an outcome, stores it and goes to the next row.
    """

    finished = Signal()
    """The last row of a comparison has been answered."""

    def __init__(self, session: CaseSession) -> None:
        super().__init__()
        self._session, self._key = session, session.key
        self.feature, self._outcome = _ROWS[0], ""
        self._lines = dict.fromkeys(_ROWS, _Line())
        self._build()
        self.rows.currentItemChanged.connect(self._choose)
        self.rows.itemActivated.connect(lambda: self.setFocus())
        for field in (self.questioned, self.reference):
            field.entered.connect(self._next)
        for each in (self.questioned, self.reference, self.note):
            each.left.connect(self.flush)
        session.leaving.connect(self.flush)
        self.go_to(0)

    def go_to(self, index: int) -> None:
        """Choose a row."""
        if item := self.rows.topLevelItem(min(index, len(_ROWS) - 1)):
            self.rows.setCurrentItem(item)

    def refresh(self) -> None:
        """Show the examiner's rows, keeping what they are typing."""
        session, paired = self._session, self._session.pair is not None
        anew = self._key[:2] != session.key[:2]  # Another case, examiner or questioned person.
        moved, self._key = self._key != (key := (*session.key, paired)), key
        if moved or not session.busy:
            untouched = self._typed() == self._lines[self.feature]
            before, self._lines = self._lines[self.feature], {x: self._stored(x) for x in _ROWS}
            if moved or (untouched and before != self._lines[self.feature]):
                self._load()
        if anew:
            self.go_to(0)
        sides = [f" {side}" if side else "" for side in session.sides]
        self.rows.setHeaderLabels(["", f"Questioned{sides[0]}", f"Reference{sides[1]}", "Outcome"])
        for index in (2, 3):
            self.rows.setColumnHidden(index, not paired)
        self._comparing.setVisible(paired)
        self._reference_part.setVisible(paired)
        self.lock_button.setVisible(not session.locked)
        self._late.setText(
            "Questioned (locked: a change is marked)" if session.locked else "Questioned"
        )
        self.setFocusProxy(self.reference if paired else self.questioned)
        self._show_lines()

    def flush(self) -> None:
        """Store what is in the fields."""
        name, before, typed = self.feature.name, self._lines[self.feature], self._typed()
        if typed == before:
            return
        self._lines[self.feature], seen_in = typed, list(filter(None, self._session.on_view))
        self._show_lines()

        def store(examination: Examination) -> None:
            if typed.questioned != before.questioned:
                examination.describe(name, typed.questioned)
            if typed[1:] != before[1:] and not row_number(name):
                examination.describe_reference(name, typed.reference)
            elif typed[1:] != before[1:]:
                examination.compare(name, typed.outcome, typed.reference, typed.note, seen_in)

        self._session.examine(store)

    def lock(self) -> None:
        """End the description, after asking if there is none."""
        self.flush()
        empty = not any(line.questioned for line in self._lines.values())
        question = "Lock the description, although it is empty?"
        detail = (
            "The report will say that the ear was not described before the references were seen."
        )
        if not self._session.locked and (
            not empty or dialogs.confirm(self, question, "Lock", detail)
        ):
            self._session.examine(Examination.lock, lambda _: self.go_to(0))

    def action_table(self) -> list[Action]:
        """Return the menu entries."""
        return [
            Action("Case", f"This row is {outcome}", key, each.click, each.isVisible, repeats=False)
            for key, (outcome, each) in zip(_OUTCOME_KEYS, self.outcomes.items(), strict=True)
        ]

    def _build(self) -> None:
        self.rows = QTreeWidget(columnCount=4)
        self.rows.setRootIsDecorated(False)
        self.rows.setAccessibleName("Worksheet")
        self.rows.header().setStretchLastSection(False)
        self.rows.setColumnWidth(0, 138)
        self.rows.setColumnWidth(3, 76)
        for index in (1, 2):
            self.rows.header().setSectionResizeMode(index, QHeaderView.ResizeMode.Stretch)
        for feature in _ROWS:
            number = str(row_number(feature.name) or "").rjust(2, "\N{FIGURE SPACE}")
            self.rows.addTopLevelItem(QTreeWidgetItem([f"{number} {feature.name}"]))
        self.diagram, self.meaning = Diagram(), PlainLabel(wrap=True)
        self.diagram.setFixedSize(112, 172)
        self.questioned, self.reference = map(DescriptionField, ("Questioned", "Reference"))
        self.note = NoteField("Note", _NOTE_HINT)
        self.note.setFixedHeight(58)
        self.outcomes = {x: button(x.capitalize(), partial(self._decide, x)) for x in OUTCOMES}
        for key, each in zip(_OUTCOME_KEYS, self.outcomes.values(), strict=True):
            each.setCheckable(True)
            each.setToolTip(key)
        self.lock_button = button("Lock, and show the references", self.lock, primary=True)
        self._late = PlainLabel(tone="muted")
        self._reference_part = panel(
            column(PlainLabel("Reference", "muted"), self.reference, gap=2)
        )
        self._comparing = panel(column(self.note, row(*self.outcomes.values()), gap=6))
        described = column(self._late, self.questioned, gap=2)
        fields = column(self.meaning, None, described, self._reference_part, gap=4)
        parts = (self.rows, 1), row(self.diagram, (fields, 1)), self._comparing, self.lock_button
        self.setLayout(column(*parts, margin=GAP, gap=6))

    def _stored(self, feature: Feature) -> _Line:
        session, record = self._session, self._session.record
        described = record.analysis(session.sides[0] or "", session.examiner).notes
        line = _Line(described.get(feature.name, ""))
        if not (pair := session.pair):
            return line
        rated = record.analysis(pair[1], session.examiner).notes.get(feature.name, "")
        rows = record.comparison(pair, session.examiner).rows
        compared = rows.get(feature.name, WorksheetRow(reference=rated))
        return _Line(line.questioned, compared.reference, compared.outcome, compared.note)

    def _typed(self) -> _Line:
        texts = self.questioned.currentText(), self.reference.currentText()
        return _Line(*texts, self._outcome, self.note.toPlainText())

    def _show_lines(self) -> None:
        for index, line in enumerate(self._lines.values()):
            if item := self.rows.topLevelItem(index):
                for place, text in enumerate(line[:3], 1):
                    item.setText(place, text)
                    item.setToolTip(place, tooltip("\n".join(filter(None, [text, line.note]))))

    def _decide(self, outcome: str) -> None:
        self._outcome = "" if outcome == self._outcome else outcome
        if self._outcome:
            self._next()
        self.flush()
        self._show_outcome()

    def _show_outcome(self) -> None:
        for outcome, each in self.outcomes.items():
            each.setChecked(outcome == self._outcome)

    def _next(self) -> None:
        self.flush()
        if self.feature != _ROWS[-1]:
            self.go_to(_ROWS.index(self.feature) + 1)
        elif self._session.pair:
            self.finished.emit()
        else:
            self.lock_button.setFocus()

    def _choose(self) -> None:
        self.flush()
        self.feature = _ROWS[max(0, self.rows.currentIndex().row())]
        self._load()

    def _load(self) -> None:
        feature, line = self.feature, self._lines[self.feature]
        self.questioned.load(feature, line.questioned)
        self.reference.load(feature, line.reference)
        self.note.setPlainText(line.note)
        self._outcome = line.outcome
        self._show_outcome()
        self._comparing.setEnabled(feature in FEATURES)
        self.note.setPlaceholderText(_NOTE_HINT if feature in FEATURES else "")
        self.meaning.setText(f"{feature.name}: {feature.meaning[0].lower()}{feature.meaning[1:]}.")
        self.diagram.chosen = feature.name
        self.diagram.update()
