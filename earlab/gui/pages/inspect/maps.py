"""The normalised ear and its code maps, side by side."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtCore import QRectF, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QComboBox, QGridLayout, QWidget

from earlab.core.arrays import Array, Image, Points
from earlab.core.geometry import Box
from earlab.core.imaging.load import to_grey
from earlab.core.prepare import prepare
from earlab.core.progress import Progress
from earlab.gui.state.jobs import Jobs
from earlab.gui.widgets.basic import ElidedLabel, Heading, chooser, column, row, to_qimage
from earlab.gui.widgets.canvas import Canvas, Layer, draw_line, link_views
from earlab.gui.widgets.theme import GAP, MARGIN, YELLOW, colours

if TYPE_CHECKING:
    from earlab.core.describe import CodeMap, Descriptor

_MOST_BARS, _HISTOGRAM_HEIGHT = 64, 30
_CIRCLES = {"8, 1": "8,1", "8, 2": "8,2", "8, 3": "8,3", "16, 2": "16,2"}


class _Marker(Layer):
    pixel: tuple[int, int] | None = None

    def paint(self, painter: QPainter) -> None:
        if self.pixel:
            reach = max(self.canvas.scale() / 2, 4)
            centre = self.canvas.to_screen(np.add(self.pixel, 0.5))
            draw_line(painter, centre + reach * Box(-1, -1, 1, 1).corners(), YELLOW, closed=True)


class Histogram(QWidget):
    """How often each code occurs, with the one under the pointer picked out."""

    def __init__(self) -> None:
        super().__init__()
        self.counts: Array | None = None
        self.code: int | None = None
        self.setFixedHeight(_HISTOGRAM_HEIGHT)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.counts is None:
            return
        bins, ratio = len(self.counts), self.devicePixelRatioF()
        starts = np.linspace(0, bins, min(bins, _MOST_BARS), endpoint=False).astype(int)
        bars = np.sqrt(np.add.reduceat(self.counts, starts))  # A few codes would dwarf the rest.
        width, height = round(self.width() * ratio), round(self.height() * ratio)
        bar_at = np.arange(width) * len(bars) // width
        tops = np.floor((1 - bars / (bars.max() or 1)) * (height - 1))
        pixels = np.empty((height, width, 4), np.uint8)
        pixels[..., :3] = QColor(colours().faint).getRgb()[:3]  # type: ignore[index]
        pixels[..., 3] = (np.arange(height)[:, None] >= tops[bar_at]) * np.uint8(255)
        if self.code is not None:
            bar = np.searchsorted(starts, self.code, "right") - 1
            pixels[:, bar_at == bar, :3] = QColor(colours().accent).getRgb()[:3]  # type: ignore[index]
        with QPainter(self) as painter:
            painter.drawImage(QRectF(self.rect()), to_qimage(pixels))


class Tile(QWidget):
    """A picture with its title, settings and histogram."""

    def __init__(self, title: str, *settings: QComboBox, smooth: bool = False) -> None:
        super().__init__()
        self.canvas, self.histogram, self.settings = Canvas(smooth), Histogram(), settings
        self.canvas.setAccessibleName(title)
        self.readout, self._marker = ElidedLabel(tone="muted"), _Marker(self.canvas)
        self.codes: Array | None = None
        heading, choices = row(Heading(title), (self.readout, 1)), row(*settings, gap=4)
        self.setLayout(column(heading, (self.canvas, 1), self.histogram, choices, gap=4))

    def show_codes(self, picture: Image | None, codes: Array | None, counts: Array | None) -> None:
        """Show a picture, the code of each of its pixels, and their counts."""
        self.codes, self.histogram.counts = codes, counts
        self.canvas.set_image(picture, keep_view=True)
        self.point_at(None)

    def point_at(self, point: Points | None) -> None:
        """Mark a pixel, and give its code."""
        self._marker.pixel = self.histogram.code = None
        if point is not None and self.codes is not None:
            x, y = np.floor(point).astype(int).tolist()
            if 0 <= y < self.codes.shape[0] and 0 <= x < self.codes.shape[1]:
                self._marker.pixel, self.histogram.code = (x, y), int(self.codes[y, x])
        self.readout.setText("" if self.histogram.code is None else str(self.histogram.code))
        self.canvas.update()
        self.histogram.update()


class MapTile(Tile):
    """One descriptor. `name` turns its settings' values into text for `parse_descriptor`."""

    ready = Signal()

    def __init__(self, jobs: Jobs, title: str, name: Callable[..., str], *settings: QComboBox):
        super().__init__(title, *settings)
        self._jobs, self._name = jobs, name
        self.descriptor: Descriptor | None = None
        for setting in settings:
            setting.currentIndexChanged.connect(self.prepare)

    def prepare(self) -> None:
        """Take up the settings. Kernels may have to load or compile, so this is a job."""
        name = self._name(*(setting.currentData() for setting in self.settings))

        def work(progress: Progress) -> "Descriptor":
            from earlab.core.describe import parse_descriptor

            descriptor = parse_descriptor(name)
            _parts(descriptor.code_map(np.zeros((32, 32), np.uint8)))
            return descriptor

        def done(descriptor: "Descriptor") -> None:
            self.descriptor = descriptor
            self.ready.emit()

        self._jobs.start(work, done, lane=self)

    def show_region(self, grey: Image | None) -> None:
        """Show a region's codes."""
        self.canvas.placeholder = "" if grey is None else "Preparing…"
        if grey is None or not self.descriptor:
            self.show_codes(None, None, None)
        else:
            self.show_codes(*_parts(self.descriptor.code_map(grey)))


