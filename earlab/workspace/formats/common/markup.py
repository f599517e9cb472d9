"""Reading XML safely and a piece at a time, and writing it."""

import io
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, SubElement, indent, tostring

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from earlab.core.errors import EarLabError
from earlab.workspace.formats.common.text import MAX_NESTING, TOO_DEEP

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def root_name(start: str) -> str | None:
    """Return the name of the first element in the start of a file, if the file is XML."""
    found = re.search(r"<([A-Za-z_][\w.:-]*)", re.sub(r"(?s)<!--.*?-->", "", start))
    return found[1] if found and start.startswith("<") else None


def top_elements(text: str, root: str, title: str) -> Iterator[Element]:
    """Yield each child of the root element, which must be named `root` in the format `title`."""
    depth = 0
    try:
        for event, element in iterparse(io.StringIO(text.lstrip()), ("start", "end")):
            if depth == 0 and element.tag != root:
                raise EarLabError(f"{title} starts with <{root}>, not <{element.tag}>")
            depth += 1 if event == "start" else -1
            if depth > MAX_NESTING:
                raise EarLabError(TOO_DEEP)
            if event == "end" and depth == 1:
                yield element
    except ParseError as error:
        raise EarLabError(f"not valid XML, or cut short ({error})") from error
    except DefusedXmlException as error:
        raise EarLabError("XML that declares entities is not read") from error


def texts_of(parent: Element) -> dict[str, str]:
    """Return the text of each child by its name."""
    return {child.tag: (child.text or "").strip() for child in parent}


def add(parent: Element, tag: str, /, **texts: object) -> Element:
    """Add an element with a child for each of `texts`, and return it."""
    element = SubElement(parent, tag)
    for name, text in texts.items():
        SubElement(element, name).text = str(text)
    return element


def format_xml(root: Element) -> str:
    """Return a file's text. Characters that XML cannot hold are replaced."""
    indent(root)
    # A parser would turn a bare carriage return into a line feed.
    text = NOT_XML.sub("\ufffd", tostring(root, "unicode")).replace("\r", "&#13;")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'
