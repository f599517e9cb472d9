"""An outline whose points can be dragged, added and taken out."""

from collections.abc import Callable, Collection

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPainter

from earlab.core.arrays import Points
from earlab.gui.widgets.canvas.draw import draw_dots, draw_line
from earlab.gui.widgets.canvas.view import Canvas, Layer, Pointer
from earlab.gui.widgets.theme import GREEN, WHITE

Follow = Callable[[Points, int, Points, Collection[int]], Points]
"""Takes an outline, a point's index, its new place and the pinned points; gives the new outline."""

_REACH = 12  # On the screen.
_FEWEST_POINTS = 3


class OutlineTool(Layer):
    """Preview on `changed`, and store on `finished`. Both give the outline ``[n, (x, y)]``.

    A point that has been dragged is pinned: it no longer follows its neighbours.
    """

    changed = Signal(object)
    finished = Signal(object)

    def __init__(self, canvas: Canvas, follow: Follow) -> None:
        super().__init__(canvas)
        self.outline: Points | None = None
        self.colour, self.dashed = GREEN, False
        self.pinned: set[int] = set()
        self._follow = follow
        self._drag: tuple[int, Points, Points] | None = None  # A point, the press, the outline.
        self._before: Points | None = None

    @property
    def dragging(self) -> bool:
        """Whether the user is in the middle of a drag."""
        return self._drag is not None

    def set_outline(self, outline: Points | None) -> None:
        """Show an outline, unless one is being dragged."""
        if self._drag is None:
            self.outline = outline
            self.canvas.update()

    def paint(self, painter: QPainter) -> None:
        if self.outline is None:
            return
        points = self.canvas.to_screen(self.outline)
        draw_line(painter, points, self.colour, 1.4, closed=True, dashed=self.dashed)
        if (spacing := self._spacing()) > 4:
            draw_dots(painter, points, self.colour, min(3.5, spacing / 4))
        draw_dots(painter, points[[x for x in self.pinned if x < len(points)]], WHITE, 3.5)

    def cursor(self, pointer: Pointer) -> Qt.CursorShape | None:
        return None if self._nearest(pointer) is None else Qt.CursorShape.PointingHandCursor

    def press(self, pointer: Pointer) -> bool:
        index, outline = self._nearest(pointer), self.outline
        if outline is None:
            return False
        self._before = outline
        if pointer.modifiers & Qt.KeyboardModifier.ShiftModifier:
            if index is not None and self._distances(pointer)[index] < _REACH / 2:
                self._take_out(outline, index)
                return True
            index, outline = self._put_in(outline, pointer.at)
            self._show(outline)
        if index is not None:
            self._drag = index, pointer.at, outline
        return index is not None

    def drag(self, pointer: Pointer) -> None:
        if self._drag is None:
            return
        index, start, outline = self._drag
        to = outline[index] + pointer.at - start
        if pointer.modifiers & Qt.KeyboardModifier.ControlModifier or (pointer.at == start).all():
            moved = outline.copy()
            moved[index] = to
        else:
            moved = self._follow(outline, index, to, self.pinned - {index})
        self._show(moved)

    def release(self, pointer: Pointer) -> None:
        self.drag(pointer)
        drag, self._drag = self._drag, None
        if drag and not np.array_equal(np.asarray(self.outline), np.asarray(self._before)):
            self.pinned.add(drag[0])
            self.finished.emit(self.outline)

    def abandon(self) -> None:
        if self._drag and self._before is not None:
            self._drag = None
            self._show(self._before)

    def _show(self, outline: Points) -> None:
        self.outline = outline
        self.changed.emit(outline)
        self.canvas.update()

    def _spacing(self) -> float:
        sides = np.diff(np.asarray(self.outline), axis=0)
        return float(np.hypot(*sides.T).mean()) * self.canvas.scale()

    def _distances(self, pointer: Pointer) -> Points:
        points = self.canvas.to_screen(np.asarray(self.outline))
        distances: Points = np.hypot(*(points - pointer.on_screen).T)
        return distances

    def _nearest(self, pointer: Pointer) -> int | None:
        if self.outline is None:
            return None
        distances = self._distances(pointer)
        reach = max(_REACH, 0.7 * self._spacing())  # Anywhere on the line has a nearest point.
        return int(distances.argmin()) if distances.min() <= reach else None

    def _take_out(self, outline: Points, index: int) -> None:
        if len(outline) > _FEWEST_POINTS:
            self.pinned = {x - (x > index) for x in self.pinned - {index}}
            self.finished.emit(np.delete(outline, index, axis=0))

    def _put_in(self, outline: Points, at: Points) -> tuple[int, Points]:
        """Add a point where it lengthens the outline least."""
        distances = np.hypot(*(outline - at).T)
        sides = np.hypot(*(np.roll(outline, -1, axis=0) - outline).T)
        index = 1 + int((distances + np.roll(distances, -1) - sides).argmin())
        self.pinned = {x + (x >= index) for x in self.pinned}
        return index, np.insert(outline, index, at, axis=0)
