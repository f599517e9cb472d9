"""One view of the normalised ear: beside it the pinned ear's, and where the two differ."""

from typing import NamedTuple

import cv2
import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QComboBox, QWidget

from earlab.core.arrays import Array, Image, Points
from earlab.core.describe import DESCRIPTORS, CodeMap, Descriptor, parse_descriptor
from earlab.core.describe.colours import colour_codes
from earlab.core.describe.difference import hellinger_distances, local_histograms
from earlab.core.geometry import Box, Ellipse, transform_points
from earlab.core.imaging.load import to_grey
from earlab.core.normalize import normalize, region_to_image
from earlab.core.prepare import prepare
from earlab.core.progress import Progress
from earlab.gui.pages.inspect.histogram import Histogram
from earlab.gui.state.jobs import Jobs
from earlab.gui.widgets.basic import ElidedLabel, Heading, chooser, column, row, tooltip
from earlab.gui.widgets.canvas import Canvas, Layer, Pointer, draw_line
from earlab.gui.widgets.theme import WHITE, YELLOW

Pixel = tuple[int, int]
"""``(x, y)`` in a map."""

_CLICK_PX = 4  # A press that moves further than this pans.
_BLANK, _MOST_OUTSIDE = 128, 0.05
_DIFFERENT = np.array([213, 94, 0], np.uint8)


class ShownRegion(NamedTuple):
    """A normalised ear, and which of its pixels lie outside the photo."""

    pixels: Image
    outside: Array | None = None

    @classmethod
    def cut(cls, photo: Image, ellipse: Ellipse) -> "ShownRegion":
        """Normalise an ear."""
        pixels = normalize(photo, ellipse, blank=True)
        to_region = cv2.invertAffineTransform(region_to_image(ellipse, *pixels.shape[1::-1]))
        corners = transform_points(to_region, Box(0, 0, *photo.shape[1::-1]).corners())
        inside = np.zeros(pixels.shape[:2], np.uint8)
        cv2.fillConvexPoly(inside, np.rint(corners - 0.5).astype(np.int32), 1)
        return cls(pixels, None if inside.all() else inside == 0)

    def mirrored(self) -> "ShownRegion":
        """Return it as the other side's ear would look."""
        outside = None if self.outside is None else self.outside[:, ::-1]
        return ShownRegion(self.pixels[:, ::-1].copy(), outside)

    def prepared(self) -> "ShownRegion":
        """Return it as the strip layout prepares it."""
        return ShownRegion(prepare(self.pixels), self.outside)

    def in_photo(self, grid: tuple[int, ...]) -> Array:
        """Say of each window of a ``(rows, cols)`` grid whether it lies in the photo."""
        if self.outside is None:
            return np.ones(grid, bool)
        # A window is two cells across, and overlaps the next by one.
        size = grid[1] + 1, grid[0] + 1
        cells = cv2.resize(self.outside.astype(np.float32), size, interpolation=cv2.INTER_AREA)
        shares = (cells[1:, 1:] + cells[:-1, 1:] + cells[1:, :-1] + cells[:-1, :-1]) / 4
        seen: Array = shares < _MOST_OUTSIDE
        return seen

    def histogram(self, codes: CodeMap) -> Array:
        """Return the counts of a map's codes, but for those outside the photo."""
        if self.outside is None:
            return codes.histogram()
        weights = ~self.outside * (np.float32(1) if codes.weights is None else codes.weights)
        return np.bincount(codes.codes.ravel(), weights.ravel(), codes.bins)

    def blanked(self, picture: Image) -> Image:
        """Return a picture of this region with nothing where there is no photo."""
        if self.outside is not None:
            picture[self.outside] = _BLANK
        return picture


