"""The one way to write a file that a user named.

An existing file is replaced only with `force`. A workspace's own files, which include its
exhibits, and the job's inputs are never replaced.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from earlab.core.errors import FileError
from earlab.core.files import DATABASE, PathLike, open_atomically

_OWN_FILES = re.compile(
    r"earlab\.sqlite(-journal|-wal|-shm)?"
    r"|cases/\d+/.+"
    r"|models/[a-z]+-[0-9a-f]{16}\.[a-z]+"
    r"|(index|populations)/.+",
    re.IGNORECASE | re.DOTALL,
)
"""Paths from a workspace's folder."""

_OWN_IMAGES = re.compile(r"(photos|frames)/.+", re.IGNORECASE | re.DOTALL)
"""Where a workspace keeps a batch's photos and a clip's frames. New files may go there."""


class OutputRefused(FileError):
    """An output that would replace a file that has to stay."""


def check_outputs(
    paths: Iterable[PathLike], force: bool = False, inputs: Iterable[PathLike] = ()
) -> None:
    """Refuse outputs that may not be written. A long job calls this before it starts.

    Parameters
    ----------
    paths
        The files to be written.
    force
        Whether the user has agreed to replace existing files.
    inputs
        The files that the job reads. They are only looked at if an output exists.
    """
    existing: dict[tuple[int, int], Path] = {}
    named: set[str] = set()
    for path in map(Path, paths):
        real = os.path.realpath(path)
        if os.path.normcase(real) in named:
            raise OutputRefused(path, "is named for two outputs: give each its own name")
        named.add(os.path.normcase(real))
        if _is_a_workspaces_own(Path(real)):
            raise OutputRefused(path, "is a workspace's own file: choose another name")
        if path.is_dir():
            raise OutputRefused(path, "is a folder: give a file's name")
        if identity := _identity(path):
            existing[identity] = path
    if not existing:
        return
    for source in inputs:
        if (identity := _identity(source)) in existing:
            cause = "is an input, and is never overwritten: choose another name"
            raise OutputRefused(existing[identity], cause)
    for path in existing.values():
        if not path.is_file():
            raise OutputRefused(path, "is not an ordinary file: choose another name")
        if not force:
            cause = "already exists: choose another name, or replace it with --force (force=True)"
            raise OutputRefused(path, cause)


@contextmanager
def open_output(
    path: PathLike, force: bool = False, inputs: Iterable[PathLike] = ()
) -> Iterator[BinaryIO]:
    """Open an output that `check_outputs` allows. It appears, whole, when the block ends."""
    check_outputs([path], force, inputs)
    with open_atomically(path) as file:
        yield file
        check_outputs([path], force)  # Another program may have made it meanwhile.


def write_output(
    path: PathLike, data: bytes, force: bool = False, inputs: Iterable[PathLike] = ()
) -> None:
    """Write an output that `check_outputs` allows."""
    with open_output(path, force, inputs) as file:
        file.write(data)


def write_outputs(
    files: Mapping[Path, bytes], force: bool = False, inputs: Iterable[PathLike] = ()
) -> None:
    """Write several outputs, or none if any is refused."""
    check_outputs(files, force, inputs)
    for path, data in files.items():
        with open_atomically(path) as file:
            file.write(data)


def _is_a_workspaces_own(path: Path) -> bool:
    if path.name.lower() == DATABASE:
        return True
    for pattern in (_OWN_FILES, _OWN_IMAGES):
        if not pattern.search(path.as_posix()):  # Most paths need no look at their folders.
            continue
        for folder in path.parents:
            is_named_so = pattern.fullmatch(path.relative_to(folder).as_posix())
            if is_named_so and (folder / DATABASE).exists():
                return pattern is _OWN_FILES or path.exists()
    return False


def _identity(path: PathLike) -> tuple[int, int] | None:
    """Return what all names of one file share, as `os.path.samefile` has it."""
    with suppress(OSError):
        status = Path(path).stat()
        return status.st_dev, status.st_ino
    return None
