"""EarLab's icon, and small glyphs for buttons."""

from typing import Literal

from PySide6.QtCore import QPointF
from PySide6.QtGui import QIcon, QPainter, QPaintEvent, QPolygonF
from PySide6.QtWidgets import QToolButton

from earlab.core.files import shipped
from earlab.gui.widgets.theme import colour

Glyph = Literal["play", "pause", "back", "forward"]
# Polygons about the button's middle.
_GLYPHS: dict[Glyph, list[list[tuple[int, int]]]] = {
    "play": [[(-5, -7), (7, 0), (-5, 7)]],
    "pause": [[(x, -6), (x + 4, -6), (x + 4, 6), (x, 6)] for x in (-5, 1)],
    "back": [[(5, -5), (-3, 0), (5, 5)], [(-5, -5), (-3, -5), (-3, 5), (-5, 5)]],
    "forward": [[(-5, -5), (3, 0), (-5, 5)], [(5, -5), (3, -5), (3, 5), (5, 5)]],
}


def app_icon() -> QIcon:
    """Return the application's icon."""
    return QIcon(str(shipped("resources") / "icons" / "earlab.svg"))


class GlyphButton(QToolButton):
    """A button that shows `glyph` in the colour of text."""

    def __init__(self, glyph: Glyph, name: str) -> None:
        super().__init__()
        self.setToolTip(name)
        self.setAccessibleName(name)
        self.glyph = glyph
        self.setFixedSize(28, 28)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(self.width() / 2, self.height() / 2)
            painter.setPen("transparent")
            painter.setBrush(colour("text") if self.isEnabled() else self.palette().mid())
            for points in _GLYPHS[self.glyph]:
                painter.drawPolygon(QPolygonF([QPointF(*point) for point in points]))
