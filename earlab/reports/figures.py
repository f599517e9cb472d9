"""Drawing a view of a comparison as one picture, for the report or for a file."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
from PySide6.QtCore import QBuffer, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QImageWriter, QPainter, QPen, QPolygonF

from earlab.core.align import Pairing, view_of
from earlab.core.arrays import Image
from earlab.core.geometry import Box, Ellipse, transform_points
from earlab.core.imaging.warp import resample
from earlab.reports.drawing import MARK_COLOUR, paint_marks, paint_tile, polygon
from earlab.reports.pdf import font
from earlab.workspace.cases.views import Panel, Placement, ShownEar, View, panels_of

_GAP = 10
_WIDEST = 3  # Times its height.


def draw_view(
    view: View, sides: Sequence[Sequence[ShownEar]], pairing: Pairing, height: int = 720
) -> QImage:
    """Return a view with its marks, each picture's name, and what was done to the pictures."""
    panels = panels_of(view, sides, pairing)
    return draw_panels(panels, view, Pairing() if view.mode == "all together" else pairing, height)


def draw_panels(
    panels: Sequence[Panel], view: View, pairing: Pairing, height: int, size: float = 0
) -> QImage:
    """Return panels side by side. `size` scales marks and names, by default with `height`."""
    crops = view.crops if len(view.crops) == len(panels) else [Box(0, 0, 1, 1)] * len(panels)
    parts = [
        _draw_panel(panel, crop, view, pairing, height, size or height / 400)
        for panel, crop in zip(panels, crops, strict=True)
    ]
    width = sum(part.width() + _GAP for part in parts) - _GAP
    picture = QImage(width, height, QImage.Format.Format_RGB32)
    picture.fill(QColor("white"))
    with QPainter(picture) as painter:
        left = 0
        for part in parts:
            painter.drawImage(left, 0, part)
            left += part.width() + _GAP
    return picture


def draw_whole(image: Image, ear: Ellipse | None, width: int, height: int) -> QImage:
    """Return a whole picture within a size, with a ring round the ear that was used."""
    scale = min(width / image.shape[1], height / image.shape[0])
    size = max(1, round(scale * image.shape[1])), max(1, round(scale * image.shape[0]))
    picture = to_picture(resample(image, np.eye(2, 3) / scale, *size))
    if ear:
        with QPainter(picture) as painter:
            _ring(painter, polygon(ear.outline() * scale), height / 70)
    return picture


def png_of(picture: QImage) -> bytes:
    """Return a picture as a PNG file."""
    buffer = QBuffer()
    QImageWriter(buffer, b"png").write(picture)
    return bytes(buffer.data().data())


def to_picture(image: Image) -> QImage:
    """Return a copy of grey or RGB pixels that can be painted on."""
    pixels = np.ascontiguousarray(image)
    kind = QImage.Format.Format_RGB888 if pixels.ndim == 3 else QImage.Format.Format_Grayscale8
    shared = QImage(pixels.data, pixels.shape[1], pixels.shape[0], pixels.strides[0], kind)
    return shared.convertToFormat(QImage.Format.Format_RGB32)


def _draw_panel(
    panel: Panel, crop: Box, view: View, pairing: Pairing, height: int, size: float
) -> QImage:
    whole = np.array(panel.image.shape[1::-1])
    corner, extent = crop[:2] * whole, np.subtract(crop[2:], crop[:2]) * whole
    step = max(extent[1], extent[0] / _WIDEST / max(1, len(panel.tiles))) / height
    to_panel = np.column_stack([np.eye(2) * step, corner])
    width = max(1, round(extent[0] / step))
    picture = to_picture(view_of(panel.image, to_panel, width, height, view.true_pixels))
    to_screen = partial(transform_points, cv2.invertAffineTransform(to_panel))
    with QPainter(picture) as painter:
        painter.setFont(font(round(12 * size)))
        for tile in panel.tiles:
            paint_tile(painter, tile, to_screen, size)
            if view.mode == "whole pictures" and tile.shown.ear:
                _ring(painter, polygon(to_screen(tile.shown.ear.outline())), size)
            elif len(panel.tiles) == 1:
                marks = transform_points(tile.to_panel, pairing.points()[:, tile.which])
                paint_marks(painter, to_screen(marks), size)
            (left, top), _, (right, bottom), _ = to_screen(tile.box.corners())
            box = QRectF(left, top, right - left, bottom - top) & QRectF(picture.rect())
            mirrored = pairing.mirror and tile.which == 1 and view.mode != "whole pictures"
            _name(painter, box, tile, mirrored, to_the_right=tile.which > panel.tiles[0].which)
    return picture


def _name(
    painter: QPainter, box: QRectF, tile: Placement, mirrored: bool, to_the_right: bool
) -> None:
    """Write a picture's label in a corner, so that no copy of the figure loses its warnings."""
    words = [tile.shown.name, *(["MIRRORED"] if mirrored else []), *tile.shown.notices]
    align = Qt.AlignmentFlag.AlignRight if to_the_right else Qt.AlignmentFlag.AlignLeft
    flags = align | Qt.AlignmentFlag.AlignTop | Qt.TextFlag.TextWordWrap
    room = box.adjusted(5, 3, -5, -3)
    area = painter.boundingRect(room, flags, ", ".join(words))
    painter.fillRect(area.adjusted(-5, -3, 5, 3), QColor(0, 0, 0, 170))
    painter.setPen(QColor("white"))
    painter.drawText(room, flags, ", ".join(words))


def _ring(painter: QPainter, outline: QPolygonF, size: float) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.setPen(QPen(QColor(MARK_COLOUR), size))
    painter.drawPolygon(outline)
