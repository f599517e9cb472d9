"""The file that carries one case: a ZIP archive that any tool opens, sealed by its own hash.

It holds ``case.json`` with the log, ``exhibits/``, and any ``models/`` and ``populations/`` that
its scores need. Nothing is compressed. The archive's comment, and so the file's last 64 bytes, is
the SHA-256 of all the bytes before it.
"""

import hashlib
import io
import json
import re
import shutil
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, BinaryIO, NamedTuple

from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike
from earlab.core.progress import Progress, Step, silent
from earlab.workspace.cases import log
from earlab.workspace.cases.reading import read_record
from earlab.workspace.cases.record import CaseRecord

SUFFIX = ".earcase"
FORMAT = 1
MAX_LOG_BYTES = 200_000_000

_LOG, _SEAL_BYTES, _CHUNK = "case.json", 64, 1 << 22
_MEMBER = re.compile(
    r"exhibits/[0-9a-f]{64}(\.[a-z0-9]{1,8})?"
    r"|models/matcher-[0-9a-f]{16}\.npz"
    r"|populations/[0-9a-f]{64}\.zip"
)
_ENTRY_TYPES = (int, *[str] * 6)


class Bundle(NamedTuple):
    """A case's file that has passed every check."""

    path: Path
    record: CaseRecord
    archive: zipfile.ZipFile

    def members(self, folder: str) -> list[str]:
        """Return the names of the files in one of its folders."""
        return [name for name in self.archive.namelist() if name.startswith(f"{folder}/")]


def write_bundle(
    file: BinaryIO,
    entries: Sequence[log.LogEntry],
    members: Mapping[str, Path | bytes],
    progress: Progress,
) -> None:
    """Write a log and its files, and seal them. `file` must be open for reading too."""
    with zipfile.ZipFile(file, "w") as archive:
        archive.comment = bytes(_SEAL_BYTES)
        rows = [entry._asdict() for entry in entries]
        archive.writestr(_LOG, json.dumps({"format": FORMAT, "log": rows}, indent=1))
        for done, (name, content) in enumerate(members.items()):
            progress(Step("Writing the case", done, len(members)))
            with (
                content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as source,
                archive.open(name, "w", force_zip64=True) as target,
            ):
                shutil.copyfileobj(source, target, _CHUNK)
    file.write(_seal_of(file, progress))


@contextmanager
def open_bundle(path: PathLike, progress: Progress = silent) -> Iterator[Bundle]:
    """Check a case's file from end to end, and keep it open. Nothing is written."""
    path = Path(path)
    try:
        file = path.open("rb")
    except OSError as error:
        raise FileError(path, error.strerror or "cannot be read") from error
    with file:
        try:
            bundle = _checked(path, file, progress)
        except OSError as error:
            raise FileError(path, error.strerror or "cannot be read") from error
        except (EarLabError, zipfile.BadZipFile) as error:
            cause = str(error).removesuffix(": run earlab verify")
            raise FileError(path, f"refused, and nothing was changed: {cause}") from error
        except (ValueError, LookupError, TypeError, RuntimeError, EOFError) as error:
            raise FileError(path, "refused, and nothing was changed: it is damaged") from error
        yield bundle


def _checked(path: Path, file: BinaryIO, progress: Progress) -> Bundle:
    if file.read(4) != b"PK\x03\x04":
        raise EarLabError("it is not a case that EarLab exported")
    if _seal_of(file, progress) != file.read():
        raise EarLabError(
            "it was damaged, cut short or altered, or is no case that EarLab exported"
        )
    archive = zipfile.ZipFile(file)
    names = archive.namelist()
    for member in archive.infolist():
        known = member.filename == _LOG or _MEMBER.fullmatch(member.filename)
        if not known or member.compress_type != zipfile.ZIP_STORED or len(set(names)) < len(names):
            raise EarLabError(f"it holds {member.filename!r}, which EarLab did not write")
    record = _read_log(archive)
    expected = {f"exhibits/{exhibit.file}": exhibit for exhibit in record.exhibits.values()}
    bundle = Bundle(path, record, archive)
    if set(bundle.members("exhibits")) != set(expected):
        raise EarLabError("its exhibits are not those that its log names")
    for done, exhibit in enumerate(record.exhibits.values()):
        progress(Step("Checking exhibits", done, len(record.exhibits)))
        with archive.open(f"exhibits/{exhibit.file}") as member_file:
            if _sha256(member_file, exhibit.bytes + 1, silent) != exhibit.sha256:
                raise EarLabError(f"exhibit {exhibit.label} has changed since it was received")
    return bundle


def _read_log(archive: zipfile.ZipFile) -> CaseRecord:
    if archive.getinfo(_LOG).file_size > MAX_LOG_BYTES:
        raise EarLabError(f"its log is over {MAX_LOG_BYTES // 10**6} MB")
    stored = json.loads(archive.read(_LOG))
    if stored["format"] > FORMAT:
        raise EarLabError("it comes from a newer EarLab: upgrade")
    entries = [log.LogEntry(**row) for row in stored["log"]]
    if any(tuple(map(type, entry)) != _ENTRY_TYPES for entry in entries):
        raise EarLabError("its log is damaged")
    for problem in log.breaks(entries, entries[-1].hash):
        raise EarLabError(problem)
    record = read_record(entries)
    if entries[0].action != "open" or not isinstance(record.about["name"], str):
        raise EarLabError("its log does not begin by opening a case")
    return record


def _seal_of(file: BinaryIO, progress: Progress) -> bytes:
    """Hash all but a file's last bytes, and leave it at those."""
    size = max(0, file.seek(0, io.SEEK_END) - _SEAL_BYTES)
    file.seek(0)
    return _sha256(file, size, progress).encode()


def _sha256(file: IO[bytes], size: int, progress: Progress) -> str:
    digest = hashlib.sha256()
    for start in range(0, size, _CHUNK):
        progress(Step("Hashing the case's file", start // _CHUNK, -(-size // _CHUNK)))
        if not (chunk := file.read(min(_CHUNK, size - start))):
            break
        digest.update(chunk)
    return digest.hexdigest()
