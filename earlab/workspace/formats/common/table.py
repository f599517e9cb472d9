"""CSV tables as spreadsheets save them, and cells that a spreadsheet cannot run."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from reprlib import repr as brief
from typing import NamedTuple
from unicodedata import normalize

from earlab.core.errors import EarLabError
from earlab.workspace.formats.common.text import number

MAX_TITLE_ROWS = 50
MAX_COLUMNS = 1000

# An apostrophe makes a cell text. It also follows a semicolon, where some locales start a cell,
# and shields the outer spaces that reading would trim.
_RISK = r"""(?=['"\s]*[=+\-@＝＋－＠])"""  # noqa: RUF001
_TO_SHIELD = re.compile(rf"^(?='*\s)|(?:^|(?<=;)){_RISK}")
_SHIELD = re.compile(rf"^'(?='*\s)|(?:^|(?<=;))'{_RISK}")
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., '’])\d{3}(\1\d{3})*(?!\1)([.,]\d+)?")
_FOOTER = re.compile(r"((grand )?totals?|sum|average):?|```", re.IGNORECASE)
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


HeaderTest = Callable[[list[str]], bool]


class Table(NamedTuple):
    """Column names, and each row's line number and cells, trimmed and as many as the columns."""

    columns: list[str]
    rows: list[tuple[int, list[str]]]


@lru_cache(1024)
def column_key(name: str) -> str:
    """Return a column's name whatever its letter case and spacing."""
    return re.sub(r"[\s_-]+", "_", name.strip().lstrip("#").strip().casefold())


def bare_key(name: str) -> str:
    """Return a column's name in lower case, with nothing between its words."""
    return column_key(name).replace("_", "")


def find_header(text: str, required: str | HeaderTest) -> tuple[str, int] | None:
    """Return the delimiter, and the index of the row that has the column or passes the test."""

    def is_header(cells: list[str]) -> bool:
        return required(cells) if callable(required) else required in map(column_key, cells)

    found = []
    for delimiter in ",;\t|":
        try:
            for index, (_, cells) in enumerate(islice(_rows(text, delimiter), MAX_TITLE_ROWS)):
                if is_header(cells[:MAX_COLUMNS]):
                    found.append((len(cells), delimiter, index))
                    break
        except EarLabError:
            continue
    return max(found, key=lambda header: header[0])[1:] if found else None


def parse_table(text: str, required: str, is_header: HeaderTest | None = None) -> Table:
    """Read the rows under a header, passing over empty ones.

    The header is the row that has the column `required`, or that passes `is_header` if it is given.
    """
    if not text.strip():
        raise EarLabError("the file is empty")
    if (header := find_header(text, is_header or required)) is None:
        raise EarLabError(f"no header row with a column named {required!r}")
    rows = islice(_rows(text, header[0], strict=True), header[1], None)
    line, columns = next(rows)
    if len(columns) > MAX_COLUMNS:
        raise EarLabError(f"line {line}: over the limit of {MAX_COLUMNS:,} columns")
    while not columns[-1]:
        columns.pop()
    table = Table(columns, [])
    for line, cells in rows:
        if any(cells[len(columns) :]):
            raise EarLabError(
                f"line {line}: {len(cells)} cells under {len(columns)} columns; "
                f"put quotes around a cell that holds {header[0]!r}"
            )
        cells = cells[: len(columns)] + [""] * (len(columns) - len(cells))
        if cells != columns:
            table.rows.append((line, cells))
    # A subject may be called Sum, so a row that names a file is never a footer.
    while table.rows and _FOOTER.fullmatch((last := table.rows[-1][1])[0]):
        if any(re.search(r"\.[a-zA-Z]", cell) for cell in last):
            break
        table.rows.pop()
    return table


def _rows(text: str, delimiter: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    lines = (match[0] for match in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))
    # Spaces after a closing quote are harmless, but a quote never closed would swallow rows.
    ended = False

    def watched() -> Iterator[str]:
        nonlocal ended
        yield from lines
        ended = True

    reader, line = csv.reader(watched(), delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            if strict and ended:
                raise EarLabError(f"line {line}: a quote is never closed")
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise EarLabError(f"line {line}: {error}") from error


def format_table(rows: Iterable[Sequence[object]]) -> str:
    """Return CSV text. Pass users' text through `escape_formula` first."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(rows)
    return buffer.getvalue()


def escape_formula(text: str) -> str:
    """Return a cell that no spreadsheet takes for a formula; `unescape_formula` undoes it."""
    if _PLAIN_NUMBER.fullmatch(text):
        return text
    return _TO_SHIELD.sub("'", text) + ("'" if text.rstrip("'")[-1:].isspace() else "")


def unescape_formula(cell: str) -> str:
    """Return the text that `escape_formula` was given."""
    if "'" not in cell:
        return cell
    return _SHIELD.sub("", cell[:-1] if cell.rstrip("'")[-1:].isspace() else cell)


class Numbers:
    """Reads a table's numbers, learning from all of them what the comma in 1,234 means."""

    def __init__(self, cells: Iterable[str]) -> None:
        telling = (cell for cell in cells if not _EITHER_WAY.fullmatch(cell))
        marks = {cell.rstrip("0123456789")[-1:] for cell in telling} & {".", ","}
        self._decimal_marks = marks

    def read(self, cell: str, name: str) -> float:
        """Return the number in a cell of the column `name`."""
        text = normalize("NFKC", cell).replace("−", "-").removeprefix("'")
        text = text.removesuffix("°").removesuffix("px").strip()
        if _EITHER_WAY.fullmatch(text):
            mark = text[-4]
            if len(marks := self._decimal_marks) == 2 or (not marks and mark == ","):
                raise EarLabError(
                    f"{name} {brief(cell)} could have a decimal mark or a thousands separator; "
                    f"write {text.replace(mark, '')} or {text.replace(mark, '.')}0"
                )
            if marks and mark not in marks:
                text = text.replace(mark, "")
        elif grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        return number(text.replace(",", ".") if text.count(",") == 1 else text, name)