class Maps(QWidget):
    """The tiles, zoomed and pointed at together. The page fills the first cell, `options`."""

    def __init__(self, jobs: Jobs, options: QWidget) -> None:
        super().__init__()
        self._grey: Image | None = None
        self.look = chooser("Before describing", {"As it is": False, "Prepared": True})
        self.look.setToolTip("Prepared: grey, median filtered, and with its contrast stretched")
        self.ear = Tile("Ear", self.look, smooth=True)
        self.maps = {
            title: MapTile(jobs, title, name, *settings)
            for title, name, *settings in _descriptors()
        }
        tiles, grid = [self.ear, *self.maps.values()], QGridLayout(self)
        grid.setContentsMargins(MARGIN, GAP, MARGIN, MARGIN)
        grid.setSpacing(MARGIN)
        for place, widget in enumerate([*tiles[:3], options, *tiles[3:]]):
            grid.addWidget(widget, *divmod(place, 3))
            grid.setColumnStretch(place % 3, 1)
            grid.setRowStretch(place // 3, 1)
        link_views(*(tile.canvas for tile in tiles))
        for tile in tiles:
            for other in tiles:
                tile.canvas.hovered.connect(other.point_at)
        for each in self.maps.values():
            each.ready.connect(lambda each=each: each.show_region(self._grey))

    def prepare(self) -> None:
        """Get the descriptors ready."""
        for tile in self.maps.values():
            tile.prepare()

    def show_region(self, region: Image | None) -> None:
        """Show a normalised ear and its maps."""
        if region is not None and self.look.currentData():
            region = prepare(region)
        grey = self._grey = None if region is None else to_grey(region)
        self.ear.show_codes(
            region, grey, None if grey is None else np.bincount(grey.flat, None, 256)
        )
        for tile in self.maps.values():
            tile.show_region(grey)


def _parts(codes: "CodeMap") -> tuple[Image, Array, Array]:
    return codes.picture(), codes.codes, codes.histogram()


def _numbers(words: str, values: range | tuple[int, ...]) -> Mapping[str, int]:
    return {words.format(value): value for value in values}


def _descriptors() -> list[tuple[Any, ...]]:
    return [
        (
            "LBP",
            "{1}:{0}".format,
            chooser("Neighbours and radius", _CIRCLES),
            chooser("Patterns", {"All": "lbp", "Uniform": "ulbp"}),
        ),
        ("LPQ", "lpq:{}".format, chooser("Radius", _numbers("Radius {}", range(1, 13)), 3)),
        (
            "BSIF",
            "bsif:{},{}".format,
            chooser("Filter size", _numbers("{0}×{0}", range(5, 18, 2)), 15),
            chooser("Bits", _numbers("{} bits", range(5, 13)), 12),
        ),
        (
            "HOG",
            "hog:8,{}".format,
            chooser("Directions", _numbers("{} bins", (4, 6, 9, 12, 18)), 9),
        ),
    ]
