"""Ranked candidates as pictures, each marked where it agrees with the probe and where not."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QAbstractButton, QGridLayout, QScrollArea, QWidget

from earlab.core.arrays import Array, Image
from earlab.gui.widgets.basic import to_qimage, tooltip
from earlab.gui.widgets.canvas import draw_caption
from earlab.gui.widgets.theme import BLUE, GAP, ORANGE, SKY, colour, colours

if TYPE_CHECKING:
    from earlab.workspace.gallery import Candidate

_COLUMNS, _ROWS_IN_SIGHT, _PADDING = 5, 2, 6


def draw_agreement(painter: QPainter, agreement: Array, area: QRect) -> None:
    """Draw a mark for each cell: a blue dot where it agrees and an orange ring where it differs.

    The surer, the larger. Marks leave the ear visible, as a tint over skin would not.
    """
    rows, cols = agreement.shape
    width, height = area.width() / cols, area.height() / rows
    for (row, col), value in np.ndenumerate(agreement):
        if not np.isnan(value):
            agrees, radius = value >= 0.5, min(width, height) * (0.06 + 0.24 * abs(value - 0.5))
            centre = QPointF(area.left() + (col + 0.5) * width, area.top() + (row + 0.5) * height)
            painter.setPen(QPen(QColor(BLUE if agrees else ORANGE), 0.8 if agrees else 1.2))
            painter.setBrush(QColor(SKY if agrees else "transparent"))
            painter.drawEllipse(centre, radius, radius)


class Card(QAbstractButton):
    """One candidate. Under the pointer it shows without its marks."""

    def __init__(self, rank: int, candidate: "Candidate", picture: Image) -> None:
        super().__init__()
        self.rank, self.candidate, self.marked = rank, candidate, True
        self._picture = to_qimage(picture)
        side = "\nThe opposite ear, mirrored for scoring only" if candidate.opposite else ""
        self.setToolTip(tooltip(f"{candidate.subject}\n{candidate.image}{side}\nClick to compare"))
        self.setAccessibleName(f"{rank}: {candidate.subject}, score {candidate.score:.2f}")
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.click()
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics, align = self.fontMetrics(), Qt.AlignmentFlag
        inner = self.rect().adjusted(_PADDING, _PADDING, -_PADDING, -_PADDING)
        frame = inner.adjusted(0, 0, 0, -metrics.height() - _PADDING)
        fitted = QRect(frame)
        fitted.setSize(
            self._picture.size().scaled(frame.size(), Qt.AspectRatioMode.KeepAspectRatio)
        )
        fitted.moveCenter(frame.center())
        with QPainter(self) as painter:
            hint = QPainter.RenderHint
            painter.setRenderHints(hint.Antialiasing | hint.SmoothPixmapTransform)
            lit = self.hasFocus() or self.underMouse()
            painter.setPen(QColor(colours().accent if lit else colours().line))
            painter.setBrush(QColor(colours().base))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
            painter.drawImage(fitted, self._picture)
            if False and self.marked and not self.underMouse():
                draw_agreement(painter, self.candidate.agreement, fitted)
            if self.candidate.opposite:
                at = np.array([fitted.center().x(), fitted.bottom() - metrics.height() - 8])
                draw_caption(painter, at, "Opposite ear")
            rank, score = f"{self.rank}. ", f"  {self.candidate.score:.2f}"
            line = inner.adjusted(2, 0, -2, 0)
            painter.setPen(colour("muted"))
            painter.drawText(line, align.AlignLeft | align.AlignBottom, rank)
            painter.drawText(line, align.AlignRight | align.AlignBottom, score)
            line.adjust(metrics.horizontalAdvance(rank), 0, -metrics.horizontalAdvance(score), 0)
            font = self.font()
            font.setWeight(font.Weight.DemiBold)
            painter.setFont(font)
            name = " ".join(self.candidate.subject.split())
            name = painter.fontMetrics().elidedText(
                name, Qt.TextElideMode.ElideMiddle, line.width()
            )
            painter.setPen(colour("text"))
            painter.drawText(line, align.AlignLeft | align.AlignBottom, name)


class Cards(QScrollArea):
    """The candidates, ten to the screen."""

    picked = Signal(object)

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.cards: list[Card] = []
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWidget(holder := QWidget())
        self._grid = QGridLayout(holder)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(GAP)
        self._grid.setAlignment(Qt.AlignmentFlag.AlignTop)
        for place in range(_COLUMNS):
            self._grid.setColumnStretch(place, 1)

    def show_candidates(self, candidates: Sequence["Candidate"], pictures: Sequence[Image]) -> None:
        """Replace the cards."""
        for card in self.cards:
            card.hide()
            card.deleteLater()
        self.cards = []
        for place, (candidate, picture) in enumerate(zip(candidates, pictures, strict=True)):
            self.cards.append(card := Card(place + 1, candidate, picture))
            card.clicked.connect(lambda _=False, each=candidate: self.picked.emit(each))
            self._grid.addWidget(card, *divmod(place, _COLUMNS))
        self._size_cards()

    def show_agreement(self, marked: bool) -> None:
        """Show or hide the agreement maps."""
        for card in self.cards:
            card.marked = marked
            card.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._size_cards()

    def _size_cards(self) -> None:
        for card in self.cards:
            card.setFixedHeight(max(120, (self.height() + GAP) // _ROWS_IN_SIGHT - GAP))
