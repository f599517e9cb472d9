"""The tab for one person who is enrolled under two names."""

from PySide6.QtWidgets import QStackedWidget

from earlab.gui.gallery.editing import Editing
from earlab.gui.gallery.views import MOST_ROWS, EarGrid, ValueList
from earlab.gui.widgets.basic import EmptyState, PlainLabel, button, column, panel, row
from earlab.gui.widgets.theme import GAP
from earlab.workspace.gallery import Duplicate, Gallery


class DuplicatesTab(QStackedWidget):
    """Pairs of names that seem to share an ear, each with the two pictures."""

    def __init__(self, editing: Editing) -> None:
        super().__init__()
        self._editing, self._looked = editing, False
        self.pairs, self.ears = ValueList("Possible doubles"), EarGrid(editing)
        self.pairs.setFixedWidth(250)
        self.reason = PlainLabel(tone="muted", wrap=True)
        self.merge = button("Merge…", self._merge)
        actions = row((self.reason, 1), self.merge)
        self._full = panel(column((row(self.pairs, self.ears), 1), actions, margin=GAP))
        self._empty = EmptyState()
        self.addWidget(self._empty)
        self.addWidget(self._full)
        self.pairs.itemSelectionChanged.connect(self._show_chosen)

    def forget(self) -> None:
        """Drop the findings, as the gallery has changed."""
        self._looked = False

    def look(self) -> None:
        """Compare the gallery with itself, unless that is done."""
        if not self._looked:
            self._empty.say("Comparing the gallery with itself…")
            self.setCurrentWidget(self._empty)
            title = "Looking for doubles"
            self._editing.read(title, Gallery.doubles, self._show, title)

    def _show(self, doubles: list[Duplicate]) -> None:
        self._looked = True
        self.pairs.fill(
            (x, f"{x.first.subject} and {x.second.subject}") for x in doubles[:MOST_ROWS]
        )
        self._empty.say("No doubles were found", "No ear seems to be enrolled under two names.")
        self.setCurrentWidget(self._full if doubles else self._empty)

    def _show_chosen(self) -> None:
        if chosen := self.pairs.chosen():
            self.reason.setText(f"{chosen[0]}.")
            self.ears.load(lambda _: [chosen[0].first, chosen[0].second])

    def _merge(self) -> None:
        for double in self.pairs.chosen():
            self._editing.merge([double.first.subject, double.second.subject])
