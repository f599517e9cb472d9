"""The photo with its ellipses, wired to the model."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter

from earlab.core.geometry import Ear
from earlab.gui.pages.annotate.model import AnnotationModel
from earlab.gui.pages.annotate.tiles import Outline
from earlab.gui.widgets.canvas import (
    Canvas,
    EllipseEditor,
    EllipseStyle,
    Pointer,
    draw_caption,
    draw_line,
)
from earlab.gui.widgets.theme import SKY, WHITE, YELLOW
from earlab.workspace.labels import Label

_ZOOM_MARGIN = 2.4


class LabelEditor(EllipseEditor):
    """Suggestions are dashed and yellow; ground truth is solid and blue."""

    previewed = Signal(list)
    """The `Outline` of the ear that is chosen, dragged or being drawn, if there is one."""

    def __init__(self, canvas: Canvas, model: AnnotationModel) -> None:
        super().__init__(canvas, can_draw=True)
        self._model = model
        self._places: list[int] = []  # Each ellipse's index among the model's labels.
        self._by_key = self._adding = False
        model.changed.connect(self.refresh)
        self.chosen.connect(lambda index: model.choose(self._places[index]))
        self.changed.connect(lambda _, ear: self._preview(ear))
        self.drawing.connect(self._preview)
        self.finished.connect(lambda _, ear: model.adjust(ear, self._by_key))
        self.drawn.connect(lambda ear: model.draw(ear, self._adding))

    def refresh(self) -> None:
        """Show the model's labels."""
        model = self._model
        ears = {place: label.ear for place, label in enumerate(model.shown) if label.ear}
        self._places, self.editable = list(ears), not model.busy
        chosen = self._places.index(model.index) if model.index in ears else None
        self.set_ears(list(ears.values()), chosen, [_look(model.shown[x]) for x in ears])
        self._preview(None)

    def zoom_to_ear(self, ear: Ear | None = None) -> None:
        """Bring an ear, by default the chosen one, to the middle."""
        if ear := ear or self.ear:
            self.canvas.zoom_to(ear, _ZOOM_MARGIN)

    def paint(self, painter: QPainter) -> None:
        for label in self._model.shown:
            if label.hint and not label.is_truth:
                corners = self.canvas.to_screen(label.hint.corners())
                draw_line(painter, corners, WHITE, 1, closed=True, dashed=True)
        super().paint(painter)
        if not self.dragging and (advice := self._advice()):
            draw_caption(painter, np.array([self.canvas.width() / 2, 10]), advice)

    def press(self, pointer: Pointer) -> bool:
        self._by_key = False
        self._adding = bool(pointer.modifiers & Qt.KeyboardModifier.ShiftModifier)
        return super().press(pointer)

    def key(self, event: QKeyEvent) -> bool:
        self._by_key = True
        return super().key(event)

    def _advice(self) -> str:
        model = self._model
        if model.others_suggested:
            return f"Enter accepts {len(self.ears)} ears; Shift+Enter only the one with handles"
        if self.ears:
            return ""
        if model.waiting:
            return "Looking for the ear…"
        if model.label.no_ear:
            return "Marked as showing no ear"
        if model.blind:
            return "Drag from the lobe to the top of the ear; V if there is none"
        return "Enter if there is no ear; otherwise drag from its lobe to its top"

    def _preview(self, moving: Ear | None) -> None:
        colour = SKY if moving and self.dragging else _look(self._model.label).colour
        outlines: list[Outline] = [(ear, colour)] if (ear := moving or self.ear) else []
        if self.visible:
            self.previewed.emit(outlines)


def _look(label: Label) -> EllipseStyle:
    return EllipseStyle(
        SKY if label.is_truth else YELLOW, not label.is_truth, label.side or "side?"
    )
