"""The columns in which tables keep an upright box."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from earlab.core.errors import EarLabError
from earlab.core.geometry import Box
from earlab.workspace.formats.common.ellipses import refuse_fractions
from earlab.workspace.formats.common.table import Numbers, bare_key
from earlab.workspace.formats.common.text import BLANKS

Layout = Literal["corners", "corner and size", "centre and size"]

_SIZES = ("w h", "width height")
_LAYOUTS: dict[Layout, Sequence[str]] = {
    "corners": ("xmin ymin xmax ymax", "x0 y0 x1 y1", "x1 y1 x2 y2", "left top right bottom"),
    "corner and size": [
        f"{corner} {size}" for corner in ("x y", "left top", "xmin ymin") for size in _SIZES
    ],
    "centre and size": [
        f"{centre} {size}"
        for centre in ("xcenter ycenter", "centerx centery", "xcentre ycentre", "xc yc", "cx cy")
        for size in _SIZES
    ],
}
_PREFIXES = ("ear", "bbox", "box", "")


class BoxColumns(NamedTuple):
    """Four columns that hold a box, and how."""

    names: list[str]
    layout: Layout

    def read(self, row: Mapping[str, str], numbers: Numbers) -> Box | None:
        """Return a row's box, or None if its cells are empty."""
        given = [name for name in self.names if row[name].casefold() not in BLANKS]
        if not given:
            return None
        if lacking := [name for name in self.names if name not in given]:
            raise EarLabError(f"the box has {given[0]} but no {', '.join(lacking)}")
        x, y, third, fourth = values = [numbers.read(row[name], name) for name in self.names]
        if not any(values):
            return None
        refuse_fractions(values)
        if self.layout == "centre and size":
            x, y = x - third / 2, y - fourth / 2
        box = Box(*values) if self.layout == "corners" else Box(x, y, x + third, y + fourth)
        if box.right <= box.left or box.bottom <= box.top:
            raise EarLabError(f"the box in {', '.join(self.names)} has no area")
        return box


def find_box_columns(columns: Sequence[str]) -> BoxColumns | None:
    """Return a table's box, under names such as ``xmin`` or ``bbox_x``."""
    by_key = {bare_key(column): column for column in columns}
    if "semimajor" in by_key:
        by_key.pop("cx", None)  # It is the ellipse's.
    if "x3" in by_key:
        by_key.pop("x1", None)  # They are a polygon's.
    for prefix in _PREFIXES:
        for layout, spellings in _LAYOUTS.items():
            for spelling in spellings:
                keys = [prefix + key for key in spelling.split()]
                if all(key in by_key for key in keys):
                    return BoxColumns([by_key[key] for key in keys], layout)
    return None
