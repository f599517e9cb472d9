"""A contact sheet of any length, which reads only the images in sight."""

from collections import OrderedDict
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QRect, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QKeyEvent,
    QKeySequence,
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
from earlab.gui.pages.annotate.tiles import MARGIN, Outline, TileMarks, draw_outlines, ear_picture
from earlab.gui.state.jobs import Jobs
from earlab.gui.widgets.canvas import draw_caption
from earlab.gui.widgets.theme import GAP, WHITE, YELLOW, Tone, colour, colours
from earlab.workspace.labels.agreement import EarAgreement

_WIDTH, _HEIGHT, _CAPTION, _KEPT = 112, 150, 38, 600
_CELL_HEIGHT = _HEIGHT + _CAPTION + GAP

Key = tuple[str, Ellipse | None]


class SheetTile(NamedTuple):
    """An image's label, cut out by the first of its outlines. With none, it is the whole photo."""

    image_id: int
    label: int
    location: str
    outlines: list[Outline]
    remark: str
    tone: Tone = "muted"
    badge: str = ""
    agreement: EarAgreement | None = None
    marks: TileMarks | None = None

    @property
    def key(self) -> Key:
        """What its picture depends on."""
        return self.location, self.outlines[0][0] if self.outlines else None


class ContactSheet(QAbstractScrollArea):
    """A click, or Enter, opens a tile. With Shift or Ctrl, clicks and arrows select several."""

    opened = Signal(object)

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self.tiles: list[SheetTile] = []
        self.current = self._anchor = 0
        self.selected: set[int] = set()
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

    def set_tiles(self, tiles: list[SheetTile], keep_place: bool) -> None:
        """Show other tiles. With `keep_place`, the same labels stay selected where they can."""
        chosen = {tile[:2] for tile in self.selected_tiles()} if len(self.selected) > 1 else set()
        self.tiles, self._loading = tiles, set()
        self._measure()
        self.go_to(self.current if keep_place else 0)
        if keep_place and chosen:
            self.selected = {
                i for i, tile in enumerate(tiles) if tile[:2] in chosen
            } or self.selected

    def selected_tiles(self) -> list[SheetTile]:
        """Return the tiles that keys apply to."""
        return [self.tiles[index] for index in sorted(self.selected)]

    def go_to(self, index: int, extend: bool = False) -> None:
        """Bring a tile into sight and select it, or `extend` the selection to it."""
        self.current = max(0, min(index, len(self.tiles) - 1))
        self._anchor = self._anchor if extend else self.current
        first, last = sorted([self._anchor, self.current])
        self.selected = set(range(first, min(last + 1, len(self.tiles))))
        top, bar = self.current // self._columns() * _CELL_HEIGHT, self.verticalScrollBar()
        bar.setValue(
            min(top, max(bar.value(), top + _CELL_HEIGHT + GAP - self.viewport().height()))
        )
        self.viewport().update()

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
        at, modifiers = event.position().toPoint(), event.modifiers()
        hit = [
            i for i in self._in_sight() if self.frame_of(i).adjusted(0, 0, 0, _CAPTION).contains(at)
        ]
        if not hit or event.button() != Qt.MouseButton.LeftButton:
            return
        if modifiers & Qt.KeyboardModifier.ControlModifier:
            before = self.selected
            self.go_to(hit[0])
            self.selected ^= before
        elif modifiers & Qt.KeyboardModifier.ShiftModifier:
            self.go_to(hit[0], extend=True)
        else:
            self.go_to(hit[0])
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
            extend = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self.go_to(self.current + steps[event.key()], extend)
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self.selected = set(range(len(self.tiles)))
            self.viewport().update()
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

    def _paint_tile(self, painter: QPainter, index: int) -> None:
        tile, frame = self.tiles[index], self.frame_of(index)
        remark, tone = tile.remark, tile.tone
        if (picture := self.pictures.get(tile.key)) is not None and not picture.isNull():
            painter.drawImage(frame, picture)
            if tile.outlines:
                draw_outlines(
                    painter, QRectF(frame), tile.outlines[0][0], tile.outlines, tile.marks
                )
        else:
            painter.fillRect(frame, QColor(colours().stage))
            if picture is not None:
                remark, tone = "Cannot be read", "error"
            elif tile.key not in self._loading and not self._wanted.isActive():
                self._wanted.start()
        if tile.badge:
            spot = np.array(
                [frame.center().x(), frame.bottom() - painter.fontMetrics().height() - 6]
            )
            draw_caption(painter, spot, tile.badge, YELLOW if tile.badge.endswith("?") else WHITE)
        if index in self.selected:
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.setPen(QPen(colour("accent"), 3))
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


def _picture(location: str, ear: Ellipse | None, ratio: float) -> QImage:
    """Return a tile's picture, from no more of the file's detail than it needs."""
    try:
        width, height = image_size(location)
        half_height = max(height, width * _HEIGHT / _WIDTH) / 2 / MARGIN
        ear = ear or Ellipse(width / 2, height / 2, half_height, half_height, 0)
        needed = min(width, height) * _HEIGHT * ratio / (2 * MARGIN * ear.semi_major)
        image = load_image(location, at_least=max(1, round(needed)))
    except FileError:
        return QImage()
    ear = ear.transformed(image.shape[1] / width * np.eye(2, 3))
    return ear_picture(image, ear, round(_WIDTH * ratio), round(_HEIGHT * ratio))
