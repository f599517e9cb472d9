"""Finding EarLab's own files, and writing a file whole or not at all."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import BinaryIO, Literal

from earlab.core.errors import FileError

DATABASE = "earlab.sqlite"
"""The file that makes a folder a workspace."""

ABANDONED_AFTER_S = 600

PathLike = str | os.PathLike[str]


def shipped(folder: Literal["docs", "resources", "sample_data"]) -> Path:
    """Return a folder that ships with EarLab, installed or in a checkout."""
    return Path(str(files(f"earlab_{folder}")))


def partial_file(folder: Path) -> Path:
    """Return a name in `folder` for a file that is still being written."""
    _clear_abandoned(folder)
    return folder / f".earlab-{secrets.token_hex(6)}.partial"


@contextmanager
def open_atomically(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file so that `path` holds either all that the block writes, or what it held before.

    This is for EarLab's own files. A file that a user named goes through `earlab.core.outputs`.
    """
    path = Path(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = partial_file(path.parent)
        try:
            with partial.open("x+b") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(path, f"cannot be written: {error.strerror}") from error


def write_atomically(path: PathLike, data: bytes) -> None:
    """Write `data` through `open_atomically`."""
    with open_atomically(path) as file:
        file.write(data)


@lru_cache(256)  # Once a folder, so that writing many files does not list it each time.
def _clear_abandoned(folder: Path) -> None:
    """Delete what a killed EarLab left half written. A newer file may be a living process's."""
    for path in folder.glob(".earlab-*.partial"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > ABANDONED_AFTER_S:
                path.unlink()
