"""A contact sheet of any length, which reads only the images in sight."""

from collections import OrderedDict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QRect, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea

from earlab.core.errors import FileError
from earlab.core.geometry import Ellipse
from earlab.core.imaging.load import image_size, load_image
from earlab.core.progress import Progress, Step
from earlab.gui.pages.annotate.tiles import MARGIN, Outline, draw_outlines, ear_picture
from earlab.gui.state.jobs import Jobs
from earlab.gui.widgets.theme import GAP, Tone, colour, colours

_WIDTH, _HEIGHT, _CAPTION, _KEPT = 112, 150, 38, 600
_CELL_HEIGHT = _HEIGHT + _CAPTION + GAP

Key = tuple[str, Ellipse]


class SheetTile(NamedTuple):
    """An image's label, cut out by the first of its outlines."""

    image_id: int
    label: int
    location: str
    outlines: list[Outline]
    remark: str
    tone: Tone = "muted"

    @property
    def key(self) -> Key:
        """What its picture depends on."""
        return self.location, self.outlines[0][0]


class ContactSheet(QAbstractScrollArea):
    """A click, or Enter, opens a tile."""

    opened = Signal(object)

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self.tiles: Sequence[SheetTile] = ()
        self.current = 0
        self.pictures: OrderedDict[Key, QImage] = OrderedDict()
        self._jobs = jobs
        self._wanted = QTimer(self, singleShot=True, interval=20)
        self._wanted.timeout.connect(self._load)
        self._loading: set[Key] = set()
        self.setAccessibleName("Contact sheet")
        self.setFrameShape(QAbstractScrollArea.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().setSingleStep(_CELL_HEIGHT // 6)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)

    def set_tiles(self, tiles: Sequence[SheetTile], keep_place: bool) -> None:
        """Show other tiles."""
        self.tiles, self._loading = tiles, set()
        self._measure()
        self._go_to(self.current if keep_place else 0)

    def frame_of(self, index: int) -> QRect:
        """Return where a tile's picture is in the viewport."""
        line, place = divmod(index, self._columns())
        step = self.viewport().width() / self._columns()
        top = line * _CELL_HEIGHT + GAP - self.verticalScrollBar().value()
        return QRect(round((place + 0.5) * step - _WIDTH / 2), top, _WIDTH, _HEIGHT)

    def open_current(self) -> None:
        """Open the tile that the keys are on."""
        if self.tiles:
            self.opened.emit(self.tiles[self.current])

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), QColor(colours().window))
            for index in self._in_sight():
                self._paint_tile(painter, index)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._measure()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for index in self._in_sight() if event.button() == Qt.MouseButton.LeftButton else ():
            if (
                self.frame_of(index)
                .adjusted(0, 0, 0, _CAPTION)
                .contains(event.position().toPoint())
            ):
                self.current = index
                self.open_current()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            event.setAccepted(event.key() in (Qt.Key.Key_PageUp, Qt.Key.Key_PageDown))
            return event.isAccepted()  # Here they scroll, rather than change the image.
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        page = self._columns() * max(1, self.viewport().height() // _CELL_HEIGHT)
        steps: dict[int, int] = {
            Qt.Key.Key_Left: -1,
            Qt.Key.Key_Right: 1,
            Qt.Key.Key_Up: -self._columns(),
            Qt.Key.Key_Down: self._columns(),
            Qt.Key.Key_PageUp: -page,
            Qt.Key.Key_PageDown: page,
            Qt.Key.Key_Home: -len(self.tiles),
            Qt.Key.Key_End: len(self.tiles),
        }
        if event.key() in steps:
            self._go_to(self.current + steps[event.key()])
        else:
            super().keyPressEvent(event)

    def _columns(self) -> int:
        return max(1, self.viewport().width() // (_WIDTH + GAP))

    def _in_sight(self) -> range:
        top, columns = self.verticalScrollBar().value(), self._columns()
        last = (top + self.viewport().height()) // _CELL_HEIGHT + 1
        return range(top // _CELL_HEIGHT * columns, min(last * columns, len(self.tiles)))

    def _measure(self) -> None:
        lines, height = -(-len(self.tiles) // self._columns()), self.viewport().height()
        self.verticalScrollBar().setRange(0, max(0, lines * _CELL_HEIGHT + GAP - height))
        self.verticalScrollBar().setPageStep(height)

    def _go_to(self, index: int) -> None:
        self.current = max(0, min(index, len(self.tiles) - 1))
        top, bar = self.current // self._columns() * _CELL_HEIGHT, self.verticalScrollBar()
        bar.setValue(
            min(top, max(bar.value(), top + _CELL_HEIGHT + GAP - self.viewport().height()))
        )
        self.viewport().update()

    def _paint_tile(self, painter: QPainter, index: int) -> None:
        tile, frame = self.tiles[index], self.frame_of(index)
        remark, tone = tile.remark, tile.tone
        if (picture := self.pictures.get(tile.key)) is not None and not picture.isNull():
            painter.drawImage(frame, picture)
            draw_outlines(painter, QRectF(frame), tile.outlines[0][0], tile.outlines)
        else:
            painter.fillRect(frame, QColor(colours().stage))
            if picture is not None:
                remark, tone = "Cannot be read", "error"
            elif tile.key not in self._loading and not self._wanted.isActive():
                self._wanted.start()
        if index == self.current:
            painter.setPen(QPen(colour("accent"), 2))
            painter.drawRect(frame.adjusted(-2, -2, 2, 2))
        metrics = painter.fontMetrics()
        lines = (Path(tile.location).stem, colour("text")), (remark, colour(tone))
        for line, (text, pen) in enumerate(lines, 1):
            painter.setPen(pen)
            text = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, _WIDTH)
            painter.drawText(frame.left(), frame.bottom() + 2 + line * metrics.height(), text)

    def _load(self) -> None:
        keys = [key for i in self._in_sight() if (key := self.tiles[i].key) not in self.pictures]
        self._loading, ratio = set(keys), self.devicePixelRatioF()

        def work(progress: Progress) -> None:
            for count, key in enumerate(keys):
                progress(Step("Reading ears", count, len(keys)))
                self._jobs.post(partial(self._keep, key, _picture(*key, ratio)))

        self._jobs.start(work, lane=self)

    def _keep(self, key: Key, picture: QImage) -> None:
        self.pictures[key] = picture
        self._loading.discard(key)
        if len(self.pictures) > _KEPT:
            self.pictures.popitem(last=False)
        self.viewport().update()


def _picture(location: str, ear: Ellipse, ratio: float) -> QImage:
    """Return a tile's picture, from no more of the file's detail than it needs."""
    try:
        size = image_size(location)
        needed = min(size) * _HEIGHT * ratio / (2 * MARGIN * ear.semi_major)
        image = load_image(location, at_least=max(1, round(needed)))
    except FileError:
        return QImage()
    ear = ear.transformed(image.shape[1] / size[0] * np.eye(2, 3))
    return ear_picture(image, ear, round(_WIDTH * ratio), round(_HEIGHT * ratio))
