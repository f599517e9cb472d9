"""YOLO: a text file for each image, with turned boxes (OBB), outlines or upright boxes."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml

from earlab.core.arrays import Points
from earlab.core.errors import EarLabError
from earlab.core.geometry import Box, Ellipse
from earlab.workspace.formats.common import shapes
from earlab.workspace.formats.common.document import (
    MAX_NESTING,
    TOO_DEEP,
    Document,
    Format,
    ImageEntry,
    Item,
    Shape,
    Size,
    no_ear,
)
from earlab.workspace.formats.common.fields import CLASSES, Fields, class_of
from earlab.workspace.formats.common.text import at, read_text, reading

CLASS_FILE = "data.yaml"
NAMES = {str(index): name for index, name in enumerate(CLASSES)}
CLASS_LIST = "names:\n" + "".join(f"  {index}: {name}\n" for index, name in NAMES.items())
MAX_CLASS_BYTES = 100_000
_FAR_OUTSIDE = 3


def class_names(folder: Path) -> dict[str, str]:
    """Return the names by number for the label files in a folder.

    They are in that folder or, if it is in a data set's ``labels``, in one up to the set's own.
    """
    folders = [folder, *folder.parents]
    depth = next((i + 1 for i, parent in enumerate(folders) if parent.name == "labels"), 0)
    for parent in folders[: depth + 2 if depth else 1]:  # Some sets have train/labels.
        for path in (*sorted(parent.glob("*.y*ml")), *parent.glob("classes.txt")):
            with reading(path):
                if names := _names_in(path):
                    return names
    return {}


def _names_in(path: Path) -> dict[str, str]:
    text = read_text(path, MAX_CLASS_BYTES)
    if path.suffix == ".txt":
        return {str(index): name.strip() for index, name in enumerate(text.splitlines())}
    if not re.search(r"^names *:", text, re.MULTILINE):
        return {}
    try:
        depth = 0
        for event in yaml.parse(text, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                raise EarLabError(TOO_DEEP)
        settings = yaml.load(text, yaml.BaseLoader)  # It builds only text, lists and mappings.
    except yaml.YAMLError as error:
        raise EarLabError(f"not valid YAML: {' '.join(str(error).split())}") from error
    names = settings.get("names") if isinstance(settings, dict) else None
    if isinstance(names, list):
        names = {str(index): name for index, name in enumerate(names)}
    if not (isinstance(names, dict) and all(isinstance(name, str) for name in names.values())):
        raise EarLabError("'names' should list the classes")
    return names


def _read(document: Document) -> list[ImageEntry]:
    rows = []
    for place, line in document.lines():
        with at(place):
            kind, *values = line.split()
            if not kind.isdecimal():
                raise EarLabError(f"a row starts with its class number, not {kind[:40]!r}")
            if len(values) in (5, 9):
                raise EarLabError("the row has a number too many or too few, or is a prediction")
            if len(points := shapes.as_points(values)) < 2:
                raise EarLabError("a row has a class and 8 numbers, or 4 for an upright box")
            if np.abs(points).max() > _FAR_OUTSIDE:
                raise EarLabError("YOLO's numbers are fractions of the image's size, not pixels")
            rows.append((place, kind, points))
    names = document.shared(class_names, document.path.parent.resolve())

    def place_in(size: Size) -> list[Shape]:
        found = []
        for place, kind, points in rows:
            with reading(document.path), at(place):
                found.append(Shape(Fields().label(_shape(points * size)), names.get(kind, kind)))
        return found or no_ear()

    return [ImageEntry(document.path.stem, place_in)]


def _shape(points: Points) -> Ellipse | Box:
    if len(points) == 2:
        return shapes.box_around(points[0] + points[1] * [[-0.5], [0.5]])
    return shapes.from_corners(points) if len(points) == 4 else shapes.from_polygon(points)


def _write(items: Sequence[Item], folder: Path) -> str:
    (item,) = items
    return "".join(
        f"{CLASSES.index(class_of(label))} "
        + " ".join(f"{value:.6f}" for value in (ear.corners() / item.size).ravel())
        + "\n"
        for label, ear in item.ears
    )


YOLO_OBB = Format(
    "YOLO-OBB",
    ".txt",
    lambda document: bool(re.match(r"\d+([ \t]+[-+.\deE]+){4}", document.start)),
    _read,
    _write,
    frozenset({"side"}),
    lambda item: f"{item.stem}.txt",
)
