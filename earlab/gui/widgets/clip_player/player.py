"""Playing a clip, finding its ears, and choosing a frame or a range of frames."""

import re
from collections.abc import Callable, Hashable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent, QPainter
from PySide6.QtWidgets import QDoubleSpinBox, QFormLayout, QFrame, QLineEdit, QScrollArea, QWidget

from earlab.core.geometry import Ear
from earlab.core.progress import Progress
from earlab.core.wording import counted
from earlab.gui.state.jobs import Jobs
from earlab.gui.widgets.actions import Action
from earlab.gui.widgets.basic import ElidedLabel, PlainLabel, button, chooser, column, panel, row
from earlab.gui.widgets.canvas import Canvas, Layer, Pointer, draw_caption, draw_ear
from earlab.gui.widgets.clip_player.playback import Playback
from earlab.gui.widgets.clip_player.timeline import LANE, RULER, Timeline
from earlab.gui.widgets.clip_player.track_panel import TrackPanel
from earlab.gui.widgets.icons import GlyphButton
from earlab.gui.widgets.theme import GAP, MARGIN, SKY, WHITE

if TYPE_CHECKING:
    from earlab.core.imaging.video import Clip, Field
    from earlab.core.locate.tracks import Track, TrackedEar

OpenStream = Callable[[int | None, Progress], "Clip"]
Scan = Callable[["Clip", float, Progress], list["Track"]]

_PANEL_WIDTH, _LANES_IN_VIEW = 300, 3
_ADVICE = "Find ears follows each ear through the clip, and ranks its frames."
_FIELDS = {"Whole frame": "whole", "Top field": "top", "Bottom field": "bottom"}
_FRAME = re.compile(r"\d{1,9}|\d{1,3}(,\d{3}){1,2}")
_TIME = re.compile(r"(?:(?:(\d{1,4}):)?(\d{1,6}):)?(\d{1,7}(?:[.,]\d*)?) ?s?")


class FrameChoice(NamedTuple):
    """A picture of a clip, with the chosen track's ear in it and that track's number, if any."""

    stream: int
    index: int  # type: ignore[assignment]
    field: "Field"
    pixel_aspect: float
    ear: Ear | None
    track: int | None


class RangeChoice(NamedTuple):
    """A track, and the first and last of its frames to average."""

    track: "Track"
    first: int
    last: int


class _TrackMarks(Layer):
    """Each track's ear in the frame on show. A click on one chooses its track."""

    def __init__(self, canvas: Canvas, tracks: TrackPanel) -> None:
        super().__init__(canvas)
        self.ears: list[tuple[Track, Ear]] = []
        self._tracks = tracks

    def paint(self, painter: QPainter) -> None:
        for track, ear in self.ears:
            chosen = track is self._tracks.track
            tint = SKY if chosen else WHITE
            draw_ear(painter, self.canvas, ear, tint, 2 if chosen else 1, dashed=not chosen)
            below = self.canvas.to_screen(np.array([ear.cx, ear.box().bottom])) + np.array([0, 6])
            draw_caption(painter, below, f"Track {track.number}", tint)

    def cursor(self, pointer: Pointer) -> Qt.CursorShape | None:
        return Qt.CursorShape.PointingHandCursor if self._under(pointer) else None

    def press(self, pointer: Pointer) -> bool:
        if (track := self._under(pointer)) and track is not self._tracks.track:
            self._tracks.choose(track)
            return True
        return False

    def _under(self, pointer: Pointer) -> "Track | None":
        near = (track for track, ear in self.ears if np.hypot(*ear.to_frame(pointer.at)) < 1.3)
        return next(near, None)


