"""Painting over the parts of an ear that hair or an earring covers."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPen

from earlab.core.arrays import Image, Points
from earlab.gui.widgets.canvas import Canvas, Layer, Pointer
from earlab.gui.widgets.canvas.draw import polygon
from earlab.gui.widgets.theme import PINK, WHITE

_RADIUS = 13  # On the screen, so zooming in makes the brush finer.


class Stroke(NamedTuple):
    """The brush's path and radius, in image pixels."""

    points: Points
    radius: float


def mask_of(strokes: Sequence[Stroke], shape: tuple[int, ...]) -> Image:
    """Return where the strokes fall on an image of this shape."""
    mask = np.zeros(shape[:2], np.uint8)
    for points, radius in strokes:
        line = np.floor(np.vstack([points[:1], points])).astype(np.int32)
        cv2.polylines(mask, [line], False, 255, max(1, round(2 * radius)))
    return mask


class Paint(Layer):
    """The strokes, which show whichever tool is in use."""

    strokes: Sequence[Stroke] = ()

    def paint(self, painter: QPainter) -> None:
        pen = QPen(QColor(PINK))
        pen.setCapStyle(Qt.PenCapStyle.RoundCap)
        pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
        painter.setOpacity(0.65)
        for points, radius in self.strokes:
            pen.setWidthF(2 * radius * self.canvas.scale())
            painter.setPen(pen)
            line = self.canvas.to_screen(points)
            painter.drawPolyline(polygon(np.vstack([line[0] + 0.1, line])))  # A click is a dot.


class Brush(Layer):
    """Adds strokes to `paint_layer`. From the keyboard, Enter dabs the middle of the view."""

    painted = Signal()

    def __init__(self, canvas: Canvas, paint_layer: Paint) -> None:
        super().__init__(canvas)
        self._paint = paint_layer
        self._pointer: Points | None = None
        canvas.hovered.connect(self._follow)

    def paint(self, painter: QPainter) -> None:
        at = self.canvas.middle() if self._pointer is None else self.canvas.to_screen(self._pointer)
        painter.setPen(QColor(WHITE))
        painter.drawEllipse(QPointF(*at), _RADIUS, _RADIUS)

    def cursor(self, pointer: Pointer) -> Qt.CursorShape:
        return Qt.CursorShape.CrossCursor

    def press(self, pointer: Pointer) -> bool:
        self._begin(pointer.at)
        return True

    def drag(self, pointer: Pointer) -> None:
        *earlier, (points, radius) = self._paint.strokes
        self._paint.strokes = [*earlier, Stroke(np.vstack([points, pointer.at]), radius)]

    def release(self, pointer: Pointer) -> None:
        self.painted.emit()

    def abandon(self) -> None:
        self._paint.strokes = self._paint.strokes[:-1]
        self.canvas.update()

    def key(self, event: QKeyEvent) -> bool:
        self._follow(None)
        if pressed := event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._begin(self.canvas.to_image(self.canvas.middle()))
            self.painted.emit()
        return pressed

    def _begin(self, point: Points) -> None:
        stroke = Stroke(point[None], _RADIUS / self.canvas.scale())
        self._paint.strokes = [*self._paint.strokes, stroke]
        self.canvas.update()

    def _follow(self, point: Points | None) -> None:
        self._pointer = point
        if self.visible:
            self.canvas.update()
