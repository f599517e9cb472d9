"""The normalised ear as a picture, with ellipses over it."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from earlab.core.arrays import Array, Image, Points
from earlab.core.geometry import Ellipse, transform_points
from earlab.core.imaging.warp import resample
from earlab.core.normalize import region_to_image
from earlab.gui.widgets.basic import to_qimage
from earlab.gui.widgets.canvas import draw_dots, draw_line
from earlab.gui.widgets.theme import GREEN, ORANGE, colours
from earlab.workspace.labels import Label

MARGIN = 1.25
_GAP = 3

Outline = tuple[Ellipse, str]
"""An ellipse and its colour."""


class TileMarks(NamedTuple):
    """A label's outline and named points, each as ``[n, (x, y)]``."""

    outline: Points
    points: Points


def marks_of(label: Label) -> TileMarks | None:
    """Return what a tile shows of a label beside its ellipse, if anything."""
    if not (label.outline or label.points):
        return None
    points = [point[:2] for point in label.points.values()]
    return TileMarks(np.reshape(label.outline, (-1, 2)), np.reshape(points, (-1, 2)))


def ear_picture(image: Image, ear: Ellipse, width: int, height: int) -> QImage:
    """Return an ear upright and at one length, with its surroundings. Any thread may call it."""
    return to_qimage(resample(image, _to_image(ear, width, height), width, height, blank=True))


def draw_outlines(
    painter: QPainter,
    frame: QRectF,
    ear: Ellipse,
    outlines: Iterable[Outline],
    marks: TileMarks | None = None,
) -> None:
    """Draw ellipses, and a label's `marks`, over the `ear_picture` that fills `frame`."""
    to_frame = cv2.invertAffineTransform(
        _to_image(ear, round(frame.width()), round(frame.height()))
    )
    painter.save()
    painter.setClipRect(frame)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    to_frame[:, 2] += np.array([frame.x(), frame.y()])
    for ellipse, colour in outlines:
        draw_line(painter, transform_points(to_frame, ellipse.outline(48)), colour, 1, closed=True)
    if marks:
        draw_line(painter, transform_points(to_frame, marks.outline), GREEN, 1, closed=True)
        draw_dots(painter, transform_points(to_frame, marks.points), ORANGE, 2)
    painter.restore()


def _to_image(ear: Ellipse, width: int, height: int) -> Array:
    framed = Ellipse(ear.cx, ear.cy, ear.semi_major, ear.semi_major * width / height, ear.angle)
    return region_to_image(framed, width, height, MARGIN)


class Preview(QWidget):
    """Every ear that Enter would accept, the chosen one first. It follows a drag."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Normalised ear")
        self.setMinimumHeight(120)
        self.setMaximumHeight(280)
        self._image: Image | None = None
        self.ears: list[list[Outline]] = []

    def show_ears(self, image: Image | None, ears: list[list[Outline]]) -> None:
        """Show a picture for each list of outlines, cut out by its first ellipse."""
        self._image, self.ears = image, ears
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours().stage))
            if self._image is None or not self.ears:
                return
            columns = math.ceil(math.sqrt(len(self.ears)))
            width = (self.width() + _GAP) // columns - _GAP
            height = (self.height() + _GAP) // math.ceil(len(self.ears) / columns) - _GAP
            size = QSize(width, height).expandedTo(QSize(1, 1))
            pixels = size * self.devicePixelRatioF()
            for number, outlines in enumerate(self.ears):
                line, place = divmod(number, columns)
                frame = QRectF(QPointF(place * (width + _GAP), line * (height + _GAP)), size)
                ear = outlines[0][0]
                painter.drawImage(
                    frame, ear_picture(self._image, ear, pixels.width(), pixels.height())
                )
                draw_outlines(painter, frame, ear, outlines)
