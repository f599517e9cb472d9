"""A brush that paints and erases a mask round one ear."""

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from earlab.core.arrays import Points
from earlab.core.geometry import Ellipse
from earlab.gui.widgets.canvas.view import Canvas, Layer, Pointer
from earlab.gui.widgets.theme import PINK, WHITE
from earlab.workspace.labels import Mask

_OPACITY = 120
_FINE = 4  # OpenCV draws at a sixteenth of a pixel.


class MaskPicture:
    """Pixels of a part of the image, which are drawn as a tint and can be painted in place."""

    def __init__(self, mask: Mask | None, left: int, top: int, width: int, height: int) -> None:
        self.left, self.top = left, top
        self._pixels = np.zeros((height, width, 4), np.uint8)
        ink = QColor(PINK)
        red, green, blue = (part * _OPACITY for part in (ink.redF(), ink.greenF(), ink.blueF()))
        self._tint = (int(red), int(green), int(blue), _OPACITY)
        if mask:
            self._pixels[mask.to_array(width, height, left, top)] = self._tint

    @classmethod
    def of(cls, mask: Mask) -> "MaskPicture":
        """Return the picture of a mask alone."""
        return cls(mask, mask.left, mask.top, mask.width, mask.height)

    def mask(self) -> Mask | None:
        """Return what is painted."""
        return Mask.of(self._pixels[..., 3], self.left, self.top)

    def stroke(self, start: Points, end: Points, radius: float, erase: bool) -> None:
        """Paint or erase a line between two points of the image."""
        ends = (np.array([start, end]) - (self.left + 0.5, self.top + 0.5)) * 2**_FINE
        first, second = ends.round().astype(int).tolist()
        colour = (0, 0, 0, 0) if erase else self._tint
        cv2.line(self._pixels, first, second, colour, max(1, round(2 * radius)), shift=_FINE)

    def draw(self, painter: QPainter, canvas: Canvas) -> None:
        """Draw it over the canvas's image."""
        height, width = self._pixels.shape[:2]
        picture = QImage(
            self._pixels.data, width, height, QImage.Format.Format_RGBA8888_Premultiplied
        )
        start, end = canvas.to_screen(np.add([(0, 0), (width, height)], (self.left, self.top)))
        painter.drawImage(QRectF(QPointF(*start), QPointF(*end)), picture)


class MaskTool(Layer):
    """A drag paints, and erases with Shift. `finished` gives the whole mask after each stroke."""

    finished = Signal(object)

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.brush = 0.06
        """The brush's radius, as a share of the ear's length."""
        self._ear: Ellipse | None = None
        self._mask: Mask | None = None
        self._picture: MaskPicture | None = None
        self._from: Points | None = None
        self._erasing = False
        self._hover: Points | None = None
        canvas.hovered.connect(self._follow_pointer)

    def set_mask(self, ear: Ellipse | None, mask: Mask | None) -> None:
        """Show an ear's mask, unless a stroke is under way."""
        if self._from is None and (ear, mask) != (self._ear, self._mask):
            self._ear, self._mask = ear, mask
            self._rebuild()

    def resize_brush(self, factor: float) -> None:
        """Make the brush larger or smaller."""
        self.brush = min(max(self.brush * factor, 0.005), 0.4)
        self.canvas.update()

    def paint(self, painter: QPainter) -> None:
        if self._picture:
            self._picture.draw(painter, self.canvas)
            if self._hover is not None:
                radius = self._radius() * self.canvas.scale()
                painter.setPen(QPen(QColor(WHITE), 1))
                painter.drawEllipse(QPointF(*self.canvas.to_screen(self._hover)), radius, radius)

    def cursor(self, pointer: Pointer) -> Qt.CursorShape | None:
        return Qt.CursorShape.CrossCursor if self._picture else None

    def press(self, pointer: Pointer) -> bool:
        if self._picture:
            self._from = pointer.at
            self._erasing = bool(pointer.modifiers & Qt.KeyboardModifier.ShiftModifier)
            self.drag(pointer)
        return self._picture is not None

    def drag(self, pointer: Pointer) -> None:
        if self._picture and self._from is not None:
            self._picture.stroke(self._from, pointer.at, self._radius(), self._erasing)
            self._from = pointer.at
            self.canvas.update()

    def release(self, pointer: Pointer) -> None:
        self.drag(pointer)
        self._from = None
        if self._picture and (mask := self._picture.mask()) != self._mask:
            self._mask = mask
            self.finished.emit(mask)

    def abandon(self) -> None:
        self._from = None
        self._rebuild()

    def _radius(self) -> float:
        return self.brush * 2 * self._ear.semi_major if self._ear else 1.0

    def _follow_pointer(self, at: Points | None) -> None:
        self._hover = at
        if self.visible:
            self.canvas.update()

    def _rebuild(self) -> None:
        """Make room to paint on the ear and a little beyond, and on all that is painted already."""
        self._picture = None
        if self._ear and self.canvas.image is not None:
            corners = np.reshape(self._ear.box(), (2, 2))
            corners += 0.4 * self._ear.semi_major * np.array([[-1], [1]])
            if self._mask:
                corners = np.vstack([corners, self._mask.box().corners()])
            corners = corners.clip(0, self.canvas.image.shape[1::-1]).round().astype(int)
            left, top = corners.min(axis=0).tolist()
            width, height = np.ptp(corners, axis=0).clip(1).tolist()
            self._picture = MaskPicture(self._mask, left, top, width, height)
        self.canvas.update()
