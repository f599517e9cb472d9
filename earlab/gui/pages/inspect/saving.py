"""Saving the page's views as figures, and the replay as a video."""

import io
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, QTimer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from earlab.core.errors import FileError
from earlab.core.progress import Progress, Step
from earlab.gui.pages.inspect.replay import PLAY_MS, Player
from earlab.gui.state.app_state import AppState
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.figures import FIGURE_KINDS, figure_bytes

_FRAMES_A_SECOND, _RESULT_MS, _WIDEST = 15, 1500, 900


class Saver(QObject):
    """Asks where to save, takes the pictures in the window's thread, and writes in a job."""

    def __init__(self, page: QWidget, app_state: AppState, player: Player, filmed: QWidget) -> None:
        super().__init__(page)
        self._page, self._app_state = page, app_state
        self._player, self._filmed = player, filmed
        self._frames: list[QImage] = []
        self._video = Path()
        self._camera = QTimer(self, interval=0)
        self._camera.timeout.connect(self._take_frame)

    @property
    def filming(self) -> bool:
        """Whether the replay's frames are being taken."""
        return self._camera.isActive()

    def save_figure(self, view: QWidget, name: str) -> None:
        """Save one view."""
        if path := self._ask("Save the figure", f"{name}.png", FIGURE_KINDS):
            with self._app_state.messages.reporting():
                data = figure_bytes(view, path)
                self._app_state.save_output(path, lambda _: data)

    def save_replay(self) -> None:
        """Save the replay from its first step to its result."""
        if not (path := self._ask("Save the replay", "replay.mp4", "MP4 video (*.mp4)")):
            return
        if path.suffix.lower() != ".mp4":
            self._app_state.messages.error(FileError(path, "a video's name ends in .mp4"))
            return
        self._player.finish()
        self._video, self._frames = path, []
        self._camera.start()

    def abandon(self) -> None:
        """Stop taking frames, since the view no longer shows the run that was asked for."""
        if self.filming:
            self._camera.stop()
            self._frames = []
            self._app_state.messages.error(f"{self._video} was not saved: the view changed first.")

    def _ask(self, title: str, ending: str, kinds: str) -> Path | None:
        stem = self._app_state.current.path.stem if self._app_state.current else "ear"
        return dialogs.save_file(self._page, title, f"{stem}-{ending}", kinds)

    def _take_frame(self) -> None:
        time_ms = 1000 * len(self._frames) // _FRAMES_A_SECOND
        self._player.show_time(time_ms)
        frame = self._filmed.grab().toImage()
        self._frames.append(frame.scaledToWidth(min(frame.width(), _WIDEST)))
        if time_ms >= PLAY_MS:
            self._camera.stop()
            held = self._frames[-1:] * (_RESULT_MS * _FRAMES_A_SECOND // 1000)
            frames, self._frames = self._frames + held, []
            self._app_state.save_output(self._video, lambda progress: _encode(frames, progress))


def _encode(frames: list[QImage], progress: Progress) -> bytes:
    """Return the frames as an H.264 video."""
    import av

    buffer = io.BytesIO()
    with av.open(buffer, "w", "mp4") as container:
        stream = container.add_stream("h264", _FRAMES_A_SECOND, {"crf": "20", "preset": "fast"})
        # Half-size colour planes need even sides.
        stream.width, stream.height = frames[0].width() // 2 * 2, frames[0].height() // 2 * 2
        for done, frame in enumerate(frames):
            progress(Step("Saving the replay", done, len(frames)))
            rgba = frame.convertToFormat(QImage.Format.Format_RGBA8888)
            pixels = np.frombuffer(rgba.constBits(), np.uint8).reshape(rgba.height(), -1, 4)
            even = np.ascontiguousarray(pixels[: stream.height, : stream.width])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(even, "rgba")))
        container.mux(stream.encode())
    return buffer.getvalue()
