"""poseGt version 2, as the CPR toolbox writes it: a text file for each image."""

import math
from collections.abc import Sequence

from earlab.core.errors import EarLabError
from earlab.core.geometry import Ellipse
from earlab.workspace.formats.common.document import (
    ELLIPSES,
    Document,
    Format,
    ImageEntry,
    Item,
    Writing,
    no_ear_if,
)
from earlab.workspace.formats.common.shape import Shape
from earlab.workspace.formats.common.text import at, row_of_numbers

_HEADER = "% poseGt version=2 m=1"
_UNTOUCHED = [100, 100, 0, 6, -1]


def _read(document: Document) -> list[ImageEntry]:
    (place, header), *rows = list(document.lines()) or [("line 1", "")]
    if header.casefold().split() != _HEADER.casefold().split():
        raise EarLabError(f"{place}: the header should be {_HEADER!r}, not {header[:60]!r}")
    found = []
    for place, line in rows:
        with at(place):
            x, y, turn, scale, aspect = values = row_of_numbers(line, 5)
            if values == _UNTOUCHED:
                document.notes["rows of the labeller's untouched default passed over"] += 1
                continue
            if max(abs(scale), abs(aspect)) > 30:
                raise EarLabError("scale and aspect should be logarithms to the base 2")
            major = 2**scale / 2
            ellipse = Ellipse(x - 0.5, y - 0.5, major, major * 2**aspect, 90 - math.degrees(turn))
            found.append(Shape("", "ellipse", ellipse=ellipse))
    return [ImageEntry(document.path.stem, found, fields=no_ear_if(not rows))]


def _write(items: Sequence[Item], writing: Writing) -> str:
    lines = [_HEADER]
    for ear in filter(None, (label.ellipse for label in items[0].ears)):
        turn = math.radians(math.remainder(90 - ear.angle, 360))
        scale, aspect = math.log2(2 * ear.semi_major), math.log2(ear.semi_minor / ear.semi_major)
        lines.append(
            "".join(f"{x:.6f} " for x in (ear.cx + 0.5, ear.cy + 0.5, turn, scale, aspect))
        )
    return "\n".join(lines) + "\n"


POSEGT = Format(
    "poseGt",
    ".txt",
    lambda document: document.start.casefold().split()[:2] == ["%", "posegt"],
    _read,
    _write,
    ELLIPSES | {"direction"},
    lambda item: f"{item.name}.txt",
)
