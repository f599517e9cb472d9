"""Writing a workspace's labels for another tool."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike, write_atomically
from earlab.core.imaging.load import SUFFIXES, image_size
from earlab.core.progress import Progress, Step, silent
from earlab.workspace.formats.catalogue import MANIFEST, format_named
from earlab.workspace.formats.common.document import Format, Item
from earlab.workspace.formats.common.fields import fields_of
from earlab.workspace.formats.common.text import encode_text
from earlab.workspace.formats.tools import yolo
from earlab.workspace.formats.tools.cvat import CVAT, NOT_XML
from earlab.workspace.formats.tools.via import VIA, VIA_CSV
from earlab.workspace.labels import Annotation, Label, Labels


def _needs_direction(label: Label) -> bool:
    ear = label.ellipse
    return bool(ear and not (-89.99 < ear.angle <= 90 and ear.semi_major > 1.002 * ear.semi_minor))


LOSSES: dict[str, tuple[str, Callable[[Label], object]]] = {
    "side": ("the side", lambda x: x.ellipse and x.side),
    "direction": ("which end is the top (upside-down or round ears)", _needs_direction),
    "subject": ("the subject", lambda x: x.ellipse and x.subject),
    "attributes": ("occlusion, notes and other attributes", lambda x: x.ellipse and x.attributes),
    "suggested": ("that an ellipse is only a suggestion", lambda x: x.is_suggestion),
    "provenance": ("who made a label, when and how", lambda x: x.ellipse or x.no_ear),
    "unlabelled": (
        "details of ears that have no ellipse yet",
        lambda x: not (x.ellipse or x.no_ear),
    ),
    "no ear details": (
        "the subject and notes of images with no ear",
        lambda x: x.no_ear and (x.subject or x.attributes or x.side),
    ),
}
"""What a format may be unable to carry, and how to tell that a label has it."""


class Exported(NamedTuple):
    """What an export wrote. `lost` counts the labels that lost each of `LOSSES`."""

    path: Path
    images: int
    ears: int
    lost: dict[str, int]
    left_out: list[str]
    notes: list[str]

    def summary(self) -> str:
        """Return the outcome in a line."""
        return f"Wrote {self.path}; images: {self.images:,}, ears: {self.ears:,}."

    def details(self) -> list[str]:
        """Return everything that the user should know, a line each."""
        lost = (f"the format cannot carry {LOSSES[x][0]}: {n:,} lost" for x, n in self.lost.items())
        return [*lost, *self.notes, *self.left_out]


def export_labels(
    labels: Labels,
    path: PathLike,
    format: str = "csv",
    suggestions: bool = False,
    progress: Progress = silent,
) -> Exported:
    """Write the ground truth, and if asked the suggestions that no one has accepted.

    A format of one file per image makes `path` a folder, unless it names a single image's file.
    """
    path, chosen = Path(path).absolute(), format_named(format)
    if chosen is VIA and path.suffix.lower() == ".csv":
        chosen = VIA_CSV
    if (write := chosen.write) is None:
        raise EarLabError(f"{chosen.title} can be read but not written: an ellipse has none")
    everything = [(image.path, found) for image, found in labels.by_image(suggestions)]
    wanted = [
        x for x in everything if chosen is MANIFEST or any(y.ellipse or y.no_ear for y in x[1])
    ]
    if not wanted:
        raise EarLabError("there are no labels to export: accept, draw or import some first")
    one_file = len(wanted) == 1 and path.suffix.lower() == chosen.suffix and not path.is_dir()
    single = one_file or not chosen.file_of
    folder = (path.parent if single else path).resolve()
    items, root, left_out = _items(wanted, folder, chosen, progress)
    if not items:
        raise EarLabError(f"none of the images can be read; the first is {left_out[0]}")
    carries, notes = chosen.carries, _warnings(items, chosen)
    if root != folder and chosen is not MANIFEST:
        notes.append(f"images are named from the folder {root}")
    if single or not chosen.file_of:
        files = {path: write(items, folder)}
    else:
        inner = folder / "labels" if chosen is yolo.YOLO_OBB and folder.name != "labels" else folder
        places = {inner / chosen.file_of(item): item for item in items}
        files = {place: write([item], place.parent) for place, item in places.items()}
    if chosen is yolo.YOLO_OBB:
        if (names := yolo.class_names(next(iter(files)).parent)) and names != yolo.NAMES:
            raise FileError(
                path, "the classes listed there are not EarLab's: choose another folder"
            )
        if single and not names:
            carries -= {"side"}
        elif not names:
            files[folder / yolo.CLASS_FILE] = yolo.CLASS_LIST
    contents = {_checked(file): encode_text(text) for file, text in files.items()}
    for done, (file, data) in enumerate(contents.items()):
        progress(Step("Writing labels", done, len(contents)))
        write_atomically(file, data)
    every_label = [label for _, found in everything for label in found]
    lost = {
        name: count
        for name, (_, has) in LOSSES.items()
        if name not in carries and (count := sum(bool(has(label)) for label in every_label))
    }
    return Exported(path, len(items), sum(len(item.ears) for item in items), lost, left_out, notes)


def _items(
    images: Sequence[tuple[Path, Annotation]], folder: Path, format: Format, progress: Progress
) -> tuple[list[Item], Path, list[str]]:
    """Return the images to write, the folder that their names start from, and those left out."""
    if format is MANIFEST:  # It needs neither names nor sizes, so missing images keep their rows.
        return [Item(path, "", "", (0, 0), labels) for path, labels in images], folder, []
    try:
        root = Path(os.path.commonpath({path.parent for path, _ in images}))
    except ValueError as error:
        raise EarLabError(
            "the images are on several drives; only a manifest can name them"
        ) from error
    if root.is_relative_to(folder) and not format.file_of:
        root = folder
    names = [path.relative_to(root) for path, _ in images]
    stems = Counter(str(name.with_suffix("")).casefold() for name in names)
    items: list[Item] = []
    left_out = []
    for name, (path, labels) in zip(names, images, strict=True):
        progress(Step("Reading sizes", len(items), len(images)))
        stem = name.with_suffix("") if stems[str(name.with_suffix("")).casefold()] == 1 else name
        try:
            items.append(Item(path, name.as_posix(), stem.as_posix(), image_size(path), labels))
        except FileError as error:
            left_out.append(f"{error}; left out")
    return items, root, left_out


def _warnings(items: Sequence[Item], format: Format) -> list[str]:
    notes = []
    for item in items if format in (CVAT, yolo.YOLO_OBB) else []:
        for label, ear in item.ears:
            if format is CVAT and any(map(NOT_XML.search, fields_of(label).values())):
                notes.append(
                    f"{item.name}: control characters, which XML cannot hold, were replaced"
                )
            if format is not CVAT and ((ear.corners() < 0) | (ear.corners() > item.size)).any():
                notes.append(
                    f"{item.name}: an ear's box crosses the edge, so YOLO may skip the image"
                )
    return notes


def _checked(file: Path) -> Path:
    """Refuse to write over an image, a workspace, a model or anything else that is not text."""
    try:
        if file.is_dir():
            raise FileError(file, "is a folder; this format writes one file")
        if file.is_file():
            with file.open("rb") as old:
                if file.suffix.lower() in SUFFIXES or b"\0" in old.read(4096):
                    raise FileError(file, "is not a label file, and is never overwritten")
    except OSError as error:
        raise FileError(file, f"cannot be written: {error.strerror}") from error
    return file
