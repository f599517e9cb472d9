"""One candidate, opened: all their ears with a score each, and one of them beside the probe."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from earlab.core.wording import counted
from earlab.gui.pages.search.agreement import EarPicture, MatchedPart
from earlab.gui.pages.search.cards import CardFace, Cards
from earlab.gui.widgets.basic import ElidedLabel, PlainLabel, button, column, row
from earlab.gui.widgets.theme import colours

if TYPE_CHECKING:
    from earlab.gui.pages.search.query import ShownMatch
    from earlab.workspace.gallery import Candidate

_ADVICE = "Point at a part of either ear to see the part of the other that it was matched to."
_ARROWS = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}


class LargeEar(QWidget):
    """An ear whose parts can be pointed at, or stepped through with the arrow keys."""

    pointed = Signal(object)

    def __init__(self, name: str) -> None:
        super().__init__()
        self.picture: EarPicture | None = None
        self.beside: EarPicture | None = None
        self.part: MatchedPart | None = None
        self.coloured, self.numbered = True, False
        self.setAccessibleName(name)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def picture_area(self) -> QRectF:
        """Return where the ear is drawn."""
        room = QRectF(self.rect())
        if self.beside:  # Both ears are then shown at one length.
            spare = (room.height() - self.beside.fitted(room).height()) / 2
            room.adjust(0, spare, 0, -spare)
        return self.picture.fitted(room) if self.picture else QRectF()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.picture:
            self.pointed.emit(self.picture.part_at(event.position(), self.picture_area()))

    def leaveEvent(self, event: QEvent) -> None:
        self.pointed.emit(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = _ARROWS.get(Qt.Key(event.key()))
        if not (step and self.picture and self.picture.parts):
            super().keyPressEvent(event)
            return
        area = self.picture_area()
        target = area.center()
        if self.part:
            first, last = self.picture.to_screen(np.reshape(self.part.here, (2, 2)), area)
            target = QPointF(*((first + last) / 2 + (last - first) * step))
        self.pointed.emit(self.picture.part_at(target, area) or self.part)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            hint = QPainter.RenderHint
            painter.setRenderHints(hint.Antialiasing | hint.SmoothPixmapTransform)
            painter.fillRect(self.rect(), QColor(colours().stage))
            if self.picture:
                coloured = self.coloured and not self.part
                self.picture.draw(painter, self.picture_area(), coloured, self.part)
                if self.numbered and coloured:
                    self._draw_distances(painter, self.picture)
            if self.hasFocus():
                painter.setPen(QColor(colours().accent))
                painter.drawRect(self.rect())

    def _draw_distances(self, painter: QPainter, picture: EarPicture) -> None:
        """Write each window's distance on it, or each second or third one's if they are dense."""
        taken: list[QRectF] = []
        for part in picture.parts:
            text = f"{part.distance:.2f}".removeprefix("0")
            centre = picture.to_screen(part.here.corners().mean(axis=0), self.picture_area())
            label = QRectF(self.fontMetrics().boundingRect(text)).adjusted(-3, -1, 3, 1)
            label.moveCenter(QPointF(*centre))
            if not any(label.intersects(other) for other in taken):
                taken.append(label.adjusted(-6, -10, 6, 10))
                for shift, ink in ((1, "black"), (0, "white")):
                    painter.setPen(QColor(ink))
                    painter.drawText(
                        label.translated(shift, shift), Qt.AlignmentFlag.AlignCenter, text
                    )


class CandidateView(QWidget):
    """Shows `candidate`, with the ear that the user picked as `shown`."""

    closed = Signal()
    compare_asked = Signal()
    inspect_asked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.candidate: Candidate | None = None
        self.shown: ShownMatch | None = None
        self.can_compare = True
        self._matches: Sequence[ShownMatch] = ()
        self._probe_picture: EarPicture | None = None
        self.probe, self.reference = LargeEar("The probe"), LargeEar("The candidate's ear")
        self.ears = Cards(2, 3)
        self.ears.setFixedWidth(250)
        self.title, self.caption = ElidedLabel(), ElidedLabel(tone="muted")
        self.notice, self.reading = PlainLabel(tone="warning", wrap=True), ElidedLabel()
        self.back = button("‹ All candidates", self.closed.emit, "Esc")  # noqa: RUF001
        self.compare = button("Compare", self.compare_asked.emit, "Take both to Compare")
        self.inspect = button(
            "Inspect", self.inspect_asked.emit, "Show its maps beside the probe's"
        )
        pair = row(
            (column(ElidedLabel("Probe", "muted"), (self.probe, 1), gap=4), 1),
            (column(self.caption, (self.reference, 1), gap=4), 1),
        )
        self.setLayout(
            column(
                row(self.back, (self.title, 1), self.inspect, self.compare),
                (row((column((pair, 1), self.notice), 1), self.ears), 1),
                self.reading,
            )
        )
        self.ears.picked.connect(self._show_match)
        self.reference.pointed.connect(self._show_part)
        self.probe.pointed.connect(lambda part: self._show_part(part and part.swapped()))

    def show_candidate(
        self, rank: int, candidate: "Candidate", probe: EarPicture, matches: Sequence["ShownMatch"]
    ) -> None:
        """Show a candidate's ears, beginning with the one that stood for them in the list."""
        self.candidate, self._probe_picture, self._matches = candidate, probe, matches
        ears = counted(len(candidate.ear_scores), "ear")
        self.title.setText(f"{rank}. {candidate.subject}  ·  {candidate.score:.2f} from {ears}")
        self.ears.show_faces([_face(each) for each in matches])
        for card in self.ears.cards:
            card.setCheckable(True)
            card.setAutoExclusive(True)
        entries = [each.match.entry for each in matches]
        self._show_match(entries.index(candidate.entry) if candidate.entry in entries else 0)

    def show_agreement(self, coloured: bool) -> None:
        """Colour the candidate's ears by their agreement, or show them as they are."""
        self.ears.show_agreement(coloured)
        self.reference.coloured = coloured
        self.reference.update()

    def _show_match(self, place: int) -> None:
        self.shown = shown = self._matches[place]
        self.ears.cards[place].setChecked(True)
        self.reference.picture = shown.picture
        self.probe.picture = self._probe_picture and self._probe_picture.facing(shown.picture)
        self.probe.beside, self.reference.beside = self.reference.picture, self.probe.picture
        self.caption.setText(f"{shown.match.entry.image.name}  ·  {shown.match.score:.2f}")
        advice = "Restore it, or enrol the person again, to compare it in full."
        self.notice.setText(f"{shown.notice}. {advice}")
        self.notice.setVisible(bool(shown.notice))
        self.compare.setEnabled(self.can_compare and not shown.notice)
        self._show_part(None)

    def _show_part(self, part: MatchedPart | None) -> None:
        self.reference.part, self.probe.part = part, part and part.swapped()
        self.reference.update()
        self.probe.update()
        if part:
            verdict = "agree" if part.agreement >= 0.5 else "differ"
            self.reading.say(f"These parts {verdict}: their distance is {part.distance:.2f}.")
        elif self.reference.picture and self.reference.picture.parts:
            self.reading.say(_ADVICE, "muted")
        else:
            self.reading.say("This method compares whole ears, not their parts.", "muted")


def _face(shown: "ShownMatch") -> CardFace:
    entry, score, opposite = shown.match
    flags = {
        "Stored picture": shown.notice,
        "Doubtful fit": shown.is_doubtful,
        "Opposite": opposite,
    }
    caption = next((words for words, applies in flags.items() if applies), "")
    side = (entry.side or "whole").capitalize()
    return CardFace(
        shown.picture, "", side, score, caption, f"{entry.image}\n{shown.notice}".strip()
    )
