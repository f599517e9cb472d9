"""The shortlist's index on disk, so that a search need not read every vector from the database.

It is only a cache. A file counts while the table ``gallery_index`` lists it with its checksum, and
triggers strike it off whenever one of its ears changes. Files are written and removed under the
database's write lock, so no process can write a deleted person back.
"""

from contextlib import suppress
from pathlib import Path

import numpy as np

from earlab.core.errors import FileError
from earlab.core.files import write_atomically
from earlab.core.match.index import VectorIndex
from earlab.core.progress import Progress, Step
from earlab.workspace.store import Store

SEGMENT_BITS = 15  # As in the schema's triggers.
FEWEST_FILED = 4096  # Fewer vectors are read from the database in a few milliseconds.
VECTOR_ONE = 32767  # The int16 value that stands for 1 in the database.


def load_index(store: Store, model: str, progress: Progress) -> VectorIndex:
    """Return the index of every template of a matcher, filing the segments that had no file."""
    newest, most = store.rows(
        "SELECT (SELECT ifnull(max(id), 0) FROM gallery), (SELECT count(*) FROM gallery)"
    )[0]
    ids, scales = np.empty(most, np.int64), np.empty(most, np.float32)
    codes, filled = np.empty((most, 0), np.int8), 0
    for segment in range((newest >> SEGMENT_BITS) + 1):
        progress(Step("Reading the gallery", filled, most))
        if not (part := _read_file(store, model, segment) or _make(store, model, segment)):
            continue
        if not filled:
            codes = np.empty((most, part.codes.shape[1]), np.int8)
        count = int(np.searchsorted(part.ids, newest, "right"))  # Others may be enrolling.
        for whole, values in ((ids, part.ids), (scales, part.scales), (codes, part.codes)):
            whole[filled : filled + count] = values[:count]
        filled += count
    return VectorIndex(ids[:filled], scales[:filled], codes[:filled])


def remove_stale_files(store: Store) -> None:
    """Delete the files that the database no longer lists, and any that a kill left half written."""
    with store.transaction() as db:
        rows = db.execute("SELECT segment, checksum FROM gallery_index")
        listed = {_path(store, segment, checksum) for segment, checksum in rows}
        for path in set(_folder(store).glob("*")) - listed:
            try:
                path.unlink()
            except OSError as error:
                raise FileError(path, f"cannot be deleted: {error.strerror}") from error


def _read_file(store: Store, model: str, segment: int) -> VectorIndex | None:
    query = "SELECT ears, checksum FROM gallery_index WHERE segment = ? AND model = ?"
    for ears, checksum in store.rows(query, [segment, model]):
        with suppress(OSError, ValueError):
            data = _path(store, segment, checksum).read_bytes()
            if _checksum(data) == checksum:
                return VectorIndex.from_bytes(data, ears)
    return None


def _make(store: Store, model: str, segment: int) -> VectorIndex | None:
    count = store.value(f"SELECT count(*) {_VECTORS}", _bounds(model, segment))
    if count >= FEWEST_FILED:
        # A workspace that is read-only, locked or full does without the file.
        with suppress(FileError), store.transaction() as db:
            if part := _read_vectors(store, model, segment):
                data = part.to_bytes()
                checksum = _checksum(data)
                write_atomically(_path(store, segment, checksum), data)
                row = segment, model, len(part), checksum
                db.execute("INSERT OR REPLACE INTO gallery_index VALUES (?, ?, ?, ?)", row)
                remove_stale_files(store)
            return part
    return _read_vectors(store, model, segment)


_VECTORS = (
    "FROM gallery_templates INDEXED BY gallery_vectors WHERE model = ? AND ear_id BETWEEN ? AND ?"
)


def _bounds(model: str, segment: int) -> tuple[str, int, int]:
    return model, segment << SEGMENT_BITS, ((segment + 1) << SEGMENT_BITS) - 1


def _read_vectors(store: Store, model: str, segment: int) -> VectorIndex | None:
    rows = store.rows(f"SELECT ear_id, vector {_VECTORS} ORDER BY ear_id", _bounds(model, segment))
    if not rows:
        return None
    values = np.frombuffer(b"".join([row[1] for row in rows]), "<i2").reshape(len(rows), -1)
    return VectorIndex.of(np.array([row[0] for row in rows]), values / np.float32(VECTOR_ONE))


def _checksum(data: bytes) -> int:
    """Return a sum that shows damage, and is ten times as quick as a CRC."""
    return int(np.frombuffer(data, "<u8", len(data) // 8).sum()) >> 1


def _folder(store: Store) -> Path:
    return store.path.parent / "index" / "gallery"


def _path(store: Store, segment: int, checksum: int) -> Path:
    return _folder(store) / f"{segment:d}-{checksum:016x}.vectors"
