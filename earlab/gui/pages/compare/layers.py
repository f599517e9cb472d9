"""What lies over the two ears: captions, the wipe's edge and paired marks."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPainter

from earlab.core.arrays import Points
from earlab.gui.widgets.canvas import Canvas, Layer, Pointer, draw_caption, draw_line
from earlab.gui.widgets.theme import ORANGE, WHITE
from earlab.reports.drawing import paint_marks

_REACH = 10  # On the screen.


class Caption(Layer):
    """Says what a canvas shows, with a warning beneath when that is mirrored."""

    text = warning = ""

    def paint(self, painter: QPainter) -> None:
        middle, room = self.canvas.width() / 2, self.canvas.width() - 28
        for top, text, colour in ((8, self.text, WHITE), (32, self.warning, ORANGE)):
            if text:
                text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, room)
                draw_caption(painter, np.array([middle, top]), text, colour)


class Wipe(Layer):
    """The edge between the two ears, at a `share` of the width. A drag moves it."""

    moved = Signal(float)
    share = 0.5

    def paint(self, painter: QPainter) -> None:
        ends = np.array([[self.share, 0], [self.share, 1]]) * self._size()
        draw_line(painter, self.canvas.to_screen(ends), WHITE, 1)

    def cursor(self, pointer: Pointer) -> Qt.CursorShape | None:
        return Qt.CursorShape.SplitHCursor

    def press(self, pointer: Pointer) -> bool:
        self.drag(pointer)
        return True

    def drag(self, pointer: Pointer) -> None:
        self.moved.emit(float(pointer.at[0] / self._size()))

    def _size(self) -> int:
        return 1 if self.canvas.image is None else len(self.canvas.image)


class Marks(Layer):
    """One ear's marks, in the canvas's pixels. They can be dragged and, while `placing`, added."""

    placed = Signal(object)
    moved = Signal(int, object)

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.points: Points = np.empty((0, 2))
        self.placing = False
        self._held: tuple[int, Points] | None = None

    def paint(self, painter: QPainter) -> None:
        paint_marks(painter, self.canvas.to_screen(self.points))

    def cursor(self, pointer: Pointer) -> Qt.CursorShape | None:
        if self._under(pointer) is not None:
            return Qt.CursorShape.SizeAllCursor
        return Qt.CursorShape.CrossCursor if self.placing else None

    def press(self, pointer: Pointer) -> bool:
        if (index := self._under(pointer)) is not None:
            self._held = index, self.points[index].copy()
        elif self.placing:
            self.placed.emit(pointer.at)
        return self.placing or index is not None

    def drag(self, pointer: Pointer) -> None:
        if self._held:
            self.points[self._held[0]] = pointer.at
            self.canvas.update()

    def release(self, pointer: Pointer) -> None:
        held, self._held = self._held, None
        if held and not np.array_equal(self.points[held[0]], held[1]):
            self.moved.emit(held[0], pointer.at)

    def abandon(self) -> None:
        held, self._held = self._held, None
        if held and held[0] < len(self.points):
            self.points[held[0]] = held[1]
            self.canvas.update()

    def _under(self, pointer: Pointer) -> int | None:
        gaps = np.hypot(*(self.canvas.to_screen(self.points) - pointer.on_screen).T)
        return int(gaps.argmin()) if len(gaps) and gaps.min() <= _REACH else None
