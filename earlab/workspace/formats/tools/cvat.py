"""CVAT for images 1.1."""

import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, SubElement, indent, tostring

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from earlab.core.errors import EarLabError
from earlab.core.geometry import Box, Ellipse, ellipse_of_outline
from earlab.workspace.formats.common import shapes
from earlab.workspace.formats.common.document import (
    DETAILS,
    MAX_NESTING,
    TOO_DEEP,
    Document,
    Format,
    ImageEntry,
    Item,
    Shape,
    declared_size,
    member,
    numbers,
)
from earlab.workspace.formats.common.fields import NO_EAR, Fields, fields_of
from earlab.workspace.formats.common.text import at, number

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _read(document: Document) -> Iterator[ImageEntry]:
    depth = 0
    try:
        for event, element in iterparse(io.StringIO(document.text.lstrip()), ("start", "end")):
            if depth == 0 and element.tag != "annotations":
                raise EarLabError(f"CVAT's XML starts with <annotations>, not <{element.tag}>")
            depth += 1 if event == "start" else -1
            if depth > MAX_NESTING:
                raise EarLabError(TOO_DEEP)
            if element.tag == "track":
                raise EarLabError("<track> is CVAT's video format: export as CVAT for images")
            if event == "end" and depth == 1 and element.tag == "image":
                with at(f"image {element.get('name') or element.get('id')!r}"):
                    yield _entry(element, document)
                element.clear()
    except ParseError as error:
        raise EarLabError(f"not valid XML, or cut short ({error})") from error
    except DefusedXmlException as error:
        raise EarLabError("XML that declares entities is not read") from error


def _entry(image: Element, document: Document) -> ImageEntry:
    found = []
    tags: dict[str, str] = {}
    for tag in image.iterfind("tag"):
        tags |= _attributes(tag) | ({NO_EAR: "yes"} if tag.get("label") == NO_EAR else {})
    for count, element in enumerate(image, 1):
        if element.tag == "tag":
            continue
        with at(f"shape {count}"):
            occluded = {"occlusion": "partial"} if element.get("occluded") == "1" else {}
            fields = Fields(tags, occluded, _attributes(element))
            if shape := _shape(element, fields.top):
                found.append(Shape(fields.label(shape), element.get("label", "")))
            else:
                document.pass_over(element.tag)
    size = declared_size(image.attrib, "width", "height")
    return ImageEntry(
        member(image.attrib, "name", str), found or [Shape(Fields(tags).label())], size
    )


def _attributes(element: Element) -> dict[str, str]:
    return {child.get("name", ""): child.text or "" for child in element.iterfind("attribute")}


def _shape(element: Element, top: float | None) -> Ellipse | Box | None:
    values = element.attrib
    rotation = number(values.get("rotation", 0), "'rotation'")
    match element.tag:
        case "ellipse":
            cx, cy, rx, ry = numbers(values, "cx", "cy", "rx", "ry")
            return shapes.from_axes(cx, cy, rx, ry, rotation, top)
        case "box":
            x0, y0, x1, y1 = box = Box(*numbers(values, "xtl", "ytl", "xbr", "ybr"))
            axes = (x0 + x1) / 2, (y0 + y1) / 2, (x1 - x0) / 2, (y1 - y0) / 2
            return shapes.from_axes(*axes, rotation, top) if rotation else box
        case "polygon":
            points = shapes.as_points(re.split("[,;]", member(values, "points", str)))
            return shapes.from_polygon(points, top)
        case "mask":
            left, upper, width = numbers(values, "left", "top", "width")
            ends = shapes.run_ends(member(values, "rle", str).split(","), width)
            return ellipse_of_outline(ends[:, ::-1] + [left, upper], top or 0)
    return None


def _write(items: Sequence[Item], folder: Path) -> str:
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    task = SubElement(SubElement(root, "meta"), "task")
    _children(task, name="ears", size=str(len(items)), mode="annotation")
    names = dict.fromkeys(["side"])
    for count, item in enumerate(items):
        width, height = map(str, item.size)
        image = SubElement(root, "image", id=str(count), name=item.name, width=width, height=height)
        if not item.ears:
            SubElement(image, "tag", label=NO_EAR, source="manual")
        for label, ear in item.ears:
            values = {"cx": ear.cx, "cy": ear.cy, "rx": ear.semi_minor, "ry": ear.semi_major}
            if rotation := round(ear.angle, 2) % 360:
                values["rotation"] = rotation
            element = SubElement(
                image,
                "ellipse",
                label="ear",
                source="manual" if label.is_truth else "auto",
                occluded=str(int(label.attributes.get("occlusion", "none") not in ("", "none"))),
            )
            element.attrib |= {name: f"{x:.2f}" for name, x in values.items()} | {"z_order": "0"}
            for name, text in ({"side": "unknown"} | fields_of(label)).items():
                SubElement(element, "attribute", name=name).text = text
                names[name] = None
    _declare(SubElement(task, "labels"), list(names))
    indent(root)
    # A parser would turn a bare carriage return into a line feed.
    text = NOT_XML.sub("\ufffd", tostring(root, "unicode")).replace("\r", "&#13;")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def _declare(labels: Element, names: list[str]) -> None:
    attributes = SubElement(_children(SubElement(labels, "label"), name="ear"), "attributes")
    for name in names:
        kind, values = ("select", "unknown\nleft\nright") if name == "side" else ("text", "")
        _children(
            SubElement(attributes, "attribute"),
            name=name,
            mutable="False",
            input_type=kind,
            default_value=values.partition("\n")[0],
            values=values,
        )
    _children(SubElement(labels, "label"), name=NO_EAR, type="tag")


def _children(parent: Element, **texts: str) -> Element:
    for tag, text in texts.items():
        SubElement(parent, tag).text = text
    return parent


CVAT = Format(
    "CVAT for images 1.1",
    ".xml",
    lambda document: document.start.startswith("<"),
    _read,
    _write,
    DETAILS,
)
