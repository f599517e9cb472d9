"""Choosing between two annotators' ellipses on the current image."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from earlab.gui.pages.annotate.model import AnnotationModel
from earlab.gui.pages.annotate.review import describe, outlines_of
from earlab.gui.pages.annotate.tiles import Outline
from earlab.gui.widgets.basic import Heading, PlainLabel, button, column
from earlab.gui.widgets.canvas import Canvas, EllipseEditor, EllipseStyle
from earlab.gui.widgets.theme import ORANGE, SKY
from earlab.workspace.labels import Choice

CHOICES: dict[Choice, str] = {
    "first": "Keep blue",
    "second": "Take orange",
    "mean": "Take the mean",
}


class AdjudicationPanel(QWidget):
    """The side panel, and a layer that shows both annotators' ellipses."""

    chosen = Signal(str)

    def __init__(self, model: AnnotationModel, canvas: Canvas) -> None:
        super().__init__()
        self._model, self.layer = model, EllipseEditor(canvas)
        self.layer.editable = False
        self.words = PlainLabel(wrap=True)
        self.buttons = {
            choice: button(f"{title} ({key})", partial(self.chosen.emit, choice))
            for key, (choice, title) in enumerate(CHOICES.items(), 1)
        }
        self.setLayout(column(Heading("Two annotators"), self.words, None, *self.buttons.values()))

    def refresh(self) -> list[Outline]:
        """Show the current image's difference, and return its worst pair's outlines."""
        file = self._model.app_state.current
        comparison = self._model.labels.comparison(file.id) if file else None
        pairs = sorted(comparison.pairs, key=lambda pair: pair.dice) if comparison else []
        marks = [
            (label.ear, EllipseStyle(colour, dashed))
            for pair in pairs
            for label, colour, dashed in ((pair.first, SKY, False), (pair.second, ORANGE, True))
            if label and label.ear
        ]
        self.layer.set_ears([ear for ear, _ in marks], None, [look for _, look in marks])
        for each in self.buttons.values():
            each.setEnabled(comparison is not None)
        if not pairs:
            self.words.setText("Both found no ear." if comparison else "Not checked by both.")
            return []
        lines = [
            f"{name}: " + (f"{label.author}, {label.side or 'no side'}" if label else "no ear here")
            for name, label in (("Blue", pairs[0].first), ("Orange", pairs[0].second))
        ]
        settled = ["", "Settled already."] if comparison and comparison.settled else []
        self.words.setText("\n".join([*lines, "", *describe(pairs[0]), *settled]))
        return outlines_of(pairs[0])
