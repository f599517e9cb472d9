"""The left of the Search page: the photo with its ear and cover, or a clip's tracks."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from earlab.core.arrays import Points
from earlab.core.geometry import Ear
from earlab.core.progress import Progress
from earlab.core.wording import counted
from earlab.gui.pages.ear_view import EarView
from earlab.gui.pages.search.cover import Brush, CoverLayer, DetectedCover, Stroke, detect_cover
from earlab.gui.state.app_state import AppState
from earlab.gui.state.messages import explain
from earlab.gui.widgets.basic import ElidedLabel, button, column, row, to_qimage
from earlab.gui.widgets.canvas import Canvas, Layer, draw_line
from earlab.gui.widgets.canvas.draw import draw_ear
from earlab.gui.widgets.theme import SKY, YELLOW

if TYPE_CHECKING:
    from earlab.core.locate.clip_probes import TrackProbe


class PointedPart(Layer):
    """Frames the part of the probe that matches the one under the pointer on a candidate."""

    corners: Points | None = None

    def show_corners(self, corners: Points | None) -> None:
        """Frame the part with these corners in the image, or none."""
        self.corners = corners
        self.canvas.update()

    def paint(self, painter: QPainter) -> None:
        if self.corners is not None:
            draw_line(painter, self.canvas.to_screen(self.corners), YELLOW, 2, closed=True)


class PhotoPanel(QWidget):
    """The current photo. `strokes` holds each image's corrections of its cover."""

    painted = Signal()

    def __init__(self, app_state: AppState) -> None:
        super().__init__()
        self._app_state = app_state
        self.strokes: dict[int, list[Stroke]] = {}
        self.view = view = EarView(app_state, margin=1.5)
        self.cover = CoverLayer(view.canvas)
        for name, key, covers, advice in (
            ("Cover", "P", True, "Paint over hair or an earring"),
            ("Uncover", "U", False, "Paint over what was wrongly marked"),
        ):
            brush = Brush(view.canvas, self.cover, covers)
            brush.painted.connect(self._keep_strokes)
            view.add_tool(name, key, brush, advice)
        self.pointed = PointedPart(view.canvas)
        view.summary.setMinimumHeight(view.next_ear.sizeHint().height())
        tools = row(*view.buttons.values(), gap=4)
        self.setLayout(column(row((view.summary, 1), view.next_ear), (view, 1), tools))
        self.setFocusProxy(view)
        app_state.ears.changed.connect(self.detect_cover)

    def image_changed(self) -> None:
        """Show the current image, with the strokes that it had."""
        self.view.image_changed()
        file = self._app_state.current
        self.cover.strokes = self.strokes.get(file.id, []) if file else []
        self.detect_cover()

    def detect_cover(self) -> None:
        """Ask the locator what is hidden of the chosen ear."""
        app_state = self._app_state
        workspace, pixels, ear = app_state.workspace, app_state.pixels, app_state.ears.ear
        self._show_cover(None)
        app_state.jobs.cancel(self)
        if ear and pixels is not None and self.isVisible():
            app_state.jobs.start(
                lambda _: detect_cover(workspace.locator(), pixels, ear),
                self._show_cover,
                lane=self,
            )

    def take_back_stroke(self) -> None:
        """Undo the last stroke on this image."""
        self.cover.strokes = self.cover.strokes[:-1]
        self.view.canvas.update()
        self._keep_strokes()

    def _show_cover(self, detected: DetectedCover | None) -> None:
        self.cover.detected = detected
        self.view.canvas.update()

    def _keep_strokes(self) -> None:
        if self._app_state.current:
            self.strokes[self._app_state.current.id] = list(self.cover.strokes)
            self.painted.emit()


class _TrackEar(Layer):
    ear: Ear | None = None

    def paint(self, painter: QPainter) -> None:
        if self.ear:
            draw_ear(painter, self.canvas, self.ear, SKY)


class ClipPanel(QWidget):
    """A clip's tracks, and the averaged ear of the chosen one.

    Attributes
    ----------
    path : Path or None
        None while no clip is open.
    problem : str
        Why there is no `chosen` track, once the clip has been read.
    """

    changed = Signal()

    def __init__(self, app_state: AppState) -> None:
        super().__init__()
        self._app_state = app_state
        self.path: Path | None = None
        self.problem = ""
        self._found: list[TrackProbe] = []
        self.title, self.canvas, self.tracks = ElidedLabel(), Canvas(), QListWidget()
        self._ear, self.pointed = _TrackEar(self.canvas), PointedPart(self.canvas)
        self.tracks.setAccessibleName("Tracks")
        self.tracks.setIconSize(QSize(32, 44))
        self.tracks.setFixedHeight(164)
        self.tracks.currentRowChanged.connect(self._show_chosen)
        self.leave = button("Close", self.close_clip, "Go back to the photos (Esc)")
        self.setLayout(column(row((self.title, 1), self.leave), (self.canvas, 1), self.tracks))
        self.setFocusProxy(self.tracks)

    @property
    def chosen(self) -> "TrackProbe | None":
        """The track to search with."""
        at = self.tracks.currentRow()
        return self._found[at] if 0 <= at < len(self._found) else None

    def open_clip(self, path: Path) -> None:
        """Find a clip's tracks in the background."""
        workspace = self._app_state.workspace

        def work(progress: Progress) -> "list[TrackProbe]":
            from earlab.core.locate.clip_probes import clip_probes  # It loads FFmpeg.

            return list(clip_probes(path, workspace.locator(), progress=progress))

        def ended() -> None:
            if job.cancelled and self.path is path:  # By the user.
                self.close_clip()

        self.path = path
        self.title.setText(path.name)
        self._show([])
        job = self._app_state.jobs.start(
            work,
            lambda found: self._show(found, "" if found else "No ear was found in this clip."),
            title="Finding the clip's ears",
            lane=self,
            failed=lambda error: self._show([], explain(error)),
            ended=ended,
        )

    def close_clip(self) -> None:
        """Let go of the clip."""
        if self.path:
            self.path = None
            self._app_state.jobs.cancel(self)
            self._show([])

    def _show(self, found: "list[TrackProbe]", problem: str = "") -> None:
        self._found, self.problem = found, problem
        self.tracks.clear()
        for track, views in found:
            side = (track.side or "an").capitalize()
            used = counted(len({frame for view in views for frame in view.frames}), "frame")
            text = (
                f"Track {track.number}  ·  {side} ear  ·  {track.best.height_px:.0f} px\n"
                f"Frames {track.first.index} to {track.last.index}; {used} averaged"
            )
            icon, pixmap = QIcon(), QPixmap.fromImage(to_qimage(track.best.thumbnail))
            for mode in (QIcon.Mode.Normal, QIcon.Mode.Selected):  # Qt would tint a selected ear.
                icon.addPixmap(pixmap, mode)
            QListWidgetItem(icon, text, self.tracks)
        if found:
            self.tracks.setCurrentRow(0)
        else:
            self._show_chosen()

    def _show_chosen(self) -> None:
        view = self.chosen.views[0] if self.chosen else None
        self._ear.ear = view.ear if view else None
        self.canvas.set_image(view.image if view else None)
        if view:
            self.canvas.zoom_to(view.ear, 1.5)
        self.changed.emit()
