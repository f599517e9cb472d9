"""Reading a label file, or a folder of them, before any image or workspace is looked at."""

import os
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike
from earlab.core.progress import Progress, Step, silent
from earlab.workspace.formats.catalogue import FORMATS, LABEL_SUFFIXES, format_named, recognise
from earlab.workspace.formats.common.document import Document, Format, ImageEntry, Reading
from earlab.workspace.formats.common.finding import IMAGE_FOLDERS, LABEL_FOLDERS, ImageFinder
from earlab.workspace.formats.common.text import reading
from earlab.workspace.formats.tools.png_masks import MASKS, NotAMask
from earlab.workspace.formats.tools.pts import PTS
from earlab.workspace.formats.tools.via import VIA, VIA_CSV
from earlab.workspace.formats.tools.yolo import YOLO

Entries = list[tuple[Path, ImageEntry]]

_SIDE_FILES = {"classes.txt", "class_names.txt", "labelmap.txt", "default.txt"}
_NOT_CLASS_MASKS = {"segmentationobject", "segmentationclassvisualization", "covered"}


class LabelFiles(NamedTuple):
    """The content of a label file or a folder of them, with each entry's file."""

    source: Path
    format: Format
    entries: Entries
    reading: Reading


def read_labels(
    source: PathLike, format: str | None = None, progress: Progress = silent
) -> LabelFiles:
    """Read a label file, or those under a folder. Without `format`, their structure tells it."""
    source, asked = Path(source).absolute(), format_named(format) if format else None
    if not os.path.isdir(source):  # noqa: PTH112  Path's raises on odd names.
        if source.suffix.lower() == ".zip":
            raise FileError(source, "is an archive: unpack it, and import the folder")
        document = Document(source, Reading())
        with reading(source):
            shown = recognise(document) if asked in (None, VIA) else asked
            if not (chosen := _chosen(shown, asked) or asked):
                raise EarLabError(_unknown(document))
        return LabelFiles(source, chosen, _read(document, chosen), document.reading)
    files = None
    if not (asked and asked.suffix == MASKS.suffix):
        files = _read_texts(source, asked, progress)
    if not files and (not asked or asked.suffix == MASKS.suffix):
        files = _read_masks(source, progress)
    if not files:
        lack = f"{asked.title} file" if asked else "label file in a known format"
        raise FileError(source, f"holds no {lack}")
    return files


def _chosen(shown: Format | None, asked: Format | None) -> Format | None:
    """Return the format to read a file in, or None if it is not in the one that was asked for."""
    if shown and asked and shown.read is asked.read:
        return asked
    return shown if not asked or (asked is VIA and shown is VIA_CSV) else None


def _read(document: Document, format: Format) -> Entries:
    with reading(document.path):
        if format.read not in (YOLO.read, MASKS.read) and not document.start:
            raise EarLabError("the file is empty")
        return [(document.path, entry) for entry in format.read(document)]


def _read_texts(source: Path, asked: Format | None, progress: Progress) -> LabelFiles | None:
    suffixes = {asked.suffix} if asked and asked.file_of else LABEL_SUFFIXES
    paths = _files_under(source, suffixes | {".txt"} if asked is PTS else suffixes)
    common, strangers = Reading(), []
    found: dict[Format, Entries] = defaultdict(list)
    for done, path in enumerate(paths):
        progress(Step("Reading labels", done, len(paths)))
        document = Document(path, common)
        with reading(path):
            shown = recognise(document)
        if not shown:
            strangers.append(document)
        elif chosen := _chosen(shown, asked):
            found[chosen] += _read(document, chosen)
    if len(found) > 1:
        names = " and ".join(name for name, format in FORMATS.items() if format in found)
        raise FileError(source, f"holds labels in several formats ({names}): choose one")
    if (chosen := next(iter(found), asked)) is None:
        return None
    finder = ImageFinder(source, None, list, set(paths), True, silent)
    passed_over = []
    for document in strangers:
        path = document.path
        if path.name in _SIDE_FILES or "ImageSets" in path.parts:
            continue
        # A file that is named after an image is one of the set, however damaged or empty.
        belongs = chosen.file_of and path.suffix.lower() == chosen.suffix
        if belongs and (not document.start or finder.where_named(path.stem, path)):
            found[chosen] += _read(document, chosen)
        else:
            passed_over.append(path.name)
    if passed_over:
        note = f"files that hold no labels passed over, such as {passed_over[0]}"
        common.notes[note] = len(passed_over)
    return LabelFiles(source, chosen, found[chosen], common) if found else None


def _read_masks(source: Path, progress: Progress) -> LabelFiles | None:
    """Read the masks in a folder, or in its folders of masks if it has some."""
    folders = {
        path: {part.casefold() for part in path.parent.relative_to(source).parts}
        for path in _files_under(source, {MASKS.suffix})
    }
    paths = [x for x, parts in folders.items() if not parts & (IMAGE_FOLDERS | _NOT_CLASS_MASKS)]
    paths = [path for path in paths if folders[path] & LABEL_FOLDERS] or paths
    common, entries = Reading(), []
    for done, path in enumerate(paths):
        progress(Step("Reading masks", done, len(paths)))
        try:
            entries += _read(Document(path, common), MASKS)
        except FileError as error:
            if not isinstance(error.__cause__, NotAMask):
                raise
            common.notes["pictures with too many colours for a mask passed over"] += 1
    return LabelFiles(source, MASKS, entries, common) if entries else None


def _files_under(folder: Path, suffixes: Collection[str]) -> list[Path]:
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
