"""Reading label files into a workspace."""

import os
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike
from earlab.core.geometry import Box
from earlab.core.imaging.load import SUFFIXES, image_size
from earlab.core.progress import Progress, Step, silent
from earlab.workspace.formats.catalogue import FORMATS, LABEL_SUFFIXES, format_named, recognise
from earlab.workspace.formats.common.document import Document, Format, ImageEntry, Shape, Size
from earlab.workspace.formats.common.fields import ODD_SIDE, is_ear, side_of
from earlab.workspace.formats.common.finding import ImageFinder
from earlab.workspace.formats.common.text import reading
from earlab.workspace.formats.tools.via import VIA, VIA_CSV
from earlab.workspace.formats.tools.yolo import YOLO_OBB
from earlab.workspace.images import digest_file
from earlab.workspace.labels import Annotation, Label, Labels
from earlab.workspace.labels.merge import merge

MAX_SHAPES = 500


class LabelFiles(NamedTuple):
    """The content of a label file or a folder of them, with each entry's file."""

    source: Path
    format: Format
    entries: list[tuple[Path, ImageEntry]]
    notes: Counter[str]


@dataclass
class Imported:
    """What an import did. Each list has a line for each image."""

    format: str
    images: int = 0
    ears: int = 0
    """The ellipses that were not there before."""
    conflicts: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def summary(self) -> str:
        """Return the outcome in a line."""
        counts = {
            "images": self.images,
            "new ears": self.ears,
            "conflicts": len(self.conflicts),
            "missing images": len(self.missing),
            "refused": len(self.refused),
        }
        shown = [f"{name}: {x:,}" for name, x in counts.items() if x or name == "new ears"]
        return f"Read as {self.format}; {', '.join(shown)}."

    def details(self) -> list[str]:
        """Return everything that the user should know, a line each."""
        return [
            *self.notes,
            *(f"{name}: image not found" for name in self.missing),
            *self.refused,
            *self.conflicts,
        ]


def read_labels(
    source: PathLike, format: str | None = None, progress: Progress = silent
) -> LabelFiles:
    """Read a label file, or those under a folder. Without `format`, their structure tells it."""
    source, asked = Path(source).absolute(), format_named(format) if format else None
    paths = _label_files(source, asked) if (many := os.path.isdir(source)) else [source]  # noqa: PTH112
    notes: Counter[str] = Counter()
    cache: dict[Any, Any] = {}
    found: dict[Format, list[tuple[Path, ImageEntry]]] = defaultdict(list)

    def read(document: Document, format: Format) -> None:
        with reading(document.path):
            if not document.start and format is not YOLO_OBB:
                raise EarLabError("the file is empty")
            found[format] += [(document.path, entry) for entry in format.read(document)]

    strangers = []
    for done, path in enumerate(paths):
        progress(Step("Reading labels", done, len(paths)))
        document = Document(path, notes, cache)
        with reading(path):
            shown = recognise(document) if many or asked in (None, VIA) else asked
        if shown and (asked in (None, shown) or (asked, shown) == (VIA, VIA_CSV)):
            read(document, shown)
        elif not many:
            if asked is None:
                raise FileError(path, _unknown(document))
            read(document, asked)
        elif not shown:
            strangers.append(document)
    if len(found) > 1:
        names = " and ".join(name for name, format in FORMATS.items() if format in found)
        raise FileError(source, f"holds labels in several formats ({names}): choose one")
    if (chosen := next(iter(found), asked)) is None:
        raise FileError(source, "holds no label file in a known format")
    # A file that is named after an image is one of the set, however damaged or empty.
    finder = ImageFinder(source, None, list, silent)
    for document in strangers:
        path = document.path
        named = not document.start or finder.where_named(path.stem, path)
        if chosen.file_of and path.suffix.lower() == chosen.suffix and named:
            read(document, chosen)
        elif path.name != "classes.txt":
            notes[f"files that hold no labels passed over, such as {strangers[0].path.name}"] += 1
    if many and not found:
        raise FileError(source, f"holds no {chosen.title} file")
    return LabelFiles(source, chosen, found[chosen], notes)


