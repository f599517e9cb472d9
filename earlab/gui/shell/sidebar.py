"""The image list, with thumbnails for the rows in sight."""

from collections import OrderedDict
from functools import partial

from PySide6.QtCore import QModelIndex, QRect, QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtWidgets import (
    QHeaderView,
    QLineEdit,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from earlab.core.errors import FileError
from earlab.core.imaging.load import load_image
from earlab.core.imaging.warp import fit_within
from earlab.core.progress import Progress, Step
from earlab.core.wording import counted
from earlab.gui.state.app_state import AppState
from earlab.gui.state.image_list import ImageStatus, Index
from earlab.gui.widgets.basic import ElidedLabel, column, to_qimage
from earlab.gui.widgets.theme import GAP, colour, colours
from earlab.workspace.labels.filters import split_filter

_THUMBNAIL, _ROW, _KEPT = 44, 52, 400
_UNREADABLE = ImageStatus("Cannot be read", "error")


class _Table(QTableView):
    def keyboardSearch(self, search: str) -> None:
        """Do nothing: Qt would read every row's name, and there is the filter for that."""


class Sidebar(QWidget):
    """The filter, the list and its count."""

    def __init__(self, app_state: AppState) -> None:
        super().__init__()
        self._app_state, listing = app_state, app_state.images
        self.thumbnails: OrderedDict[str, QImage] = OrderedDict()
        self.filter = QLineEdit(
            placeholderText="Name, status or field:value", clearButtonEnabled=True
        )
        self.filter.textChanged.connect(self._apply_filter)
        self.filter.setAccessibleName("Filter")
        self.filter.returnPressed.connect(self._take_first)
        # Unlike a list view, a table with rows of one height never visits the rows out of sight.
        self.table = table = _Table()
        table.setShowGrid(False)
        table.setTabKeyNavigation(False)
        table.setAccessibleName("Images")
        table.setStyleSheet("QTableView { background: transparent; border: none; }")
        table.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        table.setSelectionMode(QTableView.SelectionMode.ExtendedSelection)
        table.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        table.verticalHeader().setDefaultSectionSize(_ROW)
        table.horizontalHeader().setStretchLastSection(True)
        table.verticalHeader().hide()
        table.horizontalHeader().hide()
        table.setModel(listing)
        table.setItemDelegate(_Row(self, app_state))
        self._count = ElidedLabel(tone="muted")
        self.setLayout(column(self.filter, (table, 1), self._count, margin=GAP))
        self.setMinimumWidth(170)

        self.wanted = QTimer(self, singleShot=True, interval=30)
        self.wanted.timeout.connect(self._load_thumbnails)
        table.selectionModel().currentChanged.connect(self._pick)
        table.selectionModel().selectionChanged.connect(self._share_selection)
        listing.modelReset.connect(self._follow)
        listing.statuses_changed.connect(table.viewport().update)
        app_state.selection_changed.connect(self._follow)
        app_state.workspace_changed.connect(self.filter.clear)
        app_state.image_changed.connect(self._retry_thumbnail)

    def _apply_filter(self, text: str) -> None:
        """Filter by name and status at once, and by the labels' fields in a job."""
        app_state, (plain, terms) = self._app_state, split_filter(text)
        workspace = app_state.workspace
        if terms:
            app_state.jobs.start(
                lambda _: workspace.labels.find(text),
                partial(app_state.images.set_filter, plain),
                lane=self.filter,
            )
        else:
            app_state.jobs.cancel(self.filter)
            app_state.images.set_filter(plain)

    def _take_first(self) -> None:
        for image_id in self._app_state.images.ids[:1]:
            self._app_state.select(image_id)
            self.table.setFocus()

    def _pick(self, index: QModelIndex) -> None:
        if index.isValid() and self.table.hasFocus():
            self._app_state.select(self._app_state.images.ids[index.row()])

    def _share_selection(self) -> None:
        ids, spans = self._app_state.images.ids, self.table.selectionModel().selection()
        rows = (spans.at(count) for count in range(spans.count()))
        self._app_state.mark(
            [each for span in rows for each in ids[span.top() : span.bottom() + 1]]
        )

    def _follow(self) -> None:
        listing, selected = self._app_state.images, self._app_state.selected
        row = None if selected is None else listing.row_of(selected)
        if row is None:
            self.table.clearSelection()
        elif row != self.table.currentIndex().row():
            flag = self.table.selectionModel().SelectionFlag.ClearAndSelect
            self.table.selectionModel().setCurrentIndex(listing.index(row), flag)
        self._share_selection()  # A reset clears it without a signal.
        place = "" if row is None else f"{row + 1:,} of "
        hidden = len(listing.files) - len(listing.ids)
        rest = f", {hidden:,} hidden" if hidden else ""
        self._count.setText(f"{place}{counted(len(listing.ids), 'image')}{rest}")

    def _retry_thumbnail(self) -> None:
        if (file := self._app_state.current) and self._app_state.pixels is not None:
            known = self.thumbnails.get(file.location)
            if known is not None and known.isNull():
                del self.thumbnails[file.location]

    def _load_thumbnails(self) -> None:
        listing, first = self._app_state.images, max(0, self.table.rowAt(0))
        in_sight = listing.ids[first : first + self.table.height() // _ROW + 2]
        places = [listing.files[each].location for each in in_sight]
        places = [place for place in places if place not in self.thumbnails]
        side, jobs = round(_THUMBNAIL * self.devicePixelRatioF()), self._app_state.jobs

        def work(progress: Progress) -> None:
            for count, place in enumerate(places):
                progress(Step("Thumbnails", count, len(places)))
                if place in self.thumbnails:
                    continue
                try:
                    picture = to_qimage(fit_within(load_image(place, at_least=side), side))
                except FileError:
                    picture = QImage()
                jobs.post(partial(self._keep, place, picture))

        if places:
            jobs.start(work, lane="thumbnails")

    def _keep(self, place: str, picture: QImage) -> None:
        self.thumbnails[place] = picture
        if len(self.thumbnails) > _KEPT:
            self.thumbnails.popitem(last=False)
        self.table.viewport().update()


class _Row(QStyledItemDelegate):
    def __init__(self, sidebar: Sidebar, app_state: AppState) -> None:
        super().__init__(sidebar)
        self._sidebar, self._listing = sidebar, app_state.images

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        file, rect = self._listing.files[self._listing.ids[index.row()]], option.rect
        picture = self._sidebar.thumbnails.get(file.location)
        status = self._listing.statuses.get(file.id) or ImageStatus(file.path.parent.name)
        frame = QRect(rect.left() + 4, rect.top() + 4, _THUMBNAIL, _THUMBNAIL)
        painter.save()
        painter.fillRect(rect, QColor(colours().window))
        painter.setRenderHints(
            QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
        )
        if option.state & QStyle.StateFlag.State_Selected:
            focused = option.state & QStyle.StateFlag.State_HasFocus
            painter.setPen(QColor(colours().accent if focused else colours().selected))
            painter.setBrush(QColor(colours().selected))
            painter.drawRoundedRect(QRectF(rect).adjusted(0.5, 0.5, -0.5, -0.5), 5, 5)
        if picture is None or picture.isNull():
            painter.fillRect(frame, QColor(colours().stage))
            if picture is not None:
                status = _UNREADABLE
            elif not self._sidebar.wanted.isActive():
                self._sidebar.wanted.start()
        else:
            fitted = QRect(frame)
            fitted.setSize(picture.size().scaled(frame.size(), Qt.AspectRatioMode.KeepAspectRatio))
            fitted.moveCenter(frame.center())
            painter.drawImage(fitted, picture)
        left, middle = frame.right() + GAP, rect.center().y()
        for text, tone, baseline in (
            (file.path.name, colour("text"), middle - 3),
            (status.text, colour(status.tone), middle + 2 + option.fontMetrics.ascent()),
        ):
            room, mode = rect.right() - left - 4, Qt.TextElideMode.ElideMiddle
            painter.setPen(tone)
            painter.drawText(left, baseline, option.fontMetrics.elidedText(text, mode, room))
        painter.restore()
