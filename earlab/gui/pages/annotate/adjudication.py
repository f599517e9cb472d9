"""Choosing between annotators' labels of one ear."""

from functools import partial

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QPushButton, QWidget

from earlab.gui.pages.annotate.tiles import Outline
from earlab.gui.pages.annotate.wording import difference_words, version_words
from earlab.gui.widgets.basic import Heading, PlainLabel, button, column
from earlab.gui.widgets.canvas import Canvas, Layer, draw_dots, draw_ear, draw_line
from earlab.gui.widgets.canvas.mask_tool import MaskPicture
from earlab.gui.widgets.theme import SERIES, WHITE
from earlab.workspace.labels import Choice
from earlab.workspace.labels.agreement import EarAgreement
from earlab.workspace.labels.scheme import KEYS


def colour_of(version: int) -> str:
    """Return the colour of an ear's version."""
    return SERIES[version % len(SERIES)]


def outlines_of(ear: EarAgreement) -> list[Outline]:
    """Return each annotator's ellipse in a colour of its own, and any other truth in white."""
    outlines = [(x.ellipse, colour_of(i)) for i, x in enumerate(ear.versions) if x.ellipse]
    truth = ear.truth.ellipse if ear.truth else None
    if truth and all(truth != ellipse for ellipse, _ in outlines):
        outlines.append((truth, WHITE))
    return outlines


class VersionsLayer(Layer):
    """Every annotator's marks on one ear."""

    ear: EarAgreement | None = None

    def paint(self, painter: QPainter) -> None:
        if self.ear is None:
            return
        to_screen = self.canvas.to_screen
        for number, label in enumerate(version.label for version in self.ear.versions):
            if label and label.covered:
                MaskPicture.of(label.covered).draw(painter, self.canvas)
                box = to_screen(label.covered.box().corners())
                draw_line(painter, box, colour_of(number), 1, closed=True, dashed=True)
            if label and label.outline:
                outline = to_screen(np.array(label.outline))
                draw_line(painter, outline, colour_of(number), 1, closed=True)
            if label and label.points:
                points = np.array([point[:2] for point in label.points.values()])
                draw_dots(painter, to_screen(points), colour_of(number))
        for number, (ellipse, colour) in enumerate(outlines_of(self.ear)):
            draw_ear(painter, self.canvas, ellipse, colour, dashed=number > 0)


class AdjudicationPanel(QWidget):
    """The side panel. `choices` has what the keys 1, 2 and so on choose."""

    chosen = Signal(object)

    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self.layer = VersionsLayer(canvas)
        self.title, self.words = Heading(""), PlainLabel(wrap=True)
        self.choices: list[Choice] = []
        self.buttons: list[QPushButton] = []
        self._list = column()
        self.keep_button = button(
            "Keep as it is (Enter)",
            partial(self.chosen.emit, "keep"),
            "Leave the ground truth as it is now, and call this ear settled",
        )
        self.setLayout(column(self.title, self.words, None, self._list, self.keep_button))

    def show_ear(self, ear: EarAgreement, left: int) -> None:
        """Show one ear's difference, of the `left` that are still to settle."""
        self.layer.ear = ear
        self.layer.canvas.update()
        self.title.setText(
            f"{left:,} to settle" if ear.open else "Settled" if ear.settled else "No difference"
        )
        now = f"by {ear.truth.author}" if ear.truth else "no ear here"
        self.words.setText("\n".join([*difference_words(ear), f"Ground truth now: {now}"]))
        for old in self.buttons:
            old.hide()
            old.deleteLater()
        self.buttons, self.choices = [], []
        for number, version in enumerate(ear.versions):
            swatch = QPixmap(12, 12)
            swatch.fill(QColor(colour_of(number)))
            self._add(number, version_words(ear, version)).setIcon(QIcon(swatch))
        if sum(version.ellipse is not None for version in ear.versions) > 1:
            self._add("mean", "Their mean")

    def _add(self, choice: Choice, words: str) -> QPushButton:
        key = f" ({KEYS[len(self.choices)]})" if len(self.choices) < len(KEYS) else ""
        title = words if len(words) < 28 else f"{words[:26]}…"
        made = button(title.replace("&", "&&") + key, partial(self.chosen.emit, choice), words)
        self.choices.append(choice)
        self.buttons.append(made)
        self._list.addWidget(made)
        return made