def import_labels(
    labels: Labels,
    source: PathLike | LabelFiles,
    format: str | None = None,
    images: PathLike | None = None,
    replace: bool = False,
    progress: Progress = silent,
) -> Imported:
    """Merge label files into a workspace's labels, as one undo step.

    Images are looked for beside the labels, or under `images`. Where the two disagree, the
    workspace's label stays, unless `replace` is set. A malformed file changes nothing.
    """
    files = source if isinstance(source, LabelFiles) else read_labels(source, format, progress)
    if images is not None and not Path(images).is_dir():
        raise FileError(images, "not a folder")
    listed, report, notes = (
        labels.workspace.images,
        Imported(files.format.title),
        files.notes.copy(),
    )
    finder = ImageFinder(
        files.source if files.source.is_dir() else files.source.parent,
        None if images is None else Path(images).absolute(),
        lambda: (image.path for image in listed),
        progress,
    )
    located = _locate(files, finder, report, notes)
    shapes, digests = {}, {}
    for done, (path, entries) in enumerate(located.items()):
        progress(Step("Checking images", done, len(located)))
        try:
            shapes[path] = _placed(path, entries, notes)
            if shapes[path]:
                digests[path] = digest_file(path)
        except FileError as error:
            if error.path != str(path):
                raise
            shapes.pop(path, None)
            report.refused.append(str(error))
    incoming = _ears_among(shapes, notes)
    with labels.workspace.store.transaction():
        stored = labels.all()
        changes: dict[int, Annotation] = {}
        for image_id, (path, new) in zip(listed.add(incoming), incoming.items(), strict=True):
            if not new:
                continue
            listed.fingerprint(image_id, digests[path])
            old = changes.get(image_id) or stored.get(image_id, ())
            changes[image_id], conflicts = merge(old, new, replace)
            report.ears += max(0, _count_ears(changes[image_id]) - _count_ears(old))
            outcome = "replaced" if replace else "kept the workspace's label"
            report.conflicts += [f"{path}: {conflict}; {outcome}" for conflict in conflicts]
        labels.suggestions.forget(key for key, new in changes.items() if any(x.hint for x in new))
        labels.put_many(changes, f"Import {files.source.name}".encode(errors="replace").decode())
    report.images = len(incoming)
    report.notes = [f"{note}: {count:,}" for note, count in notes.items() if count]
    return report


def _label_files(folder: Path, format: Format | None) -> list[Path]:
    suffixes = {format.suffix} if format and format.file_of else LABEL_SUFFIXES
    found = []
    for name, folders, files in os.walk(folder):
        folders[:] = sorted(child for child in folders if not child.startswith("."))
        visible = (file for file in sorted(files) if not file.startswith("."))
        found += [Path(name, x) for x in visible if x[x.rfind(".") :].lower() in suffixes]
    return found


def _unknown(document: Document) -> str:
    if not document.start:
        return "the file is empty"
    return (
        f"not in a format that EarLab knows ({', '.join(FORMATS)}): it starts with "
        f"{document.start.splitlines()[0][:60]!r}; "
        "a manifest needs a header row with a column named 'image'"
    )


def _locate(
    files: LabelFiles, finder: ImageFinder, report: Imported, notes: Counter[str]
) -> dict[Path, list[ImageEntry]]:
    """Return the entries by image. Two names are never taken for one image on a guess."""
    by_name = defaultdict(list)
    for file, entry in files.entries:
        by_name[file, entry.name].append(entry)
    exact = {key: finder.where_named(key[1], key[0]) for key in by_name}
    guessed = {key: finder.elsewhere(key[1], key[0]) for key, path in exact.items() if not path}
    claims = Counter([*exact.values(), *guessed.values()])
    located: dict[Path, list[ImageEntry]] = defaultdict(list)
    for (file, name), entries in by_name.items():
        if not (path := exact[file, name]) and claims[guess := guessed[file, name]] == 1 and guess:
            path = guess
            notes["images found by name in another folder"] += 1
        lone = files.format.file_of and file == files.source and name == file.stem
        nameless = lone and Path(name).suffix.lower() not in SUFFIXES
        if not path and nameless and (path := finder.only_image()):
            notes[f"files naming no image that were taken for the only one, {path.name}"] += 1
        if path:
            located[path] += entries
        else:
            report.missing.append(name)
    return located


