"""Writing a workspace's labels for another tool."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike
from earlab.core.imaging.load import SUFFIXES, image_size
from earlab.core.outputs import OutputRefused, write_outputs
from earlab.core.progress import Progress, Step, silent
from earlab.workspace.formats.catalogue import format_for, format_named
from earlab.workspace.formats.common import parts
from earlab.workspace.formats.common.classes import CLASSES
from earlab.workspace.formats.common.document import ELLIPSES, Format, Item, Writing
from earlab.workspace.formats.common.losses import LOSSES, count_lost
from earlab.workspace.formats.common.shape import REGIONS
from earlab.workspace.formats.common.text import encode_text
from earlab.workspace.formats.tools import png_masks, yolo_settings
from earlab.workspace.formats.tools.cvat import CVAT
from earlab.workspace.formats.tools.labelme import LABELME
from earlab.workspace.formats.tools.tables import BOX_TABLE, MANIFEST
from earlab.workspace.formats.tools.via import VIA, VIA_CSV
from earlab.workspace.formats.tools.voc import VOC
from earlab.workspace.formats.tools.yolo import YOLO_POSE
from earlab.workspace.images import ImageFile
from earlab.workspace.labels import Annotation, Labels, other_shapes

Labelled = tuple[ImageFile, Annotation]


class Exported(NamedTuple):
    """What an export wrote.

    Attributes
    ----------
    lost : dict
        How many of each of `LOSSES` the format could not carry.
    left_out : list of str
        A line for each image that cannot be read, or has changed since it was labelled.
    """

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
        lost = [
            f"the format cannot carry {LOSSES[name].what}: {count:,} lost"
            for name, count in self.lost.items()
        ]
        return [*lost, *self.notes, *self.left_out]


class ExportPlan(NamedTuple):
    """An export that is ready in memory. Only `write` changes anything.

    Attributes
    ----------
    files : dict
        Each file's content.
    replaced : list of Path
        Those of the files that exist already.
    images : list of str
        The workspace's images, which are never replaced.
    report : Exported
        What `write` will have done.
    """

    files: dict[Path, bytes]
    replaced: list[Path]
    images: list[str]
    report: Exported

    def write(self, force: bool = False, progress: Progress = silent) -> Exported:
        """Write all the files, or none. Those of `replaced` are replaced only with `force`."""
        progress(Step("Writing labels", 0, 0))
        write_outputs(self.files, force, self.images)
        return self.report


def export_labels(
    labels: Labels,
    path: PathLike,
    format: str | None = None,
    suggestions: bool = False,
    progress: Progress = silent,
    force: bool = False,
) -> Exported:
    """Write a workspace's ground truth in a label format.

    Parameters
    ----------
    labels : Labels
        A workspace's `labels`.
    path
        The file to write. For a format of one file per image it is a folder, unless there is one
        image and it has the format's suffix.
    format : str, optional
        A name in `FORMATS`. By default, the name of `path` must tell.
    suggestions : bool
        Whether to add the suggestions that no one has accepted.
    progress : callable
        Hears of each step, and can cancel.
    force : bool
        Whether to replace existing label files. An image is never replaced.

    Returns
    -------
    Exported
        What was written, and what the format could not carry.
    """
    return plan_export(labels, path, format, suggestions, progress).write(force, progress)


def plan_export(
    labels: Labels,
    path: PathLike,
    format: str | None = None,
    suggestions: bool = False,
    progress: Progress = silent,
) -> ExportPlan:
    """Work out an export without writing it, so that a user can agree to what it replaces.

    The parameters are those of `export_labels`.
    """
    path = Path(path).absolute()
    chosen = format_named(format or format_for(path))
    if chosen is VIA and path.suffix.lower() == VIA_CSV.suffix:
        chosen = VIA_CSV
    everything, left_out = current_labels(labels, suggestions, progress)
    wanted = [each for each in everything if chosen is MANIFEST or can_write(chosen, each[1])]
    if not wanted:
        raise EarLabError(nothing_to_write(chosen, everything, left_out))
    one_file = len(wanted) == 1 and path.suffix.lower() == chosen.suffix and not path.is_dir()
    single = one_file or not chosen.file_of
    folder = (path.parent if single else path).resolve()
    items, root = _items(wanted, folder, chosen, left_out, progress)
    if not items:
        raise EarLabError(f"none of the images can be read; the first is {left_out[-len(wanted)]}")
    writing = writing_of(items, folder, labels.scheme.point_names)
    parted = _by_ear(items) if chosen.file_per_ear else items
    if single:
        contents = {path: chosen.write(items, writing)}
        contents |= _each_file(chosen, parted[1:] * chosen.file_per_ear, writing, progress)
    else:
        inner = folder if folder.name == chosen.inner_folder else folder / chosen.inner_folder
        contents = _each_file(chosen, parted, writing._replace(folder=inner), progress)
    side_files = _side_files(chosen, items, writing, next(iter(contents)).parent)
    carries = chosen.carries
    if not single:
        contents |= side_files
    elif side_files and chosen is not VOC:
        # These are in the list of classes and keypoints, which a lone file lacks.
        carries -= {"side", "point names"} | (ELLIPSES if chosen is YOLO_POSE else set())
    files = {file: x if isinstance(x, bytes) else encode_text(x) for file, x in contents.items()}
    notes = [x if ": " in x else f"{x}: {count:,}" for x, count in writing.notes.items() if count]
    notes += unsettled_notes(labels, wanted)
    if root != folder and chosen not in (BOX_TABLE, LABELME):
        notes.append(f"images are named from the folder {root}")
    lost = count_lost((label for _, found in everything for label in found), carries)
    ears = sum(len(item.ears) for item in items)
    report = Exported(path, len(items), ears, lost, left_out, notes)
    images = [image.location for image in labels.images]
    return ExportPlan(files, _replaced(files, chosen), images, report)


def current_labels(
    labels: Labels, suggestions: bool, progress: Progress
) -> tuple[list[Labelled], list[str]]:
    """Return each image with its labels, and a line for each that has changed since labelling."""
    changed = labels.changed_photos(progress=progress)
    current, left_out = [], []
    for image, found in labels.by_image(suggestions):
        if image.id in changed:
            left_out.append(
                f"{image.location}: the photo changed after it was labelled; left out "
                "(check its labels on the Annotate page)"
            )
        else:
            current.append((image, found))
    return current, left_out


def unsettled_notes(labels: Labels, images: Sequence[Labelled]) -> list[str]:
    """Return a line on the images whose annotators still differ, if there are any."""
    count = len({image.id for image, _ in images}.intersection(labels.unsettled()))
    note = f"images with differences between annotators that nobody has settled: {count:,}"
    return [note] if count else []


def can_write(format: Format, labels: Annotation) -> bool:
    """Say whether a format has something true to say of an image."""
    if any(map(format.holds, labels)):
        return True
    if format.file_per_ear or any(map(parts.is_marked, labels)):
        return False
    if any(label.no_ear for label in labels):
        return True
    kinds = {shape.kind for shape in other_shapes(labels)}
    if kinds & REGIONS:
        return "other regions" in format.carries
    return "points" in kinds and "other points" in format.carries


def nothing_to_write(format: Format, everything: Sequence[Labelled], left_out: list[str]) -> str:
    """Return why an export would be empty."""
    if any(parts.is_marked(label) for _, found in everything for label in found):
        lack = "points" if format.file_per_ear else "an ellipse: accept their suggestions first"
        return f"{format.title} cannot hold these ears, since none has {lack}"
    if left_out:
        return f"there are no labels to export, since {left_out[0]}"
    return "there are no labels to export: accept, draw or import some first"


def writing_of(items: Sequence[Item], folder: Path, scheme: Sequence[str]) -> Writing:
    """Return what the files of some images have in common."""
    ears = [label for item in items for label in item.ears]
    others = (shape for item in items for shape in other_shapes(item.labels))
    names = sorted({x.name for x in others if x.kind in REGIONS or x.kind == "points"})
    point_names = parts.ordered_names((label.points for label in ears), scheme)
    has_ellipses = any(label.ellipse for label in ears)
    return Writing(
        folder, list(dict.fromkeys([*CLASSES, *names])), point_names, has_ellipses, Counter()
    )


def _items(
    images: Sequence[Labelled],
    folder: Path,
    format: Format,
    left_out: list[str],
    progress: Progress,
) -> tuple[list[Item], Path]:
    """Return the images to write, and the folder that their names start from."""
    ears = [list(filter(format.holds, labels)) for _, labels in images]
    paths = [image.path for image, _ in images]
    if format is MANIFEST:  # It needs neither names nor sizes, so missing images keep their rows.
        rows = zip(paths, images, ears, strict=True)
        return [Item(path, "", "", (0, 0), each[1], found) for path, each, found in rows], folder
    try:
        root = Path(os.path.commonpath({path.parent for path in paths}))
    except ValueError as error:
        cause = "the images are on several drives; only a manifest can name them"
        raise EarLabError(cause) from error
    if format is CVAT and root.is_relative_to(folder / "images"):
        root = folder / "images"  # As in CVAT's own archives.
    elif root.is_relative_to(folder) and not format.file_of:
        root = folder
    names = ["/".join(path.parts[len(root.parts) :]) for path in paths]
    stems = [name.removesuffix(path.suffix) for name, path in zip(names, paths, strict=True)]
    uses = Counter(map(str.casefold, stems))
    items: list[Item] = []
    for index, (path, name, stem) in enumerate(zip(paths, names, stems, strict=True)):
        progress(Step("Reading sizes", index, len(paths)))
        try:
            size = image_size(path)
        except FileError as error:
            left_out.append(f"{error}; left out")
            continue
        stem = stem if uses[stem.casefold()] == 1 else name
        items.append(Item(path, name, stem, size, images[index][1], ears[index]))
    return items, root


def _by_ear(items: Sequence[Item]) -> list[Item]:
    """Return an item for each ear. Those after an image's first get a number in their names."""
    stems = {item.stem.casefold() for item in items}
    parted = []
    for item in items:
        for number, label in enumerate(item.ears, 1):
            stem = item.stem if number == 1 else f"{item.stem}_{number}"
            if number > 1 and stem.casefold() in stems:
                stem = f"{item.name}_{number}"
            parted.append(item._replace(stem=stem, ears=[label]))
    return parted


