"""The tabs for what enrolment leaves to a person: missed ears, and one ear under two names."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget

from earlab.core.progress import Progress
from earlab.core.sample import Sample
from earlab.gui.gallery.editing import Editing
from earlab.gui.gallery.views import MOST_ROWS, EarGrid, Rows
from earlab.gui.widgets.basic import EmptyState, PlainLabel, button, column, counted, panel, row
from earlab.gui.widgets.theme import GAP
from earlab.workspace.gallery import Duplicate, Gallery


class MissedTab(QStackedWidget):
    """The images in which enrolment found no ear."""

    counted = Signal(int)

    def __init__(self, editing: Editing) -> None:
        super().__init__()
        self._editing = editing
        self._drawn: list[Sample] = []
        self.images = Rows("Images with no ear found")
        self.draw = button("Draw the ear", self._draw)
        self.enrol = button("", self._enrol, primary=True)
        advice = "Draw each ear on Annotate, or mark that there is none, and then come back."
        actions = row((PlainLabel(advice, "muted", wrap=True), 1), self.draw, self.enrol)
        self._full = panel(column((self.images, 1), actions, margin=GAP))
        self._empty = EmptyState(
            "No ear was missed", "Images in which enrolment finds none come here."
        )
        self.addWidget(self._empty)
        self.addWidget(self._full)
        self.images.itemActivated.connect(self._draw)

    def reload(self) -> None:
        """Read the list again."""
        self._editing.read("gallery missed", lambda gallery, _: gallery.missed(), self._show)

    def _show(self, samples: list[Sample]) -> None:
        self._drawn = [sample for sample in samples if sample.ellipse]
        self.images.fill(
            (x, f"{x.subject} · {x.image.name}" + " · drawn" * bool(x.ellipse))
            for x in sorted(samples, key=lambda sample: bool(sample.ellipse))[:MOST_ROWS]
        )
        drawn = counted(len(self._drawn), "drawn ear") if self._drawn else "drawn ears"
        self.enrol.setText(f"Enrol {drawn}")
        self.enrol.setEnabled(bool(self._drawn))
        self.setCurrentWidget(self._full if samples else self._empty)
        self.counted.emit(len(samples))

    def _draw(self) -> None:
        for sample in self.images.chosen():
            self._editing.show_photo(sample.image, "Annotate")

    def _enrol(self) -> None:
        drawn = self._drawn

        def work(gallery: Gallery, progress: Progress) -> str:
            report = gallery.enroll(drawn, progress=progress)
            return "\n".join([report.summary(), *report.details()[:3]])

        self._editing.change("Enrolling", work)


class DoublesTab(QStackedWidget):
    """Pairs of names that seem to share an ear, each with the two pictures."""

    def __init__(self, editing: Editing) -> None:
        super().__init__()
        self._editing, self._looked = editing, False
        self.pairs, self.ears = Rows("Possible doubles"), EarGrid(editing)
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
