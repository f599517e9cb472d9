"""A code map's histogram, in the codes' own colours. A click picks a bar."""

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from earlab.core.arrays import Array, Image
from earlab.gui.widgets.basic import to_qimage, tooltip
from earlab.gui.widgets.theme import colours

_MOST_BARS, _HEIGHT, _KEY_HEIGHT = 64, 28, 4


class Histogram(QWidget):
    """How often each code occurs. Where there are many codes, a bar holds a run of them.

    Attributes
    ----------
    hovered_code : int or None
        The code under the pointer in the map.
    picked : range or None
        The codes of the bar that the user picked.
    """

    picked_changed = Signal()

    def __init__(self, title: str) -> None:
        super().__init__()
        self.counts: Array | None = None
        self.code_colours: Image | None = None
        self.hovered_code: int | None = None
        self.picked: range | None = None
        self.setFixedHeight(_HEIGHT)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName(f"{title} histogram")
        self.setToolTip(tooltip("Click a bar to see its pixels, and again to see them all"))

    def pick(self, bar: int | None) -> None:
        """Pick a bar by its number, or none."""
        edges = self._edges()
        if bar is None or self.counts is None:
            self.picked = None
        else:
            bar %= len(edges) - 1
            self.picked = range(edges[bar], edges[bar + 1])
        self.update()
        self.picked_changed.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        bar = int(event.position().x() / self.width() * (len(self._edges()) - 1))
        self.pick(None if bar == self._picked_bar() else bar)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}.get(Qt.Key(event.key()))
        if step is None:
            super().keyPressEvent(event)
            return
        picked = self._picked_bar()
        self.pick(0 if picked is None else picked + step)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.counts is None:
            return
        starts, ratio = self._edges()[:-1], self.devicePixelRatioF()
        bars = np.sqrt(np.add.reduceat(self.counts, starts))  # A few codes would dwarf the rest.
        width, height = round(self.width() * ratio), round(self.height() * ratio)
        key = round(_KEY_HEIGHT * ratio)
        bar_at = np.arange(width) * len(bars) // width
        tops = np.floor((1 - bars / (bars.max() or 1)) * (height - key - 2))
        pixels = np.empty((height, width, 4), np.uint8)
        pixels[..., :3] = _rgb(colours().faint)
        pixels[..., 3] = (np.arange(height)[:, None] >= tops[bar_at]) * np.uint8(255)
        if self.hovered_code is not None:
            pixels[:, bar_at == self._bar_of(self.hovered_code), :3] = _rgb(colours().accent)
        if self.picked:
            pixels[:, bar_at == self._picked_bar()] = (*_rgb(colours().accent), 255)
        if self.code_colours is not None:
            codes = np.arange(width) * len(self.code_colours) // width
            pixels[-key:, :, :3] = self.code_colours[codes]
        with QPainter(self) as painter:
            painter.drawImage(QRectF(self.rect()), to_qimage(pixels))
            if self.hasFocus():
                painter.setPen(QColor(colours().accent))
                painter.drawRect(self.rect().adjusted(0, 0, -1, -1))

    def _edges(self) -> list[int]:
        bins = 1 if self.counts is None else len(self.counts)
        bars = min(bins, _MOST_BARS)
        return [bar * bins // bars for bar in range(bars + 1)]

    def _bar_of(self, code: int) -> int:
        return int(np.searchsorted(self._edges(), code, "right")) - 1

    def _picked_bar(self) -> int | None:
        return self._bar_of(self.picked.start) if self.picked else None


def _rgb(name: str) -> tuple[int, int, int]:
    colour = QColor(name)
    return colour.red(), colour.green(), colour.blue()
