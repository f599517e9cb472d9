"""iBUG's landmarks: a .pts file for each ear, usually with 55 points."""

import re
from collections.abc import Sequence

from earlab.core.errors import EarLabError
from earlab.workspace.formats.common.document import Document, Format, ImageEntry, Item, Writing
from earlab.workspace.formats.common.shape import Shape, numbered
from earlab.workspace.formats.common.text import at, decimal, row_of_numbers
from earlab.workspace.labels.marks import Point

_FACE_POINTS = 68
_ORIGIN = 0.5  # The first pixel's centre is (1, 1) here.
_HEADER = re.compile(r"(version *:\s*[\d.]+\s+)?n_points\s*:?\s*(\d{0,9})", re.IGNORECASE)


def _read(document: Document) -> list[ImageEntry]:
    lines = list(document.lines())
    texts = [text for _, text in lines]
    if "{" not in texts or texts[-1] != "}":
        raise EarLabError("the points should stand between a line '{' and a last line '}'")
    rows = []
    for place, line in lines[texts.index("{") + 1 : -1]:
        with at(place):
            rows.append(None if line.casefold().split() == ["nan"] * 2 else row_of_numbers(line, 2))
    if (header := _HEADER.match(document.start)) and header[2] and int(header[2]) != len(rows):
        raise EarLabError(f"n_points is {header[2]}, but the file has {len(rows)} points")
    if len(rows) < 2 or len(rows) == _FACE_POINTS:
        raise EarLabError(f"an ear has 55 landmarks, but the file has {len(rows)}")
    names = document.reading.point_names[""] = numbered(len(rows))
    points = {
        name: Point(row[0] - _ORIGIN, row[1] - _ORIGIN)
        for name, row in zip(names, rows, strict=True)
        if row
    }
    stem = document.path.stem
    first = re.sub(r"_\d$", "", stem)  # A second ear's file has a number after the first's name.
    is_second = first != stem and document.path.with_stem(first).exists()
    shapes = [Shape("", "points", keypoints=points)]
    return [ImageEntry(stem, shapes, other_name=first if is_second else "")]


def _write(items: Sequence[Item], writing: Writing) -> str:
    points = items[0].ears[0].points
    rows = [
        f"{decimal(point.x + _ORIGIN, 6)} {decimal(point.y + _ORIGIN, 6)}" if point else "nan nan"
        for point in map(points.get, writing.point_names)
    ]
    writing.notes["missing points written as nan"] += len(rows) - len(points)
    return "\n".join(["version: 1", f"n_points: {len(rows)}", "{", *rows, "}\n"])


PTS = Format(
    "iBUG landmarks",
    ".pts",
    lambda document: bool(_HEADER.match(document.start)),
    _read,
    _write,
    frozenset({"points"}),
    lambda item: f"{item.stem}.pts",
    lambda label: bool(label.points) and (label.is_blank or label.ellipse is not None),
    file_per_ear=True,
)
