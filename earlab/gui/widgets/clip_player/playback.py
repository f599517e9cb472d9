"""The place in a clip that is wanted, and the picture that has been decoded for it."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from earlab.core.progress import Progress
from earlab.gui.state.jobs import Jobs

if TYPE_CHECKING:
    from earlab.core.imaging.video import Clip, Field, Frame, Still

_NEAR = 60  # Frames; decoding on is quicker than seeking.
_TICK_MS = 10


class Place(NamedTuple):
    """All that decides a still."""

    frame: int = 0
    field: "Field" = "whole"
    pixel_aspect: float = 1.0


class _Cursor:
    """A place in a clip, so that stepping forward decodes one frame. One job uses it at a time."""

    def __init__(self, clip: "Clip") -> None:
        self.clip = clip
        self._last: Frame | None = None
        self._rest: Iterator[Frame] = iter(())

    def frame(self, index: int) -> "Frame | None":
        """Return a frame, or None if it cannot be decoded."""
        if not (self._last and 0 <= index - self._last.index <= _NEAR):
            self._last, self._rest = None, self.clip.frames(index)
        if not self._last or self._last.index < index:
            self._last = next((each for each in self._rest if each.index >= index), None)
        return self._last if self._last and self._last.index == index else None


class Playback(QObject):
    """Decodes in the background. Later wishes wait, so that a held key still shows frames.

    `moved` says that `place` has changed, and `shown` that `still` has followed it. The still is
    None for a frame that cannot be decoded.
    """

    moved = Signal()
    shown = Signal()
    playing_changed = Signal(bool)

    def __init__(self, parent: QObject, jobs: Jobs) -> None:
        super().__init__(parent)
        self.place = Place()
        self.still: Still | None = None
        self._jobs, self._reading = jobs, False
        self._cursor: _Cursor | None = None
        self._started_s = 0.0  # The monotonic time at which the clip's clock would have read 0.
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._advance)

    @property
    def clip(self) -> "Clip | None":
        return self._cursor.clip if self._cursor else None

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    def set_clip(self, clip: "Clip | None") -> None:
        """Show a clip's first frame, or let go of the file."""
        self.pause()
        self._jobs.cancel(self)
        self._cursor, self.still = None if clip is None else _Cursor(clip), None
        if clip is not None:
            self._move(Place(clip.first_index, clip.fields[0], clip.pixel_aspect))

    def go(self, place: Place) -> None:
        """Stop playing, and go to a place or to the nearest frame that the clip has."""
        self.pause()
        if self.clip is not None:
            self._move(place._replace(frame=min(max(place.frame, 0), len(self.clip) - 1)))

    def go_to(self, frame: int) -> None:
        """Go to a frame."""
        self.go(self.place._replace(frame=frame))

    def step(self, by: int) -> None:
        """Go one field on or back or, if whole frames are shown, one frame."""
        if self.clip is None:
            return
        fields, field = self.clip.fields, self.place.field
        if field not in fields:
            fields = ("whole",) if field == "whole" else ("top", "bottom")
        frame, part = divmod(self.place.frame * len(fields) + fields.index(field) + by, len(fields))
        if 0 <= frame < len(self.clip):
            self.go(self.place._replace(frame=frame, field=fields[part]))

    def toggle(self) -> None:
        """Play at the clip's own pace, from the start if it has ended, or pause."""
        if self.playing or self.clip is None:
            self.pause()
            return
        if self.place.frame >= len(self.clip) - 1:
            self.go_to(self.clip.first_index)
        self._started_s = time.monotonic() - self.clip.pace_s(self.place.frame)
        self._timer.start()
        self.playing_changed.emit(True)

    def pause(self) -> None:
        """Stop playing."""
        if self.playing:
            self._timer.stop()
            self.playing_changed.emit(False)

    def _advance(self) -> None:
        if self.clip is not None and not self._reading:
            due = self.clip.index_at(time.monotonic() - self._started_s)
            if due > self.place.frame:
                self._move(self.place._replace(frame=due))
            if due >= len(self.clip) - 1:
                self.pause()

    def _move(self, place: Place) -> None:
        self.place = place
        self.moved.emit()
        self._read()

    def _read(self) -> None:
        if self._reading or not self._cursor:
            return
        cursor, place, self._reading = self._cursor, self.place, True

        def work(_: Progress) -> "Still | None":
            frame = cursor.frame(place.frame)
            return cursor.clip.still(frame, place.field, place.pixel_aspect) if frame else None

        def done(still: "Still | None") -> None:
            self.still = still
            self.shown.emit()

        def ended() -> None:
            self._reading = False
            if (self._cursor, self.place) != (cursor, place):
                self._read()

        self._jobs.start(work, done, lane=self, ended=ended)
