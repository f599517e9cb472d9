"""Thin marks that show on any photo. Points are in the widget's coordinates."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from earlab.core.arrays import Points
from earlab.core.geometry import Ellipse
from earlab.gui.widgets.canvas.view import Canvas
from earlab.gui.widgets.theme import WHITE

_HALO = QColor(0, 0, 0, 110)


def polygon(points: Points) -> QPolygonF:
    """Return ``[n, (x, y)]`` as Qt wants it."""
    return QPolygonF([QPointF(x, y) for x, y in points.tolist()])


def draw_line(
    painter: QPainter,
    points: Points,
    colour: str | QColor,
    width: float = 1.5,
    closed: bool = False,
    dashed: bool = False,
) -> None:
    """Draw a line through the points, with a dark edge."""
    line = polygon(np.vstack([points, points[:1]]) if closed else points)
    pen = QPen(QColor(colour), width)
    if dashed:
        pen.setDashPattern([4, 3])
    for each in (QPen(_HALO, width + 1.5), pen):
        painter.setPen(each)
        painter.drawPolyline(line)


def draw_dots(painter: QPainter, points: Points, colour: str | QColor, radius: float = 3) -> None:
    """Draw a dot at each point."""
    painter.setPen(QPen(_HALO, 1))
    painter.setBrush(QColor(colour))
    for x, y in points.reshape(-1, 2).tolist():
        painter.drawEllipse(QPointF(x, y), radius, radius)


def draw_ear(
    painter: QPainter,
    canvas: Canvas,
    ellipse: Ellipse,
    colour: str | QColor,
    width: float = 1.5,
    dashed: bool = False,
) -> None:
    """Draw an ellipse of the image, with an arrowhead at the ear's top."""
    outline = canvas.to_screen(ellipse.outline(72))
    draw_line(painter, outline, colour, width, closed=True, dashed=dashed)
    turn = np.radians(ellipse.angle)
    axes = np.array([[np.cos(turn), np.sin(turn)], [np.sin(turn), -np.cos(turn)]])
    painter.setPen(QPen(_HALO, 1))
    painter.setBrush(QColor(colour))
    painter.drawPolygon(polygon(outline[0] + np.array([[-5, 5], [0, 14], [5, 5]]) @ axes))


def draw_caption(painter: QPainter, at: Points, text: str, colour: str = WHITE) -> None:
    """Draw plain text on a dark tab whose top edge is centred on a point."""
    metrics = painter.fontMetrics()
    width = metrics.horizontalAdvance(text) + 12
    tab = QRectF(at[0] - width / 2, at[1], width, metrics.height() + 4)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(0, 0, 0, 170))
    painter.drawRoundedRect(tab, 4, 4)
    painter.setPen(QColor(colour))
    painter.drawText(tab, Qt.AlignmentFlag.AlignCenter, text)
