"""The scripted user of `benchmarks.window`: ``SCENARIO START_TIME PATH...``."""

import json
import re
import sqlite3
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from earlab.cli.app import build_app
from earlab.gui.shell.app import launch
from earlab.gui.shell.window import PAGES

_PATIENCE_S = 200


class User:
    """Drives the window, while a heartbeat notes how long it ever goes unanswered."""

    def __init__(self, began: float, paths: list[Path]) -> None:
        build_app()  # As the command does.
        self.began, self.window = began, launch(paths)
        self.window.showNormal()
        self.window.resize(1366, 740)
        self.app_state, self.inspect = self.window.app_state, self.page("Inspect")
        self._beat, self._stall = time.perf_counter(), 0.0
        self._loop, self._heart = QEventLoop(), QTimer(interval=4)
        self._heart.timeout.connect(self._on_beat)
        self._heart.start()
        self.until(self.window.windowHandle().isExposed)
        self._stall = 0

    def first_start(self) -> None:
        """Start with no settings and no compiled kernels, and visit every page."""
        self._start("very first start", "")
        self.settle()
        self.report_time("very first start: sample enrolled", "")
        self.report_stall("very first start")
        for name in PAGES:
            self.page(name)
            self.settle()
            self.report_stall(f"first visit to {name}")

    def warm_start(self) -> None:
        """Start again."""
        self._start("warm start", "1.5 s")
        self.settle()
        self.report_stall("warm start")

    def locked(self) -> None:
        """Work on every page while another program holds the workspace's lock."""
        self.until(self._has_maps)
        self.settle()
        self._stall = 0
        with closing(sqlite3.connect(self.app_state.workspace.store.path)) as other:
            other.execute("BEGIN EXCLUSIVE")
            for name in PAGES:
                page = self.page(name)
                self.app_state.step(1)
                self.wait(0.5)
                if name == "Annotate":
                    QTest.keyClick(page.focusProxy(), Qt.Key.Key_Return)
                    self.wait(0.5)
        self.settle()
        self.report_stall("a locked workspace")

    def large_photo(self) -> None:
        """Drag the ellipse, and pan, on 24 MP photos."""
        self.until(self._has_maps)
        self.settle()
        self.inspect.pin_button.click()
        self.app_state.step(1)
        self.until(self._has_maps)
        self.settle()
        canvas, ear = self.inspect.view.canvas, self.app_state.ears.ear
        assert ear
        for what, button in (
            ("drag the ellipse until all maps of two ears are redrawn", Qt.MouseButton.LeftButton),
            ("pan", Qt.MouseButton.RightButton),
        ):
            centre = QPoint(*map(round, canvas.to_screen((ear.cx, ear.cy))))
            QTest.mousePress(canvas, button, pos=centre)
            times = []
            for step in range(100):
                began = time.perf_counter()
                QTest.mouseMove(canvas, centre + QPoint(5 + step % 40, step % 7))
                QApplication.processEvents()
                times.append(time.perf_counter() - began)
            QTest.mouseRelease(canvas, button, pos=centre)
            report(f"24 MP: {what}", "16 ms", spread(times))
        self.page("Search")
        self.settle()
        self.report_stall("24 MP")
        report("24 MP: peak memory, with the next photo read ahead", "1 GB", memory())

    def many_images(self) -> None:
        """Open a new folder of 100,000 images, then scroll and filter it."""
        self.until(lambda: self.app_state.pixels is not None)
        self.report_time("100,000 images: from the command to the first on the screen", "2 s")
        self.until(lambda: len(self.app_state.images.ids) == 100_000)
        self.report_time("100,000 images: all listed", "")
        self.settle()
        self.window.sidebar.table.scrollToBottom()
        for text in ("9", "99", ""):
            self.settle()
            self.window.sidebar.filter.setText(text)
        self.settle()
        self.report_stall("100,000 images")
        report("100,000 images: peak memory", "1 GB", memory())

    def long_sitting(self) -> None:
        """Inspect 4,000 images in turn. The first 1,000 fill the cache of thumbnails."""
        self.until(lambda: len(self.app_state.images.ids) == 100_000)
        sizes = []
        for count in range(1, 4001):
            self.app_state.step(1)
            self.until(
                lambda: self.app_state.ears.ear and self.app_state.current == self._selected()
            )
            if count % 1000 == 0:
                sizes.append(memory("VmRSS"))
        report("memory after inspecting each 1,000 images", "flat", "; ".join(sizes))

    def page(self, name: str) -> Any:
        """Go to a page."""
        return self.window.open_page(name)

    def until(self, condition: Callable[[], object]) -> None:
        """Run the application until something holds."""
        deadline = time.monotonic() + _PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, self.window.banner.problems
            self._loop.exec()  # Until the next beat.

    def settle(self) -> None:
        """Wait a moment, and then for every job."""
        self.wait(0.1)
        self.until(lambda: not self.app_state.jobs.active)

    def wait(self, seconds: float) -> None:
        """Run the application for a while."""
        later = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > later)

    def report_time(self, what: str, target: str) -> None:
        """Report the time since the process was started."""
        report(what, target, f"{time.time() - self.began:.2f} s")

    def report_stall(self, what: str) -> None:
        """Report the longest stall since the last report of one."""
        report(f"{what}: longest the window was blocked", "100 ms", f"{self._stall * 1000:.0f} ms")
        self._stall = 0

    def _start(self, what: str, target: str) -> None:
        self.until(lambda: self.app_state.pixels is not None)
        self.report_time(f"{what}: window usable, with its photo", target)
        self.until(self._has_maps)
        self.report_time(f"{what}: ear found and maps shown", "")

    def _selected(self) -> object:
        return self.app_state.images.files.get(self.app_state.selected or 0)

    def _has_maps(self) -> bool:
        return all(tile.code_map is not None for tile in self.inspect.maps.maps.values())

    def _on_beat(self) -> None:
        now = time.perf_counter()
        self._beat, self._stall = now, max(self._stall, now - self._beat)
        self._loop.quit()


def report(what: str, target: str, measured: str) -> None:
    """Hand one row to `benchmarks.window`."""
    print(json.dumps([what, target, measured]), flush=True)


def spread(times: list[float]) -> str:
    """Return the median and the worst of some times."""
    return f"median {1000 * median(times):.1f} ms, worst {1000 * max(times):.1f} ms"


def memory(kind: str = "VmHWM") -> str:
    """Return this process's peak memory or, for ``VmRSS``, its present one."""
    status = Path("/proc/self/status")
    peak = re.search(rf"{kind}:\s*(\d+)", status.read_text()) if status.exists() else None
    return f"{int(peak[1]) / 1024:.0f} MB" if peak else "measured on Linux only"


if __name__ == "__main__":
    user = User(float(sys.argv[2]), [Path(path) for path in sys.argv[3:]])
    try:
        getattr(user, sys.argv[1])()
    finally:
        user.app_state.close()
