"""The tab for images that gave no ear to enrol: the user chooses one of its ears, or draws it."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QStackedWidget

from earlab.core.arrays import Image
from earlab.core.errors import FileError
from earlab.core.geometry import Ear
from earlab.core.progress import Progress
from earlab.core.sample import Sample
from earlab.core.wording import counted
from earlab.gui.gallery.editing import Editing
from earlab.gui.gallery.views import MOST_ROWS, ValueList
from earlab.gui.widgets.basic import EmptyState, PlainLabel, button, column, panel, row
from earlab.gui.widgets.canvas import Canvas, Layer, Pointer
from earlab.gui.widgets.canvas.draw import draw_ear
from earlab.gui.widgets.theme import GAP, SKY, YELLOW
from earlab.workspace.gallery import Gallery, MissedImage


class EarChoice(Layer):
    """The photo's ears. None is `chosen` until the user clicks one."""

    changed = Signal()

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.ears: list[Ear] = []
        self.chosen: Ear | None = None

    def choose(self, ear: Ear | None) -> None:
        """Mark one of the ears, or none."""
        self.chosen = ear
        self.canvas.update()
        self.changed.emit()

    def choose_next(self) -> None:
        """Mark the ear after the chosen one."""
        after = self.ears.index(self.chosen) + 1 if self.chosen else 0
        self.choose(self.ears[after % len(self.ears)])

    def paint(self, painter: QPainter) -> None:
        for ear in self.ears:
            if ear == self.chosen:
                draw_ear(painter, self.canvas, ear, SKY, 3)
            else:
                draw_ear(painter, self.canvas, ear, YELLOW, dashed=True)

    def cursor(self, pointer: Pointer) -> Qt.CursorShape | None:
        return Qt.CursorShape.PointingHandCursor if self._under(pointer) else None

    def press(self, pointer: Pointer) -> bool:
        if ear := self._under(pointer):
            self.choose(ear)
        return ear is not None

    def _under(self, pointer: Pointer) -> Ear | None:
        return next((ear for ear in self.ears if np.hypot(*ear.to_frame(pointer.at)) < 1.3), None)


class MissedTab(QStackedWidget):
    """The waiting images on the left, and the chosen one's photo on the right."""

    count_changed = Signal(int)

    def __init__(self, editing: Editing) -> None:
        super().__init__()
        self._editing = editing
        self._drawn: list[Sample] = []
        self.images = ValueList("Images that wait to be enrolled")
        self.images.setFixedWidth(250)
        self.canvas, self.advice = Canvas(), PlainLabel(wrap=True)
        self.choice = EarChoice(self.canvas)
        self.enrol = button("", lambda: self._enrol(self._drawn))
        self.leave_out = button("Leave out", self._leave_out, "Take this image off the list")
        self.draw = button("Draw the ear", self._draw, "On the Annotate page")
        self.next_ear = button("Next ear", self.choice.choose_next)
        self.enrol_chosen = button("Enrol this ear", self._enrol_chosen, primary=True)
        actions = row(self.enrol, None, self.leave_out, self.draw, self.next_ear, self.enrol_chosen)
        photo = column((self.canvas, 1), self.advice)
        self._full = panel(column((row(self.images, (photo, 1)), 1), actions, margin=GAP))
        self._empty = EmptyState(
            "Nothing waits to be enrolled",
            "An image comes here if no ear is found in it, or it is unclear whose ear is whose.",
        )
        self.addWidget(self._empty)
        self.addWidget(self._full)
        self.images.itemActivated.connect(self._draw)
        self.images.itemSelectionChanged.connect(self._load_photo)
        self.choice.changed.connect(self._enable)

    def reload(self) -> None:
        """Read the list again."""
        self._editing.read("gallery missed", lambda gallery, _: gallery.missed_images(), self._show)

    def _show(self, missed: list[MissedImage]) -> None:
        self._drawn = [each.sample for each in missed if each.sample.ellipse]
        ordered = sorted(missed, key=lambda each: (bool(each.sample.ellipse), not each.unclear))
        self.images.fill((each, _title(each)) for each in ordered[:MOST_ROWS])
        self.enrol.setText(f"Enrol {counted(len(self._drawn), 'drawn ear')}")
        self.enrol.setVisible(bool(self._drawn))
        self.setCurrentWidget(self._full if missed else self._empty)
        self.count_changed.emit(len(missed))

    def _load_photo(self) -> None:
        self._show_photo(None, [], "")
        app_state = self._editing.app_state
        workspace = app_state.workspace

        def work(gallery: Gallery, progress: Progress) -> tuple[Image | None, list[Ear], str]:
            try:
                pixels = app_state.cache.load(sample.image)
            except FileError as error:
                return None, [], f"This photo cannot be read: {error.cause}."
            if sample.ear:
                return pixels, [sample.ear], "Its ear has been drawn, and can be enrolled."
            if ears := workspace.locator().locate(pixels):
                why = f" ({unclear.removesuffix(': choose one')})" if unclear else ""
                return pixels, ears, f"Click the ear of {sample.subject}{why}."
            return pixels, [], "No ear was found. Draw it on the Annotate page, and come back."

        if chosen := self.images.chosen():
            sample, unclear = chosen[0]
            self._editing.read("gallery photo", work, lambda found: self._show_photo(*found))

    def _show_photo(self, pixels: Image | None, ears: list[Ear], advice: str) -> None:
        self.canvas.set_image(pixels)
        self.advice.setText(advice)
        self.choice.ears = ears
        self.choice.choose(None)

    def _enable(self) -> None:
        self.next_ear.setEnabled(bool(self.choice.ears))
        self.enrol_chosen.setEnabled(self.choice.chosen is not None)

    def _draw(self) -> None:
        for missed in self.images.chosen():
            self._editing.show_photo(missed.sample.image, "Annotate")

    def _leave_out(self) -> None:
        samples = [missed.sample for missed in self.images.chosen()]

        def work(gallery: Gallery, progress: Progress) -> str:
            gallery.dismiss(samples)
            return "It was left out."

        self._editing.change("Leaving out", work)

    def _enrol_chosen(self) -> None:
        if ear := self.choice.chosen:
            self.choice.choose(None)
            self._enrol(
                [replace(x.sample, side=ear.side, ellipse=ear) for x in self.images.chosen()]
            )

    def _enrol(self, samples: list[Sample]) -> None:
        def work(gallery: Gallery, progress: Progress) -> str:
            report = gallery.enroll(samples, progress=progress)
            return "\n".join([report.summary(), *report.details()[:3]])

        self._editing.change("Enrolling", work)


def _title(missed: MissedImage) -> str:
    sample = missed.sample
    state = "drawn" if sample.ellipse else "choose" if missed.unclear else "no ear"
    return f"{sample.subject} · {sample.image.name} · {state}"
