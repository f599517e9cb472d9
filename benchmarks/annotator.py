"""The scripted user of `benchmarks.annotating`: ``SCENARIO START_TIME PATH``."""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from benchmarks.window import MANY
from benchmarks.window_user import User, memory, report, spread

_LOOK_S = 0.5


class Annotator(User):
    """Looks at each image for half a second, while the locator works through the rest."""

    def __init__(self, began: float, paths: list[Path]) -> None:
        super().__init__(began, paths)
        self.view = self.page("Annotate").view
        self.window.activateWindow()

    def large_photos(self) -> None:
        """Accept 12 MP photos, then correct one."""
        self.until(lambda: self.view.editor.ear and len(self.app_state.images.ids) > 1)
        report("12 MP: Enter, to the next image and its suggestion", "50 ms", self._accept(10))
        self._correct("12 MP")
        self._mark("12 MP")

    def large_folder(self) -> None:
        """Open a new folder of 100,000 images, and start work."""
        self.until(lambda: self.app_state.pixels is not None)
        self.report_time("100,000 images: from the command until one can be labelled", "2 s")
        self.until(lambda: self.view.editor.ear)
        self.report_time("100,000 images: until its suggestion shows", "")
        self.report_stall("100,000 images, starting")
        self.until(lambda: len(self.app_state.images.statuses) == MANY)
        self.report_time("100,000 images: until all are listed", "")
        report(
            "100,000 images: Enter, to the next image and its suggestion", "50 ms", self._accept(10)
        )
        self._correct("100,000 images")
        self.report_stall("100,000 images, working")
        report("100,000 images: peak memory", "1 GB", memory())

    def labelled_folder(self) -> None:
        """Go back to 100,000 images that are all labelled, and review them."""
        self.until(lambda: self.view.editor.ear)
        self.report_time("100,000 labelled: from the command until one can be edited", "2 s")
        self.until(lambda: len(self.app_state.images.statuses) == MANY)
        self._correct("100,000 labelled")
        began = time.perf_counter()
        self.view.review_button.click()
        self.until(lambda: self.view.review.sheet.tiles)
        report("100,000 labelled: the contact sheet", "", f"{time.perf_counter() - began:.1f} s")
        self.report_stall("100,000 labelled")
        report("100,000 labelled: peak memory", "1 GB", memory())

    def _accept(self, count: int) -> str:
        def go_on() -> None:
            before = self.app_state.current
            QTest.keyClick(self.view.canvas, Qt.Key.Key_Return)
            self.until(lambda: self.app_state.current != before and self.view.editor.ear)

        return spread([self._timed(go_on, _LOOK_S) for _ in range(count)])

    def _drag(self, start: tuple[float, float]) -> str:
        canvas = self.view.canvas
        spot = QPoint(*map(round, canvas.to_screen(start)))
        QTest.mousePress(canvas, Qt.MouseButton.LeftButton, pos=spot)
        moves = [partial(QTest.mouseMove, canvas, spot + QPoint(5 + x, x % 7)) for x in range(60)]
        times = [self._timed(move, 0.01) for move in moves]
        QTest.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=spot)
        return spread(times)

    def _mark(self, what: str) -> None:
        tools, ear = self.view.tools, self.view.editor.ear
        tools.choose("outline")
        self.until(lambda: not tools.looking)
        report(
            f"{what}: an outline point's drag redraws",
            "16 ms",
            self._drag(tools.outline.outline[8]),
        )
        tools.choose("covered")
        self.until(lambda: not tools.looking)
        report(f"{what}: the brush redraws", "16 ms", self._drag((ear.cx, ear.cy)))
        tools.choose("points")
        report(f"{what}: a named point's drag redraws", "16 ms", self._drag((ear.cx, ear.cy)))

    def _correct(self, what: str) -> None:
        canvas, ear = self.view.canvas, self.view.editor.ear
        report(
            f"{what}: a drag redraws, with the normalised ear",
            "16 ms",
            self._drag((ear.cx, ear.cy)),
        )
        nudge = partial(QTest.keyClick, canvas, Qt.Key.Key_Left)
        report(
            f"{what}: a key's edit is drawn",
            "",
            spread([self._timed(nudge, 0.03) for _ in range(30)]),
        )

    def _timed(self, act: Callable[[], None], pause_s: float) -> float:
        later = time.monotonic() + pause_s
        self.until(lambda: time.monotonic() > later)
        began = time.perf_counter()
        act()
        QApplication.processEvents()
        return time.perf_counter() - began


if __name__ == "__main__":
    annotator = Annotator(float(sys.argv[2]), [Path(sys.argv[3])])
    try:
        getattr(annotator, sys.argv[1])()
    finally:
        annotator.app_state.close()
