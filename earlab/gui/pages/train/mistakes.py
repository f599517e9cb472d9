"""An evaluation's errors: a click on one shows its images."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtWidgets import QWidget

from earlab.core.arrays import Image
from earlab.core.errors import FileError
from earlab.core.evaluate.results import Mistake
from earlab.core.geometry import Ear
from earlab.core.progress import Progress
from earlab.core.wording import counted
from earlab.gui.pages.train.task import FigureTable
from earlab.gui.state.app_state import AppState
from earlab.gui.state.requests import CompareRequest
from earlab.gui.widgets.basic import ElidedLabel, button, column, panel, row, tooltip
from earlab.gui.widgets.canvas import Canvas, EllipseEditor

MOST_LISTED = 500


class MistakeImage(QWidget):
    """One image with its ear, under a caption and over its name."""

    def __init__(self) -> None:
        super().__init__()
        self.caption, self.canvas, self.name = ElidedLabel(), Canvas(), ElidedLabel(tone="muted")
        self._outline = EllipseEditor(self.canvas)
        self._outline.editable = False
        self.setLayout(column(self.caption, self.canvas, self.name, gap=2))

    def show_ear(self, pixels: Image | FileError, ear: Ear | None) -> None:
        """Show an image, zoomed to its ear if it has one, or why it cannot be read."""
        self.canvas.placeholder = pixels.cause if isinstance(pixels, FileError) else ""
        self.canvas.set_image(None if isinstance(pixels, FileError) else pixels)
        ears = [ear] if ear and self.canvas.image is not None else []
        self._outline.set_ears(ears, None)
        if ears:
            self.canvas.zoom_to(ears[0], 1.4)


class Mistakes(QWidget):
    """A list of errors, beside the images of the chosen one."""

    def __init__(self, app_state: AppState) -> None:
        super().__init__()
        self._app_state = app_state
        self._mistakes: Sequence[Mistake] = ()
        self.table, self.views = (
            FigureTable("Errors", ["", ""], wide=1),
            [MistakeImage() for _ in range(3)],
        )
        self.table.header().setMaximumSectionSize(160)
        self.compare = button("Compare with the first ranked", self._compare)
        listing = panel(column(self.table, self.compare))
        self.setLayout(row((listing, 5), *((view, 2) for view in self.views)))
        self.table.currentItemChanged.connect(self._open)
        self.table.itemActivated.connect(self.compare.click)

    def list_mistakes(self, mistakes: Sequence[Mistake]) -> None:
        """Show these errors, with the first one open."""
        self.table.clear()
        self._mistakes = mistakes
        more = f"The first {MOST_LISTED} are listed" if len(mistakes) > MOST_LISTED else ""
        self.table.setHeaderLabels([counted(len(mistakes), "error"), more])
        for sample, what, _ in mistakes[:MOST_LISTED]:
            self.table.add([sample.image.name, what], f"{sample.image}\n{what}")
        if first := self.table.topLevelItem(0):
            self.table.setCurrentItem(first)
        else:
            self._open()

    def _chosen(self) -> Mistake | None:
        return self._mistakes[at] if (at := self.table.currentIndex().row()) >= 0 else None

    def _open(self) -> None:
        shown, cache = chosen.views if (chosen := self._chosen()) else [], self._app_state.cache
        self.compare.setEnabled(len(shown) == 3)
        for index, view in enumerate(self.views):
            view.setVisible(index < len(shown))
            view.canvas.set_image(None)
        for view, (caption, sample, _) in zip(self.views, shown, strict=False):
            view.caption.setText(caption)
            view.name.setText(" · ".join(filter(None, [sample.subject, sample.image.name])))
            view.setToolTip(tooltip(f"{caption}\n{sample.image}"))

        def read(_: Progress) -> list[Image | FileError]:
            images: list[Image | FileError] = []
            for _caption, sample, _ear in shown:
                try:
                    images.append(cache.load(sample.image))
                except FileError as error:
                    images.append(error)
            return images

        def done(images: list[Image | FileError]) -> None:
            for view, pixels, (_, _, ear) in zip(self.views, images, shown, strict=False):
                view.show_ear(pixels, ear)

        self._app_state.jobs.start(read, done, lane=self)

    def _compare(self) -> None:
        if chosen := self._chosen():
            pair = [
                replace(sample, ellipse=ear, side=ear.side) if ear else sample
                for _, sample, ear in chosen.views[:2]
            ]
            self._app_state.send(CompareRequest(*pair))
