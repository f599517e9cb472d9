"""The manifest: a CSV file with a row for each ear."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from earlab.core.errors import EarLabError
from earlab.core.files import PathLike
from earlab.core.geometry import Box, Ellipse
from earlab.core.names import Spellings
from earlab.core.outputs import write_output
from earlab.core.sample import Sample
from earlab.workspace.formats.common import table
from earlab.workspace.formats.common.box_columns import BoxColumns, find_box_columns
from earlab.workspace.formats.common.classes import guess_ears, side_of
from earlab.workspace.formats.common.ellipses import refuse_fractions
from earlab.workspace.formats.common.fields import format_numbers, numbers_in, side_among
from earlab.workspace.formats.common.text import (
    BLANKS,
    at,
    encode_text,
    image_path,
    parse_side,
    read_text,
    reading,
    relative_name,
)

ELLIPSE_COLUMNS = ("cx", "cy", "semi_major", "semi_minor", "angle")
COLUMNS = ("image", "subject", "side", *ELLIPSE_COLUMNS)

_BY_BARE_KEY = {table.bare_key(name): name for name in (*COLUMNS, "hint")}
_BOX_TABLE_NAMES = {
    "image": "image imagename imagefile imagepath imagefilename filename file filepath path img"
    " imgname imgpath imageid photo",
    "subject": "subject subjectid person personid identity",
    "class": "class classname label labelname category",
}
"""What other people's tables of boxes call three of their columns, the likeliest name first."""


class Rows(NamedTuple):
    """A table's rows as they stand, with subjects as they are spelled.

    Attributes
    ----------
    box_columns : sequence of str
        The columns that gave hints. They are among the attributes too.
    is_box_table : bool
        Whether the table has columns for a box and none for an ellipse.
    """

    samples: list[Sample]
    box_columns: tuple[str, ...]
    is_box_table: bool


def read_manifest(path: PathLike) -> list[Sample]:
    """Read a manifest, or a table of boxes. The images are not opened, and need not exist.

    Parameters
    ----------
    path
        A CSV file with a header.

    Returns
    -------
    list of Sample
        One for each row. A box in the column ``hint``, or in columns such as ``xmin``, is its
        `hint`. Columns other than `COLUMNS` are its attributes, unless they are empty there. Names
        that are the same but for case or spacing get the first one's spelling.
    """
    path = Path(path)
    with reading(path):
        return parse_manifest(read_text(path), path.parent)


def write_manifest(path: PathLike, samples: Iterable[Sample], force: bool = False) -> None:
    """Write a manifest that names its images relative to its own folder.

    Parameters
    ----------
    path
        The file to write.
    samples : iterable of Sample
        Its rows.
    force : bool
        Whether to replace an existing file. One of the images is never replaced.
    """
    samples = list(samples)
    text = format_manifest(samples, Path(path).parent.resolve())
    write_output(path, encode_text(text), force, (sample.image for sample in samples))


def parse_manifest(text: str, folder: Path) -> list[Sample]:
    """Return the ears in a manifest whose images are relative to `folder`."""
    samples, _, is_box_table = parse_rows(text, folder)
    if is_box_table:
        samples = _ears_among(samples)
    names = Spellings()
    for index, sample in enumerate(samples):
        if sample.subject and (name := names.resolve(sample.subject)) != sample.subject:
            samples[index] = replace(sample, subject=name or None)
    return samples


def parse_rows(text: str, folder: Path) -> Rows:
    """Return all the rows of a manifest whose images are relative to `folder`."""
    columns, rows = table.parse_table(text, "image", is_header)
    names = [_BY_BARE_KEY.get(table.bare_key(x), table.unescape_formula(x)) for x in columns]
    if is_box_table := is_box_header(names):
        names = _box_table_names(names)
    for name in filter(None, names):
        if names.count(name) > 1:
            raise EarLabError(f"two columns are named {name!r}")
    box = find_box_columns(names)
    box_columns = tuple(box.names if box else ())
    numeric = [i for i, name in enumerate(names) if name in (*ELLIPSE_COLUMNS, *box_columns)]
    numbers = table.Numbers(cells[index] for _, cells in rows for index in numeric)
    samples = []
    for line, cells in rows:
        with at(f"line {line}"):
            samples.append(_sample(dict(zip(names, cells, strict=True)), folder, numbers, box))
    return Rows(samples, box_columns, is_box_table)


