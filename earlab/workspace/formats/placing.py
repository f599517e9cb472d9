"""Placing what label files say on their images: finding each one, and its labels in its pixels."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earlab.core.errors import EarLabError, FileError
from earlab.core.imaging.load import SUFFIXES, image_size
from earlab.workspace.formats.common.assembling import assemble
from earlab.workspace.formats.common.document import ImageEntry, Size
from earlab.workspace.formats.common.finding import ImageFinder
from earlab.workspace.formats.common.shape import Shape
from earlab.workspace.formats.label_files import Entries, LabelFiles
from earlab.workspace.labels.label import Label

MAX_SHAPES = 500
MAX_POINT_SHAPES = 5000
_NOTHING = Label(origin="imported")


class Statement(NamedTuple):
    """What one file says of an image, in the pixels of the `size` that the file takes it to be."""

    shapes: list[Shape]
    labels: list[Label]
    fields: dict[str, str]
    size: Size
    scale: float


def locate_images(
    files: LabelFiles, finder: ImageFinder, notes: Counter[str]
) -> tuple[dict[Path, Entries], list[str]]:
    """Return the entries by image, and the names that match none.

    Two names are never taken for one image on a guess.
    """
    by_name: dict[tuple[Path, str], Entries] = defaultdict(list)
    for file, entry in files.entries:
        by_name[file, entry.name].append((file, entry))
    exact, guessed, claims = {}, {}, defaultdict(set)
    for (file, name), entries in by_name.items():
        names = [each for each in (name, entries[0][1].other_name) if each]
        if path := next(filter(None, (finder.where_named(x, file) for x in names)), None):
            exact[file, name] = path
        elif path := next(filter(None, (finder.elsewhere(x, file) for x in names)), None):
            guessed[file, name] = path
        claims[path].add((file.parent, names[-1]))
    located: dict[Path, Entries] = defaultdict(list)
    missing = []
    for (file, name), entries in by_name.items():
        path = exact.get((file, name))
        if (guess := guessed.get((file, name))) and len(claims[guess]) == 1:
            path = guess
            notes["images found by name in another folder"] += 1
        lone = files.format.file_of and file == files.source and name == file.stem
        nameless = lone and Path(name).suffix.lower() not in SUFFIXES
        if not path and nameless and (path := finder.only_image()):
            notes[f"files naming no image that were taken for the only one, {path.name}"] += 1
        if path:
            located[path] += entries
        else:
            missing.append(name)
    return located, missing


def statements_on(image: Path, entries: Entries, notes: Counter[str]) -> list[Statement]:
    """Return what each file says of an image, leaving out the files that say nothing."""
    by_file = defaultdict(list)
    for file, entry in entries:
        if entry.shapes or entry.fields or any(label != _NOTHING for label in entry.labels):
            by_file[file].append(entry)
    if not by_file:
        return []
    size = image_size(image)
    return [_statement(image, size, found, notes) for found in by_file.values()]


def labels_in(
    image: Path, statement: Statement, ear_classes: Collection[str], notes: Counter[str]
) -> list[Label]:
    """Return a statement's labels in the image's own pixels."""
    shapes, labels, fields, (width, height), scale = statement
    try:
        labels = labels or assemble(shapes, fields, ear_classes, (width, height), notes)
        for ear in filter(None, (label.ellipse for label in labels)):
            if 0 < ear.cx < width and 0 < ear.cy < height:
                continue
            box = ear.box()
            if box.right <= 0 or box.bottom <= 0 or box.left >= width or box.top >= height:
                raise EarLabError(f"an ellipse lies outside its {width}x{height} pixels")
        return labels if scale == 1 else [x.transformed(scale * np.eye(2, 3)) for x in labels]
    except EarLabError as error:
        raise FileError(image, f"not imported: {error}") from error


def _statement(
    image: Path, size: Size, entries: Sequence[ImageEntry], notes: Counter[str]
) -> Statement:
    declared = next((entry.size for entry in entries if entry.size), size)
    shapes = list(_shapes(entries, size))
    labels = [label for entry in entries for label in entry.labels]
    points = sum(shape.kind == "points" for shape in shapes)
    if len(shapes) + len(labels) - points > MAX_SHAPES or points > MAX_POINT_SHAPES:
        limits = f"{MAX_SHAPES} shapes and {MAX_POINT_SHAPES:,} points"
        raise FileError(image, f"not imported: over the limit of {limits} in an image")
    fields = {name: text for entry in entries for name, text in entry.fields.items()}
    scale = _scale(image, declared, size)
    notes["images whose labels were scaled, as the file declares another size"] += scale != 1
    return Statement(shapes, labels, fields, declared, scale)


def _shapes(entries: Sequence[ImageEntry], size: Size) -> Iterator[Shape]:
    for entry in entries:
        yield from entry.shapes(size) if callable(entry.shapes) else entry.shapes


def _scale(image: Path, declared: Size, size: Size) -> float:
    scale = size[0] / declared[0]
    if abs(declared[1] * scale - size[1]) > max(1, scale):
        turned = ", so they ignore its EXIF turn" if declared == size[::-1] else ""
        raise FileError(
            image,
            f"not imported: the labels declare a size of {declared[0]}x{declared[1]}, "
            f"but the upright image is {size[0]}x{size[1]}{turned}",
        )
    return scale