class PixelPicker(Layer):
    """Marks the pixel under the pointer and the picked one. A click, or Enter, picks."""

    clicked = Signal(object)

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.hovered: Pixel | None = None
        self.picked: Pixel | None = None
        self._pressed_at = self._last_at = np.zeros(2)

    def paint(self, painter: QPainter) -> None:
        for pixel, colour in ((self.picked, WHITE), (self.hovered, YELLOW)):
            if pixel:
                reach = max(self.canvas.scale() / 2, 4)
                centre = self.canvas.to_screen(np.add(pixel, 0.5))
                square = centre + reach * Box(-1, -1, 1, 1).corners()
                draw_line(painter, square, colour, closed=True)

    def press(self, pointer: Pointer) -> bool:
        self._pressed_at = self._last_at = pointer.on_screen
        return True

    def drag(self, pointer: Pointer) -> None:
        self.canvas.pan_by(pointer.on_screen - self._last_at)
        self._last_at = pointer.on_screen

    def release(self, pointer: Pointer) -> None:
        if np.abs(pointer.on_screen - self._pressed_at).max() < _CLICK_PX:
            self.clicked.emit(pointer.at)

    def key(self, event: QKeyEvent) -> bool:
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            return False
        self.clicked.emit(self.canvas.to_image(self.canvas.middle()))
        return True


class ViewTile(QWidget):
    """A title over three canvases. The last two show only while an ear is pinned."""

    def __init__(self, title: str, about: str, smooth: bool = True) -> None:
        super().__init__()
        self.title = title
        self.canvas, self.pinned_canvas = Canvas(smooth), Canvas(smooth)
        self.difference_canvas = Canvas()
        self.canvases = self.canvas, self.pinned_canvas, self.difference_canvas
        names = title, f"{title}, pinned ear", f"{title}, difference"
        for canvas, name in zip(self.canvases, names, strict=True):
            canvas.setAccessibleName(name)
        heading, self.readout = Heading(title), ElidedLabel(tone="muted")
        heading.setMinimumHeight(self.fontMetrics().height() + 7)  # As tall as a setting.
        heading.setToolTip(tooltip(about))
        self.heading_row = row(heading, (self.readout, 1))
        self.body = column(self.heading_row, (row(*self.canvases, gap=2), 1), gap=3)
        self.setLayout(self.body)
        self.show_pair(False)

    def show_pair(self, paired: bool) -> None:
        """Make room for the pinned ear, or take it back."""
        self.pinned_canvas.setVisible(paired)
        self.difference_canvas.setVisible(paired)


class _PinnedMap(NamedTuple):
    codes: CodeMap
    histograms: Array


