"""What the readers and writers of all formats take and give."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from reprlib import repr as brief
from typing import Any, NamedTuple, TypeVar

from earlab.workspace.formats.common.fields import NO_EAR, Fields
from earlab.workspace.formats.common.json_values import parse_json
from earlab.workspace.formats.common.shape import Shape
from earlab.workspace.formats.common.text import read_text
from earlab.workspace.labels.label import Annotation, Label

DETAILS = frozenset({"side", "direction", "subject", "attributes", "suggested"})
"""What a format with free attributes carries."""

ELLIPSES = frozenset({"ellipse", "ellipse beside a region"})
POINTS = frozenset({"points", "point names", "point visibility"})

GEOMETRY = ELLIPSES | POINTS | {"outline", "box", "other regions"}
"""What a format with polygons, boxes and points carries."""

MASKS = frozenset({"mask", "covered"})

Size = tuple[int, int]
Result = TypeVar("Result")


class ImageEntry(NamedTuple):
    """What a file says of one image.

    Attributes
    ----------
    name : str
        The image's name, which may lack its suffix.
    shapes : sequence of Shape
        A function of the image's size where the format gives fractions of it.
    size : (width, height), optional
        The size that the file declares.
    fields : mapping
        What it says of the whole image.
    labels : sequence of Label
        Finished labels, from a format that has no classes to choose among.
    other_name : str
        The name to try if no image has `name`.
    """

    name: str
    shapes: Sequence[Shape] | Callable[[Size], Sequence[Shape]] = ()
    size: Size | None = None
    fields: Mapping[str, str] = {}
    labels: Sequence[Label] = ()
    other_name: str = ""


def no_ear_if(empty: bool) -> Fields:
    """Return an image's fields in a format where an `empty` list says that it shows no ear."""
    return {NO_EAR: "yes"} if empty else {}


@dataclass
class Reading:
    """What the files that are read together have in common.

    Attributes
    ----------
    notes : Counter
        What the readers passed over or had to assume.
    classes : set of str
        The classes that the files declare, whether or not they use them.
    point_names : dict
        The keypoints that they declare for each class, in order.
    """

    notes: Counter[str] = field(default_factory=Counter)
    classes: set[str] = field(default_factory=set)
    point_names: dict[str, Sequence[str]] = field(default_factory=dict)
    cache: dict[Any, Any] = field(default_factory=dict)


class Document:
    """A label file."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self.reading, self.notes = path, reading, reading.notes

    def shared(self, read: Callable[[Path], Result]) -> Result:
        """Return `read` of the file's folder, calling it once for all the files there."""
        key = read, self.path.parent
        if key not in self.reading.cache:
            self.reading.cache[key] = read(self.path.parent.resolve())
        result: Result = self.reading.cache[key]
        return result

    @cached_property
    def text(self) -> str:
        """The file's text."""
        return read_text(self.path)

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
        lines = self.text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        for count, line in enumerate(lines, 1):
            if line := line.strip():
                yield f"line {count}", line

    def pass_over(self, kind: object) -> None:
        """Note a kind of shape that cannot be kept."""
        self.notes[f"shapes of type {brief(kind)} passed over"] += 1


class Item(NamedTuple):
    """An image to be written.

    Attributes
    ----------
    name : str
        Its path from the images' folder.
    stem : str
        That name without the suffix, unless another image would then have the same one.
    ears : list of Label
        Those of its `labels` that the format can hold as ears.
    """

    path: Path
    name: str
    stem: str
    size: Size
    labels: Annotation
    ears: list[Label]

    @property
    def no_ear(self) -> bool:
        """Whether somebody found that the image shows no ear."""
        return not self.ears and any(label.no_ear for label in self.labels)


class Writing(NamedTuple):
    """What the files that are written together have in common.

    Attributes
    ----------
    folder : Path
        The resolved folder that the file will be in.
    classes : list of str
        The ears' classes, and then the others.
    point_names : list of str
        The ears' keypoints, in order.
    has_ellipses : bool
        Whether any ear has an ellipse.
    clip : bool
        Whether to cut shapes off at the image's edge, as YOLO's trainers require.
    """

    folder: Path
    classes: list[str]
    point_names: list[str]
    has_ellipses: bool
    notes: Counter[str]
    clip: bool = False


def has_ellipse(label: Label) -> bool:
    """Say whether a label is an ear that a format of ellipses can hold."""
    return label.ellipse is not None


class Format(NamedTuple):
    """A label format.

    Attributes
    ----------
    recognises : callable
        Tells from a file's structure whether it is in this format.
    write : callable
        Gives the content of the file for some images, or for one if there is `file_of`.
    carries : frozenset of str
        What it keeps, from the keys of `losses.LOSSES`.
    file_of : callable, optional
        In a format of one file per image, the name of an image's file.
    holds : callable
        Tells whether a label can be written as an ear.
    inner_folder : str
        The sub-folder that its tools expect the images' files in.
    side_files : callable, optional
        Gives the files that go with the images' own, such as a list of classes, by name.
    file_per_ear : bool
        Whether a second ear needs a second file.
    """

    title: str
    suffix: str
    recognises: Callable[[Document], bool]
    read: Callable[[Document], Iterable[ImageEntry]]
    write: Callable[[Sequence[Item], Writing], str | bytes]
    carries: frozenset[str]
    file_of: Callable[[Item], str] | None = None
    holds: Callable[[Label], bool] = has_ellipse
    inner_folder: str = ""
    side_files: Callable[[Sequence[Item], Writing], dict[str, str]] | None = None
    file_per_ear: bool = False
