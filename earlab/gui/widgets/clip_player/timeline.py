"""A clip's length as a ruler, and under it each track as a filmstrip of its ears."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from earlab.gui.widgets.basic import to_qimage, tooltip
from earlab.gui.widgets.theme import GAP, ORANGE, colour, colours

if TYPE_CHECKING:
    from earlab.core.locate.tracks import Track

RULER, LANE = 22, 48
_TILE, _LEAST_WIDTH, _LEAST_DRAG, _LEAST_FRAMES, _TICK_ROOM = 28, 8, 4, 12, 70
_MOST_PICTURES = 2000
_KEY_STEPS = {
    Qt.Key.Key_Left: -1,
    Qt.Key.Key_Right: 1,
    Qt.Key.Key_PageUp: -25,
    Qt.Key.Key_PageDown: 25,
    Qt.Key.Key_Home: -(2**30),
    Qt.Key.Key_End: 2**30,
}


class Timeline(QWidget):
    """Its signals follow the user's own gestures only. Tracks that never meet share a lane."""

    sought = Signal(int)
    track_chosen = Signal(object)
    range_dragged = Signal(int, int)

    def __init__(self) -> None:
        super().__init__()
        self._count, self._frame = 1, 0
        self._start, self._span = 0.0, 1.0  # The frames in view.
        self._lanes: list[list[Track]] = []
        self._chosen: Track | None = None
        self._range = (0, 0)
        self._pressed: tuple[float, Track | None] | None = None
        self._pictures: dict[tuple[int, int], QImage] = {}
        self.setAccessibleName("Timeline")
        self.setToolTip(
            tooltip(
                "Click a track to choose it, and drag along it to choose frames to average. "
                "Ctrl and the wheel zoom."
            )
        )
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.set_tracks([])

    def set_length(self, count: int) -> None:
        """Show the whole of a clip of so many frames."""
        self._count, self._start, self._span = count, 0, count
        self.update()

    def set_frame(self, frame: int) -> None:
        """Move the playhead, and keep it in view."""
        self._frame = frame
        if not (self._pressed or self._start <= frame < self._start + self._span):
            self._show_from(frame - self._span / 4)
        self.update()

    def set_tracks(self, tracks: Sequence["Track"]) -> None:
        """Lay out tracks, which are in the order of their first frames."""
        self._lanes, self._pictures = [], {}
        for track in tracks:
            free = (lane for lane in self._lanes if lane[-1].last.index < track.first.index)
            if lane := next(free, None):
                lane.append(track)
            else:
                self._lanes.append([track])
        self.setFixedHeight(RULER + LANE * len(self._lanes) + GAP)
        self.update()

    def set_choice(self, track: "Track | None", first: int, last: int) -> None:
        """Mark the chosen track, and the range of its frames to average."""
        self._chosen, self._range = track, (first, last)
        self.update()

    def rect_of(self, track: "Track") -> QRectF:
        """Return where a track lies."""
        lane = next(n for n, lane in enumerate(self._lanes) if any(x is track for x in lane))
        return self._rect(track, lane)

    def x_of(self, frame: float) -> float:
        """Return where a frame's middle lies."""
        return GAP + (frame + 0.5 - self._start) / self._span * (self.width() - 2 * GAP)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.fillRect(self.rect(), QColor(colours().base))
            self._paint_ruler(painter)
            for number, lane in enumerate(self._lanes):
                for track in lane:
                    if (rect := self._rect(track, number)).intersects(QRectF(event.rect())):
                        self._paint_track(painter, track, rect)
            x = round(self.x_of(self._frame))
            painter.setPen(QPen(colour("accent" if self.hasFocus() else "text"), 2))
            painter.drawLine(x, 0, x, self.height())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        at = event.position()
        track = self._track_at(at)
        self._pressed = at.x(), track
        if track:
            self.track_chosen.emit(track)
        self.sought.emit(self._frame_at(at.x(), track))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed:
            (pressed, track), x = self._pressed, event.position().x()
            if track and abs(x - pressed) >= _LEAST_DRAG:
                self.range_dragged.emit(*sorted(self._frame_at(at, track) for at in (pressed, x)))
            self.sought.emit(self._frame_at(x, track))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._pressed = None

    def wheelEvent(self, event: QWheelEvent) -> None:
        turned = event.angleDelta()
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            share = (event.position().x() - GAP) / (self.width() - 2 * GAP)
            under = self._start + share * self._span
            self._span = min(
                max(self._span * 1.5 ** (-turned.y() / 120), _LEAST_FRAMES), self._count
            )
            self._show_from(under - share * self._span)
        elif turned.x() or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._show_from(self._start - (turned.x() or turned.y()) / 1200 * self._span)
        else:
            event.ignore()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _KEY_STEPS:
            self.sought.emit(self._frame + _KEY_STEPS[Qt.Key(event.key())])
        else:
            super().keyPressEvent(event)

    def _show_from(self, start: float) -> None:
        self._start = min(max(start, 0), self._count - self._span)
        self.update()

    def _frame_at(self, x: float, track: "Track | None") -> int:
        frame = math.floor(self._start + (x - GAP) / (self.width() - 2 * GAP) * self._span)
        first, last = (track.first.index, track.last.index) if track else (0, self._count - 1)
        return min(max(frame, first), last)

    def _rect(self, track: "Track", lane: int) -> QRectF:
        left, right = self.x_of(track.first.index - 0.5), self.x_of(track.last.index + 0.5)
        return QRectF(left, RULER + lane * LANE + 3, max(right - left, _LEAST_WIDTH), LANE - 5)

    def _track_at(self, point: QPointF) -> "Track | None":
        for number, lane in enumerate(self._lanes):
            for track in reversed(lane):
                if self._rect(track, number).contains(point):
                    return track
        return None

    def _paint_ruler(self, painter: QPainter) -> None:
        least = max(1, self._span * _TICK_ROOM / self.width())
        power = 10 ** math.floor(math.log10(least))
        every = next(step * power for step in (1, 2, 5, 10) if step * power >= least)
        painter.setPen(QColor(colours().line))
        painter.drawLine(0, RULER, self.width(), RULER)
        painter.setPen(colour("muted"))
        for frame in range(int(self._start // every) * every, int(self._start + self._span), every):
            x = round(self.x_of(frame))
            painter.drawLine(x, RULER - 6, x, RULER)
            painter.drawText(x + 4, RULER - 6, f"{frame:,}")

    def _paint_track(self, painter: QPainter, track: "Track", rect: QRectF) -> None:
        painter.save()
        painter.setClipRect(rect)
        hidden = max(0, int(-rect.left() // _TILE))
        for tile in range(
            hidden, math.ceil((min(rect.right(), self.width()) - rect.left()) / _TILE)
        ):
            place = QRectF(rect.left() + tile * _TILE, rect.top(), _TILE, rect.height())
            painter.drawImage(
                place, self._picture(track, self._frame_at(place.center().x(), track))
            )
        if track is self._chosen:
            first, last = self._range
            left, right = self.x_of(first - 0.5), self.x_of(last + 0.5)
            painter.fillRect(QRectF(left, rect.bottom() - 7, right - left, 7), QColor(ORANGE))
        words = str(track.number)
        width = painter.fontMetrics().horizontalAdvance(words) + 8
        tab = QRectF(max(rect.left(), 0), rect.top(), width, painter.fontMetrics().height())
        painter.fillRect(tab, QColor(0, 0, 0, 170))
        painter.setPen(QColor("white"))
        painter.drawText(tab, Qt.AlignmentFlag.AlignCenter, words)
        painter.restore()
        chosen = track is self._chosen
        painter.setPen(QPen(colour("accent"), 3) if chosen else QPen(QColor(colours().line), 1))
        painter.drawRect(rect)

    def _picture(self, track: "Track", frame: int) -> QImage:
        seen = track.ears[bisect_left(track.ears, frame, key=lambda seen: seen.index)]
        if (key := (track.number, seen.index)) not in self._pictures:
            if len(self._pictures) >= _MOST_PICTURES:
                self._pictures.clear()
            self._pictures[key] = to_qimage(seen.thumbnail)
        return self._pictures[key]
