"""The workspace's images as the list shows them: ordered, filtered, each with a status."""

from collections.abc import Iterable, Mapping
from os.path import commonpath, dirname
from typing import NamedTuple

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, Qt, Signal

from earlab.gui.widgets.basic import tooltip
from earlab.gui.widgets.theme import Tone
from earlab.workspace.images import ImageFile

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()


class ImageStatus(NamedTuple):
    """A few words under an image's name. The filter searches them too."""

    text: str
    tone: Tone = "muted"


class ImageListModel(QAbstractListModel):
    """`files` has every image by id; `ids` has the rows, after ordering and filtering."""

    files_changed = Signal()
    statuses_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.files: dict[int, ImageFile] = {}
        self.ids: list[int] = []
        self.statuses: dict[int, ImageStatus] = {}
        self.is_empty = False
        self._order: list[int] = []
        self._among: set[int] | None = None
        self._filter, self._shared = "", 0

    def set_files(self, files: dict[int, ImageFile] | None) -> None:
        """Replace the images; None while they are still being read."""
        self.files, self.is_empty = files or {}, files == {}
        places = [file.location for file in self.files.values()] or [""]
        try:
            self._shared = len(commonpath([dirname(min(places)), dirname(max(places))]))  # noqa: PTH120
        except ValueError:  # They lie on different drives.
            self._shared = 0
        self._arrange()
        self.files_changed.emit()

    def set_order(self, ids: Iterable[int] = ()) -> None:
        """Put these images first, in this order. The rest follow in the order they were added."""
        self._order = list(ids)
        self._arrange()

    def set_filter(self, text: str, among: set[int] | None = None) -> None:
        """Keep the images whose path has this text, or whose status starts with it.

        With `among`, only those images are kept.
        """
        self._filter, self._among = text.strip().casefold(), among
        self._arrange()

    def set_statuses(self, statuses: Mapping[int, ImageStatus], replace: bool = False) -> None:
        """Change some images' status or, with `replace`, all. Rows stay where they are."""
        if replace:
            self.statuses.clear()
        self.statuses.update(statuses)
        self.statuses_changed.emit()

    def row_of(self, image_id: int) -> int | None:
        """Return an image's row, unless it is filtered out."""
        try:
            return self.ids.index(image_id)
        except ValueError:
            return None

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.ids)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        file = self.files[self.ids[index.row()]]
        if role == Qt.ItemDataRole.DisplayRole:
            return file.path.name
        return tooltip(file.location) if role == Qt.ItemDataRole.ToolTipRole else None

    def _arrange(self) -> None:
        files, text, none = self.files, self._filter, ImageStatus("")
        ids = list(files)
        if self._order:
            ids = [each for each in dict.fromkeys(self._order + ids) if each in files]
        if self._among is not None:
            ids = [each for each in ids if each in self._among]
        if text:
            ids = [
                each
                for each in ids
                if text in files[each].location[self._shared :].casefold()
                or self.statuses.get(each, none).text.casefold().startswith(text)
            ]
        self.beginResetModel()
        self.ids = ids
        self.endResetModel()
