"""The formats by name, and telling from a file's structure which one it is in."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from earlab.core.errors import EarLabError
from earlab.core.sample import Sample
from earlab.workspace.formats.common.document import (
    DETAILS,
    Document,
    Format,
    ImageEntry,
    Item,
    Shape,
)
from earlab.workspace.formats.common.fields import NO_EAR, Fields, attributes_of
from earlab.workspace.formats.common.table import find_header
from earlab.workspace.formats.manifest import format_manifest, parse_manifest
from earlab.workspace.formats.tools.coco import COCO
from earlab.workspace.formats.tools.cvat import CVAT
from earlab.workspace.formats.tools.fddb import FDDB
from earlab.workspace.formats.tools.label_studio import LABEL_STUDIO
from earlab.workspace.formats.tools.labelme import LABELME
from earlab.workspace.formats.tools.posegt import POSEGT
from earlab.workspace.formats.tools.pts import PTS
from earlab.workspace.formats.tools.via import VIA, VIA_CSV
from earlab.workspace.formats.tools.yolo import YOLO_OBB
from earlab.workspace.labels.label import Label


def _read_manifest(document: Document) -> list[ImageEntry]:
    def entry(sample: Sample) -> ImageEntry:
        label = Fields(sample.attributes).label(sample.ellipse)
        label = replace(label, side=sample.side, subject=sample.subject)
        return ImageEntry(sample.image.as_posix(), [Shape(label)])

    return [entry(sample) for sample in parse_manifest(document.text, Path())]


def _write_manifest(items: Sequence[Item], folder: Path) -> str:
    def sample(image: Path, label: Label) -> Sample:
        ours = {
            NO_EAR: "yes" if label.no_ear else None,
            "hint": label.hint and " ".join(map(str, label.hint)),
            "label_origin": label.origin if label.ellipse or label.no_ear else None,
            "label_author": label.author,
            "label_time": label.time,
        }
        attributes = attributes_of(label) | {name: text for name, text in ours.items() if text}
        return replace(label.sample(image), attributes=attributes)

    rows = (sample(item.path, label) for item in items for label in item.labels or [Label()])
    return format_manifest(rows, folder)


MANIFEST = Format(
    "EarLab manifest",
    ".csv",
    lambda document: bool(find_header(document.start, "image")),
    _read_manifest,
    _write_manifest,
    DETAILS | {"provenance", "unlabelled", "no ear details"},
)

FORMATS = {
    "csv": MANIFEST,
    "cvat": CVAT,
    "via": VIA,
    "via-csv": VIA_CSV,
    "label-studio": LABEL_STUDIO,
    "labelme": LABELME,
    "coco": COCO,
    "yolo-obb": YOLO_OBB,
    "fddb": FDDB,
    "posegt": POSEGT,
    "pts": PTS,
}
LABEL_SUFFIXES = {format.suffix for format in FORMATS.values()} | {".tsv"}
# The most distinctive first.
_BY_STRUCTURE = (
    CVAT,
    POSEGT,
    PTS,
    LABELME,
    COCO,
    VIA,
    LABEL_STUDIO,
    VIA_CSV,
    FDDB,
    MANIFEST,
    YOLO_OBB,
)


def format_named(name: str) -> Format:
    """Return the format that `FORMATS` lists under a name."""
    if name not in FORMATS:
        raise EarLabError(f"there is no format {name!r}; choose from {', '.join(FORMATS)}")
    return FORMATS[name]


def recognise(document: Document) -> Format | None:
    """Return the format that a file's structure shows."""
    return next((format for format in _BY_STRUCTURE if format.recognises(document)), None)
