"""What every text format needs: bounded reading, numbers, sides, paths and places in errors."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from reprlib import repr as brief
from unicodedata import normalize

from earlab.core.errors import EarLabError, FileError
from earlab.core.geometry import Side

MAX_BYTES = 256_000_000
MAX_NESTING = 100
TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels"
_NUMERIC = (float, int, str)
_SIDES: dict[str, Side] = {"left": "left", "l": "left", "right": "right", "r": "right"}
BLANKS = frozenset({"", "-", "?", "#n/a", "n/a", "na", "nan", "none", "null", "unknown"})


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """Return a UTF-8 file's text, with its line ends as they are."""
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise FileError(path, "not a file")
        if size > max_bytes:
            raise FileError(path, f"{size:,} bytes is over the limit of {max_bytes:,}")
        text = path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = f"line {line} is not UTF-8 text; save it as UTF-8 (in a spreadsheet, CSV UTF-8)"
        raise FileError(path, cause) from error
    if "\0" in text:
        raise FileError(path, "holds zero bytes, so it is damaged or not UTF-8 text")
    return text


def encode_text(text: str) -> bytes:
    """Return a label file's bytes."""
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        near = text[max(0, error.start - 30) : error.end]
        raise EarLabError(f"{near!a} is not valid Unicode: rename or retype it") from error


@contextmanager
def at(place: str) -> Iterator[None]:
    """Name the place in a file in any fault that its content causes."""
    try:
        yield
    except FileError:
        raise
    except EarLabError as error:
        raise EarLabError(f"{place}: {error}") from error


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in any fault that its content causes."""
    try:
        yield
    except FileError:
        raise
    except EarLabError as error:
        raise FileError(path, str(error)) from error


def number(value: object, name: str = "a value") -> float:
    """Return a finite number, given as one or as text."""
    try:
        if isinstance(value, _NUMERIC) and not isinstance(value, bool):
            result = float(value)
            if -1e15 < result < 1e15:
                return result
    except (ValueError, OverflowError):
        pass
    raise EarLabError(f"{name} should be a number, not {brief(value)}")


def decimal(value: float, places: int = 4) -> str:
    """Return a number as text, with no needless zeros and no exponent."""
    return f"{value:z.{places}f}".rstrip("0").removesuffix(".")


def row_of_numbers(line: str, count: int) -> list[float]:
    """Return the numbers on a line that should have `count` of them."""
    if len(words := line.split()) != count:
        raise EarLabError(f"expected {count} numbers, but found {brief(line) if line else 'none'}")
    return [number(word) for word in words]


def parse_side(text: str) -> Side | None:
    """Return the side that a field names, or None where it is left open."""
    word = normalize("NFKC", text).strip().removesuffix(".").casefold()
    word = re.sub(r"^ear[ _-]+|[ _-]*ear$", "", word)
    if word not in _SIDES and word not in BLANKS:
        raise EarLabError(f"side should be left or right, not {brief(text)}")
    return _SIDES.get(word)


def image_path(folder: Path, name: str) -> Path:
    """Return the image that a label file in `folder` names, as any system writes it."""
    slashed = name.replace("\\", "/")
    # macOS stores accents as separate characters. `Path.exists` would raise on a long name.
    forms = dict.fromkeys([name, slashed, normalize("NFC", slashed), normalize("NFD", slashed)])
    found = (x for x in forms if len(forms) > 1 and os.path.exists(folder / x))  # noqa: PTH110
    return folder / next(found, slashed)


def relative_name(image: Path, folder: Path) -> str:
    """Return the name by which a label file in the resolved `folder` refers to an image."""
    image = image.parent.resolve() / image.name
    if image.anchor != folder.anchor:
        return image.as_posix()
    return os.path.relpath(image, folder).replace(os.sep, "/")
