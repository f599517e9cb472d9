"""The ear's diagram and the paired marks, painted alike in the window and in the report."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from earlab.core.arrays import Points

MARK_COLOUR = "#f0e442"
DIAGRAM_SIZE = 132, 204
# Points along the lines of a left ear, in a box of `DIAGRAM_SIZE`.
_LINES = (
    # The outline, and the rim's inner edge, which ends as the helix root.
    "16,84 16,52 32,20 66,7 100,16 122,48 123,88 108,130 88,162 70,189 48,196 31,184 25,160",
    "92,140 105,114 113,82 110,50 94,27 66,19 40,29 28,54 30,78 44,92 62,98",
    "16,84 24,97 42,102 62,98",
    # The bowl's edge, round the antitragus, the notch and the tragus.
    "30,72 50,68 74,77 86,100 80,124 68,133 58,132 51,143 42,152 34,146 35,134 39,122 29,110 25,98",
    # The triangular fossa, and the ridge's outer edge.
    "31,60 48,57 68,60 64,45 52,29",
    "76,25 88,44 98,70 99,102 90,128 79,144",
    "106,41 102,48 111,55",
)
# Where each worksheet row's number goes. Rows about the whole ear have no place.
_PLACES = {4: (32, 90), 5: (66, 12), 6: (113, 98), 7: (109, 44), 8: (91, 102), 9: (76, 45)}
_PLACES |= {10: (57, 65), 11: (48, 45), 12: (104, 70), 13: (62, 114), 14: (26, 124)}
_PLACES |= {15: (64, 143), 16: (42, 146), 17: (52, 175)}


def paint_diagram(
    painter: QPainter, box: QRectF, ink: QColor, paper: QColor, accent: QColor, chosen: int = 0
) -> None:
    """Draw a left ear with the worksheet's numbers; the row `chosen` stands out."""
    scale = min(box.width() / DIAGRAM_SIZE[0], box.height() / DIAGRAM_SIZE[1])
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.translate(box.center() - QPointF(*DIAGRAM_SIZE) * scale / 2)
    painter.scale(scale, scale)
    for index, line in enumerate(_LINES):
        whole = index == 0 and 0 < chosen <= 3
        pen = QPen(accent if whole else ink, 2 if whole else 1.1, c=Qt.PenCapStyle.RoundCap)
        painter.strokePath(_curve(np.array([p.split(",") for p in line.split()], float)), pen)
    for number, place in _PLACES.items():
        fill, text = (accent, paper) if number == chosen else (paper, ink)
        _badge(
            painter, QPointF(*place), number, 6.5, fill, text, accent if number == chosen else ink
        )
    painter.restore()


def paint_marks(painter: QPainter, points: Points | Sequence[Points], size: float = 1.0) -> None:
    """Draw numbered rings, each number set off so that it hides nothing at the mark itself."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    colour, dark = QColor(MARK_COLOUR), QColor(0, 0, 0, 170)
    for number, (x, y) in enumerate(points, 1):
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for pen in (QPen(dark, 3 * size), QPen(colour, 1.4 * size)):
            painter.setPen(pen)
            painter.drawEllipse(QPointF(x, y), 5 * size, 5 * size)
        _badge(painter, QPointF(x + 12 * size, y - 12 * size), number, 8 * size, dark, colour, dark)


def _badge(
    painter: QPainter,
    at: QPointF,
    number: int,
    radius: float,
    fill: QColor,
    text: QColor,
    edge: QColor,
) -> None:
    painter.setPen(QPen(edge, radius / 14))
    painter.setBrush(fill)
    painter.drawEllipse(at, radius, radius)
    font = painter.font()
    font.setPixelSize(round(1.2 * radius))
    painter.setFont(font)
    painter.setPen(text)
    box = QRectF(at.x() - 2 * radius, at.y() - radius, 4 * radius, 2 * radius)
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, str(number))


def _curve(points: Points) -> QPainterPath:
    """Return the Catmull-Rom spline through points."""
    pulls, path = np.gradient(points, axis=0) / 3, QPainterPath(QPointF(*points[0]))
    for controls in zip(points[:-1] + pulls[:-1], points[1:] - pulls[1:], points[1:], strict=True):
        first, second, end = (QPointF(*point) for point in controls)
        path.cubicTo(first, second, end)
    return path
