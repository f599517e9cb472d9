"""The marks on the two pictures on view, with their rows and notes, and the report's figures."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QLineEdit, QListWidget, QTreeWidget, QTreeWidgetItem, QWidget

from earlab.core.align import Mark, Pairing
from earlab.gui.pages.cases.session import CaseSession
from earlab.gui.widgets.basic import Heading, PlainLabel, button, chooser, column, row
from earlab.gui.widgets.theme import GAP
from earlab.reports.drawing import mark_letter
from earlab.workspace.cases import Annotation, Case, Examination, standing
from earlab.workspace.cases.worksheet import FEATURES, row_number

_ADVICE = "Mark with the tools above the ears. A new mark is tied to the worksheet's chosen row."


class _Listed(NamedTuple):
    """A line of the list: an annotation on a `label`, or with none a pair of marks."""

    label: str | None
    mark: Annotation | Mark
    title: str


def pairing_on_view(session: CaseSession) -> Pairing:
    """Return the examiner's marks and alignment for the two pictures on view."""
    first, second = session.on_view
    if not (session.pair and first and second):
        return Pairing()
    pairings = session.record.comparison(session.pair, session.examiner).pairings
    return pairings.get((first, second), Pairing())


class MarksPanel(QWidget):
    """Ties each mark to a worksheet row, and takes marks and figures away."""

    def __init__(self, session: CaseSession, add_figure: Callable[[], object]) -> None:
        super().__init__()
        self._session = session
        self._listed: list[_Listed] = []
        self._figures: list[int] = []
        self.marks = QTreeWidget()
        self.marks.setRootIsDecorated(False)
        self.marks.setHeaderLabels(["Mark", "Row", "Note"])
        self.marks.setAccessibleName("Marks")
        self.marks.setColumnWidth(1, 130)
        rows = {f"{row_number(x.name)} {x.name}": x.name for x in FEATURES}
        self.feature = chooser("Worksheet row", {"No row": ""} | rows)
        self.note = QLineEdit(placeholderText="Note")
        self.note.setAccessibleName("Note on the mark")
        self.remove_button = button("Remove", lambda: self._replace(None))
        self.figures = QListWidget()
        self.figures.setAccessibleName("Figures")
        self.add_button = button("Add this view…", add_figure)
        self.drop_button = button("Remove figure", self._remove_figure)
        self.setLayout(
            column(
                PlainLabel(_ADVICE, "muted", wrap=True),
                (self.marks, 3),
                row((self.feature, 1), self.remove_button),
                self.note,
                Heading("Figures for the report"),
                (self.figures, 2),
                row(self.add_button, self.drop_button, None),
                margin=GAP,
            )
        )
        self.marks.currentItemChanged.connect(self._load)
        self.feature.activated.connect(self.flush)
        self.note.editingFinished.connect(self.flush)
        session.leaving.connect(self.flush)

    def refresh(self) -> None:
        """Show what is stored."""
        if self._session.busy:
            return
        if (listed := self._stored()) != self._listed:
            place = self._place() if len(listed) == len(self._listed) else len(listed) - 1
            self._listed = listed
            with QSignalBlocker(self.marks):
                self.marks.clear()
                items = [QTreeWidgetItem([x.title, x.mark.feature, x.mark.note]) for x in listed]
                self.marks.addTopLevelItems(items)
                if items:
                    self.marks.setCurrentItem(items[place])
            self._load()
        for widget in (self.feature, self.note, self.remove_button):
            widget.setEnabled(bool(listed))
        self._show_figures()

    def flush(self) -> None:
        """Store the chosen mark's row and note."""
        if self._listed:
            mark = self._listed[self._place()].mark
            edited = mark._replace(feature=self.feature.currentData(), note=self.note.text())
            if edited != mark:
                self._replace(edited)

    def _stored(self) -> list[_Listed]:
        session, listed = self._session, []
        for label in filter(None, session.on_view):
            for each in session.record.annotations.get((label, session.examiner), ()):
                kind = "Mask" if each.kind == "cover" else each.kind.capitalize()
                listed.append(_Listed(label, each, f"{kind} on {label}"))
        marks = enumerate(pairing_on_view(session).marks)
        return listed + [_Listed(None, mark, f"Pair {mark_letter(n)}") for n, mark in marks]

    def _place(self) -> int:
        return max(0, self.marks.currentIndex().row())

    def _load(self) -> None:
        mark = self._listed[self._place()].mark if self._listed else None
        self.feature.setCurrentIndex(self.feature.findData(mark.feature if mark else ""))
        self.note.setText(mark.note if mark else "")

    def _replace(self, new: Annotation | Mark | None) -> None:
        """Store the list with the chosen mark changed, or with None removed."""
        if not self._listed:
            return
        place, listed = self._place(), list(self._listed)
        label = listed[place].label
        listed[place : place + 1] = [listed[place]._replace(mark=new)] if new else []
        kept = [x.mark for x in listed if x.label == label]
        if new:
            self._listed = listed
            if item := self.marks.currentItem():
                item.setText(1, new.feature)
                item.setText(2, new.note)
        pictures = list(filter(None, self._session.on_view))

        def annotate(case: Case, _: object) -> None:
            case.annotate(label or "", [x for x in kept if isinstance(x, Annotation)])

        def mark_up(examination: Examination) -> None:
            examination.mark_up([x for x in kept if isinstance(x, Mark)], pictures)

        if label:
            self._session.take(annotate)
        else:
            self._session.examine(mark_up)

    def _show_figures(self) -> None:
        session, record, lines = self._session, self._session.record, {}
        for entry, figure in record.figures.items():
            if (figure.pair, figure.examiner) == (session.pair, session.examiner):
                why = standing.superseded(record, figure.pair, figure.examiner, figure)
                lines[entry] = f"Superseded, as {why}: {figure.caption}" if why else figure.caption
        self._figures, place = list(lines), self.figures.currentRow()
        self.figures.clear()
        self.figures.addItems(list(lines.values()))
        self.figures.setCurrentRow(min(max(place, 0), len(lines) - 1))
        self.add_button.setEnabled(session.pair is not None)
        self.drop_button.setEnabled(bool(lines))

    def _remove_figure(self) -> None:
        if (place := self.figures.currentRow()) >= 0:
            entry = self._figures[place]
            self._session.examine(lambda examination: examination.remove_figure(entry))