class MapTile(ViewTile):
    """One descriptor's code map and histogram, with its settings.

    Parameters
    ----------
    kinds : str
        The names in `DESCRIPTORS` whose presets are offered. The first gives the title.
    """

    changed = Signal()
    """The descriptor is another one."""
    pixel_picked = Signal()

    def __init__(self, jobs: Jobs, *kinds: str) -> None:
        title = DESCRIPTORS[kinds[0]].title
        about = f"Used by the methods {kinds[0]}-svm, {kinds[0]}-lda and so on, not by the default"
        super().__init__(title, about, smooth=False)
        self._jobs = jobs
        self.descriptor: Descriptor | None = None
        self.grey: Image | None = None
        self.code_map: CodeMap | None = None
        self.distances: Array | None = None
        self._palette = np.zeros((0, 3), np.uint8)
        self._region: ShownRegion | None = None
        self._pinned_region: ShownRegion | None = None
        self._pinned: _PinnedMap | None = None
        self.picker, self.histogram = PixelPicker(self.canvas), Histogram(title)
        self.setting = _preset_chooser(title, kinds)
        self.heading_row.addWidget(self.setting)
        self.body.addWidget(self.histogram)
        self.setting.currentIndexChanged.connect(self.prepare)
        self.picker.clicked.connect(self._pick_pixel)
        self.histogram.picked_changed.connect(self._draw)

    def prepare(self) -> None:
        """Take up the settings. Kernels may have to load or compile, so this is a job."""
        name = self.setting.currentData()

        def work(progress: Progress) -> tuple[Descriptor, Image]:
            descriptor = parse_descriptor(name)
            descriptor.code_map(np.zeros((32, 32), np.uint8)).histogram()
            return descriptor, descriptor.palette()

        def done(made: tuple[Descriptor, Image]) -> None:
            self.descriptor, self._palette = made
            self.histogram.code_colours, self.histogram.picked = self._palette, None
            self._pinned = None
            self.show_regions(self._region, self._pinned_region)
            self.changed.emit()

        self._jobs.start(work, done, lane=self)

    def show_regions(self, region: ShownRegion | None, pinned: ShownRegion | None) -> None:
        """Show the codes of a region, and of the pinned one."""
        if pinned is not self._pinned_region:
            self._pinned = None
        self._region, self._pinned_region = region, pinned
        self.grey = grey = to_grey(region.pixels) if region else None
        self.code_map = self.distances = None
        self.canvas.placeholder = "" if grey is None else "Preparing…"
        if self.descriptor and grey is not None:
            self.code_map = self.descriptor.code_map(grey)
        if self.descriptor and pinned is not None and not self._pinned:
            codes = self.descriptor.code_map(pinned.pixels)
            self._pinned = _PinnedMap(codes, local_histograms(codes))
        difference = None
        if self.code_map and self._pinned and grey is not None and region and pinned:
            own = local_histograms(self.code_map)
            self.distances = hellinger_distances(own, self._pinned.histograms)
            for each in (region, pinned):
                self.distances[~each.in_photo(self.distances.shape)] = np.nan
            if np.isnan(self.distances).all():
                self.distances = None
            else:
                difference = region.blanked(difference_picture(grey, self.distances))
        self.difference_canvas.set_image(difference, keep_view=True)
        self.histogram.counts = (
            region.histogram(self.code_map) if region and self.code_map else None
        )
        self._draw()

    def point_at(self, point: Points | None) -> None:
        """Mark a pixel, and give its code."""
        pixel = self.picker.hovered = self._pixel_at(point)
        code = int(self.code_map.codes[pixel[1], pixel[0]]) if pixel and self.code_map else None
        self.histogram.hovered_code = code
        self.readout.setText(self._summary() if code is None else str(code))
        self.canvas.update()
        self.histogram.update()

    def _summary(self) -> str:
        if picked := self.histogram.picked:
            return f"{picked[0]}–{picked[-1]}" if len(picked) > 1 else f"only {picked[0]}"
        return "" if self.distances is None else f"distance {np.nanmean(self.distances):.2f}"

    def _draw(self) -> None:
        palette = self._palette
        if picked := self.histogram.picked:
            palette = palette // 6
            palette[picked.start : picked.stop] = (240, 228, 66)
        pinned = self._pinned.codes if self._pinned else None
        for canvas, codes, region in (
            (self.canvas, self.code_map, self._region),
            (self.pinned_canvas, pinned, self._pinned_region),
        ):
            picture = region.blanked(colour_codes(codes, palette)) if codes and region else None
            canvas.set_image(picture, keep_view=True)
        self.point_at(None)

    def _pick_pixel(self, point: Points) -> None:
        self.picker.picked = self._pixel_at(point)
        self.canvas.update()
        self.pixel_picked.emit()

    def _pixel_at(self, point: Points | None) -> Pixel | None:
        if point is None or self.code_map is None:
            return None
        x, y = np.floor(point).astype(int).tolist()
        height, width = self.code_map.codes.shape
        return (x, y) if 0 <= x < width and 0 <= y < height else None


def difference_picture(grey: Image, distances: Array, relative: bool = True) -> Image:
    """Return a grey region, tinted most where a grid of distances over it is largest.

    The tint runs from the least distance to the greatest or, unless `relative`, from 0 to 1.
    """
    low, high = (np.nanmin(distances), np.nanmax(distances)) if relative else (0, 1)
    # Like ears are not tinted for noise, and a NaN is not tinted at all.
    shares = np.nan_to_num((distances - low) / max(high - low, 0.05))
    tint = cv2.resize(np.float32(0.85) * shares.astype(np.float32) ** 2, grey.shape[::-1])
    under = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    over = np.broadcast_to(_DIFFERENT, under.shape).copy()
    return cv2.blendLinear(over, under, tint, 1 - tint)


def _preset_chooser(title: str, kinds: tuple[str, ...]) -> QComboBox:
    choices = {}
    for kind in kinds:
        prefix = "" if kind == kinds[0] else f"{DESCRIPTORS[kind].title} "
        for preset in DESCRIPTORS[kind].presets:
            choices[f"{prefix}{preset}"] = f"{kind}:{preset}"
    box = chooser(f"{title}: settings, as in the method's name", choices)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(4)
    box.view().setMinimumWidth(110)
    box.setStyleSheet("padding: 1px 4px")
    return box
