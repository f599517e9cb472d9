"""Stepping through a clip, finding its best ears, and taking a frame."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import (
    QDoubleSpinBox,
    QFormLayout,
    QListWidget,
    QListWidgetItem,
    QSlider,
    QWidget,
)

from earlab.core.progress import Progress
from earlab.gui.pages.compare.blind import untinted_icon
from earlab.gui.pages.compare.quick import PANEL_WIDTH
from earlab.gui.state.app_state import AppState
from earlab.gui.widgets.actions import Action
from earlab.gui.widgets.basic import PlainLabel, button, chooser, column, panel, row
from earlab.gui.widgets.canvas import Canvas, EllipseEditor
from earlab.gui.widgets.icons import GlyphButton
from earlab.gui.widgets.theme import GAP, MARGIN
from earlab.workspace.cases import Case

if TYPE_CHECKING:
    from earlab.core.imaging.video import Clip, Frame, Still
    from earlab.core.locate.tracking import TrackedEar

_LANE, _SCAN_LANE = "clip", "clip scan"
_ADVICE = (
    "This follows each ear through the clip, and ranks its frames by size, sharpness and view."
)
_NEAR = 40  # Frames; decoding on is quicker than seeking.


class _Cursor:
    """A place in a clip, so that stepping forward decodes one frame. One job uses it at a time."""

    def __init__(self, clip: "Clip") -> None:
        self.clip = clip
        self._at: tuple[Frame, Iterator[Frame]] | None = None

    def frame(self, index: int) -> "Frame":
        """Return the first frame from `index` on that decodes."""
        if self._at and 0 <= index - self._at[0].index <= _NEAR:
            frame, rest = self._at
        else:
            frame, rest = None, self.clip.frames(index)
        self._at = None
        if not frame or frame.index < index:
            frame = next((each for each in rest if each.index >= index), None)
        self._at = (frame, rest) if frame else None
        return frame or self.clip.frame(index)


class ClipView(QWidget):
    """One clip of a case. `taken` gives the exhibit that a frame became."""

    taken = Signal(object)

    def __init__(self, app_state: AppState) -> None:
        super().__init__()
        self.app_state, self.canvas = app_state, Canvas()
        self.editor = EllipseEditor(self.canvas)
        self.editor.editable = False
        self.still: Still | None = None
        self.sightings: list[TrackedEar] = []
        self._open: tuple[Case, str, _Cursor] | None = None
        self._reading = False

        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName("Frame")
        self.where, self.about = PlainLabel(), PlainLabel(tone="muted", wrap=True)
        self.where.setMinimumWidth(230)
        back, forward = GlyphButton("back", "Back (,)"), GlyphButton("forward", "Forward (.)")
        self.field = chooser(
            "Field", {"Whole frame": "whole", "Top field": "top", "Bottom field": "bottom"}
        )
        self.aspect = QDoubleSpinBox(decimals=4, minimum=0.25, maximum=4, singleStep=0.05)
        self.aspect.setKeyboardTracking(False)
        self.best = QListWidget()
        self.best.setAccessibleName("Best ears")
        self.best.setIconSize(QSize(48, 64))
        self._advice = PlainLabel(_ADVICE, "muted", wrap=True)
        self._advice.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.find_button = button("Find best ears", self.find_best)
        self.take_button = button("Make this frame an exhibit", self.take, primary=True)
        form = QFormLayout()
        form.addRow("Field", self.field)
        form.addRow("Pixel aspect", self.aspect)
        side = panel(
            column(
                self.about,
                form,
                self.find_button,
                (self._advice, 1),
                (self.best, 1),
                self.take_button,
                margin=MARGIN,
            )
        )
        side.setFixedWidth(PANEL_WIDTH)
        controls = row(back, forward, (self.slider, 1), self.where, margin=GAP)
        self.setLayout(row((column((self.canvas, 1), controls, gap=0), 1), side, gap=0))
        self.setFocusProxy(self.canvas)

        back.clicked.connect(lambda: self.step(-1))
        forward.clicked.connect(lambda: self.step(1))
        for changed in (
            self.slider.valueChanged,
            self.field.currentIndexChanged,
            self.aspect.valueChanged,
        ):
            changed.connect(self._read)
        self.aspect.valueChanged.connect(lambda: self._list([]))
        self.best.currentRowChanged.connect(self._go_to_sighting)

    def close_clip(self) -> None:
        """Let go of the file."""
        for lane in (_LANE, _SCAN_LANE):
            self.app_state.jobs.cancel(lane)
        self._open, self.still = None, None
        self._list([])
        self.canvas.set_image(None)
        self.canvas.placeholder = ""
        for label in (self.where, self.about):
            label.clear()
        self.setEnabled(False)

    def open_clip(self, case: Case, label: str) -> None:
        """Check an exhibit's hash, and show its first frame."""
        if self._open and self._open[:2] == (case, label):
            return

        def opened(clip: "Clip") -> None:
            self.slider.setRange(clip.first_index, len(clip) - 1)
            self.slider.setValue(clip.first_index)
            self.field.setCurrentIndex(self.field.findData(clip.fields[0]))
            self.aspect.setValue(clip.pixel_aspect)
            kind = "interlaced" if clip.fields[1:] else "not flagged as interlaced"
            self.about.setText(
                f"{clip.size[0]}×{clip.size[1]}, {clip.codec}, {len(clip):,} frames, {kind}."
            )
            self._open = case, label, _Cursor(clip)
            self.setEnabled(True)
            self._read()

        self.close_clip()
        self.app_state.jobs.start(
            partial(case.clip, label), opened, title="Opening the clip", lane=_LANE
        )

    def step(self, by: int) -> None:
        """Go one field on or back or, if whole frames are shown, one frame."""
        if not self._open:
            return
        index, field = self.slider.value(), self.field.currentData()
        fields = self._open[2].clip.fields
        if field not in fields:
            fields = ("whole",) if field == "whole" else ("top", "bottom")
        index, part = divmod(index * len(fields) + fields.index(field) + by, len(fields))
        if self.slider.minimum() <= index <= self.slider.maximum():
            self.slider.setValue(index)
            self.field.setCurrentIndex(self.field.findData(fields[part]))

    def find_best(self) -> None:
        """Scan the whole clip."""

        def found(sightings: list["TrackedEar"]) -> None:
            self._list(sightings)
            self.best.setCurrentRow(0)
            if not sightings:
                self.app_state.messages.info("No ear was found. You can still take any frame.")

        if self._open:
            work = partial(self._open[0].best_ears, self._open[1], self._override())
            self.app_state.jobs.start(work, found, title="Finding the best ears", lane=_SCAN_LANE)

    def take(self) -> None:
        """Make the picture on show an exhibit."""
        if self._open and (still := self.still):
            case, label, _ = self._open
            choice = still.index, still.field, still.pixel_aspect, self.editor.ear
            self.take_button.setEnabled(False)
            self.app_state.jobs.start(
                lambda _: case.take_frame(label, *choice),
                self.taken.emit,
                title="Taking the frame",
                ended=lambda: self.take_button.setEnabled(True),
            )

    def action_table(self) -> list[Action]:
        """Return the menu entries."""
        steps = (
            ("Next frame or field", ".", partial(self.step, 1)),
            ("Previous frame or field", ",", partial(self.step, -1)),
            ("Find best ears", "Ctrl+B", self.find_best),
            ("Make this frame an exhibit", "Ctrl+T", self.take_button.click),
        )
        return [Action("Clip", title, keys, run, self.isVisible) for title, keys, run in steps]

    def _override(self) -> float | None:
        stated = self._open[2].clip.pixel_aspect if self._open else 1
        return None if abs(self.aspect.value() - stated) < 1e-4 else self.aspect.value()

    def _wanted(self) -> tuple[object, ...]:
        return self._open, self.slider.value(), self.field.currentData(), self._override()

    def _read(self) -> None:
        """Decode the wanted picture. Later wishes wait, so a held key still shows frames."""
        if self._reading or not self._open:
            return
        wanted, cursor, self._reading = self._wanted(), self._open[2], True
        index, field, aspect = self.slider.value(), self.field.currentData(), self._override()

        def work(_: Progress) -> "Still":
            return cursor.clip.still(cursor.frame(index), field, aspect)

        def failed(error: Exception) -> None:
            self.still, self.canvas.placeholder = None, f"Frame {index} is damaged or cut off."
            self.canvas.set_image(None)

        def ended() -> None:
            self._reading = False
            if self._wanted() != wanted:
                self._read()

        self.app_state.jobs.start(work, self._show, lane=_LANE, failed=failed, ended=ended)

    def _show(self, still: "Still") -> None:
        from earlab.core.imaging.video import clock

        self.canvas.set_image(still.image, keep_view=self.still is not None)
        self.still = still
        self.where.setText(f"Frame {still.index:,}    {clock(still.time_s)}")
        self._outline()

    def _outline(self) -> None:
        row, still = self.best.currentRow(), self.still
        seen = self.sightings[row] if 0 <= row < len(self.sightings) else None
        here = seen and still and (seen.index, seen.field) == (still.index, still.field)
        self.editor.set_ears([seen.ear] if seen and here else [])

    def _list(self, sightings: list["TrackedEar"]) -> None:
        self.sightings = sightings
        self.best.clear()
        self.best.setVisible(bool(sightings))
        self._advice.setVisible(not sightings)
        for seen in sightings:
            words = (
                f"Frame {seen.index:,}\nEar {seen.track}, {seen.ear.side}, {seen.height_px:.0f} px"
            )
            self.best.addItem(QListWidgetItem(untinted_icon(seen.thumbnail), words))
        self._outline()

    def _go_to_sighting(self, index: int) -> None:
        if 0 <= index < len(self.sightings):
            self.slider.setValue(self.sightings[index].index)
            self.field.setCurrentIndex(self.field.findData(self.sightings[index].field))
            self._outline()
