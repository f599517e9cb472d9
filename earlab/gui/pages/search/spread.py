"""The first candidates' scores against the spread of strangers' scores."""

import math
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from earlab.gui.widgets.theme import colour, colours

if TYPE_CHECKING:
    from earlab.workspace.gallery import Ranking

_BINS, _MARKED, _DOT = 60, 10, 4
_SIDE = 12


class SpreadPlot(QWidget):
    """A histogram of the strangers, a dot for each first candidate, and the bar to stand out."""

    def __init__(self) -> None:
        super().__init__()
        self._ranking: Ranking | None = None
        self._lit: int | None = None
        self._low, self._high = 0.0, 1.0
        self.setFixedHeight(6 * self.fontMetrics().height())
        self.setAccessibleName("The candidates' scores against strangers' scores")

    def show_ranking(self, ranking: "Ranking") -> None:
        """Draw a ranking that has candidates."""
        self._ranking, self._lit = ranking, None
        scores = [*ranking.strangers, *(each.score for each in ranking.candidates[:_MARKED])]
        low, high = min(scores), max(scores)
        # With a handful of people the bar can lie so far off that it would squeeze all else.
        if ranking.threshold < high + 2 * (high - low):
            high = max(high, ranking.threshold)
        room = 0.04 * (high - low) or 1
        self._low, self._high = low - room, high + room
        self.update()

    def light(self, place: int | None) -> None:
        """Pick out the candidate at a place in the list, or none."""
        self._lit = place
        self.update()

    def position_of(self, score: float) -> float:
        """Return where a score lies across the widget."""
        share = (score - self._low) / (self._high - self._low)
        return _SIDE + share * (self.width() - 2 * _SIDE)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (ranking := self._ranking):
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours().line))
            painter.setBrush(QColor(colours().base))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
            base = self.height() - self.fontMetrics().height() - 8
            self._draw_strangers(painter, ranking, base)
            self._draw_threshold(painter, ranking.threshold, base)
            self._draw_axis(painter, base)
            self._draw_candidates(painter, ranking, base)

    def _draw_strangers(self, painter: QPainter, ranking: "Ranking", base: float) -> None:
        counts, edges = np.histogram(ranking.strangers, _BINS, (self._low, self._high))
        line = self.fontMetrics().height()
        heights = counts / max(3, counts.max()) * (base - line - 8)
        for left, right, height in zip(edges, edges[1:], heights, strict=False):
            x, width = self.position_of(left), self.position_of(right) - self.position_of(left)
            bar = QRectF(x + 0.5, base - height, width - 1, height)
            painter.fillRect(bar, QColor(colours().faint))
        others = len(ranking.strangers)
        whose = "the other" if others >= ranking.people - 1 else "a sample of"
        painter.setPen(colour("muted"))
        painter.drawText(QPointF(_SIDE, line + 2), f"Scores of {whose} {others:,} people")

    def _draw_threshold(self, painter: QPainter, threshold: float, base: float) -> None:
        if threshold > self._high:
            return
        x, text = self.position_of(threshold), "stands out above"
        painter.setPen(QPen(colour("warning"), 1, Qt.PenStyle.DashLine))
        painter.drawLine(QPointF(x, 6), QPointF(x, base))
        width = self.fontMetrics().horizontalAdvance(text)
        left = x + 6 if x + 6 + width < self.width() - _SIDE else x - 6 - width
        painter.drawText(QPointF(left, self.fontMetrics().height() + 2), text)

    def _draw_axis(self, painter: QPainter, base: float) -> None:
        rough = (self._high - self._low) / 8
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * each for each in (1, 2, 5, 10) if power * each >= rough)
        painter.setPen(colour("muted"))
        painter.drawLine(QPointF(_SIDE, base), QPointF(self.width() - _SIDE, base))
        for count in range(math.ceil(self._low / step), math.floor(self._high / step) + 1):
            x = self.position_of(count * step)
            painter.drawLine(QPointF(x, base), QPointF(x, base + 3))
            self._draw_centred(painter, x, self.height() - 7, f"{count * step:.6g}")

    def _draw_candidates(self, painter: QPainter, ranking: "Ranking", base: float) -> None:
        y, last_label = base - 3 * _DOT, math.inf
        for place, candidate in enumerate(ranking.candidates):
            if place >= _MARKED and place != self._lit:
                continue
            x, is_lit = self.position_of(candidate.score), place == self._lit
            painter.setPen(QPen(colour("text") if is_lit else QColor(colours().base), 1.2))
            painter.setBrush(colour("accent"))
            radius = _DOT + 2 if is_lit else _DOT
            painter.drawEllipse(QPointF(x, y), radius, radius)
            if is_lit or (self._lit is None and last_label - x > 3 * _DOT):
                painter.setPen(colour("text"))
                self._draw_centred(painter, x, y - _DOT - 5, str(place + 1))
                last_label = x

    def _draw_centred(self, painter: QPainter, x: float, y: float, text: str) -> None:
        painter.drawText(QPointF(x - self.fontMetrics().horizontalAdvance(text) / 2, y), text)
