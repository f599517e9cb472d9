"""FDDB's list of ellipses."""

import math
import re
from collections.abc import Iterator, Sequence

from earlab.core.errors import EarLabError
from earlab.workspace.formats.common.document import (
    ELLIPSES,
    Document,
    Format,
    ImageEntry,
    Item,
    Writing,
    no_ear_if,
)
from earlab.workspace.formats.common.fields import SUGGESTED
from earlab.workspace.formats.common.shape import of_axes
from earlab.workspace.formats.common.text import at, row_of_numbers

_START = re.compile(r".+[\r\n]\s*(0+\s*($|[\r\n])|\d+\s*[\r\n]\s*[\d.]+[ \t])")


def _read(document: Document) -> Iterator[ImageEntry]:
    lines = document.lines()
    for place, name in lines:
        place, count = next(lines, (place, ""))
        if not (count.isdecimal() and len(count) < 9):
            raise EarLabError(f"{place}: the number of ellipses should follow {name[:80]!r}")
        found = []
        for _ in range(int(count)):
            place, line = next(lines, ("the end of the file", ""))
            with at(place):
                major, minor, theta, cx, cy, score = row_of_numbers(line, 6)
                axes = cx, cy, major, minor, math.degrees(theta)
                found.append(of_axes("", "ellipse", axes, dict(SUGGESTED) if score != 1 else {}))
            document.notes["ellipses with a score other than 1 left as suggestions"] += score != 1
        yield ImageEntry(name, found, fields=no_ear_if(not found))


def _write(items: Sequence[Item], writing: Writing) -> str:
    lines = []
    for item in items:
        if re.search(r"[\r\n]|^\s|\s$", item.stem):
            raise EarLabError(f"FDDB cannot hold the name {item.name!r}")
        lines += [item.stem, str(len(item.ears))]
        for ear in filter(None, (label.ellipse for label in item.ears)):
            theta = math.radians(math.remainder(ear.angle - 90, 180))
            values = ear.semi_major, ear.semi_minor, theta, ear.cx, ear.cy
            lines.append(" ".join(f"{value:.6f}" for value in values) + "  1")
    return "\n".join(lines) + "\n"


FDDB = Format(
    "FDDB", ".txt", lambda document: bool(_START.match(document.start)), _read, _write, ELLIPSES
)
