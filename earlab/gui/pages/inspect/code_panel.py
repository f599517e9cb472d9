"""One descriptor up close: a pixel's neighbourhood, and each bit's filter, plane and value."""

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from earlab.core.arrays import Array, Image
from earlab.core.describe.base import CodeExplanation
from earlab.gui.pages.inspect.tiles import MapTile
from earlab.gui.widgets.basic import PlainLabel, column, to_qimage
from earlab.gui.widgets.theme import GAP, SKY, WHITE, YELLOW, colours

_WIDEST_COLUMN = 64


class CodePanel(QWidget):
    """Explains the picked pixel of `tile`, and shows that descriptor's filters and bit planes."""

    def __init__(self) -> None:
        super().__init__()
        self.tile: MapTile | None = None
        self.words, self.drawing = PlainLabel(wrap=True), _CodeDrawing()
        self.setLayout(column(self.words, (self.drawing, 1), gap=4))
        self.setContentsMargins(0, 4, 0, 0)

    def show_tile(self, tile: MapTile | None) -> None:
        """Show a tile as it is now."""
        self.tile, drawing = tile, self.drawing
        drawing.explanation, drawing.filters, drawing.planes = None, None, []
        drawing.update()
        if not (tile and tile.descriptor and tile.code_map and tile.grey is not None):
            self.words.setText("Click a pixel in a map to see how its code arises.")
            return
        descriptor, codes = tile.descriptor, tile.code_map.codes
        drawing.filters = descriptor.filters
        drawing.planes = [
            (codes >> bit & 1).astype(np.uint8) * np.uint8(255)
            for bit in range(descriptor.bit_count)
        ]
        x, y = tile.picker.picked or (-1, -1)
        if not (0 <= y < codes.shape[0] and 0 <= x < codes.shape[1]):
            self.words.setText(
                f"{tile.title}, bit by bit. Click a pixel in any map to see how its code arises."
            )
            return
        code = int(codes[y, x])
        drawing.explanation = descriptor.explain(tile.grey, y, x)
        meaning = descriptor.meaning(code)
        result = f"code {code}: {meaning}" if meaning else f"code {code}"
        rule = drawing.explanation.rule if drawing.explanation else ""
        self.words.setText(f"{tile.title} at ({x}, {y}) is {result}. {rule}")


class _CodeDrawing(QWidget):
    """The patch at the left, then a column for each bit, lowest first."""

    def __init__(self) -> None:
        super().__init__()
        self.explanation: CodeExplanation | None = None
        self.filters: Array | None = None
        self.planes: list[Image] = []
        self.setMinimumHeight(110)

    def paintEvent(self, event: QPaintEvent) -> None:
        explanation, room = self.explanation, QRectF(self.rect())
        with QPainter(self) as painter:
            font = painter.font()
            font.setPointSizeF(font.pointSizeF() * 0.85)
            painter.setFont(font)
            if explanation:
                side = min(room.height(), room.width() / 4)
                _paint_patch(painter, QRectF(0, 0, side, side), explanation)
                room.setLeft(side + GAP)
            columns = len(explanation.values) if explanation else len(self.planes)
            width = min(room.width() / max(columns, 1), _WIDEST_COLUMN)
            for bit in range(columns):
                place = QRectF(room.left() + bit * width, 0, width - 2, room.height())
                self._paint_bit(painter, place, bit)

    def _paint_bit(self, painter: QPainter, room: QRectF, bit: int) -> None:
        line, explanation = painter.fontMetrics().height(), self.explanation
        if self.filters is not None:
            weights = self.filters[bit]
            picture = cv2.convertScaleAbs(weights, alpha=127 / np.abs(weights).max(), beta=128)
            room.setTop(_paint_picture(painter, room, picture, room.height() / 3) + 2)
        if self.planes:
            tallest = room.height() - 2 * line
            room.setTop(_paint_picture(painter, room, self.planes[bit], tallest, smooth=True))
        centred = Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop
        painter.setPen(QColor(colours().text))
        if not explanation:
            painter.drawText(room, centred, f"bit {bit}")
            return
        decimals = int(room.width() > painter.fontMetrics().horizontalAdvance("-000.0"))
        painter.drawText(room, centred, f"{explanation.values[bit]:.{decimals}f}")
        if explanation.bits is not None:
            is_set = bool(explanation.bits[bit])
            painter.setPen(QColor(colours().accent if is_set else colours().muted))
            painter.drawText(room.adjusted(0, line, 0, 0), centred, str(int(is_set)))


def _paint_picture(
    painter: QPainter, room: QRectF, picture: Image, tallest: float, smooth: bool = False
) -> float:
    """Draw a picture at the top of `room`, and return its bottom."""
    scale = min(room.width() / picture.shape[1], tallest / picture.shape[0])
    width, height = picture.shape[1] * scale, picture.shape[0] * scale
    if smooth:  # Qt would drop pixels, which turns a fine pattern into noise.
        ratio = painter.device().devicePixelRatioF()
        size = max(1, round(width * ratio)), max(1, round(height * ratio))
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    target = QRectF(room.center().x() - width / 2, room.top(), width, height)
    painter.drawImage(target, to_qimage(picture))
    return target.bottom()


def _paint_patch(painter: QPainter, room: QRectF, explanation: CodeExplanation) -> None:
    """Draw the neighbourhood with its contrast stretched, and the points that were read."""
    patch = explanation.patch
    stretched = np.interp(patch, (patch.min() - 1.0, patch.max() + 1.0), (30, 225))
    painter.drawImage(room, to_qimage(stretched.astype(np.uint8)))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    cell = room.width() / len(patch)
    painter.setPen(QPen(QColor(YELLOW), 1.5))
    painter.drawRect(QRectF(room.center() - QPointF(cell, cell) / 2, room.size() / len(patch)))
    if explanation.points is None:
        return
    for index, (x, y) in enumerate(explanation.points.tolist()):
        is_set = explanation.bits is not None and explanation.bits[index]
        painter.setPen(QPen(QColor(WHITE), 1))
        painter.setBrush(QColor(SKY if is_set else "black"))
        painter.drawEllipse(room.center() + QPointF(x, y) * cell, 3.5, 3.5)
    painter.setBrush(Qt.BrushStyle.NoBrush)
