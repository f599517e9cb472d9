"""What the readers and writers of all formats take and give."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from reprlib import repr as brief
from typing import Any, NamedTuple, TypeVar

from earlab.core.errors import EarLabError
from earlab.core.geometry import Ellipse
from earlab.workspace.formats.common.text import at, number, read_text
from earlab.workspace.labels.label import Annotation, Label

MAX_NESTING = 100
TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels"
DETAILS = frozenset({"side", "direction", "subject", "attributes", "suggested"})
"""What a format with free attributes carries."""
_KINDS = {dict: "an object", list: "a list", str: "text"}

Size = tuple[int, int]
Result = TypeVar("Result")
Kind = TypeVar("Kind", dict[str, Any], list[Any], str)


class Shape(NamedTuple):
    """A label, and the name of its class in the other tool, if it has one."""

    label: Label
    kind: str = ""


class ImageEntry(NamedTuple):
    """What a file says of one image.

    `name` may lack its suffix. `shapes` is a function where the format gives fractions of the
    image's size, and `size` is the size that the file declares.
    """

    name: str
    shapes: Sequence[Shape] | Callable[[Size], Sequence[Shape]]
    size: Size | None = None


class Item(NamedTuple):
    """An image to be written. `name` is its path from the images' folder, and `stem` lacks the
    suffix unless another image would then have the same one."""

    path: Path
    name: str
    stem: str
    size: Size
    labels: Annotation

    @property
    def ears(self) -> list[tuple[Label, Ellipse]]:
        """The labels that have an ellipse; none where the image shows no ear."""
        return [(label, label.ellipse) for label in self.labels if label.ellipse]


class Document:
    """A label file. `notes` counts what its reader passed over or had to assume."""

    def __init__(self, path: Path, notes: Counter[str], cache: dict[Any, Any]) -> None:
        self.path, self.notes, self.text, self._cache = path, notes, read_text(path), cache

    def shared(self, read: Callable[[Path], Result], folder: Path) -> Result:
        """Return `read(folder)`, calling it once for all the files that are read together."""
        if (read, folder) not in self._cache:
            self._cache[read, folder] = read(folder)
        result: Result = self._cache[read, folder]
        return result

    @cached_property
    def json(self) -> Any:
        """The file's content as JSON."""
        return parse_json(self.text)

    @cached_property
    def start(self) -> str:
        """The first few thousand characters after any leading space."""
        return self.text.lstrip()[:4096]

    def json_keys(self) -> set[str]:
        """Return the keys of a JSON object, or of the first object in a list."""
        if not self.start.startswith(("{", "[")):
            return set()
        first = next(iter(self.json), None) if isinstance(self.json, list) else self.json
        return set(first) if isinstance(first, dict) else set()

    def lines(self) -> Iterator[tuple[str, str]]:
        """Yield the place and trimmed text of each line that has any."""
        for count, line in enumerate(
            self.text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1
        ):
            if line := line.strip():
                yield f"line {count}", line

    def pass_over(self, shape: object) -> None:
        """Note a kind of shape that gives no ellipse."""
        self.notes[f"shapes of type {brief(shape)} passed over"] += 1


class Format(NamedTuple):
    """A label format.

    `write` takes the images and the resolved folder that the file will be in. `carries` names
    what it keeps besides the ellipse, from the keys of `exporting.LOSSES`.
    """

    title: str
    suffix: str
    recognises: Callable[[Document], bool]
    read: Callable[[Document], Iterable[ImageEntry]]
    write: Callable[[Sequence[Item], Path], str] | None = None
    carries: frozenset[str] = frozenset()
    file_of: Callable[[Item], str] | None = None
    """In a format of one file per image, the name of an image's file."""


def no_ear() -> list[Shape]:
    """Return the shapes of an image that was found to show no ear."""
    return [Shape(Label(no_ear=True, origin="imported"))]


def parse_json(text: str) -> Any:
    """Return the value in JSON text."""
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise EarLabError(f"{place}: not valid JSON, or cut short ({error.msg})") from error
    except RecursionError as error:
        raise EarLabError(TOO_DEEP) from error
    except ValueError as error:
        raise EarLabError("a number has too many digits") from error
    level = [value]
    for _ in range(MAX_NESTING + 1):
        inner = [x.values() if type(x) is dict else x for x in level if type(x) in (dict, list)]
        if not inner:
            return value
        level = [x for items in inner for x in items]
    raise EarLabError(TOO_DEEP)


def format_json(value: object) -> str:
    """Return a file's JSON text."""
    return json.dumps(value, ensure_ascii=False) + "\n"


def expect(value: object, kind: type[Kind], name: str) -> Kind:
    """Return a JSON value that has to be of one kind."""
    if not isinstance(value, kind):
        found = "missing" if value is None else brief(value)
        raise EarLabError(f"{name} should be {_KINDS[kind]}, but is {found}")
    return value


def member(parent: Mapping[str, Any], key: str, kind: type[Kind], optional: bool = False) -> Kind:
    """Return a JSON object's member. One that is `optional` may be missing, and is then empty."""
    value = parent.get(key)
    return kind() if optional and not value else expect(value, kind, repr(key))


def numbers(parent: Mapping[str, Any], *keys: str) -> list[float]:
    """Return the numbers under some keys."""
    return [number(parent.get(key), repr(key)) for key in keys]


def declared_size(parent: Mapping[str, Any], width: str, height: str) -> Size | None:
    """Return the image's size under two keys, if it is given."""
    if not (parent.get(width) and parent.get(height)):
        return None
    across, down = map(round, numbers(parent, width, height))
    return (across, down) if across > 0 and down > 0 else None


def each(
    objects: Iterable[Any], noun: str, read: Callable[[dict[str, Any]], Result | None]
) -> list[Result]:
    """Read a list of JSON objects, naming the one at fault. Results of None are left out."""
    results = []
    for count, value in enumerate(objects, 1):
        with at(f"{noun} {count}"):
            results.append(read(expect(value, dict, "it")))
    return [result for result in results if result is not None]
