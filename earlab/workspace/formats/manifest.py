"""The manifest: a CSV file with a row for each ear."""

from collections.abc import Iterable
from pathlib import Path
from unicodedata import normalize

from earlab.core.errors import EarLabError
from earlab.core.files import PathLike, write_atomically
from earlab.core.geometry import Ellipse
from earlab.core.sample import Sample
from earlab.workspace.formats.common import table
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


def read_manifest(path: PathLike) -> list[Sample]:
    """Return a manifest's rows. The images are not opened, and need not exist.

    Columns other than `COLUMNS` become attributes, in the rows where they are not empty.
    """
    path = Path(path)
    with reading(path):
        return parse_manifest(read_text(path), path.parent)


def write_manifest(path: PathLike, samples: Iterable[Sample]) -> None:
    """Write a manifest that names its images relative to its own folder."""
    write_atomically(path, encode_text(format_manifest(samples, Path(path).parent.resolve())))


def parse_manifest(text: str, folder: Path) -> list[Sample]:
    """Return the rows of a manifest whose images are relative to `folder`."""
    columns, rows = table.parse_table(text, "image")
    names = [_column_name(column) for column in columns]
    for name in filter(None, names):
        if names.count(name) > 1:
            raise EarLabError(f"two columns are named {name!r}")
    ellipse_cells = [index for index, name in enumerate(names) if name in ELLIPSE_COLUMNS]
    numbers = table.Numbers(cells[index] for _, cells in rows for index in ellipse_cells)
    samples = []
    for line, cells in rows:
        with at(f"line {line}"):
            samples.append(_sample(dict(zip(names, cells, strict=True)), folder, numbers))
    return samples


def format_manifest(samples: Iterable[Sample], folder: Path) -> str:
    """Return the text of a manifest for the resolved `folder`."""
    samples = list(samples)
    extras = list(dict.fromkeys(name for sample in samples for name in sample.attributes))
    # Reading would take an attribute called "Side" for the side itself.
    headers = [
        f"{name} (attribute)" if table.column_key(name) in COLUMNS else name for name in extras
    ]
    rows: list[list[object]] = [[*COLUMNS, *map(table.escape_formula, headers)]]
    for sample in samples:
        texts = [relative_name(sample.image, folder), sample.subject or "", sample.side or ""]
        values = [str(round(x, 6)) for x in sample.ellipse.values()] if sample.ellipse else []
        notes = [sample.attributes.get(name, "") for name in extras]
        rows.append(
            [
                *map(table.escape_formula, texts),
                *(values or [""] * 5),
                *map(table.escape_formula, notes),
            ]
        )
    return table.format_table(rows)


def _column_name(header: str) -> str:
    key = table.column_key(header)
    known = {name.replace("_", ""): name for name in COLUMNS}
    return known.get(key.replace("_", ""), table.unescape_formula(header))


def _sample(row: dict[str, str], folder: Path, numbers: table.Numbers) -> Sample:
    if not row["image"]:
        raise EarLabError("the image's name is empty")
    given = [name for name in ELLIPSE_COLUMNS if row.get(name, "").casefold() not in BLANKS]
    if given and (lacking := [name for name in ELLIPSE_COLUMNS if name not in given]):
        raise EarLabError(f"the ellipse has {given[0]} but no {', '.join(lacking)}")
    return Sample(
        image_path(folder, table.unescape_formula(row["image"])),
        normalize("NFC", table.unescape_formula(row.get("subject", ""))) or None,
        parse_side(row.get("side", "")),
        Ellipse(*(numbers.read(row[name], name) for name in given)) if given else None,
        {
            name: table.unescape_formula(cell)
            for name, cell in row.items()
            if name and cell and name not in COLUMNS
        },
    )
