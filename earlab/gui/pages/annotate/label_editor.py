"""The photo with its labels, wired to the model."""

from functools import lru_cache

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter

from earlab.core.geometry import Box, Ear
from earlab.gui.pages.annotate.model import AnnotationModel
from earlab.gui.pages.annotate.tiles import Outline
from earlab.gui.pages.annotate.tools import Tools
from earlab.gui.pages.annotate.wording import has_doubtful_fit, side_words
from earlab.gui.widgets.canvas import (
    Canvas,
    EllipseEditor,
    EllipseStyle,
    Pointer,
    draw_caption,
    draw_dots,
    draw_line,
)
from earlab.gui.widgets.canvas.mask_tool import MaskPicture
from earlab.gui.widgets.canvas.points_tool import draw_points
from earlab.gui.widgets.theme import GREEN, SKY, WHITE, YELLOW
from earlab.workspace.labels import Label, OtherShape, other_shapes

_ZOOM_MARGIN, _CLOSE_MARGIN = 2.4, 1.45
_FAINT = QColor(255, 255, 255, 120)
_ADVICE = {
    "outline": "Drag a point, and its neighbours follow the edge; with Ctrl it moves alone",
    "covered": "Paint what hides the ear; Shift erases; [ and ] size the brush",
}


class LabelEditor(EllipseEditor):
    """Suggestions are dashed and yellow; ground truth is solid and blue."""

    previewed = Signal(list)
    """For each ear that Enter would accept, or that is being drawn, its `Outline` in a list."""

    def __init__(self, canvas: Canvas, model: AnnotationModel) -> None:
        super().__init__(canvas, can_draw=True)
        self._model, self.tools = model, Tools(canvas, model)
        self._places: list[int] = []  # Each ellipse's index among the model's labels.
        self._by_key = self._adding = False
        self._picture_of = lru_cache(8)(MaskPicture.of)
        model.changed.connect(self.refresh)
        self.tools.ellipse_moved.connect(self._show_following)
        self.chosen.connect(lambda index: model.choose(self._places[index]))
        self.changed.connect(lambda _, ear: self._preview(ear))
        self.drawing.connect(self._preview)
        self.finished.connect(lambda _, ear: model.adjust(ear, self._by_key))
        self.drawn.connect(lambda ear: model.draw(ear, self._adding))

    def refresh(self) -> None:
        """Show the model's labels."""
        model = self._model
        ears = {place: label.ear for place, label in enumerate(model.shown) if label.ear}
        self._places = list(ears)
        self.editable = self.tools.in_hand == "ellipse" and not model.session.busy
        chosen = self._places.index(model.index) if model.index in ears else None
        self.set_ears(list(ears.values()), chosen, [_look(model.shown[x]) for x in ears])
        self._preview(None)

    def zoom_to_ear(self, ear: Ear | None = None) -> None:
        """Bring an ear, by default the chosen one, to the middle."""
        if ear := ear or self.ear:
            fine_work = self.tools.in_hand != "ellipse"
            self.canvas.zoom_to(ear, _CLOSE_MARGIN if fine_work else _ZOOM_MARGIN)

    def paint(self, painter: QPainter) -> None:
        for shape in other_shapes(self._model.shown):
            self._paint_other(painter, shape)
        for index, label in enumerate(self.tools.all_offered()):
            in_hand = self.tools.in_hand if index == self._model.index else None
            self._paint_marks(painter, label, in_hand)
        painter.setOpacity(1 if self.tools.in_hand == "ellipse" else 0.45)
        super().paint(painter)
        painter.setOpacity(1)
        if not self.dragging and (advice := self._advice()):
            draw_caption(painter, np.array([self.canvas.width() / 2, 10]), advice)

    def press(self, pointer: Pointer) -> bool:
        self._by_key = False
        self._adding = bool(pointer.modifiers & Qt.KeyboardModifier.ShiftModifier)
        return super().press(pointer)

    def key(self, event: QKeyEvent) -> bool:
        self._by_key = True
        return super().key(event)

    def _paint_marks(self, painter: QPainter, label: Label, in_hand: str | None) -> None:
        """Draw all of a label but its ellipse, and what the tool in hand draws itself."""
        to_screen = self.canvas.to_screen
        if label.hint and not label.is_truth:
            draw_line(painter, to_screen(label.hint.corners()), WHITE, 1, closed=True, dashed=True)
        if label.covered and in_hand != "covered":
            self._picture_of(label.covered).draw(painter, self.canvas)
        if label.outline and in_hand != "outline":
            draw_line(painter, to_screen(np.array(label.outline)), GREEN, 1, closed=True)
        if in_hand != "points":
            draw_points(painter, self.canvas, label.points)

    def _paint_other(self, painter: QPainter, shape: OtherShape) -> None:
        points = np.array(shape.points)
        if shape.mask:
            points = shape.mask.box().corners()
        elif shape.kind == "box" and len(points) == 2:
            points = Box(*points.ravel()).corners()
        if shape.kind == "points" and len(points):
            draw_dots(painter, self.canvas.to_screen(points), _FAINT, 2)
        elif len(points):
            closed = "line" not in shape.kind
            draw_line(painter, self.canvas.to_screen(points), _FAINT, 1, closed, dashed=True)

    def _advice(self) -> str:
        model, tool = self._model, self.tools.in_hand
        if not model.loaded:
            return "Waiting for the workspace…"
        if tool == "points":
            wanted = self.tools.points.wanted
            return f"Click: {wanted}. Shift+click if it is hidden; N skips it" if wanted else ""
        if tool != "ellipse":
            return _ADVICE[tool]
        if model.others_suggested:
            return f"Enter accepts {len(self.ears)} ears; Shift+Enter only the one with handles"
        if self.ears:
            return ""
        if model.waiting:
            return "Looking for the ear…"
        if model.label.no_ear:
            return "Marked as showing no ear"
        if model.session.blind:
            return "Drag from the lobe to the top of the ear; V if there is none"
        return "Enter if there is no ear; otherwise drag from its lobe to its top"

    def _show_following(self, ear: Ear) -> None:
        if self.index is not None:
            self.ears[self.index] = ear
            self._preview(ear)

    def _preview(self, moving: Ear | None) -> None:
        model = self._model
        colour = (
            SKY
            if moving and (self.dragging or self.tools.outline.dragging)
            else _look(model.label).colour
        )
        ears: list[list[Outline]] = [[(ear, colour)]] if (ear := moving or self.ear) else []
        for index, label in enumerate(model.shown):
            if index != model.index and label.ellipse:
                ears.append([(label.ellipse, _look(label).colour)])
        if self.visible:
            self.previewed.emit(ears)


def _look(label: Label) -> EllipseStyle:
    caption = side_words(label) + (", doubtful fit" if has_doubtful_fit(label) else "")
    return EllipseStyle(SKY if label.is_truth else YELLOW, not label.is_truth, caption)
