"""The worksheet: its rows, the fields of the chosen one, and the diagram."""

from collections.abc import Callable

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QComboBox,
    QCompleter,
    QLineEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from earlab.gui.widgets.basic import ElidedLabel, PlainLabel, chooser, column, row, tooltip
from earlab.gui.widgets.theme import colour, colours
from earlab.reports.drawing import paint_diagram
from earlab.workspace.cases import Examination
from earlab.workspace.cases.record import WorksheetRow
from earlab.workspace.cases.worksheet import FEATURES, IMAGING, OUTCOMES, Feature

Store = Callable[[Callable[[], object]], object]
"""Takes a step of the case, tells the user if it fails, and shows the result."""


class Diagram(QWidget):
    """The parts of the ear, with one picked out."""

    chosen = 0

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            inks = colour("muted"), QColor(colours().window), colour("accent")
            paint_diagram(painter, QRectF(self.rect()), *inks, self.chosen)


class WorksheetView(QWidget):
    """Describes the questioned ear or, if `comparing`, compares it with the reference.

    A field is stored when it is left. Enter stores it and goes to the next row.
    """

    def __init__(self, comparing: bool, store: Store) -> None:
        super().__init__()
        self.comparing, self._store = comparing, store
        self.features = FEATURES if comparing else IMAGING + FEATURES
        self._examination: Examination | None = None
        self._editing = self.features[0]
        self._loaded = WorksheetRow()

        self.rows = QTreeWidget(columnCount=2)
        self.rows.setHeaderHidden(True)
        self.rows.setRootIsDecorated(False)
        self.rows.setAccessibleName("Worksheet")
        self.rows.setColumnWidth(0, 160)
        for feature in self.features:
            title = (
                str(self._number(feature) or "").rjust(2, "\N{FIGURE SPACE}") + f"  {feature.name}"
            )
            self.rows.addTopLevelItem(QTreeWidgetItem([title]))
        self.diagram, self.meaning, self.earlier = (
            Diagram(),
            PlainLabel(wrap=True),
            ElidedLabel(tone="muted"),
        )
        self.diagram.setFixedSize(124, 192)
        self.text = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.text.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.line = QLineEdit(
            placeholderText="Describe the reference…" if comparing else "Describe…"
        )
        self.text.setLineEdit(self.line)
        self.line.setCompleter(
            QCompleter(self)
        )  # Or typing would be finished with a typical value.
        self.text.setAccessibleName(self.line.placeholderText())
        self.outcome = chooser(
            "Outcome", {"Unanswered": ""} | {x.capitalize(): x for x in OUTCOMES}
        )
        self.note = QLineEdit(placeholderText="Note")
        self.note.setAccessibleName("Note")
        self.note.setToolTip(
            tooltip("Could pose, light, compression or time explain a difference?")
        )
        fields = (self.earlier, self.text, self.outcome, self.note) if comparing else (self.text,)
        self.setLayout(
            column(
                (self.rows, 1), row(self.diagram, (column(self.meaning, *fields, None, gap=6), 1))
            )
        )
        self.setFocusProxy(self.text)

        self.rows.currentItemChanged.connect(self._choose)
        self.rows.itemActivated.connect(lambda: self.text.setFocus())
        for box in (self.text, self.outcome):
            box.activated.connect(self.flush)
        for line in (self.line, self.note):
            line.editingFinished.connect(self.flush)
            line.returnPressed.connect(self._next)
        self.go_to(0)

    def go_to(self, index: int) -> None:
        """Choose a row."""
        if item := self.rows.topLevelItem(min(index, len(self.features) - 1)):
            self.rows.setCurrentItem(item)

    def show_examination(self, examination: Examination | None) -> None:
        """Show an examination's rows. Call `flush` before changing to another."""
        changed, self._examination = examination is not self._examination, examination
        notes = examination.analysis.notes if examination else {}
        compared = examination.comparison.rows if examination else {}
        for index, feature in enumerate(self.features):
            value = (
                compared.get(feature.name, WorksheetRow()).outcome
                if self.comparing
                else notes.get(feature.name, "")
            )
            if item := self.rows.topLevelItem(index):
                item.setText(1, value)
        if changed or self._typed() == self._loaded:
            self._load()

    def flush(self) -> None:
        """Store what is in the fields."""
        examination, name, typed = self._examination, self._editing.name, self._typed()
        if not examination or typed == self._loaded:
            return
        self._loaded = typed
        if self.comparing:
            self._store(lambda: examination.compare(name, *typed))
        else:
            self._store(lambda: examination.describe(name, typed.reference))

    def _typed(self) -> WorksheetRow:
        return WorksheetRow(
            self.outcome.currentData(), self.line.text().strip(), self.note.text().strip()
        )

    def _number(self, feature: Feature) -> int:
        return FEATURES.index(feature) + 1 if feature in FEATURES else 0

    def _next(self) -> None:
        self.go_to(self.features.index(self._editing) + 1)

    def _choose(self) -> None:
        self.flush()
        self._editing = self.features[max(0, self.rows.currentIndex().row())]
        self._load()

    def _load(self) -> None:
        feature, examination = self._editing, self._examination
        described = examination.analysis.notes.get(feature.name, "") if examination else ""
        self._loaded = WorksheetRow(reference=described)
        if self.comparing:
            self._loaded = (
                examination.comparison.rows.get(feature.name, WorksheetRow())
                if examination
                else WorksheetRow()
            )
        self.text.clear()
        self.text.addItems(feature.typical)
        self.text.setCurrentIndex(-1)
        self.text.setEditText(self._loaded.reference)
        self.outcome.setCurrentIndex(
            self.outcome.findData(self._loaded.outcome, Qt.ItemDataRole.UserRole)
        )
        self.note.setText(self._loaded.note)
        self.meaning.setText(f"{feature.meaning}.")
        self.earlier.setText(f"Questioned: {described or 'not described'}")
        self.diagram.chosen = self._number(feature)
        self.diagram.update()
