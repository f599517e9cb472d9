"""CVAT for images 1.1."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from earlab.core.arrays import Points
from earlab.core.errors import EarLabError
from earlab.workspace.formats.common import ellipses, markup, masks, parts
from earlab.workspace.formats.common.classes import CLASSES, is_ear, side_of
from earlab.workspace.formats.common.document import (
    DETAILS,
    GEOMETRY,
    MASKS,
    Document,
    Format,
    ImageEntry,
    Item,
    Writing,
)
from earlab.workspace.formats.common.fields import GROUP, NO_EAR, PARTLY_HIDDEN, Fields, read_fields
from earlab.workspace.formats.common.json_values import declared_size, member, numbers
from earlab.workspace.formats.common.shape import REGIONS, Shape, of_axes, of_box
from earlab.workspace.formats.common.text import at, decimal, number
from earlab.workspace.labels.marks import Mask, Point

_KINDS = REGIONS | {"points", "many points", "polyline", "tag"}
_CORNERS = ("xtl", "ytl", "xbr", "ybr")


def _read(document: Document) -> Iterator[ImageEntry]:
    for element in markup.top_elements(document.text, "annotations", "CVAT's XML"):
        if element.tag == "track":
            raise EarLabError("<track> is CVAT's video format: export as CVAT for images")
        if element.tag == "meta":
            document.reading.classes |= {x.text or "" for x in element.iterfind(".//label/name")}
        if element.tag == "image":
            with at(f"image {element.get('name') or element.get('id')!r}"):
                yield _entry(element, document)
        element.clear()


def _entry(image: Element, document: Document) -> ImageEntry:
    shapes = []
    about: Fields = {}
    for count, element in enumerate(image, 1):
        name = element.get("label", "")
        with at(f"shape {count}"):
            if element.tag == "tag":
                about |= _attributes(element)
                if name == NO_EAR:
                    about[NO_EAR] = "yes"
                elif is_ear(name) and (side := side_of(name)):
                    about["side"] = side
                else:
                    shapes.append(Shape(name, "tag", fields=_attributes(element)))
            elif shape := _shape(element, name):
                shapes.append(shape)
            else:
                document.pass_over(element.tag)
    name, size = member(image.attrib, "name", str), declared_size(image.attrib, "width", "height")
    if subset := image.get("subset"):  # A project's export has a folder of images for each.
        return ImageEntry(f"{subset}/{name}", shapes, size, about, other_name=name)
    return ImageEntry(name, shapes, size, about)


def _attributes(element: Element) -> Fields:
    return read_fields({x.get("name", ""): x.text for x in element.iterfind("attribute")})


def _shape(element: Element, name: str) -> Shape | None:
    values = element.attrib
    hidden = PARTLY_HIDDEN if values.get("occluded") == "1" else {}
    group = {GROUP: values[GROUP]} if values.get(GROUP, "0") != "0" else {}
    fields = hidden | group | _attributes(element)
    rotation = number(values.get("rotation", 0), "'rotation'")
    match element.tag:
        case "ellipse":
            axes = [*numbers(values, "cx", "cy", "rx", "ry"), rotation]
            return of_axes(name, "ellipse", axes, fields)
        case "box":
            return of_box(name, numbers(values, *_CORNERS), fields, rotation)
        case "polygon" | "polyline" | "points":
            return Shape(name, element.tag, _points(element), fields)
        case "skeleton":
            keypoints = {
                point.get("label", ""): Point(x, y, point.get("occluded") != "1")
                for point in element.iterfind("points")
                if point.get("outside") != "1"
                for x, y in _points(point).tolist()
            }
            return Shape(name, "points", fields=fields, keypoints=keypoints)
        case "mask":
            left, top, width = map(int, numbers(values, "left", "top", "width"))
            rows, first = masks.from_runs(member(values, "rle", str).split(","), width)
            return Shape(name, "mask", fields=fields, mask=Mask.of(rows, left, top + first))
    return None


def _points(element: Element) -> Points:
    return ellipses.as_points(re.split("[,;]", member(element.attrib, "points", str)))


def _write(items: Sequence[Item], writing: Writing) -> str:
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    meta = SubElement(root, "meta")
    task = markup.add(meta, "task", name="ears", size=len(items), mode="annotation")
    declared: dict[str, dict[str, None]] = defaultdict(dict, ear={"side": None}, no_ear={})
    for count, item in enumerate(items):
        width, height = map(str, item.size)
        image = SubElement(root, "image", id=str(count), name=item.name, width=width, height=height)
        if item.no_ear:
            SubElement(image, "tag", label=NO_EAR, source="manual")
        for shape in parts.shapes_of(item, _KINDS):
            group, fields = parts.split_group(shape)
            name = "ear" if shape.name in CLASSES else shape.name  # An attribute holds the side.
            if name == "ear" and shape.ellipse:
                fields = {"side": "unknown"} | fields
            tag, values = _geometry(shape)
            source = "auto" if fields.get("label_origin") == "suggested" else "manual"
            element = SubElement(image, tag, label=name, source=source)
            if tag != "tag":
                occluded = fields.get("occlusion", "none") != "none"
                element.attrib |= {"occluded": str(int(occluded)), **values, "z_order": "0"}
            if group is not None:  # To CVAT, the group 0 is none.
                element.set(GROUP, str(group or 10**9))
            for key, text in fields.items():
                SubElement(element, "attribute", name=key).text = text
            declared[name] |= dict.fromkeys(fields)
    _declare(SubElement(task, "labels"), declared)
    if any(map(markup.NOT_XML.search, root.itertext())):
        writing.notes["files in which control characters, which XML lacks, were replaced"] += 1
    return markup.format_xml(root)


def _geometry(shape: Shape) -> tuple[str, dict[str, str]]:
    """Return the name and the geometry of a shape's element."""
    if mask := shape.mask:
        sizes = zip(("left", "top", "width", "height"), map(str, mask.values()[:4]), strict=True)
        return "mask", {"rle": ", ".join(map(str, mask.runs)), **dict(sizes)}
    if shape.kind == "box":
        return "box", dict(zip(_CORNERS, map(decimal, shape.box()), strict=True))
    if shape.kind not in ("ellipse", "rotated box"):
        pairs = (f"{decimal(x)},{decimal(y)}" for x, y in shape.points.tolist())
        return shape.kind, {"points": ";".join(pairs)}
    cx, cy, ry, rx, angle = shape.as_ellipse().values()
    values = {"cx": cx, "cy": cy, "rx": rx, "ry": ry}
    if shape.kind == "rotated box":
        corners = np.add((cx, cy, cx, cy), (-rx, -ry, rx, ry))
        values = dict(zip(_CORNERS, corners, strict=True))
    if rotation := round(angle, 2) % 360:
        values["rotation"] = rotation
    return shape.kind.split()[-1], {name: f"{value:.2f}" for name, value in values.items()}


def _declare(labels: Element, declared: dict[str, dict[str, None]]) -> None:
    for label, names in declared.items():
        element = markup.add(labels, "label", name=label, type="tag" if label == NO_EAR else "any")
        attributes = SubElement(element, "attributes")
        for name in names:
            kind, values = ("select", "unknown\nleft\nright") if name == "side" else ("text", "")
            markup.add(
                attributes,
                "attribute",
                name=name,
                mutable="False",
                input_type=kind,
                default_value=values.partition("\n")[0],
                values=values,
            )


CVAT = Format(
    "CVAT for images 1.1",
    ".xml",
    lambda document: markup.root_name(document.start) == "annotations",
    _read,
    _write,
    DETAILS | GEOMETRY | MASKS | {"other points", "other lines", "tags"},
    holds=parts.is_marked,
)
