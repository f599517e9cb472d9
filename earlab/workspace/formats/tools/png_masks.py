"""PNG masks, named like their images: black and white, or with a value or colour for each class."""

import io
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import PIL.Image

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError
from earlab.core.imaging.load import encode_image, image_size
from earlab.workspace.formats.common import masks, parts
from earlab.workspace.formats.common.classes import class_for
from earlab.workspace.formats.common.document import (
    Document,
    Format,
    ImageEntry,
    Item,
    Size,
    Writing,
    no_ear_if,
)
from earlab.workspace.formats.common.shape import Shape
from earlab.workspace.formats.common.text import read_text
from earlab.workspace.labels.marks import Mask

LABEL_MAP = "labelmap.txt"
_CLASS_LISTS = ("class_names.txt", "classes.txt")
_MAX_LIST_BYTES = 100_000
_MOST_CLASSES = 64
_MOST_GREYS = 8  # With more, a picture that is nearly all black or white has soft edges.
_CRISP = 0.9
_VOID = 255  # VOC's index for the pixels along an object's edge.
_PLAIN_ENDING = re.compile(r"(?i)[ _.-](masks?|seg|segmentation|gt|labels?|m)$|^(mask|seg|gt)[_-]")
_CLASS_ENDING = re.compile(r"(?i)[_-]((?:(?:[lr]|left|right)[_-])?ear(?:_[lr])?)$")


class NotAMask(EarLabError):
    """A picture with the many colours of a photo."""


def is_mask(path: Path) -> bool:
    """Say whether a file is a PNG with the few values of a mask, and so no photo."""
    try:
        _read_values(path)
    except EarLabError:
        return False
    return True


def _read(document: Document) -> list[ImageEntry]:
    values, colours = _read_values(document.path)
    listed = document.shared(_class_names)
    stem = document.path.stem
    ending = _CLASS_ENDING.search(stem)
    background = 0 if listed else _background(values, list(colours))
    shapes = []
    for value, colour in colours.items():
        name = listed.get(f"#{colour:06x}") or listed.get(str(value))
        if name is None and value != background:
            name = ending[1] if ending and len(colours) <= 2 else _plain_name(value, background)
        if name is None or name.strip("_").casefold() == "background":
            continue
        if mask := Mask.of(values == value):
            shapes += [Shape(name, "mask", mask=piece) for piece in masks.separate(mask)]
    other_name = stem[: ending.start()] if ending else _PLAIN_ENDING.sub("", stem)
    is_one_side = ending and ending[1].casefold() != "ear"  # Then the other may have an ear.
    size = values.shape[1], values.shape[0]
    return [ImageEntry(stem, shapes, size, no_ear_if(not (shapes or is_one_side)), (), other_name)]


def _background(values: Array, present: list[int]) -> int:
    """Return black, or white in a mask of two values that is white in all its corners."""
    corners = set(values[[0, 0, -1, -1], [0, -1, 0, -1]].tolist())
    return 255 if len(present) == 2 and corners == {255} else 0


def _plain_name(value: int, background: int) -> str:
    """Return the name of a class that no list names. Black on white is one with white on black."""
    return f"#{value:06x}" if value > 255 else str(value or background)


def _read_values(path: Path) -> tuple[Array, dict[int, int]]:
    """Return a mask's pixels, and the colour (``0xRRGGBB``) of each value among them.

    A value is a grey level, a palette's index, or a colour.
    """
    image_size(path)  # It refuses a file that is no picture, or too large.
    try:
        with PIL.Image.open(path, formats=["PNG"]) as picture:
            values = _one_channel(np.asarray(picture))
            palette = (picture.getpalette() or []) if picture.mode == "P" else []
    except (OSError, ValueError, SyntaxError) as error:
        raise EarLabError("not a PNG mask, or damaged") from error
    flat = values.ravel()
    present = np.unique(np.append(flat[1:][flat[1:] != flat[:-1]], flat[0])).tolist()
    has_greys = len(present) > _MOST_GREYS and not palette and 224 <= max(present) <= 255
    if has_greys and ((values >= 32) & (values < 224)).mean() <= 1 - _CRISP:
        values, present = (values > 127) * np.uint8(255), [0, 255]
    if len(present) > _MOST_CLASSES:
        raise NotAMask(f"it has over {_MOST_CLASSES} colours, so it is a photo and not a mask")
    if not palette:
        return values, {x: x * 0x010101 if values.dtype == np.uint8 else x for x in present}
    if _VOID in present and len(present) > 2:
        present.remove(_VOID)
    return values, {x: int.from_bytes(bytes(palette[3 * x : 3 * x + 3])) for x in present}


def _one_channel(pixels: Array) -> Array:
    if pixels.ndim == 2:
        return pixels * np.uint8(255) if pixels.dtype == bool else pixels
    has_alpha = pixels.shape[2] in (2, 4)
    colour = pixels[..., :-1] if has_alpha else pixels
    is_grey = (colour[..., 0] == colour[..., -1]) & (
        colour[..., 0] == colour[..., 1 % colour.shape[2]]
    )
    values = colour[..., 0] if is_grey.all() else _packed(colour)
    if not has_alpha or (alpha := pixels[..., -1]).min() == 255:
        return values
    opaque: Array = alpha > alpha.max() // 2
    painted = values[opaque]
    if not len(painted) or painted.min() == painted.max():
        return opaque * np.uint8(255)
    return np.where(opaque, values, 0)


