"""The table of label formats, and telling a format from a file's structure or an output's name."""

import re
from pathlib import Path

from earlab.core.errors import EarLabError
from earlab.workspace.formats.common.document import Document, Format
from earlab.workspace.formats.tools.coco import COCO
from earlab.workspace.formats.tools.cvat import CVAT
from earlab.workspace.formats.tools.fddb import FDDB
from earlab.workspace.formats.tools.label_studio import LABEL_STUDIO
from earlab.workspace.formats.tools.labelme import LABELME
from earlab.workspace.formats.tools.png_masks import CLASS_MASKS, MASKS
from earlab.workspace.formats.tools.posegt import POSEGT
from earlab.workspace.formats.tools.pts import PTS
from earlab.workspace.formats.tools.tables import BOX_TABLE, MANIFEST
from earlab.workspace.formats.tools.via import VIA, VIA_CSV
from earlab.workspace.formats.tools.voc import VOC
from earlab.workspace.formats.tools.yolo import YOLO, YOLO_OBB, YOLO_POSE, YOLO_SEG

FORMATS = {
    "csv": MANIFEST,
    "cvat": CVAT,
    "via": VIA,
    "via-csv": VIA_CSV,
    "label-studio": LABEL_STUDIO,
    "labelme": LABELME,
    "coco": COCO,
    "voc": VOC,
    "yolo": YOLO,
    "yolo-obb": YOLO_OBB,
    "yolo-seg": YOLO_SEG,
    "yolo-pose": YOLO_POSE,
    "masks": MASKS,
    "class-masks": CLASS_MASKS,
    "boxes": BOX_TABLE,
    "fddb": FDDB,
    "posegt": POSEGT,
    "pts": PTS,
}
"""Every format, by the name that commands and functions take."""

LABEL_SUFFIXES = {format.suffix for format in FORMATS.values()} - {MASKS.suffix} | {".tsv"}
"""The suffixes of the label files that are not pictures."""

_LOOSE = (LABEL_STUDIO, FDDB, YOLO, VIA_CSV, BOX_TABLE, MANIFEST)
"""Formats whose marks other files may have too. They are tried last, in this order."""

_ALWAYS = {".csv": "csv", ".pts": "pts", ".png": "masks"}
_OTHER_WORDS = {
    "coco": "instances|person-keypoints",
    "label-studio": "labelstudio",
    "masks": "mask",
    "voc": "pascal",
    "yolo-seg": "yolo-segmentation",
}


def format_named(name: str) -> Format:
    """Return the format that `FORMATS` lists under a name."""
    if name not in FORMATS:
        raise EarLabError(f"there is no format {name!r}; choose from {', '.join(FORMATS)}")
    return FORMATS[name]


def recognise(document: Document) -> Format | None:
    """Return the format that a file's structure shows; of several with one reader, the first."""
    if MASKS.recognises(document):
        return MASKS
    return next((format for format in _BY_STRUCTURE if format.recognises(document)), None)


_BY_STRUCTURE = (
    *(each for each in FORMATS.values() if each.read not in {loose.read for loose in _LOOSE}),
    *_LOOSE,
)


def format_for(output: Path) -> str:
    """Return the name of the format that an output's name stands for, refusing an unclear one.

    Examples
    --------
    >>> [format_for(Path(name)) for name in ("a.csv", "a.xml", "a.coco.json", "ears_yolo_obb")]
    ['csv', 'cvat', 'coco', 'yolo-obb']
    """
    suffix = output.suffix.lower()
    if suffix in _ALWAYS:
        return _ALWAYS[suffix]
    is_file = suffix in LABEL_SUFFIXES
    possible = [
        name
        for name, format in FORMATS.items()
        if (format.suffix == suffix if is_file else format.file_of)
    ]
    words = "-" + "-".join(re.findall(r"[a-z]+", output.name.casefold())) + "-"
    named = [x for x in possible if re.search(f"-({x}|{_OTHER_WORDS.get(x, x)})-", words)]
    named = [x for x in named if not any(x != longer and x in longer for longer in named)]
    if len(named) == 1:
        return named[0]
    if suffix == CVAT.suffix and not named:
        return "cvat"
    choices = ", ".join(named or (possible if is_file and possible else FORMATS))
    raise EarLabError(f"the name {output.name!r} does not tell the format: choose from {choices}")