def is_header(cells: list[str]) -> bool:
    """Say whether a row is the header of a manifest, or of a table of boxes."""
    return "image" in map(table.column_key, cells) or is_box_header(cells)


def is_box_header(cells: list[str]) -> bool:
    """Say whether a row names columns for an image and a box, and none for an ellipse."""
    keys = set(map(table.bare_key, cells))
    has_image = not keys.isdisjoint(_BOX_TABLE_NAMES["image"].split())
    return has_image and "semimajor" not in keys and find_box_columns(cells) is not None


def format_manifest(samples: Iterable[Sample], folder: Path) -> str:
    """Return the text of a manifest for the resolved `folder`."""
    samples = list(samples)
    others = [
        {**sample.attributes, "hint": format_numbers(sample.hint)}
        if sample.hint
        else sample.attributes
        for sample in samples
    ]
    extras = list(dict.fromkeys(name for attributes in others for name in attributes))
    # Reading would take an attribute called "Side" for the side itself.
    headers = [
        f"{name} (attribute)" if table.column_key(name) in COLUMNS else name for name in extras
    ]
    rows: list[list[object]] = [[*COLUMNS, *map(table.escape_formula, headers)]]
    for sample, attributes in zip(samples, others, strict=True):
        texts = [relative_name(sample.image, folder), sample.subject or "", sample.side or ""]
        values = [str(round(x, 6)) for x in sample.ellipse.values()] if sample.ellipse else []
        notes = [attributes.get(name, "") for name in extras]
        rows.append(
            [
                *map(table.escape_formula, texts),
                *(values or [""] * 5),
                *map(table.escape_formula, notes),
            ]
        )
    return table.format_table(rows)


def _box_table_names(names: list[str]) -> list[str]:
    names = [f"{name} (box)" if name == "angle" else name for name in names]
    keys = [table.bare_key(name) for name in names]
    for ours, theirs in _BOX_TABLE_NAMES.items():
        if key := next((key for key in theirs.split() if key in keys), None):
            names[keys.index(key)] = ours
    return names


def _ears_among(samples: list[Sample]) -> list[Sample]:
    """Return the rows of a table of boxes that are not of another class, with their sides."""
    classes = [sample.attributes.get("class", "") for sample in samples]
    ears = guess_ears(set(classes), ([name] for name in classes)) | {""}
    return [
        replace(sample, side=sample.side or side_of(name))
        for sample, name in zip(samples, classes, strict=True)
        if name in ears
    ]


def _sample(
    row: dict[str, str], folder: Path, numbers: table.Numbers, box: BoxColumns | None
) -> Sample:
    if not row["image"]:
        raise EarLabError("the image's name is empty")
    attributes = {
        name: table.unescape_formula(cell)
        for name, cell in row.items()
        if name and cell and name not in COLUMNS
    }
    side = parse_side(row.get("side", ""))
    if not side and (found := side_among(attributes)):
        side = found[1]
    ellipse = None if box and "cx" in box.names else _ellipse(row, numbers)
    hint = None
    if corners := numbers_in(attributes.get("hint", ""), 4):
        refuse_fractions(corners)
        hint = Box(*corners)
        del attributes["hint"]
    elif box and not ellipse:
        hint = box.read(row, numbers)
    image = image_path(folder, table.unescape_formula(row["image"]))
    subject = table.unescape_formula(row.get("subject", "")) or None
    return Sample(image, subject, side, ellipse, attributes, hint)


def _ellipse(row: dict[str, str], numbers: table.Numbers) -> Ellipse | None:
    given = [name for name in ELLIPSE_COLUMNS if row.get(name, "").casefold() not in BLANKS]
    if not given:
        return None
    if lacking := [name for name in ELLIPSE_COLUMNS if name not in given]:
        raise EarLabError(f"the ellipse has {given[0]} but no {', '.join(lacking)}")
    values = [numbers.read(row[name], name) for name in given]
    refuse_fractions(values[:4])
    return Ellipse(*values)
