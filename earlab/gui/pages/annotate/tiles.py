"""The normalised ear as a picture, with ellipses over it."""

from collections.abc import Iterable

import cv2
import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from earlab.core.arrays import Array, Image
from earlab.core.geometry import Ellipse, transform_points
from earlab.core.imaging.warp import resample
from earlab.core.normalize import region_to_image
from earlab.gui.widgets.basic import to_qimage
from earlab.gui.widgets.canvas import draw_line
from earlab.gui.widgets.theme import colours

MARGIN = 1.25

Outline = tuple[Ellipse, str]
"""An ellipse and its colour."""


def ear_picture(image: Image, ear: Ellipse, width: int, height: int) -> QImage:
    """Return an ear upright and at one length, with its surroundings. Any thread may call it."""
    return to_qimage(resample(image, _to_image(ear, width, height), width, height))


def draw_outlines(
    painter: QPainter, frame: QRectF, ear: Ellipse, outlines: Iterable[Outline]
) -> None:
    """Draw ellipses of the image over the `ear_picture` that fills `frame`."""
    to_frame = cv2.invertAffineTransform(
        _to_image(ear, round(frame.width()), round(frame.height()))
    )
    painter.save()
    painter.setClipRect(frame)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for ellipse, colour in outlines:
        points = np.add(transform_points(to_frame, ellipse.outline(48)), (frame.x(), frame.y()))
        draw_line(painter, points, colour, 1, closed=True)
    painter.restore()


def _to_image(ear: Ellipse, width: int, height: int) -> Array:
    framed = Ellipse(ear.cx, ear.cy, ear.semi_major, ear.semi_major * width / height, ear.angle)
    return region_to_image(framed, width, height, MARGIN)


class Preview(QWidget):
    """The chosen ear, which follows a drag."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Normalised ear")
        self.setMinimumHeight(120)
        self.setMaximumHeight(280)
        self._image: Image | None = None
        self._outlines: list[Outline] = []

    def show_ear(self, image: Image | None, outlines: Iterable[Outline]) -> None:
        """Show the first ellipse's ear."""
        self._image, self._outlines = image, list(outlines)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        frame, ratio = QRectF(self.rect()), self.devicePixelRatioF()
        with QPainter(self) as painter:
            if self._image is None or not self._outlines:
                painter.fillRect(frame, QColor(colours().stage))
                return
            ear, size = self._outlines[0][0], self.size() * ratio
            painter.drawImage(frame, ear_picture(self._image, ear, size.width(), size.height()))
            draw_outlines(painter, frame, ear, self._outlines)
