"""The slider for CPR's stages, drawn as a plot of how the restarts converge."""

import math
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractSlider

from earlab.core.arrays import Array
from earlab.gui.widgets.canvas import draw_dots
from earlab.gui.widgets.canvas.draw import polygon
from earlab.gui.widgets.theme import colours

_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_CENTRED = Qt.AlignmentFlag.AlignCenter


class StageCurve(NamedTuple):
    """A distance at each stage, in ear lengths."""

    name: str
    values: Array
    colour: str


class StageSlider(QAbstractSlider):
    """Stages run across, and distances up. The legend gives each curve's value at the slider."""

    def __init__(self) -> None:
        super().__init__(orientation=Qt.Orientation.Horizontal)
        self.setAccessibleName("CPR stage")
        self.curves: list[StageCurve] = []
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setFixedHeight(104)

    def plot_area(self) -> QRectF:
        """Return the part of the widget that lies within the axes."""
        line = self.fontMetrics().height()
        return QRectF(self.rect()).adjusted(line + 32, 10, -18, -line - 4)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours().accent if self.hasFocus() else colours().line))
            painter.setBrush(QColor(colours().base))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 5, 5)
            if not self.curves:
                return
            font = painter.font()
            font.setPointSizeF(font.pointSizeF() * 0.85)
            painter.setFont(font)
            highest = max(float(curve.values.max()) for curve in self.curves)
            top_percent = 10 * max(1, math.ceil(10 * highest))
            self._paint_axes(painter, top_percent)
            self._paint_curves(painter, top_percent)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        area = self.plot_area()
        stage = (event.position().x() - area.left()) / area.width() * self.maximum()
        self.setSliderPosition(round(stage))
        self.triggerAction(QAbstractSlider.SliderAction.SliderMove)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def _paint_axes(self, painter: QPainter, top_percent: int) -> None:
        area, line = self.plot_area(), painter.fontMetrics().height()
        for share in (0, 0.5, 1):
            y = area.bottom() - share * area.height()
            painter.setPen(QColor(colours().line))
            painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y))
            painter.setPen(QColor(colours().muted))
            label = QRectF(0, y - line / 2, area.left() - 5, line)
            painter.drawText(label, _RIGHT, f"{share * top_percent:.0f}")
        last = self.maximum()
        for quarter in range(5):
            stage = last * quarter // 4
            x = area.left() + area.width() * stage / max(last, 1)
            text = f"CPR stage {stage}" if quarter == 2 else str(stage)
            painter.drawText(QRectF(x - 60, area.bottom() + 3, 120, line), _CENTRED, text)
        painter.save()
        painter.rotate(-90)
        painter.drawText(
            QRectF(-self.height(), 3, self.height(), line), _CENTRED, "% of ear length"
        )
        painter.restore()

    def _paint_curves(self, painter: QPainter, top_percent: int) -> None:
        area, line = self.plot_area(), painter.fontMetrics().height()
        across = np.linspace(area.left(), area.right(), self.maximum() + 1)
        now = across[self.value()]
        painter.setPen(QPen(QColor(colours().muted), 1))
        painter.drawLine(QPointF(now, area.top()), QPointF(now, area.bottom()))
        for place, curve in enumerate(self.curves):
            heights = 100 * curve.values / top_percent * area.height()
            points = np.column_stack([across, area.bottom() - heights])
            painter.setPen(QPen(QColor(curve.colour), 1.6))
            painter.drawPolyline(polygon(points[:: max(1, len(points) // 128)]))
            label = QRectF(area.left(), area.top() + 1 + place * line, area.width() - 18, line)
            swatch = QPointF(label.right() + 4, label.center().y())
            painter.drawLine(swatch, swatch + QPointF(9, 0))
            painter.setPen(QColor(colours().text))
            painter.drawText(label, _RIGHT, f"{curve.name} {curve.values[self.value()]:.1%}")
            draw_dots(painter, points[self.value()], curve.colour, 3.5)