class ClipPlayer(QWidget):
    """One clip. `frame_chosen` gives a `FrameChoice`, and `range_chosen` a `RangeChoice`."""

    frame_chosen = Signal(object)
    range_chosen = Signal(object)

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs, self._lane = jobs, object()
        self._source: tuple[OpenStream, Scan, Hashable] | None = None
        self._scans: dict[tuple[int, float], list[Track]] = {}  # By video track and pixel aspect.
        self.playback, self.canvas = Playback(self, jobs), Canvas()
        self.timeline, self.tracks = Timeline(), TrackPanel()
        self.marks = _TrackMarks(self.canvas, self.tracks)
        viewer = column((self.canvas, 1), self._build_controls(), self._build_timeline(), gap=0)
        self.setLayout(row((viewer, 1), self._build_side(), gap=0))
        self.setFocusProxy(self.canvas)

        self.playback.moved.connect(self._show_place)
        self.playback.shown.connect(self._show_still)
        self.playback.playing_changed.connect(self._show_playing)
        self.timeline.sought.connect(self.playback.go_to)
        self.timeline.track_chosen.connect(self.tracks.choose)
        self.timeline.range_dragged.connect(self.tracks.set_range)
        self.tracks.choice_changed.connect(self._show_choice)
        self.tracks.view_chosen.connect(self._go_to_view)
        self.tracks.average_asked.connect(self._average)
        self.close_clip()

    def open_clip(self, open_stream: OpenStream, scan: Scan, key: Hashable = None) -> None:
        """Show a clip's first frame. Both functions are called in the background.

        Parameters
        ----------
        open_stream
            Takes a video track, or None for the main one, and returns the `Clip`.
        scan
            Takes the clip and a pixel aspect, and returns what `find_tracks` does.
        key
            Names the clip. If that clip is open already, it stays as it is.
        """
        if key is None or not self._source or self._source[2] != key:
            self.close_clip()
            self._source = open_stream, scan, key
            self._open_stream(None)

    def close_clip(self) -> None:
        """Let go of the file."""
        self._jobs.cancel(self._lane)
        self._source, self._scans = None, {}
        self.playback.set_clip(None)
        self._show_tracks()
        self.canvas.placeholder = ""
        self.canvas.set_image(None)
        for label in (self.where, self.about, self.note):
            label.clear()
        self.setEnabled(False)

    def set_reference(self, ear: Ear | None) -> None:
        """Offer to rank frames by closeness to this ear's view."""
        self.tracks.set_reference(ear)

    def add_option(self, label: str, widget: QWidget) -> None:
        """Add a row of the page's own, above the button that takes a frame."""
        self._options.addRow(label, widget)

    def find_ears(self) -> None:
        """Follow every ear through the whole clip."""
        clip, aspect = self.playback.clip, self.playback.place.pixel_aspect
        if clip is None or not self._source:
            return

        def found(tracks: list["Track"]) -> None:
            self._scans[clip.stream, aspect] = tracks
            self._show_tracks()

        self.playback.pause()
        work = partial(self._source[1], clip, aspect)
        self._jobs.start(work, found, title="Finding the ears", lane=self._lane)

    def action_table(self) -> list[Action]:
        """Return the menu entries."""
        steps = (
            ("Play or pause", "Space", self.playback.toggle),
            ("Next frame or field", ".", partial(self.playback.step, 1)),
            ("Previous frame or field", ",", partial(self.playback.step, -1)),
            ("Go to a frame or time", "G", self.go_field.setFocus),
            ("Find ears", "Ctrl+B", self.find_ears),
            ("Next track", "]", partial(self.tracks.step_track, 1)),
            ("Previous track", "[", partial(self.tracks.step_track, -1)),
            ("Make this frame an exhibit", "Ctrl+T", self.take_button.click),
            ("Average the chosen frames", "Ctrl+Shift+T", self.tracks.average_button.click),
        )
        return [Action("Clip", title, keys, run, self.isVisible) for title, keys, run in steps]

    def hideEvent(self, event: QHideEvent) -> None:
        self.playback.pause()

    def _build_controls(self) -> QWidget:
        back, forward = GlyphButton("back", "Back (,)"), GlyphButton("forward", "Forward (.)")
        self.play_button = GlyphButton("play", "Play or pause (Space)")
        for each, run in (
            (back, lambda: self.playback.step(-1)),
            (self.play_button, self.playback.toggle),
            (forward, lambda: self.playback.step(1)),
        ):
            each.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            each.clicked.connect(run)
        self.where = ElidedLabel()
        self.go_field = QLineEdit(placeholderText="Go to frame or time")
        self.go_field.setAccessibleName("Go to a frame or time")
        self.go_field.setFixedWidth(150)
        self.go_field.returnPressed.connect(self._go_to_typed)
        parts = back, self.play_button, forward, (self.where, 1), self.go_field
        return panel(row(*parts, margin=GAP))

    def _build_timeline(self) -> QScrollArea:
        self._lanes = QScrollArea(widgetResizable=True)
        self._lanes.setFrameShape(QFrame.Shape.NoFrame)
        self._lanes.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._lanes.setWidget(self.timeline)
        return self._lanes

    def _build_side(self) -> QWidget:
        self.about, self.note = PlainLabel(tone="muted", wrap=True), PlainLabel(wrap=True)
        self.stream, self.field = chooser("Video track", {}), chooser("Field", _FIELDS)
        self.aspect = QDoubleSpinBox(decimals=4, minimum=0.25, maximum=4, singleStep=0.05)
        self.aspect.setKeyboardTracking(False)
        self.usual_button = button("", self._use_usual_aspect)
        self._advice = PlainLabel(tone="muted", wrap=True)
        self._advice.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.find_button = button("Find ears", self.find_ears)
        self.take_button = button("Make this frame an exhibit", self._take, primary=True)
        self._form, self._options = QFormLayout(), QFormLayout()
        self._form.addRow("Video track", self.stream)
        self._form.addRow("Field", self.field)
        self._form.addRow("Pixel aspect", row((self.aspect, 1), self.usual_button))
        self.stream.activated.connect(lambda: self._open_stream(self.stream.currentData()))
        self.field.activated.connect(self._set_field)
        self.aspect.valueChanged.connect(self._set_aspect)
        parts = self.about, self._form, self.find_button, (self._advice, 1), (self.tracks, 1)
        side = panel(column(*parts, self.note, self._options, self.take_button, margin=MARGIN))
        side.setFixedWidth(_PANEL_WIDTH)
        return side

    def _open_stream(self, stream: int | None) -> None:
        def opened(clip: "Clip") -> None:
            self.stream.clear()
            for each in clip.streams:
                self.stream.addItem(f"{each + 1} of {len(clip.streams)}", each)
            self.stream.setCurrentIndex(clip.streams.index(clip.stream))
            self._form.setRowVisible(self.stream, len(clip.streams) > 1)
            self.about.setText(_about(clip))
            self.timeline.set_length(len(clip))
            self.canvas.set_image(None)
            self.playback.set_clip(clip)
            self._show_tracks()
            self.setEnabled(True)
            if self.isVisible():
                self.canvas.setFocus()

        if self._source:
            work = partial(self._source[0], stream)
            self._jobs.start(work, opened, title="Opening the clip", lane=self._lane)

    def _set_field(self) -> None:
        self.playback.go(self.playback.place._replace(field=self.field.currentData()))

    def _set_aspect(self, aspect: float) -> None:
        clip = self.playback.clip
        if clip is None or abs(aspect - self.playback.place.pixel_aspect) < 1e-4:
            return
        # The box rounds, but the file's own fraction is meant.
        known = filter(None, (clip.stated_aspect, clip.usual_aspect))
        aspect = next((each for each in known if abs(each - aspect) < 1e-4), aspect)
        self.playback.go(self.playback.place._replace(pixel_aspect=aspect))
        self._show_tracks()

    def _use_usual_aspect(self) -> None:
        if self.playback.clip is not None and self.playback.clip.usual_aspect:
            self.aspect.setValue(self.playback.clip.usual_aspect)

    def _go_to_typed(self) -> None:
        clip, text = self.playback.clip, self.go_field.text().strip()
        if clip is None:
            return
        if _FRAME.fullmatch(text):
            self.playback.go_to(int(text.replace(",", "")))
        elif clip.timed and (time := _TIME.fullmatch(text)):
            hours, minutes, seconds = (float(part.replace(",", ".")) for part in time.groups("0"))
            self.playback.go_to(clip.index_at(3600 * hours + 60 * minutes + seconds))
        else:
            other = ", or a time such as 1:02.5." if clip.timed else ". This clip has no clock."
            self.where.say(f"Type a frame's number{other}", "warning")
            return
        self.go_field.clear()
        self.canvas.setFocus()

    def _go_to_view(self, seen: "TrackedEar") -> None:
        self.playback.go(self.playback.place._replace(frame=seen.index, field=seen.field))

    def _show_playing(self, playing: bool) -> None:
        self.play_button.glyph = "pause" if playing else "play"
        self.play_button.update()

    def _show_place(self) -> None:
        clip, place = self.playback.clip, self.playback.place
        self.timeline.set_frame(place.frame)
        self.field.setCurrentIndex(self.field.findData(place.field))
        self.aspect.setValue(place.pixel_aspect)
        usual = None if clip is None else clip.usual_aspect
        self.usual_button.setText(f"Use {usual or 1:.3g}")
        self.usual_button.setVisible(usual not in (None, place.pixel_aspect))

    def _show_still(self) -> None:
        from earlab.core.imaging.video import clock

        still, frame = self.playback.still, self.playback.place.frame
        self.canvas.placeholder = f"Frame {frame:,} is damaged or cut off."
        self.canvas.set_image(still.image if still else None, self.canvas.image is not None)
        self.where.say(f"Frame {still.index:,}    {clock(still.time_s)}" if still else "")
        self._show_choice()

    def _show_tracks(self) -> None:
        clip, aspect = self.playback.clip, self.playback.place.pixel_aspect
        tracks = None if clip is None else self._scans.get((clip.stream, aspect))
        self.timeline.set_tracks(tracks or [])
        self._lanes.setFixedHeight(min(self.timeline.height(), RULER + _LANES_IN_VIEW * LANE + GAP))
        self.tracks.setVisible(bool(tracks))
        self.find_button.setVisible(tracks is None)
        self._advice.setVisible(not tracks)
        if clip is None or tracks is None:
            self._advice.setText(_ADVICE)
        elif len(clip.streams) > 1:
            self._advice.setText("No ear was found in this video track. Try the file's others.")
        else:
            self._advice.setText("No ear was found. You can still take any frame.")
        self.tracks.set_tracks(tracks or [])

    def _show_choice(self) -> None:
        still, track = self.playback.still, self.tracks.track
        self.timeline.set_choice(track, *self.tracks.range)
        self.marks.ears = [(each, ear) for each in self.tracks.tracks if (ear := self._ear(each))]
        self.canvas.update()
        absent = bool(still and track and not self._ear(track))
        self.take_button.setEnabled(still is not None and not absent)
        if track and absent:
            self.note.say(f"Track {track.number} is not in this frame. Choose another, or None.")
        elif still and still.damaged:
            self.note.say("This frame is damaged: parts may be the decoder's guess.", "warning")
        else:
            self.note.clear()
        self.note.setVisible(bool(self.note.text()))

    def _ear(self, track: "Track") -> Ear | None:
        """Return a track's ear in the picture on show."""
        still = self.playback.still
        if still and (still.stream, still.pixel_aspect) == (track.stream, track.pixel_aspect):
            return track.ear_at(still.index)
        return None

    def _take(self) -> None:
        self.playback.pause()
        if still := self.playback.still:
            track = self.tracks.track
            ear, number = (self._ear(track), track.number) if track else (None, None)
            place = still.stream, still.index, still.field, still.pixel_aspect
            self.frame_chosen.emit(FrameChoice(*place, ear, number))

    def _average(self) -> None:
        if track := self.tracks.track:
            self.range_chosen.emit(RangeChoice(track, *self.tracks.range))


def _about(clip: "Clip") -> str:
    width, height = clip.size
    interlaced = ", interlaced" if len(clip.fields) > 1 else ""
    sentences = [f"{width}×{height}, {clip.codec}, {counted(len(clip), 'frame')}{interlaced}."]
    if clip.first_index:
        sentences.append(f"Those before frame {clip.first_index:,} cannot be decoded.")
    if clip.mirrored:
        sentences.append("It is stored mirrored, and is shown as the file directs.")
    if clip.usual_aspect and clip.usual_aspect != clip.stated_aspect:
        usual = f"{clip.usual_aspect:.3g}"
        sentences.append(f"Recorders use this size with a pixel aspect of {usual}.")
    return " ".join(sentences)
