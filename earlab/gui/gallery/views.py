"""The two kinds of list in the gallery's dialog: names, and enrolled ears as pictures."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from earlab.core.imaging.warp import fit_within
from earlab.core.locate import is_doubtful
from earlab.core.progress import Progress, Step
from earlab.gui.gallery.editing import Editing
from earlab.gui.widgets.basic import to_qimage, tooltip
from earlab.workspace.gallery import Gallery, GalleryEntry
from earlab.workspace.gallery.records import PhotoState, photo_notice

MOST_ROWS, MOST_EARS = 1000, 120
_HEIGHT, _MARGIN = 180, 1.35


class _Tile(NamedTuple):
    entry: GalleryEntry
    picture: QImage
    state: PhotoState


class ValueList(QListWidget):
    """A list whose rows stand for values."""

    def __init__(self, name: str, several: bool = False) -> None:
        super().__init__()
        self.values: list[Any] = []
        self.setAccessibleName(name)
        self.setUniformItemSizes(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        if several:
            self.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)

    def chosen(self) -> list[Any]:
        """Return the values of the selected rows, from the top."""
        return [self.values[at] for at in sorted(index.row() for index in self.selectedIndexes())]

    def fill(self, rows: Iterable[tuple[Any, str]], select: Any = None) -> None:
        """Show values, each with its words, and select one of them or else the first."""
        self.clear()
        pairs = list(rows)
        self.values = [value for value, _ in pairs]
        self.addItems([words for _, words in pairs])
        self.setCurrentRow(self.values.index(select) if select in self.values else 0)


class EarGrid(ValueList):
    """Enrolled ears, upright. Activating one opens its photo."""

    def __init__(self, editing: Editing) -> None:
        super().__init__("Enrolled ears", several=True)
        self._editing = editing
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setMovement(QListWidget.Movement.Static)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setUniformItemSizes(False)
        self.setIconSize(QSize(128, _HEIGHT))
        self.setGridSize(QSize(144, _HEIGHT + 20 + 2 * self.fontMetrics().lineSpacing()))
        self.itemActivated.connect(lambda item: editing.show_entry(self.values[self.row(item)]))

    def load(self, entries: Callable[[Gallery], Sequence[GalleryEntry]]) -> None:
        """Show the first `MOST_EARS` of the entries that the function reads."""
        height = round(_HEIGHT * self.devicePixelRatioF())

        def work(gallery: Gallery, progress: Progress) -> list[_Tile]:
            pictures: list[_Tile] = []
            for entry in entries(gallery)[:MOST_EARS]:
                progress(Step("Reading pictures", len(pictures), 0))
                region = gallery.picture(entry).region(height, _MARGIN)
                picture = to_qimage(fit_within(region, height))
                pictures.append(_Tile(entry, picture, gallery.photo_state(entry)))
            return pictures

        self._editing.read(("gallery ears", id(self)), work, self._show)

    def _show(self, pictures: list[_Tile]) -> None:
        self.clear()
        self.values = [tile.entry for tile in pictures]
        several = len({entry.subject for entry in self.values}) > 1
        for entry, picture, state in pictures:
            pixmap, icon = QPixmap.fromImage(picture), QIcon()
            for mode in (QIcon.Mode.Normal, QIcon.Mode.Selected):  # Qt would tint a selected ear.
                icon.addPixmap(pixmap, mode)
            side = f"{entry.side.capitalize()} ear" if entry.side else "Whole image"
            if entry.ear and is_doubtful(entry.ear):
                side += ", doubtful fit"
            who = f"{entry.subject} · {side}" if several else side
            photo = entry.image.name if state == "unchanged" else f"Photo {state}"
            item = QListWidgetItem(icon, f"{who}\n{photo}", self)
            advice = photo_notice(state) or "Double-click to open the photo"
            item.setToolTip(tooltip(f"{entry.image}\n{advice}."))
            item.setSizeHint(self.gridSize() - QSize(4, 4))
