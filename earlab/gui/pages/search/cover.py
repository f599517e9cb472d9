"""What does not count of an ear: the cover that was detected, and the user's strokes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QPainter, QPen

from earlab.core.arrays import Image, Points
from earlab.core.geometry import Ear
from earlab.gui.widgets.basic import to_qimage
from earlab.gui.widgets.canvas import Canvas, Layer, Pointer
from earlab.gui.widgets.canvas.draw import polygon
from earlab.gui.widgets.theme import PINK, WHITE

if TYPE_CHECKING:
    from earlab.core.locate import Locator

_RADIUS = 13  # On the screen, so zooming in makes the brush finer.
_REACH = 1.3  # Of the ellipse.
_SHOWN_PX = 256


class Stroke(NamedTuple):
    """The brush's path and radius in image pixels, and whether it covers or uncovers."""

    points: Points
    radius: float
    covers: bool


class DetectedCover(NamedTuple):
    """A picture of the hidden parts, and its corners ``[2, (x, y)]`` in the photo."""

    picture: QImage
    corners: Points


def detect_cover(locator: "Locator", pixels: Image, ear: Ear) -> DetectedCover:
    """Return the hidden parts of an ear, ready to draw."""
    corners = _round_about(ear)
    scale = (corners[1] - corners[0]) / _SHOWN_PX
    to_image = np.column_stack([np.diag(scale), corners[0]])
    hidden = locator.cover_mask(pixels, ear, to_image, _SHOWN_PX, _SHOWN_PX) >= 0.5
    places = np.stack(np.meshgrid(*[np.arange(_SHOWN_PX) + 0.5] * 2), axis=2) * scale + corners[0]
    hidden &= np.linalg.norm(ear.to_frame(places), axis=2) < _REACH
    tinted = hidden[..., None] * np.array(QColor(PINK).getRgb(), np.uint8)
    return DetectedCover(to_qimage(tinted), corners)


def corrected_mask(locator: "Locator", pixels: Image, ear: Ear, strokes: Sequence[Stroke]) -> Image:
    """Return the detected cover with the strokes applied, as a mask of the whole image."""
    mask = np.zeros(pixels.shape[:2], np.uint8)
    (left, top), (right, bottom) = _round_about(ear).clip(0, mask.shape[::-1]).astype(int).tolist()
    if right > left and bottom > top:
        shift = np.array([[1.0, 0, left], [0, 1, top]])
        hidden = locator.cover_mask(pixels, ear, shift, right - left, bottom - top) >= 0.5
        mask[top:bottom, left:right] = 255 * hidden
    for points, radius, covers in strokes:
        line = np.floor(np.vstack([points[:1], points])).astype(np.int32)
        cv2.polylines(mask, [line], False, 255 if covers else 0, max(1, round(2 * radius)))
    return mask


def _round_about(ear: Ear) -> Points:
    corners, centre = np.reshape(ear.box(), (2, 2)), np.array([ear.cx, ear.cy])
    widened: Points = centre + _REACH * (corners - centre)
    return widened


class CoverLayer(Layer):
    """Tints what does not count, whichever tool is in use."""

    detected: DetectedCover | None = None
    strokes: Sequence[Stroke] = ()

    def paint(self, painter: QPainter) -> None:
        if not (self.detected or self.strokes):
            return
        # Strokes that uncover rub out the tint, so it is put together apart from the photo.
        ratio = self.canvas.devicePixelRatioF()
        sheet = QImage(self.canvas.size() * ratio, QImage.Format.Format_ARGB32_Premultiplied)
        sheet.setDevicePixelRatio(ratio)
        sheet.fill(0)
        with QPainter(sheet) as tint:
            hint, mode = QPainter.RenderHint, QPainter.CompositionMode
            tint.setRenderHints(hint.Antialiasing | hint.SmoothPixmapTransform)
            if self.detected:
                first, last = self.canvas.to_screen(self.detected.corners).tolist()
                tint.drawImage(QRectF(QPointF(*first), QPointF(*last)), self.detected.picture)
            pen = QPen(QColor(PINK))
            pen.setCapStyle(Qt.PenCapStyle.RoundCap)
            pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
            for points, radius, covers in self.strokes:
                pen.setWidthF(2 * radius * self.canvas.scale())
                tint.setPen(pen)
                tint.setCompositionMode(
                    mode.CompositionMode_SourceOver if covers else mode.CompositionMode_Clear
                )
                line = self.canvas.to_screen(points)
                tint.drawPolyline(polygon(np.vstack([line[0] + 0.1, line])))  # A click is a dot.
        painter.setOpacity(0.5)
        painter.drawImage(0, 0, sheet)


class Brush(Layer):
    """Adds strokes to a `CoverLayer`. From the keyboard, Enter dabs the middle of the view."""

    painted = Signal()

    def __init__(self, canvas: Canvas, cover: CoverLayer, covers: bool) -> None:
        super().__init__(canvas)
        self._cover, self._covers = cover, covers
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
        *earlier, last = self._cover.strokes
        self._cover.strokes = [*earlier, last._replace(points=np.vstack([last.points, pointer.at]))]

    def release(self, pointer: Pointer) -> None:
        self.painted.emit()

    def abandon(self) -> None:
        self._cover.strokes = self._cover.strokes[:-1]
        self.canvas.update()

    def key(self, event: QKeyEvent) -> bool:
        self._follow(None)
        if pressed := event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._begin(self.canvas.to_image(self.canvas.middle()))
            self.painted.emit()
        return pressed

    def _begin(self, point: Points) -> None:
        stroke = Stroke(point[None], _RADIUS / self.canvas.scale(), self._covers)
        self._cover.strokes = [*self._cover.strokes, stroke]
        self.canvas.update()

    def _follow(self, point: Points | None) -> None:
        self._pointer = point
        if self.visible:
            self.canvas.update()
