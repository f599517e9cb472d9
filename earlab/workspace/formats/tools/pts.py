"""iBUG's 55 ear landmarks: a .pts file for each image."""

import re
from dataclasses import replace

import numpy as np

from earlab.core.errors import EarLabError
from earlab.core.geometry import ellipse_of_outline, wrap_angle
from earlab.workspace.formats.common import shapes
from earlab.workspace.formats.common.document import Document, Format, ImageEntry, Shape
from earlab.workspace.formats.common.fields import Fields
from earlab.workspace.formats.common.text import at, row_of_numbers

_POINTS = 55
_HELIX, _LOBE = slice(0, 20), slice(14, 20)


def _read(document: Document) -> list[ImageEntry]:
    lines = list(document.lines())
    texts = [text for _, text in lines]
    if "{" not in texts or texts[-1] != "}":
        raise EarLabError("the points should stand between a line '{' and a last line '}'")
    rows = []
    for place, line in lines[texts.index("{") + 1 : -1]:
        with at(place):
            rows.append(row_of_numbers(line, 2))
    if len(rows) != _POINTS:
        raise EarLabError(f"an ear has {_POINTS} landmarks, but the file has {len(rows)}")
    points = np.array(rows) - 0.5
    top = shapes.direction(points[_HELIX].mean(axis=0) - points[_LOBE].mean(axis=0))
    fitted = shapes.fit_ellipse(points[_HELIX]) or ellipse_of_outline(points[_HELIX])
    upside_down = abs(wrap_angle(fitted.angle - top)) > 90
    ellipse = replace(fitted, angle=fitted.angle + 180 * upside_down)
    return [ImageEntry(document.path.stem, [Shape(Fields().label(ellipse))])]


PTS = Format(
    "iBUG landmarks",
    ".pts",
    lambda document: bool(re.match(r"version *:\s*\d+\s+n_points", document.start, re.IGNORECASE)),
    _read,
    file_of=lambda item: f"{item.stem}.pts",
)
