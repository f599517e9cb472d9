"""A zoomable view of one image, with layers that draw over it and take the pointer."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from PySide6.QtCore import QEvent, QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QSizePolicy, QWidget

from earlab.core.arrays import Image, Points
from earlab.core.geometry import Ellipse
from earlab.gui.state.pixel_cache import halved
from earlab.gui.widgets.actions import Action
from earlab.gui.widgets.basic import to_qimage
from earlab.gui.widgets.theme import colours

ZOOM_STEP = 1.25
_LEAST_ZOOM, _MOST_SCALE = 0.5, 64
_PANS = {
    Qt.Key.Key_Left: (1, 0),
    Qt.Key.Key_Right: (-1, 0),
    Qt.Key.Key_Up: (0, 1),
    Qt.Key.Key_Down: (0, -1),
}


class Viewport(NamedTuple):
    """The point in the middle, as fractions of the image, and the zoom; 1 fits the whole image."""

    across: float = 0.5
    down: float = 0.5
    zoom: float = 1.0


class Pointer(NamedTuple):
    """Where the pointer is, in image pixels and on the widget."""

    at: Points
    on_screen: Points
    modifiers: Qt.KeyboardModifier


class Layer(QObject):
    """An overlay or a tool. Later layers draw on top, and are asked first.

    Set `visible` to False to take one out of both.
    """

    def __init__(self, canvas: "Canvas") -> None:
        super().__init__(canvas)
        self.canvas, self.visible = canvas, True
        canvas.layers.append(self)

    def paint(self, painter: QPainter) -> None:
        """Draw in the widget's coordinates; `canvas.to_screen` maps image points to them."""

    def cursor(self, pointer: Pointer) -> Qt.CursorShape | None:
        """Return the cursor, if a press here would be this layer's."""
        return None

    def press(self, pointer: Pointer) -> bool:
        """Return True to take this press of the left button, with its drag and release."""
        return False

    def drag(self, pointer: Pointer) -> None:
        """Follow the pointer."""

    def release(self, pointer: Pointer) -> None:
        """End the drag."""

    def abandon(self) -> None:
        """Give the drag up: Escape was pressed, or the image changed."""

    def key(self, event: QKeyEvent) -> bool:
        """Return True to take a key that was pressed on the canvas."""
        return False


