"""The tab that lists the enrolled people."""

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit, QStackedWidget

from earlab.core.wording import counted
from earlab.gui.gallery.editing import Editing
from earlab.gui.gallery.views import MOST_EARS, MOST_ROWS, EarGrid, ValueList
from earlab.gui.widgets.basic import EmptyState, PlainLabel, button, column, panel, row
from earlab.gui.widgets.theme import GAP


class PeopleTab(QStackedWidget):
    """Names on the left, and the chosen people's ears on the right."""

    def __init__(self, editing: Editing) -> None:
        super().__init__()
        self._editing = editing
        self._wanted: str | None = None
        self.filter = QLineEdit(placeholderText="Find a name", clearButtonEnabled=True)
        self.names, self.ears = ValueList("People", several=True), EarGrid(editing)
        self.totals = PlainLabel(tone="muted")
        self.rename = button("Rename…", lambda: editing.rename(self.names.chosen()[0]), "F2")
        self.merge = button(
            "Merge…", lambda: editing.merge(self.names.chosen()), "Select two or more people first."
        )
        self.delete = button("Delete…", self._delete, "Del")
        left = panel(column(self.filter, self.names))
        left.setFixedWidth(250)
        actions = row(self.totals, None, self.rename, self.merge, self.delete)
        self._full = panel(column((row(left, self.ears), 1), actions, margin=GAP))
        advice = (
            "Enrol a manifest, or a folder with a sub-folder per person, from the Gallery menu."
        )
        self._empty = EmptyState("Nobody is enrolled yet", advice)
        self.addWidget(self._full)
        self.addWidget(self._empty)
        QShortcut(QKeySequence("F2"), self, self.rename.click)
        QShortcut(QKeySequence.StandardKey.Delete, self, self.delete.click)
        self.filter.textChanged.connect(self.reload)
        self.names.itemSelectionChanged.connect(self._show_chosen)
        self.ears.itemSelectionChanged.connect(self._enable)
        editing.renamed.connect(self._follow)
        self._enable()

    def reload(self) -> None:
        """Read the names that match the filter."""
        text = self.filter.text().strip()
        self._editing.read(
            "gallery names",
            lambda gallery, _: (gallery.subjects(text, MOST_ROWS + 1), len(gallery)),
            lambda found: self._show(*found),
        )

    def _show(self, subjects: dict[str, int], size: int) -> None:
        self.setCurrentWidget(self._full if size else self._empty)
        rows = [(name, f"{name} · {counted(ears, 'ear')}") for name, ears in subjects.items()]
        wishes = [self._wanted, *self.names.chosen()]
        self.names.fill(rows[:MOST_ROWS], next((x for x in wishes if x in subjects), None))
        self._wanted = None
        people = counted(len(rows), "person", "people")
        if len(rows) > MOST_ROWS:
            people = f"The first {MOST_ROWS:,} people (type to find others)"
        self.totals.setText(f"{people}; {counted(size, 'ear')} in the gallery")

    def _follow(self, name: str) -> None:
        self._wanted = name

    def _show_chosen(self) -> None:
        subjects = self.names.chosen()[:MOST_EARS]
        self.ears.clearSelection()
        self.ears.load(lambda gallery: [x for name in subjects for x in gallery.entries(name)])
        self._enable()

    def _enable(self) -> None:
        people, ears = len(self.names.chosen()), len(self.ears.chosen())
        self.rename.setEnabled(people == 1)
        self.merge.setEnabled(people > 1)
        self.delete.setEnabled(people > 0)
        what = counted(ears, "ear") if ears else "person" if people < 2 else f"{people:,} people"
        self.delete.setText(f"Delete {what}…")

    def _delete(self) -> None:
        if entries := self.ears.chosen():
            self._editing.delete_entries(entries)
        else:
            self._editing.delete(self.names.chosen())