def _packed(colours: Array) -> Array:
    red, green, blue = np.moveaxis(colours.astype(np.int32), -1, 0)
    packed: Array = red << 16 | green << 8 | blue
    return packed


def _class_names(folder: Path) -> dict[str, str]:
    """Return the classes by colour (``#rrggbb``) and by index, from a list in or above a folder."""
    for parent in (folder, *folder.parents[:2]):
        for name in (LABEL_MAP, *_CLASS_LISTS):
            if (parent / name).is_file():
                return _parse_classes(read_text(parent / name, _MAX_LIST_BYTES), name)
    return {}


def _parse_classes(text: str, file_name: str) -> dict[str, str]:
    lines = [line.strip() for line in text.splitlines()]
    lines = [line for line in lines if line and not line.startswith("#") and line != "__ignore__"]
    if file_name != LABEL_MAP:
        # A list that does not name the background counts its classes from 1.
        first = 0 if lines and "background" in lines[0].casefold() else 1
        return {str(index): name for index, name in enumerate(lines, first)}
    names = {}
    for index, line in enumerate(lines):
        name, _, rest = line.partition(":")
        names[str(index)] = name.strip()
        if colour := re.match(r"\s*(\d{1,3})\s*,\s*(\d{1,3})\s*,\s*(\d{1,3})", rest):
            red, green, blue = map(int, colour.groups())
            names[f"#{red:02x}{green:02x}{blue:02x}"] = name.strip()
    return names


def encode_mask(found: Sequence[Mask | None], size: Size) -> bytes:
    """Return a PNG that is white on some masks and black elsewhere."""
    canvas = np.zeros(size[::-1], np.uint8)
    for mask in filter(None, found):
        masks.paint(canvas, mask, 255)
    return encode_image(canvas)


def _write(items: Sequence[Item], writing: Writing) -> bytes:
    (item,) = items
    plain = sum(not (label.mask or label.outline) for label in item.ears)
    writing.notes["ears with no outline, whose mask is their ellipse"] += plain
    return encode_mask([parts.mask_of(label, item.size) for label in item.ears], item.size)


def _write_classes(items: Sequence[Item], writing: Writing) -> bytes:
    (item,) = items
    if len(writing.classes) >= _MOST_CLASSES:
        raise EarLabError(f"a mask holds under {_MOST_CLASSES} classes: choose another format")
    others = [
        (shape.name, mask)
        for shape in parts.other_regions(item)
        if (mask := shape.mask or masks.fill(shape.as_polygon(), item.size))
    ]
    others.sort(key=lambda other: -other[1].area)  # Small things stay in view, and ears whole.
    ears = [(class_for(label.side), parts.mask_of(label, item.size)) for label in item.ears]
    canvas = np.zeros(item.size[::-1], np.uint8)
    for name, region in [*others, *ears]:
        if region:
            masks.paint(canvas, region, writing.classes.index(name) + 1)
    picture, buffer = PIL.Image.fromarray(canvas), io.BytesIO()
    picture.putpalette([x for index in range(len(writing.classes) + 1) for x in _colour(index)])
    picture.save(buffer, "PNG", bits=8)
    return buffer.getvalue()


def _format_label_map(classes: Sequence[str]) -> str:
    """Return the list of classes and their colours that CVAT and Datumaro keep with a VOC set."""
    names = ["background", *(" ".join(name.replace(":", " ").split()) for name in classes)]
    rows = (f"{name}:{','.join(map(str, _colour(i)))}::\n" for i, name in enumerate(names))
    return "# label:color_rgb:parts:actions\n" + "".join(rows)


def _colour(index: int) -> list[int]:
    """Return VOC's colour for a class: the index's bits are dealt to red, green and blue."""
    return [
        sum((index >> (3 * step + channel) & 1) << (7 - step) for step in range(8))
        for channel in range(3)
    ]


def voc_side_files(task: str, items: Sequence[Item], writing: Writing) -> dict[str, str]:
    """Return a VOC set's list of classes, and its list of images for a task such as "Main"."""
    return {
        LABEL_MAP: _format_label_map(writing.classes),
        f"ImageSets/{task}/default.txt": "".join(f"{item.stem}\n" for item in items),
    }


MASKS = Format(
    "PNG masks",
    ".png",
    lambda document: document.path.suffix.lower() == ".png",
    _read,
    _write,
    frozenset({"mask"}),
    lambda item: f"{item.stem}.png",
    parts.has_region,
)
CLASS_MASKS = MASKS._replace(
    title="PNG masks with classes",
    write=_write_classes,
    carries=frozenset({"mask", "side", "other regions"}),
    inner_folder="SegmentationClass",
    side_files=partial(voc_side_files, "Segmentation"),
)
