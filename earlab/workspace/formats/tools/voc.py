"""Pascal VOC: an XML file of boxes for each image, with the additions that common tools make."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import PureWindowsPath
from xml.etree.ElementTree import Element, SubElement

from earlab.core.errors import EarLabError
from earlab.core.geometry import Box
from earlab.workspace.formats.common import ellipses, markup, masks, parts
from earlab.workspace.formats.common.classes import class_for
from earlab.workspace.formats.common.document import (
    DETAILS,
    ELLIPSES,
    Document,
    Format,
    ImageEntry,
    Item,
    Size,
    Writing,
    no_ear_if,
)
from earlab.workspace.formats.common.fields import (
    PARTLY_HIDDEN,
    STASHED_ELLIPSE,
    fields_of,
    format_numbers,
    read_fields,
)
from earlab.workspace.formats.common.json_values import declared_size, numbers
from earlab.workspace.formats.common.shape import Shape, of_axes, of_box
from earlab.workspace.formats.common.text import at, decimal, number
from earlab.workspace.formats.tools.png_masks import voc_side_files
from earlab.workspace.labels.label import Label

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_FLAGS = ("truncated", "difficult")


def _read(document: Document) -> list[ImageEntry]:
    shapes: list[Shape] = []
    size, name, count = None, "", 0
    for element in markup.top_elements(document.text, "annotation", "Pascal VOC"):
        if element.tag == "filename":
            name = (element.text or "").strip()
        elif element.tag == "size":
            size = declared_size(markup.texts_of(element), "width", "height")
        elif element.tag == "object":
            count += 1
            with at(f"object {count}"):
                shapes += map(_shape, [element, *element.iterfind("part")])
    # Trainers pair the two files by name, and <filename> goes stale when a set is renamed.
    stem = document.path.stem
    first, second = (name, stem) if PureWindowsPath(name).stem == stem else (stem, name)
    return [ImageEntry(first, shapes, size, no_ear_if(not shapes), other_name=second)]


def _shape(element: Element) -> Shape:
    texts = markup.texts_of(element)
    name = texts.get("name", "")
    given = {x.findtext("name", ""): x.findtext("value") for x in element.iterfind("*/attribute")}
    rotation = number(given.pop("rotation", None) or 0, "'rotation'")  # CVAT's, in degrees.
    fields = read_fields(
        {flag: "1" for flag in _FLAGS if texts.get(flag) == "1"},
        {"pose": texts.get("pose", "").removeprefix("Unspecified")},
        PARTLY_HIDDEN if texts.get("occluded") == "1" else {},
        given,
    )
    if (turned := element.find("robndbox")) is not None:  # roLabelImg's, in radians.
        cx, cy, width, height, turn = numbers(
            markup.texts_of(turned), "cx", "cy", "w", "h", "angle"
        )
        axes = cx, cy, width / 2, height / 2, math.degrees(turn)
        return of_axes(name, "rotated box", axes, fields)
    regions = [
        Shape(name, "polygon", ellipses.as_points([x.text for x in polygon.iter() if len(x) == 0]))
        for polygon in element.iterfind("polygon")
    ]
    if (box := element.find("bndbox")) is not None:
        left, top, right, bottom = numbers(markup.texts_of(box), *_CORNERS)
        # Pixels count from 1, and a box includes its last. Tools that count from 0 can write a 0.
        corners = max(left - 1, 0), max(top - 1, 0), right, bottom
        if not (regions and _whole_pixels(regions[0].box()) == corners):
            regions.append(of_box(name, corners, fields, 0 if regions else rotation))
    if not regions:
        raise EarLabError("it has no <bndbox>")
    regions[0].fields, regions[0].parts = fields, regions[1:]
    return regions[0]


def _write(items: Sequence[Item], writing: Writing) -> str:
    (item,) = items
    root = Element("annotation")
    SubElement(root, "filename").text = item.name
    markup.add(root, "size", width=item.size[0], height=item.size[1], depth=3)
    for label in item.ears:
        _add_object(root, _ear(label, item.size), parts.box_of(label), item.size)
    for shape in parts.other_regions(item):
        _add_object(root, shape, shape.box(), item.size)
    return markup.format_xml(root)


def _ear(label: Label, size: Size) -> Shape:
    name, fields = class_for(label.side), fields_of(label)
    fields.pop("side", None)  # The class holds it.
    if label.outline or label.mask:
        shape = Shape(name, "polygon", parts.polygon_of(label), fields)
        fields |= parts.stash(label, shape)
        return shape
    box = _whole_pixels(parts.clipped(parts.box_of(label), size))
    if label.ellipse:
        fields[STASHED_ELLIPSE] = format_numbers([*label.ellipse.values(), *box])
    return of_box(name, box, fields)


def _add_object(root: Element, shape: Shape, box: Box, size: Size) -> None:
    fields = dict(shape.fields)
    flags = {flag: fields.pop(flag) if fields.get(flag) == "1" else 0 for flag in _FLAGS}
    occluded = int(fields.get("occlusion", "none") != "none")
    pose = fields.pop("pose", "Unspecified")
    element = markup.add(root, "object", name=shape.name, pose=pose, **flags, occluded=occluded)
    left, top, right, bottom = _whole_pixels(parts.clipped(box, size))
    markup.add(element, "bndbox", xmin=left + 1, ymin=top + 1, xmax=right, ymax=bottom)
    if shape.kind != "box":
        points = masks.outline(shape.mask) if shape.mask else shape.as_polygon()
        polygon = SubElement(element, "polygon")
        for count, (x, y) in enumerate(points.tolist(), 1):
            SubElement(polygon, f"x{count}").text = decimal(x)
            SubElement(polygon, f"y{count}").text = decimal(y)
    attributes = SubElement(element, "attributes")
    for name, value in fields.items():
        key = "rotation (attribute)" if name == "rotation" else name
        markup.add(attributes, "attribute", name=key, value=value)


def _whole_pixels(box: Box) -> Box:
    return Box(*map(round, box))


VOC = Format(
    "Pascal VOC",
    ".xml",
    lambda document: markup.root_name(document.start) == "annotation",
    _read,
    _write,
    DETAILS | ELLIPSES | {"outline", "box", "other regions"},
    lambda item: f"{item.stem}.xml",
    parts.is_marked,
    "Annotations",
    partial(voc_side_files, "Main"),
)