class Canvas(QWidget):
    """Shows an image. The wheel zooms at the pointer; a drag that no layer takes pans.

    A redraw costs the same for any size of image: the visible part is rendered once for each view,
    from the nearest of a series of halved copies.

    Parameters
    ----------
    smooth : bool
        Whether enlarged pixels are blended. Code maps are shown as blocks.
    """

    view_changed = Signal(object)
    hovered = Signal(object)
    """The image point under the pointer, or None when it leaves."""

    def __init__(self, smooth: bool = True) -> None:
        super().__init__()
        self.layers: list[Layer] = []
        self.image: Image | None = None
        self.view, self.smooth = Viewport(), smooth
        self.brightness, self.contrast = 0.0, 1.0
        self.placeholder = ""
        self._backdrop: tuple[object, QImage, QPointF] | None = None
        self._dragging: Layer | None = None
        self._pan_from: Points | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(48, 48)
        self.setAccessibleName("Image")

    def set_image(self, image: Image | None, keep_view: bool = False) -> None:
        """Show uint8 grey or RGB pixels, which must not change, or `placeholder` for None."""
        self.image, self._backdrop = image, None
        if not keep_view:
            self._abandon()
            self.fit()
        self.update()

    def set_display(self, brightness: float = 0.0, contrast: float = 1.0) -> None:
        """Show ``v`` as ``(v ** 2**-brightness - 0.5) * contrast + 0.5``; the pixels stay."""
        self.brightness = min(max(brightness, -2), 2)
        self.contrast = min(max(contrast, 0.25), 4)
        self.update()

    def set_view(self, view: Viewport) -> None:
        """Move to a view, keeping the image in sight."""
        across, down = (min(max(float(part), 0), 1) for part in view[:2])
        if (view := Viewport(across, down, float(view.zoom))) != self.view:
            self.view = view
            self.view_changed.emit(view)
            self.update()

    def fit(self) -> None:
        """Show the whole image."""
        self.set_view(Viewport())

    def zoom_to(self, ellipse: Ellipse, margin: float = 1.8) -> None:
        """Centre an ellipse, so that `margin` times its box fills the view, or else fit."""
        left, top, right, bottom = ellipse.box()
        scale = min(self.width() / (right - left), self.height() / (bottom - top)) / margin
        width, height = self._size()
        zoom = self._zoom_for(scale)
        self.set_view(
            Viewport(ellipse.cx / width, ellipse.cy / height, zoom) if zoom > 1 else Viewport()
        )

    def zoom_by(self, factor: float, about: Points | None = None) -> None:
        """Zoom, keeping a point of the widget (by default its middle) still."""
        zoom = self._zoom_for(self.scale() * factor)
        offset = np.zeros(2) if about is None else about - self.middle()
        shift = offset / self.scale() * (1 - self.view.zoom / zoom) / self._size()
        self.set_view(Viewport(self.view.across + shift[0], self.view.down + shift[1], zoom))

    def pan_by(self, shift: Points) -> None:
        """Move the image by a distance on the widget."""
        across, down = self.view[:2] - shift / self.scale() / self._size()
        self.set_view(Viewport(across, down, self.view.zoom))

    def scale(self) -> float:
        """Return the size of one image pixel on the widget."""
        return self._fitting_scale() * self.view.zoom

    def middle(self) -> Points:
        """Return the middle of the widget."""
        return np.array([self.width() / 2, self.height() / 2])

    def to_screen(self, points: Points) -> Points:
        """Map ``[..., (x, y)]`` from the image to the widget."""
        mapped: Points = (points - self._size() * self.view[:2]) * self.scale() + self.middle()
        return mapped

    def to_image(self, points: Points) -> Points:
        """Map ``[..., (x, y)]`` from the widget to the image."""
        mapped: Points = (points - self.middle()) / self.scale() + self._size() * self.view[:2]
        return mapped

    def action_table(self) -> list[Action]:
        """Return the View menu's rows, for a page to add to its own."""

        def adjust(brighter: float, sharper: float) -> Callable[[], None]:
            return lambda: self.set_display(self.brightness + brighter, self.contrast * sharper)

        return [
            Action("View", "Zoom in", "+; =", lambda: self.zoom_by(ZOOM_STEP)),
            Action("View", "Zoom out", "-", lambda: self.zoom_by(1 / ZOOM_STEP)),
            Action("View", "Whole image", "0", self.fit),
            Action("View", "Brighter", "B", adjust(0.2, 1)),
            Action("View", "Darker", "Shift+B", adjust(-0.2, 1)),
            Action("View", "More contrast", "C", adjust(0, 1.15)),
            Action("View", "Less contrast", "Shift+C", adjust(0, 1 / 1.15)),
            Action("View", "Original brightness and contrast", "O", self.set_display),
            Action("View", "Zoom at the pointer", "Wheel"),
            Action("View", "Pan", "Drag with the right button"),
        ]

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours().stage))
            if self.image is None:
                painter.setPen(QColor(colours().muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(8, 8, -8, -8), flags, self.placeholder)
                return
            state = self.view, self.size(), self.devicePixelRatioF(), self.brightness, self.contrast
            if not self._backdrop or self._backdrop[0] != state:
                self._backdrop = state, *self._render(self.image)
            painter.drawImage(self._backdrop[2], self._backdrop[1])
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for layer in self.layers:
                if layer.visible:
                    painter.save()
                    layer.paint(painter)
                    painter.restore()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.image is not None:
            self.zoom_by(
                ZOOM_STEP ** (event.angleDelta().y() / 120), self._pointer(event).on_screen
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.image is None or self._dragging:
            return
        pointer = self._pointer(event)
        if event.button() == Qt.MouseButton.LeftButton:
            self._dragging = next((each for each in self._top_down() if each.press(pointer)), None)
        if not self._dragging:
            self._pan_from = pointer.on_screen
            self.setCursor(Qt.CursorShape.ClosedHandCursor)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.image is None:
            return
        pointer = self._pointer(event)
        if self._dragging:
            self._dragging.drag(pointer)
        elif self._pan_from is not None:
            self.pan_by(pointer.on_screen - self._pan_from)
            self._pan_from = pointer.on_screen
        else:
            shapes = filter(None, (layer.cursor(pointer) for layer in self._top_down()))
            self.setCursor(next(shapes, Qt.CursorShape.ArrowCursor))
        self.hovered.emit(pointer.at)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._dragging and event.button() == Qt.MouseButton.LeftButton:
            layer, self._dragging = self._dragging, None
            layer.release(self._pointer(event))
        elif self._pan_from is not None:
            self._pan_from = None
            self.unsetCursor()

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and self._dragging:
            event.accept()  # No shortcut acts on half of a drag, and Escape reaches the canvas.
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._dragging:
            if event.key() == Qt.Key.Key_Escape:
                self._abandon()
        elif self.image is not None and any(layer.key(event) for layer in self._top_down()):
            pass
        elif event.key() in _PANS:
            self.pan_by(40 * np.array(_PANS[Qt.Key(event.key())]))
        else:
            super().keyPressEvent(event)

    def _abandon(self) -> None:
        layer, self._dragging = self._dragging, None
        if layer:
            layer.abandon()

    def _top_down(self) -> list[Layer]:
        return [layer for layer in reversed(self.layers) if layer.visible]

    def _pointer(self, event: QMouseEvent | QWheelEvent) -> Pointer:
        on_screen = np.array([event.position().x(), event.position().y()])
        return Pointer(self.to_image(on_screen), on_screen, event.modifiers())

    def _size(self) -> Points:
        return np.ones(2) if self.image is None else np.array(self.image.shape[1::-1], float)

    def _fitting_scale(self) -> float:
        height, width = (1, 1) if self.image is None else self.image.shape[:2]
        return float(min(self.width() / width, self.height() / height))

    def _zoom_for(self, scale: float) -> float:
        fitting = self._fitting_scale()
        return min(max(scale / fitting, _LEAST_ZOOM), max(_MOST_SCALE / fitting, 1))

    def _render(self, image: Image) -> tuple[QImage, QPointF]:
        """Return the visible part of the image in the screen's own pixels, and where it goes."""
        ratio = self.devicePixelRatioF()
        start, end = self.to_screen(np.array([[0, 0], self._size()])) * ratio
        shown = QRectF(QPointF(*start), QPointF(*end)) & QRectF(0, 0, *2 * ratio * self.middle())
        left, top = round(shown.left()), round(shown.top())
        size = max(1, round(shown.right()) - left), max(1, round(shown.bottom()) - top)
        source = halved(image, max(0, math.floor(0.2 - math.log2(self.scale() * ratio))))
        step = source.shape[1::-1] / (end - start)
        matrix = np.column_stack([np.diag(step), (np.add((left, top), 0.5) - start) * step - 0.5])
        flags = (cv2.INTER_LINEAR if self.smooth else cv2.INTER_NEAREST) | cv2.WARP_INVERSE_MAP
        pixels = cv2.warpAffine(source, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        if (self.brightness, self.contrast) != (0, 1):
            levels = (np.linspace(0, 1, 256) ** 2**-self.brightness - 0.5) * self.contrast + 0.5
            pixels = cv2.LUT(pixels, np.rint(levels.clip(0, 1) * 255).astype(np.uint8))
        picture = to_qimage(pixels)
        picture.setDevicePixelRatio(ratio)
        return picture, QPointF(left / ratio, top / ratio)


def link_views(*canvases: Canvas) -> None:
    """Make canvases zoom and pan together. Their images show the same area, at any size."""
    for leader in canvases:
        for follower in canvases:
            if follower is not leader:
                leader.view_changed.connect(follower.set_view)
