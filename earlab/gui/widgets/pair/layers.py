"""What lies over the two ears: captions, the wipe's edge, paired marks and annotations."""

from collections.abc import Sequence

import cv2
import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPainter

from earlab.core.arrays import Points
from earlab.core.geometry import Ear, transform_points
from earlab.gui.widgets.canvas import Canvas, Layer, Pointer, draw_caption, draw_ear, draw_line
from earlab.gui.widgets.theme import ORANGE, WHITE
from earlab.reports.drawing import paint_annotation, paint_marks, paint_tile
from earlab.workspace.cases.annotations import Annotation, Kind
from earlab.workspace.cases.views import Placement

_REACH = 10  # On the screen.


class Caption(Layer):
    """Says what a canvas shows, with a warning beneath when that is not as recorded."""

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


class MarkLayer(Layer):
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


class Annotations(Layer):
    """The annotations of a panel's `tiles`. With a `kind`, the pointer draws another.

    `drawn` gives the tile and the new annotation, in the pixels of that tile's picture.
    """

    drawn = Signal(object, object)

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.tiles: Sequence[Placement] = ()
        self.kind: Kind | None = None
        self._path: list[Points] = []

    def paint(self, painter: QPainter) -> None:
        for tile in self.tiles:
            paint_tile(painter, tile, self.canvas.to_screen)
        if self.kind and self._path:
            points = self.canvas.to_screen(np.array(self._path))
            paint_annotation(painter, Annotation(self.kind, ()), points)

    def cursor(self, pointer: Pointer) -> Qt.CursorShape | None:
        return Qt.CursorShape.CrossCursor if self.kind else None

    def press(self, pointer: Pointer) -> bool:
        self._path = [pointer.at] if self.kind and tile_at(self.tiles, pointer.at) else []
        return bool(self._path)

    def drag(self, pointer: Pointer) -> None:
        kept = {"point": 0, "arrow": 1}.get(self.kind or "", len(self._path))
        self._path = [*self._path[:kept], pointer.at]
        self.canvas.update()

    def release(self, pointer: Pointer) -> None:
        self.drag(pointer)
        path, self._path = np.array(self._path, np.float32), []
        tile, scale = tile_at(self.tiles, path[0]), self.canvas.scale()
        if not (self.kind and tile):
            return
        if self.kind != "point" and np.ptp(path, axis=0).max() * scale < _REACH:
            return  # A slip, and no drawing.
        if self.kind in ("outline", "cover"):
            path = cv2.approxPolyDP(path, 1 / scale, True)[:, 0].astype(np.float32)
            if len(path) < 3:
                return
        points = transform_points(cv2.invertAffineTransform(tile.to_panel), path)
        self.drawn.emit(tile, Annotation(self.kind, tuple((x, y) for x, y in points.tolist())))

    def abandon(self) -> None:
        self._path = []
        self.canvas.update()


class Sheet(Layer):
    """Names each of the `tiles` of a sheet. A click on one picks it."""

    picked = Signal(object)
    tiles: Sequence[Placement] = ()

    def paint(self, painter: QPainter) -> None:
        for tile in self.tiles:
            top = np.array([(tile.box.left + tile.box.right) / 2, tile.box.top])
            words = ", ".join([tile.shown.name, *tile.shown.notices])
            draw_caption(painter, self.canvas.to_screen(top), words)

    def cursor(self, pointer: Pointer) -> Qt.CursorShape | None:
        return Qt.CursorShape.PointingHandCursor if tile_at(self.tiles, pointer.at) else None

    def press(self, pointer: Pointer) -> bool:
        if tile := tile_at(self.tiles, pointer.at):
            self.picked.emit(tile)
        return tile is not None


class EarChoices(Layer):
    """The `ears` of a picture that shows no plain one. `chosen` gives a number, from 1."""

    chosen = Signal(int)
    ears: Sequence[Ear] = ()

    def paint(self, painter: QPainter) -> None:
        for number, ear in enumerate(self.ears, 1):
            draw_ear(painter, self.canvas, ear, ORANGE, dashed=True)
            below = self.canvas.to_screen(np.array([ear.cx, ear.box().bottom]))
            draw_caption(painter, below + np.array([0, 6]), f"Ear {number}", ORANGE)

    def cursor(self, pointer: Pointer) -> Qt.CursorShape | None:
        return Qt.CursorShape.PointingHandCursor if self._under(pointer) else None

    def press(self, pointer: Pointer) -> bool:
        if number := self._under(pointer):
            self.chosen.emit(number)
        return bool(number)

    def _under(self, pointer: Pointer) -> int:
        reaches = (np.hypot(*ear.to_frame(pointer.at)) for ear in self.ears)
        return next((number for number, reach in enumerate(reaches, 1) if reach < 1.3), 0)


def tile_at(tiles: Sequence[Placement], point: Points) -> Placement | None:
    """Return the tile in which a point of the panel lies."""
    x, y = point
    within = (t for t in tiles if t.box.left <= x < t.box.right and t.box.top <= y < t.box.bottom)
    return next(within, None)
