"""Ears as cards with a name and a score: the ranked candidates, or one candidate's ears."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractButton, QGridLayout, QScrollArea, QWidget

from earlab.gui.pages.search.agreement import EarPicture, MatchedPart
from earlab.gui.widgets.basic import tooltip
from earlab.gui.widgets.canvas import draw_caption
from earlab.gui.widgets.theme import GAP, colour, colours

_PADDING = 6


class CardFace(NamedTuple):
    """What a card shows. `number` stands before the name, and `caption` on the picture."""

    picture: EarPicture
    number: str
    name: str
    score: float
    caption: str
    tip: str


class Card(QAbstractButton):
    """One ear. Under the pointer it shows its own colours, and frames the part pointed at."""

    pointed = Signal(object)
    """The `MatchedPart` under the pointer, or None."""

    def __init__(self, face: CardFace) -> None:
        super().__init__()
        self.face, self.coloured = face, True
        self._part: MatchedPart | None = None
        self.setToolTip(tooltip(face.tip))
        self.setAccessibleName(f"{face.number}{face.name}, score {face.score:.2f}")
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def picture_area(self) -> QRectF:
        """Return where the ear is drawn."""
        below = self.fontMetrics().height() + 2 * _PADDING
        room = QRectF(self.rect()).adjusted(_PADDING, _PADDING, -_PADDING, -below)
        return self.face.picture.fitted(room)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.click()
        else:
            super().keyPressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        self._point(self.face.picture.part_at(event.position(), self.picture_area()))

    def leaveEvent(self, event: QEvent) -> None:
        self._point(None)

    def paintEvent(self, event: QPaintEvent) -> None:
        area, scheme = self.picture_area(), colours()
        with QPainter(self) as painter:
            hint = QPainter.RenderHint
            painter.setRenderHints(hint.Antialiasing | hint.SmoothPixmapTransform)
            is_lit = self.hasFocus() or self.underMouse() or self.isChecked()
            painter.setPen(QColor(scheme.accent if is_lit else scheme.line))
            painter.setBrush(QColor(scheme.selected if self.isChecked() else scheme.base))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
            self.face.picture.draw(painter, area, self.coloured and not self._part, self._part)
            if self.face.caption:
                at = [area.center().x(), area.bottom() - self.fontMetrics().height() - 8]
                draw_caption(painter, np.array(at), self.face.caption)
            self._draw_words(painter)

    def _draw_words(self, painter: QPainter) -> None:
        metrics, align = self.fontMetrics(), Qt.AlignmentFlag
        number, score = self.face.number, f"  {self.face.score:.2f}"
        line = self.rect().adjusted(_PADDING + 2, 0, -_PADDING - 2, -_PADDING)
        painter.setPen(colour("muted"))
        painter.drawText(line, align.AlignLeft | align.AlignBottom, number)
        painter.drawText(line, align.AlignRight | align.AlignBottom, score)
        line.adjust(metrics.horizontalAdvance(number), 0, -metrics.horizontalAdvance(score), 0)
        font = self.font()
        font.setWeight(font.Weight.DemiBold)
        painter.setFont(font)
        name = " ".join(self.face.name.split())
        name = painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, line.width())
        painter.setPen(colour("text"))
        painter.drawText(line, align.AlignLeft | align.AlignBottom, name)

    def _point(self, part: MatchedPart | None) -> None:
        if part != self._part:
            self._part = part
            self.pointed.emit(part)
            self.update()


class Cards(QScrollArea):
    """A grid of cards, of which so many `columns` and `rows` are in sight."""

    picked = Signal(int)
    pointed = Signal(int, object)
    """A card's place, and the `MatchedPart` under the pointer or None."""

    def __init__(self, columns: int, rows: int) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.cards: list[Card] = []
        self._columns, self._rows, self._coloured = columns, rows, True
        self.sheet = QWidget()
        self.setWidget(self.sheet)
        self._grid = QGridLayout(self.sheet)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(GAP)
        self._grid.setAlignment(Qt.AlignmentFlag.AlignTop)
        for place in range(columns):
            self._grid.setColumnStretch(place, 1)

    def show_faces(self, faces: Sequence[CardFace]) -> None:
        """Replace the cards."""
        for card in self.cards:
            card.hide()
            card.deleteLater()
        self.cards = [Card(face) for face in faces]
        for place, card in enumerate(self.cards):
            card.clicked.connect(lambda _=False, place=place: self.picked.emit(place))
            card.pointed.connect(lambda part, place=place: self.pointed.emit(place, part))
            self._grid.addWidget(card, *divmod(place, self._columns))
        self.show_agreement(self._coloured)
        self._size_cards()

    def show_agreement(self, coloured: bool) -> None:
        """Colour the ears by their agreement, or show them as they are."""
        self._coloured = coloured
        for card in self.cards:
            card.coloured = coloured
            card.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._size_cards()

    def _size_cards(self) -> None:
        for card in self.cards:
            card.setFixedHeight(max(110, (self.height() + GAP) // self._rows - GAP))
