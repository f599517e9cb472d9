"""Choosing a track, one of its best frames, or a range of frames to average."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QFormLayout, QListWidget, QListWidgetItem, QSpinBox, QWidget

from earlab.core.geometry import Ear
from earlab.core.imaging.video import clock
from earlab.gui.widgets.basic import PlainLabel, button, chooser, column, row, to_qimage, tooltip

if TYPE_CHECKING:
    from earlab.core.locate.tracks import Track, TrackedEar

_LISTED = 40
_USUAL_RANGE = 25  # Frames.


class TrackPanel(QWidget):
    """`choice_changed` follows the track and the range; `view_chosen` gives a `TrackedEar`."""

    choice_changed = Signal()
    view_chosen = Signal(object)
    average_asked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.tracks: Sequence[Track] = ()
        self.views: list[TrackedEar] = []
        self._reference: Ear | None = None
        self.track_box = chooser("Track", {})
        self.ranking = chooser("Rank frames by", {"Quality": False})
        self.best = QListWidget()
        self.best.setAccessibleName("Best frames")
        self.best.setViewMode(QListWidget.ViewMode.IconMode)
        self.best.setMovement(QListWidget.Movement.Static)
        self.best.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.best.setIconSize(QSize(48, 64))
        self.best.setGridSize(QSize(62, 92))
        self.best.setMinimumHeight(96)
        self.first, self.last = QSpinBox(), QSpinBox()
        for box, name in ((self.first, "First frame"), (self.last, "Last frame")):
            box.setAccessibleName(f"{name} to average")
            box.setKeyboardTracking(False)
            box.valueChanged.connect(self._range_changed)
        self.average_button = button(
            "Average",
            self.average_asked.emit,
            "Lay these frames on the best of them, and make an exhibit of their mean.",
        )
        form = QFormLayout()
        form.addRow("Track", self.track_box)
        form.addRow("Rank by", self.ranking)
        frames = row((self.first, 1), PlainLabel("to"), (self.last, 1), self.average_button)
        self.setLayout(column(form, (self.best, 1), frames))

        self.track_box.activated.connect(self._track_picked)
        self.ranking.activated.connect(self._show_best)
        self.best.currentRowChanged.connect(self._view_picked)
        # A click on the highlighted frame changes no row, but must still go there.
        for picked in (self.best.clicked, self.best.activated):
            picked.connect(lambda index: self._view_picked(index.row()))

    @property
    def track(self) -> "Track | None":
        """The chosen track."""
        place = self.track_box.currentIndex()
        return self.tracks[place] if 0 <= place < len(self.tracks) else None

    @property
    def range(self) -> tuple[int, int]:
        """The first and last frame to average."""
        first, last = sorted([self.first.value(), self.last.value()])
        return first, last

    def set_tracks(self, tracks: Sequence["Track"]) -> None:
        """List tracks, and go to the best frame of the best one."""
        self.tracks = tracks
        self.track_box.clear()
        for track in tracks:
            size = f"{track.best.height_px:.0f} px"
            self.track_box.addItem(f"{track.number} of {len(tracks)}: {track.side} ear, {size}")
        self.track_box.addItem("None")
        self.choose(max(tracks, key=lambda track: track.best.quality, default=None))
        self.best.setCurrentRow(0)

    def set_reference(self, ear: Ear | None) -> None:
        """Offer to rank by closeness to this ear's view."""
        if ear == self._reference:
            return
        self._reference = ear
        if ear and self.ranking.count() == 1:
            self.ranking.addItem("Closeness to the reference's view", True)
        elif not ear:
            self.ranking.removeItem(1)
        self._list_views()

    def choose(self, track: "Track | None") -> None:
        """Choose a track, and stay at the frame on show."""
        self.track_box.setCurrentIndex(track.number - 1 if track else len(self.tracks))
        self._list_views()
        for box in (self.first, self.last):
            box.setEnabled(track is not None)
            with QSignalBlocker(box):
                box.setRange(*(track.first.index, track.last.index) if track else (0, 0))
        self._range_around(track.best.index if track else 0)

    def step_track(self, by: int) -> None:
        """Go to the best frame of the next or the previous track."""
        if self.tracks:
            self._track_picked((self.track_box.currentIndex() + by) % len(self.tracks))

    def set_range(self, first: int, last: int) -> None:
        """Choose the frames to average."""
        for box, frame in ((self.first, first), (self.last, last)):
            with QSignalBlocker(box):
                box.setValue(frame)
        self._range_changed()

    def _range_around(self, frame: int) -> None:
        self.set_range(frame - _USUAL_RANGE // 2, frame + _USUAL_RANGE // 2)

    def _range_changed(self) -> None:
        self.average_button.setEnabled(self.first.value() != self.last.value())
        self.choice_changed.emit()

    def _track_picked(self, place: int) -> None:
        self.choose(self.tracks[place] if place < len(self.tracks) else None)
        self.best.setCurrentRow(0)

    def _show_best(self) -> None:
        self._list_views()
        self.best.setCurrentRow(0)

    def _list_views(self) -> None:
        reference = self._reference if self.ranking.currentData() else None
        self.views = self.track.ranked(reference)[:_LISTED] if self.track else []
        with QSignalBlocker(self.best):
            self.best.clear()
        for seen in self.views:
            icon, picture = QIcon(), QPixmap.fromImage(to_qimage(seen.thumbnail))
            for mode in (QIcon.Mode.Normal, QIcon.Mode.Selected):  # Or Qt would tint the evidence.
                icon.addPixmap(picture, mode)
            item = QListWidgetItem(icon, f"{seen.index:,}")
            item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
            facts = f"Frame {seen.index:,}, {clock(seen.time_s)}, {seen.height_px:.0f} px"
            item.setToolTip(tooltip(f"{facts}, damaged" if seen.damaged else facts))
            self.best.addItem(item)

    def _view_picked(self, place: int) -> None:
        if 0 <= place < len(self.views):
            self._range_around(self.views[place].index)
            self.view_chosen.emit(self.views[place])
