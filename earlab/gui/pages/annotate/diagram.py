"""A drawing of an ear that shows which of a scheme's points comes next."""

from collections.abc import Collection, Sequence

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from earlab.core.arrays import Points
from earlab.gui.widgets.theme import ORANGE, colour, colours
from earlab.workspace.labels import Landmark

_ASPECT, _ROOM, _REACH = 0.6, 12, 12

# Points on each curve of a left ear, in the frame of `Landmark.place`.
_CURVES = {
    "helix and lobe": [
        *((-0.85, -0.5), (-0.62, -0.84), (0.05, -1.0), (0.72, -0.78), (1.0, -0.3)),
        *((0.82, 0.22), (0.42, 0.62), (0.16, 0.9), (-0.15, 1.0), (-0.48, 0.94), (-0.62, 0.78)),
    ],
    "the helix's inner rim and crus": [
        *((-0.1, -0.12), (-0.5, -0.26), (-0.6, -0.5), (-0.42, -0.75), (0.05, -0.85)),
        *((0.58, -0.68), (0.8, -0.3), (0.66, 0.16), (0.36, 0.5)),
    ],
    "the crus's lower edge": [(-0.85, -0.5), (-0.78, -0.27), (-0.5, -0.13), (-0.1, -0.12)],
    "tragus, concha and antihelix": [
        *((-0.75, -0.1), (-0.62, 0.0), (-0.5, 0.12), (-0.56, 0.3), (-0.42, 0.42)),
        *((-0.24, 0.36), (-0.05, 0.28), (0.2, 0.24), (0.42, 0.02), (0.36, -0.24)),
        *((0.05, -0.36), (-0.48, -0.4)),
    ],
    "triangular fossa": [
        (-0.42, -0.5),
        (-0.05, -0.45),
        (0.2, -0.42),
        (0.14, -0.58),
        (-0.08, -0.73),
    ],
}


class PointsDiagram(QWidget):
    """A click on a point asks for that one. A scheme's points with no place are not drawn."""

    picked = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Diagram of the points")
        self.setMinimumHeight(150)
        self.setMaximumHeight(280)
        self._places: dict[str, tuple[float, float]] = {}
        self._placed: Collection[str] = ()
        self._wanted: str | None = None
        self._mirrored = False

    def show_points(
        self, scheme: Sequence[Landmark], placed: Collection[str], wanted: str | None, right: bool
    ) -> None:
        """Show which points are `placed` and which is `wanted`, on a left or a `right` ear."""
        self._places = {point.name: point.place for point in scheme if point.place}
        self._placed, self._wanted, self._mirrored = placed, wanted, right
        self.update()

    def spot_of(self, name: str) -> QPointF:
        """Return where a point is on the widget."""
        return QPointF(*self._to_widget(np.array(self._places[name])))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        distances = {
            x: (self.spot_of(x) - event.position()).manhattanLength() for x in self._places
        }
        if distances and min(distances.values()) <= _REACH:
            self.picked.emit(min(distances, key=distances.__getitem__))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours().base))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(colour("muted"), 1.6, c=Qt.PenCapStyle.RoundCap))
            for curve in _CURVES.values():
                painter.drawPath(_smooth(self._to_widget(np.array(curve))))
            for name in self._places:
                painter.setPen(QPen(colour("muted"), 1))
                painter.setBrush(QColor(ORANGE if name in self._placed else colours().base))
                painter.drawEllipse(self.spot_of(name), 3.5, 3.5)
            if self._wanted in self._places:
                painter.setPen(QPen(colour("accent"), 2))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawEllipse(self.spot_of(self._wanted), 9, 9)
                painter.setBrush(colour("accent"))
                painter.drawEllipse(self.spot_of(self._wanted), 3, 3)

    def _to_widget(self, points: Points) -> Points:
        half_length = self.height() / 2 - _ROOM
        scale = half_length * np.array([-_ASPECT if self._mirrored else _ASPECT, 1])
        mapped: Points = points * scale + (self.width() / 2, self.height() / 2)
        return mapped


def _smooth(points: Points) -> QPainterPath:
    """Return the Catmull-Rom spline through points."""
    thirds = np.gradient(points, axis=0) / 3
    path = QPainterPath(QPointF(*points[0]))
    for controls in zip((points + thirds)[:-1], (points - thirds)[1:], points[1:], strict=True):
        first, second, end = (QPointF(x, y) for x, y in controls)
        path.cubicTo(first, second, end)
    return path
