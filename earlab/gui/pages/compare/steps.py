"""An examination's steps, each opened by the one before: describe, compare, conclude, score."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QFrame,
    QPlainTextEdit,
    QScrollArea,
    QTableWidget,
    QTableWidgetItem,
    QTabWidget,
)

from earlab.gui.pages.compare.worksheet import Store, WorksheetView
from earlab.gui.widgets.basic import PlainLabel, button, chooser, column, panel, row
from earlab.gui.widgets.ratio_view import RatioView
from earlab.gui.widgets.theme import GAP
from earlab.workspace.cases import Examination
from earlab.workspace.cases.worksheet import CONCLUSIONS

DESCRIBE, COMPARE, MARKS, CONCLUDE = range(4)


class ExaminationTabs(QTabWidget):
    """Shows the operator's own findings, and never another examiner's."""

    def __init__(self, store: Store, score: Callable[[], object]) -> None:
        super().__init__(usesScrollButtons=False)
        self._store = store
        self._examination: Examination | None = None
        self.describing, self.comparing = WorksheetView(False, store), WorksheetView(True, store)
        self.lock_button = button("Lock, and show the reference", self.lock, primary=True)
        self.locked = PlainLabel("Locked. A change now is marked as late.", "muted")
        self.notes = QTableWidget(0, 1)
        self.notes.setAccessibleName("Notes on the marks")
        self.notes.horizontalHeader().hide()
        self.notes.horizontalHeader().setStretchLastSection(True)
        levels = {
            f"{key}  {words}".removeprefix("unsuitable  "): key
            for key, words in CONCLUSIONS.items()
        }
        self.level = chooser("Conclusion", {"Choose your opinion": None} | levels)
        self.level.setMinimumWidth(100)
        self.reasons = QPlainTextEdit(placeholderText="Reasons", tabChangesFocus=True)
        self.reasons.setAccessibleName("Reasons")
        self.reasons.setMinimumHeight(70)
        self.conclude_button = button("Record the conclusion", self._conclude, primary=True)
        self.score_button, self.weight = button("Show the score", score), RatioView()
        self.status = PlainLabel(tone="muted", wrap=True)

        advice = PlainLabel(
            "Press Mark, then click one place on each ear. Type its note here.", "muted", True
        )
        remove = button("Remove the chosen pair", self._remove_mark)
        buttons = row(self.conclude_button, self.score_button)
        concluding = column(
            self.level, (self.reasons, 1), buttons, self.status, self.weight, margin=GAP
        )
        scroller = QScrollArea(widgetResizable=True)
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroller.setWidget(panel(concluding))
        self.addTab(
            panel(column((self.describing, 1), self.lock_button, self.locked, margin=GAP)),
            "Describe",
        )
        self.addTab(panel(column(self.comparing, margin=GAP)), "Compare")
        self.addTab(panel(column(advice, (self.notes, 1), remove, margin=GAP)), "Marks")
        self.addTab(scroller, "Conclude")
        self.notes.itemChanged.connect(self._note_mark)
        self.level.activated.connect(lambda: self.show_examination(self._examination))
        self.currentChanged.connect(self.flush)

    def show_examination(self, examination: Examination | None) -> None:
        """Show an examination as it now stands. Call `flush` before changing to another."""
        changed, self._examination = examination is not self._examination, examination
        self.describing.show_examination(examination)
        self.comparing.show_examination(examination)
        if not examination:
            self.weight.show_weight(None)
            return
        comparison, locked = examination.comparison, bool(examination.analysis.locked)
        opinion = comparison.conclusions[-1] if comparison.conclusions else None
        ready = locked and bool(examination.reference)
        if changed:
            self.reasons.setPlainText(comparison.reasons)
            self.level.setCurrentIndex(max(0, self.level.findData(opinion and opinion.level)))
        for index in (CONCLUDE, MARKS, COMPARE):
            self.setTabEnabled(index, ready)
        if changed:
            self.setCurrentIndex(CONCLUDE if opinion else COMPARE if ready else DESCRIBE)
        self.lock_button.setVisible(not locked)
        self.locked.setVisible(locked)
        self._show_notes([mark.note for mark in comparison.marks])

        scoring = comparison.scorings[-1] if comparison.scorings else None
        labels = examination.questioned, examination.reference or examination.questioned
        ears = tuple(examination.case.record.exhibit(label).ear for label in labels)
        self.conclude_button.setEnabled(self.level.currentData() is not None)
        self.conclude_button.setText("Revise" if opinion else "Record the conclusion")
        self.score_button.setEnabled(opinion is not None)
        self.score_button.setText("Score again" if scoring else "Show the score")
        self.weight.show_weight(scoring.weight if scoring else None)
        if scoring and scoring.ears != ears:
            self.status.say("An ellipse has changed since this score was made.", "warning")
        elif opinion:
            self.status.say(f"Recorded: {CONCLUSIONS[opinion.level].lower()}.", "good")
        else:
            self.status.say("The score is shown only after your conclusion.", "muted")

    def flush(self) -> None:
        """Store whatever has been typed."""
        self.describing.flush()
        self.comparing.flush()
        examination, reasons = self._examination, self.reasons.toPlainText()
        if examination and reasons != examination.comparison.reasons:
            self._store(lambda: examination.draft(reasons))

    def lock(self) -> None:
        """End the description."""
        if examination := self._examination:
            self.flush()
            self._store(examination.lock)
            if self.isTabEnabled(COMPARE):
                self.setCurrentIndex(COMPARE)

    def _conclude(self) -> None:
        if examination := self._examination:
            opinion = self.level.currentData(), self.reasons.toPlainText()
            self._store(lambda: examination.conclude(*opinion))

    def _show_notes(self, notes: list[str]) -> None:
        self.notes.blockSignals(True)
        self.notes.setRowCount(len(notes))
        for index, note in enumerate(notes):
            if item := self.notes.item(index, 0):
                item.setText(note)
            else:
                self.notes.setItem(index, 0, QTableWidgetItem(note))
        self.notes.blockSignals(False)

    def _note_mark(self, item: QTableWidgetItem) -> None:
        if examination := self._examination:
            marks = list(examination.comparison.marks)
            marks[item.row()] = marks[item.row()]._replace(note=item.text())
            self._store(lambda: examination.mark_up(marks))

    def _remove_mark(self) -> None:
        if (examination := self._examination) and (index := self.notes.currentRow()) >= 0:
            marks = examination.comparison.marks
            self._store(lambda: examination.mark_up(marks[:index] + marks[index + 1 :]))
