"""The normalised ear, the default matcher's view and the code maps, side by side."""

import math

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from earlab.core.describe import DESCRIPTORS
from earlab.gui.pages.inspect.matcher_tile import MatcherTile
from earlab.gui.pages.inspect.tiles import MapTile, ShownRegion, ViewTile
from earlab.gui.state.jobs import Jobs
from earlab.gui.widgets.canvas import link_views
from earlab.gui.widgets.theme import GAP

_SHARED_TILES = {"ulbp": ("ulbp", "lbp"), "lbp": ()}  # Two names of one descriptor.


class Maps(QWidget):
    """The tiles, zoomed and pointed at together."""

    pixel_picked = Signal(object)
    """The `MapTile` in which the user picked a pixel."""

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self.ear = ViewTile("Ear", "The ellipse's rectangle, upright, from which the maps are made")
        self.ear.difference_canvas.placeholder = "Orange marks where the two differ most"
        self.matcher = MatcherTile(jobs)
        groups = [_SHARED_TILES.get(name, (name,)) for name in DESCRIPTORS]
        tiles = [MapTile(jobs, *kinds) for kinds in groups if kinds]
        self.maps = {tile.title: tile for tile in tiles}
        self.tiles: list[ViewTile] = [self.ear, self.matcher, *tiles]
        self._pinned: ShownRegion | None = None
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(GAP)
        self._arrange(paired=False)
        link_views(*(canvas for tile in (self.ear, *tiles) for canvas in tile.canvases))
        for tile in tiles:
            tile.pixel_picked.connect(lambda tile=tile: self.pick_in(tile))
            for other in (self.ear, *tiles):
                other.canvas.hovered.connect(tile.point_at)

    def prepare(self) -> None:
        """Get the descriptors ready."""
        for tile in self.maps.values():
            tile.prepare()

    def pin_region(self, region: ShownRegion | None, prepared: bool) -> None:
        """Keep a second normalised ear, for `show_region` to show beside each one; None unpins."""
        if (region is None) != (self._pinned is None):
            self._arrange(paired=region is not None)
        self._pinned = region.prepared() if region and prepared else region
        self.ear.pinned_canvas.set_image(
            self._pinned.pixels if self._pinned else None, keep_view=True
        )

    def show_region(self, region: ShownRegion | None, prepared: bool = False) -> None:
        """Show a normalised ear and its maps, as it is or as the strip layout prepares it."""
        if region and prepared:
            region = region.prepared()
        self.ear.canvas.set_image(region.pixels if region else None, keep_view=True)
        for tile in self.maps.values():
            tile.show_regions(region, self._pinned)

    def pick_in(self, picked: MapTile | None) -> None:
        """Drop the picked pixel of every tile but one."""
        for tile in self.maps.values():
            if tile is not picked:
                tile.picker.picked = None
                tile.canvas.update()
        if picked:
            self.pixel_picked.emit(picked)

    def _arrange(self, paired: bool) -> None:
        columns = 2 if paired else 3
        for place, tile in enumerate(self.tiles):
            self._grid.removeWidget(tile)
            self._grid.addWidget(tile, *divmod(place, columns))
            tile.show_pair(paired)
        rows = math.ceil(len(self.tiles) / columns)
        for index in range(self._grid.rowCount()):
            self._grid.setRowStretch(index, int(index < rows))
        for index in range(self._grid.columnCount()):
            self._grid.setColumnStretch(index, int(index < columns))