def _each_file(
    format: Format, items: Sequence[Item], writing: Writing, progress: Progress
) -> dict[Path, str | bytes]:
    contents: dict[Path, str | bytes] = {}
    for item in items:
        progress(Step("Preparing labels", len(contents), len(items)))
        if format.file_of:
            file = writing.folder / format.file_of(item)
            contents[file] = format.write([item], writing._replace(folder=file.parent))
    return contents


def _side_files(
    format: Format, items: Sequence[Item], writing: Writing, first_folder: Path
) -> dict[Path, str | bytes]:
    """Return the files that go with the images' own. A YOLO set's own list of classes stays."""
    texts = format.side_files(items, writing) if format.side_files else {}
    if settings := texts.get(yolo_settings.SETTINGS_FILE):
        theirs = yolo_settings.find_settings(first_folder)
        ours = yolo_settings.parse_settings(settings)
        if theirs._replace(point_names=theirs.point_names or ours.point_names) == ours:
            return {}
        if theirs.names or theirs.keypoint_shape:
            cause = "belongs to a YOLO set with other classes or keypoints: choose another folder"
            raise OutputRefused(first_folder, cause)
    return {writing.folder / name: text for name, text in texts.items()}


def _replaced(files: Iterable[Path], format: Format) -> list[Path]:
    """Return the files that exist, refusing a photo, a model or anything else but a label file."""
    existing = [file for file in files if os.path.isfile(file)]  # noqa: PTH113
    for file in existing:
        if file.suffix.lower() == format.suffix == png_masks.MASKS.suffix:
            is_labels = png_masks.is_mask(file)
        else:
            is_labels = file.suffix.lower() not in SUFFIXES and _is_text(file)
        if not is_labels:
            raise OutputRefused(file, "is not a label file, and is never overwritten")
    return existing


def _is_text(file: Path) -> bool:
    try:
        with file.open("rb") as old:
            return b"\0" not in old.read(4096)
    except OSError as error:
        raise FileError(file, f"cannot be written: {error.strerror}") from error
