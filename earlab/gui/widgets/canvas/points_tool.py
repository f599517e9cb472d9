"""Named points that are placed in turn with a click, and can be dragged."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen

from earlab.gui.widgets.canvas.draw import draw_caption, draw_dots
from earlab.gui.widgets.canvas.view import Canvas, Layer, Pointer
from earlab.gui.widgets.theme import ORANGE, WHITE
from earlab.workspace.labels import Point

_REACH = 6  # On the screen.


def draw_points(painter: QPainter, canvas: Canvas, points: Mapping[str, Point]) -> None:
    """Draw visible points as dots, and hidden ones as rings."""
    for point in points.values():
        at = canvas.to_screen(np.array(point[:2]))
        if point.visible:
            draw_dots(painter, at, ORANGE, 3.5)
        else:
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.setPen(QPen(QColor(ORANGE), 1.5))
            painter.drawEllipse(QPointF(*at), 4, 4)


class PointsTool(Layer):
    """A click places the point that is `wanted`; with Shift, as one that cannot be seen."""

    placed = Signal(str, object)
    wanted_changed = Signal()

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.names: Sequence[str] = ()
        self.points: dict[str, Point] = {}
        self.wanted: str | None = None
        self.last: str | None = None
        """The point that was last placed or moved."""
        self._skipped: set[str] = set()
        self._drag: tuple[str, Point | None] | None = None

    def set_points(self, names: Sequence[str], points: Mapping[str, Point]) -> None:
        """Show an ear's points, and ask for the first of `names` that it lacks."""
        if self._drag is None and (names, points) != (self.names, self.points):
            self.names, self.points = names, dict(points)
            self.ask_for(None)

    def start_again(self) -> None:
        """Forget what was skipped, as for another ear."""
        self._skipped.clear()
        self.last = None
        self.ask_for(None)

    def ask_for(self, name: str | None) -> None:
        """Have the next click place that point or, with None, the first that is missing."""
        missing = (x for x in self.names if x not in self.points and x not in self._skipped)
        self.wanted = name or next(missing, None)
        self.wanted_changed.emit()
        self.canvas.update()

    def skip(self) -> None:
        """Leave the wanted point out."""
        if self.wanted:
            self._skipped.add(self.wanted)
            self.ask_for(None)

    def paint(self, painter: QPainter) -> None:
        draw_points(painter, self.canvas, self.points)
        if self.last in self.points:
            at = self.canvas.to_screen(np.array(self.points[self.last][:2]))
            draw_dots(painter, at, WHITE, 1.5)
            if not self.wanted:
                draw_caption(painter, np.add(at, (0, 10)), self.last)

    def cursor(self, pointer: Pointer) -> Qt.CursorShape | None:
        if self._under(pointer):
            return Qt.CursorShape.PointingHandCursor
        return Qt.CursorShape.CrossCursor if self.wanted else None

    def press(self, pointer: Pointer) -> bool:
        if name := self._under(pointer) or self.wanted:
            self._drag, self.last = (name, self.points.get(name)), name
            self.drag(pointer)
        return bool(name)

    def drag(self, pointer: Pointer) -> None:
        if self._drag:
            hidden = pointer.modifiers & Qt.KeyboardModifier.ShiftModifier
            x, y = pointer.at.tolist()
            self.points[self._drag[0]] = Point(x, y, visible=not hidden)
            self.canvas.update()

    def release(self, pointer: Pointer) -> None:
        self.drag(pointer)
        drag, self._drag = self._drag, None
        if drag:
            self.placed.emit(drag[0], self.points[drag[0]])
            self.ask_for(None)

    def abandon(self) -> None:
        drag, self._drag = self._drag, None
        if drag and drag[1]:
            self.points[drag[0]] = drag[1]
        elif drag:
            del self.points[drag[0]]
        self.canvas.update()

    def _under(self, pointer: Pointer) -> str | None:
        distances = {name: math.dist(point[:2], pointer.at) for name, point in self.points.items()}
        nearest = min(distances, key=distances.__getitem__, default=None)
        return nearest if nearest and distances[nearest] * self.canvas.scale() <= _REACH else None
