"""One side of a quick look: its images, and which of them is on show."""

from dataclasses import replace
from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QMenu, QPushButton, QWidget

from earlab.core.geometry import Ear
from earlab.core.locate import is_doubtful
from earlab.core.sample import Sample
from earlab.gui.widgets.basic import Heading, button, column, row, tooltip
from earlab.gui.widgets.pair import ShownEar
from earlab.gui.widgets.theme import colours

_ROWS_SHOWN = 4


class SetImage(NamedTuple):
    """One image of a side.

    Attributes
    ----------
    sample : Sample
    shown : ShownEar
    found : tuple of Ear
        The ears to choose from, where none is plainly the subject's.
    problem : str
        Why it has no ear, if it has none.
    enlarged : float
        How many times as tall the pixels are as they were recorded.
    """

    sample: Sample
    shown: ShownEar
    found: tuple[Ear, ...] = ()
    problem: str = ""
    enlarged: float = 1.0

    def with_ear(self, ear: Ear) -> "SetImage":
        """Return the same image with an ear that the user chose or drew."""
        sample = replace(self.sample, side=ear.side, ellipse=ear)
        return SetImage(sample, self.shown._replace(ear=ear), enlarged=self.enlarged)


class ImageSet(QWidget):
    """A list of images that all show one person. Its signals say whether to add or to replace."""

    current_wanted = Signal(bool)
    files_wanted = Signal(bool)
    shown_changed = Signal()
    image_removed = Signal()

    def __init__(self, title: str) -> None:
        super().__init__()
        self.images: list[SetImage] = []
        self.list = QListWidget()
        self.list.setAccessibleName(f"{title} images")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.list.currentRowChanged.connect(self.shown_changed)
        self.remove_button = button("Remove", self._remove, "Take the chosen image off this side")
        self.remove_button.setStyleSheet("padding: 0 8px")
        self.add_button = QPushButton("Add")
        self.add_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.add_button.setToolTip("Add more images of the same person, of either ear")
        menu = QMenu(self.add_button)
        menu.addAction("The current image", lambda: self.current_wanted.emit(True))
        menu.addAction("Files…", lambda: self.files_wanted.emit(True))
        self.add_button.setMenu(menu)
        buttons = (
            button("Current image", lambda: self.current_wanted.emit(False)),
            button("Open…", lambda: self.files_wanted.emit(False), "One image, or several"),
            self.add_button,
        )
        top = row(Heading(title), None, self.remove_button)
        self.setLayout(column(top, self.list, row(*buttons, None, gap=4), gap=4))
        self.set_images([])

    @property
    def shown(self) -> SetImage | None:
        """The image on show."""
        return self.images[max(self.list.currentRow(), 0)] if self.images else None

    def in_order(self) -> list[SetImage]:
        """Return the images, with the one on show first."""
        return sorted(self.images, key=lambda image: image is not self.shown)

    def set_images(self, images: list[SetImage], shown: int | None = None) -> None:
        """Replace the images, and show the one at `shown`, or the same place as before."""
        place = max(self.list.currentRow(), 0) if shown is None else shown
        self.images = images
        self.list.blockSignals(True)
        self.list.clear()
        for image in images:
            self.list.addItem(_item(image))
        self.list.setCurrentRow(min(place, len(images) - 1))
        self.list.blockSignals(False)
        rows = min(len(images), _ROWS_SHOWN)
        self.list.setFixedHeight(rows * max(self.list.sizeHintForRow(0), 0) + 6)
        self.list.setVisible(bool(images))
        self.add_button.setEnabled(bool(images))
        self.remove_button.setVisible(len(images) > 1)

    def _remove(self) -> None:
        self.set_images([image for image in self.images if image is not self.shown])
        self.image_removed.emit()


def _item(image: SetImage) -> QListWidgetItem:
    ear, subject = image.shown.ear, image.sample.subject
    name = f"{subject}: {image.shown.name}" if subject else image.shown.name
    words = f"{ear.side} ear, {2 * ear.semi_major / image.enlarged:.0f} px" if ear else "no ear"
    item = QListWidgetItem(f"{name} ({words})")
    item.setToolTip(tooltip(image.problem or name))
    if not ear or is_doubtful(ear):
        item.setForeground(QColor(colours().warning))
    return item