def _placed(path: Path, entries: list[ImageEntry], notes: Counter[str]) -> list[Shape]:
    """Return an image's shapes in its own pixels, leaving out those that say nothing."""
    nothing = Label(origin="imported")
    telling = [
        x for x in entries if callable(x.shapes) or any(s.label != nothing for s in x.shapes)
    ]
    if not telling:
        return []
    found: list[Shape] = []
    width, height = image_size(path)
    for entry in telling:
        shapes = entry.shapes((width, height)) if callable(entry.shapes) else entry.shapes
        if entry.size not in (None, (width, height)):
            scale = _scale(path, entry.size or (width, height), (width, height))
            notes["images whose labels were scaled, as the file declares another size"] += 1
            shapes = [Shape(_scaled(label, scale), kind) for label, kind in shapes]
        found += shapes
    if len(found) > MAX_SHAPES:
        raise FileError(path, f"not imported: over the limit of {MAX_SHAPES} shapes in an image")
    for box in (shape.label.ellipse.box() for shape in found if shape.label.ellipse):
        if box.right <= 0 or box.bottom <= 0 or box.left >= width or box.top >= height:
            raise FileError(
                path, f"not imported: an ellipse lies outside its {width}x{height} pixels"
            )
    return found


def _scale(path: Path, declared: Size, size: Size) -> float:
    scale = size[0] / declared[0]
    if abs(declared[1] * scale - size[1]) > max(1, scale):
        turned = ", so they ignore its EXIF turn" if declared == size[::-1] else ""
        raise FileError(
            path,
            f"not imported: the labels declare a size of {declared[0]}x{declared[1]}, "
            f"but the upright image is {size[0]}x{size[1]}{turned}",
        )
    return scale


def _scaled(label: Label, scale: float) -> Label:
    ellipse = label.ellipse and label.ellipse.transformed(scale * np.eye(2, 3))
    return replace(
        label, ellipse=ellipse, hint=label.hint and Box(*(scale * x for x in label.hint))
    )


def _ears_among(shapes: dict[Path, list[Shape]], notes: Counter[str]) -> dict[Path, list[Label]]:
    """Return the labels of ears. If no class is named like an ear, all classes are taken."""
    kinds = {shape.kind for found in shapes.values() for shape in found} - {""}
    ears = {kind: side_of(kind) for kind in kinds if is_ear(kind)}
    if not ears and not all(kind.isdecimal() for kind in kinds):
        notes["classes taken for ears, as none is named like one"] += len(kinds)
    labels: dict[Path, list[Label]] = {path: [] for path in shapes}
    for path, found in shapes.items():
        for label, kind in found:
            if kind in ears:
                label = replace(label, side=label.side or ears[kind])
            elif kind and ears:
                notes[f"shapes of the class {kind[:40]!r} passed over"] += 1
                continue
            elif kind and len(kinds) > 1:
                label = replace(label, attributes={"class": kind, **label.attributes})
            notes["sides that are neither left nor right kept as an attribute"] += (
                ODD_SIDE in label.attributes
            )
            if label.hint and not label.ellipse:
                notes["upright boxes kept as hints for the locator, not as ground truth"] += 1
            labels[path].append(label)
    return labels


def _count_ears(labels: Annotation) -> int:
    return sum(bool(label.ellipse) and label.is_truth for label in labels)
