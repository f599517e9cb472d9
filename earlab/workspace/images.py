"""The workspace's images, known by relative path and content hash."""

import hashlib
import json
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path, PurePath
from typing import NamedTuple, cast

from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike
from earlab.core.imaging.find import find_images
from earlab.core.progress import Progress, Step, silent
from earlab.workspace.store import Store

_BATCH = 5000
_SETTLED_NS = 3 * 10**9  # File systems keep times as coarsely as to 2 s.
_CACHES = {"suggestions"}  # Tables whose rows are nobody's work.


class ImageFile(NamedTuple):
    """A listed image. `location` is its absolute path as text, which is cheap in long lists."""

    id: int
    location: str

    @property
    def path(self) -> Path:
        return Path(self.location)


@dataclass(frozen=True, slots=True)
class Digest:
    """What identifies a file's content. It holds for as long as the file's `stamp` does."""

    sha256: str
    bytes: int
    stamp: str | None = field(default=None, compare=False)


def digest_file(path: PathLike) -> Digest:
    """Hash a file."""
    stamp = _stamp(Path(path))
    try:
        with Path(path).open("rb") as file:
            return Digest(hashlib.file_digest(file, "sha256").hexdigest(), file.tell(), stamp)
    except OSError as error:
        raise FileError(path, error.strerror or "cannot be read") from error


class Images:
    """The list of images. Their files stay where they are, and are never written to."""

    def __init__(self, store: Store) -> None:
        self._store, self._folder = store, store.path.parent
        with suppress(FileError):  # A read-only workspace is used as it stands.
            self._follow_move()

    def __len__(self) -> int:
        return int(self._store.value("SELECT count(*) FROM images"))

    def __iter__(self) -> Iterator[ImageFile]:
        """Yield the images in the order that they were added."""
        query, last = "SELECT id, path FROM images WHERE id > ? ORDER BY id LIMIT ?", 0
        while rows := self._store.rows(query, [last, _BATCH]):
            yield from (ImageFile(number, self.location(stored)) for number, stored in rows)
            last = rows[-1]["id"]

    def add(self, paths: Iterable[PathLike], progress: Progress = silent) -> list[int]:
        """List images, and folders' images, without reading them; return their ids in order.

        An image that is already listed keeps its id.
        """
        ids: list[int] = []
        stored = self._stored(find_images(paths))
        while batch := list(islice(stored, _BATCH)):
            with self._store.transaction() as db:
                for path in batch:
                    row = db.execute("SELECT id FROM images WHERE path = ?", [path]).fetchone()
                    insert = "INSERT INTO images (path) VALUES (?)"
                    ids.append(row[0] if row else cast(int, db.execute(insert, [path]).lastrowid))
            progress(Step("Listing images", len(ids), 0))
        return ids

    def remove(self, ids: Iterable[int]) -> None:
        """Take images off the list, with their labels. Files and enrolled ears stay."""
        with self._store.transaction() as db:
            db.executemany("DELETE FROM images WHERE id = ?", ([number] for number in ids))

    def remove_unused(self, ids: Iterable[int]) -> None:
        """Take those images off the list that no label, enrolled ear or anything else refers to."""
        references = self._store.rows(
            'SELECT name, "from" FROM sqlite_schema, pragma_foreign_key_list(name)'
            """ WHERE type = 'table' AND "table" = 'images'"""
        )
        unused = " AND ".join(
            f'NOT EXISTS (SELECT * FROM "{table}" WHERE "{column}" = images.id)'
            for table, column in references
            if table not in _CACHES
        )
        with self._store.transaction() as db:
            db.executemany(f"DELETE FROM images WHERE id = ? AND {unused}", ([x] for x in ids))

    def find(self, path: PathLike) -> int | None:
        """Return the id of a listed image."""
        query = "SELECT id FROM images WHERE path = ?"
        found: int | None = self._store.value(query, [*self._stored([Path(path)])])
        return found

    def path(self, image_id: int) -> Path:
        """Return where an image is, or last was."""
        stored = self._store.value("SELECT path FROM images WHERE id = ?", [image_id])
        if stored is None:
            raise EarLabError(f"the workspace has no image {image_id}")
        return Path(self.location(stored))

    def location(self, stored: str | bytes) -> str:
        """Return the absolute path that a value of the column ``images.path`` stands for."""
        return os.path.normpath(os.path.join(self._folder, os.fsdecode(stored)))  # noqa: PTH118

    def fingerprint(self, image_id: int, digest: Digest | None = None) -> str:
        """Return an image's SHA-256, storing it at the first call so that `relink` can find it."""
        if known := self._store.value("SELECT sha256 FROM images WHERE id = ?", [image_id]):
            return str(known)
        digest = digest or digest_file(self.path(image_id))
        self.accept_change(image_id, digest)
        return digest.sha256

    def current_sha256(self, image_ids: Iterable[int]) -> dict[int, str | None]:
        """Return the SHA-256 of each image's file as it is now, or None if it cannot be read.

        A file is hashed again only if its size, times or inode have changed since the last time.
        """
        rows = self._store.rows(
            "SELECT id, path, seen_sha256, seen_stamp FROM images"
            " WHERE id IN (SELECT value FROM json_each(?))",
            [json.dumps(list(image_ids))],
        )
        hashes: dict[int, str | None] = {}
        newly_seen = []
        for number, stored, seen_sha256, seen_stamp in rows:
            path = Path(self.location(stored))
            stamp = _stamp(path)
            if stamp and stamp == seen_stamp:
                hashes[number] = seen_sha256
                continue
            try:
                hashes[number] = digest_file(path).sha256
            except FileError:
                hashes[number] = None
                continue
            if stamp:
                newly_seen.append((hashes[number], stamp, number))
        if newly_seen:
            # This is only a cache, so a read-only or locked workspace does without it.
            with suppress(FileError), self._store.transaction() as db:
                update = "UPDATE images SET seen_sha256 = ?, seen_stamp = ? WHERE id = ?"
                db.executemany(update, newly_seen)
        return hashes

    def changed(self, image_ids: Iterable[int]) -> set[int]:
        """Return those images whose files no longer hold what their `fingerprint` was taken of.

        Whoever is about to use a label with its photo asks this first. A missing file has not
        changed: it may only have moved.
        """
        rows = self._store.rows(
            "SELECT id, sha256 FROM images"
            " WHERE id IN (SELECT value FROM json_each(?)) AND sha256 IS NOT NULL",
            [json.dumps(list(image_ids))],
        )
        current = self.current_sha256(number for number, _ in rows)
        return {number for number, sha256 in rows if current.get(number) not in (sha256, None)}

    def accept_change(self, image_id: int, digest: Digest | None = None) -> None:
        """Take an image's `fingerprint` again, once its labels have been set right or removed."""
        digest = digest or digest_file(self.path(image_id))
        with self._store.transaction() as db:
            db.execute(
                "UPDATE images SET sha256 = :sha256, bytes = :bytes,"
                " seen_sha256 = :sha256, seen_stamp = :stamp WHERE id = :id",
                {
                    "id": image_id,
                    "sha256": digest.sha256,
                    "bytes": digest.bytes,
                    "stamp": digest.stamp,
                },
            )

    def missing(self) -> list[ImageFile]:
        """Return the images whose files are not where they were."""
        return [image for image in self if not _could_be(image.path)]

    def relink(self, folder: PathLike, progress: Progress = silent) -> int:
        """Look under `folder` for the missing images, and return how many were found.

        An image with a fingerprint must match it, under any name. Otherwise it is the one file
        whose path ends most like its own; a tie is left missing.
        """
        missing = self.missing()
        by_name, by_size = defaultdict(list), defaultdict(list)
        for count, path in enumerate(find_images([folder] if missing else [])):
            progress(Step("Listing images", count, 0))
            with suppress(OSError):
                by_size[path.stat().st_size].append(path)
                by_name[path.name].append(path)
        digest, moves = lru_cache(None)(digest_file), []
        for count, image in enumerate(missing):
            progress(Step("Finding images", count, len(missing)))
            query = "SELECT sha256, bytes FROM images WHERE id = ?"
            sha256, size = self._store.rows(query, [image.id])[0]
            if sha256:
                files = [path for path in by_size[size] if digest(path).sha256 == sha256]
            else:
                files = by_name[image.path.name]
            ranked = sorted((-_shared_ending(path, image.path), path) for path in files)
            if ranked and (sha256 or len(ranked) == 1 or ranked[0][0] < ranked[1][0]):
                moves.append((image.id, ranked[0][1]))
        return self._move(moves)

    def _move(self, moves: list[tuple[int, Path]]) -> int:
        stored = self._stored(path for _, path in moves)
        moved, moving = 0, {number for number, _ in moves}
        with self._store.transaction() as db:
            for (number, _), path in zip(moves, stored, strict=True):
                # The new place may be listed already; that row gives way if nobody worked on it.
                listed = self._store.value("SELECT id FROM images WHERE path = ?", [path])
                if listed and listed not in moving:
                    self.remove_unused([listed])
                update = "UPDATE OR IGNORE images SET path = ? WHERE id = ?"
                moved += db.execute(update, [path, number]).rowcount
        return moved

    def _follow_move(self) -> None:
        """If the workspace has moved away from its images, point back to them."""
        before = self._store.setting("folder")
        if before == _storable(str(self._folder)):
            return
        moves = []
        for number, stored, size in self._store.rows("SELECT id, path, bytes FROM images"):
            old = Path(os.path.normpath(Path(os.fsdecode(before or ""), os.fsdecode(stored))))
            if not _could_be(Path(self.location(stored)), size) and _could_be(old, size):
                moves.append((number, old))
        with self._store.transaction():
            self._move(moves)
            self._store.set_setting("folder", _storable(str(self._folder)))

    def _stored(self, paths: Iterable[Path]) -> Iterator[str | bytes]:
        """Yield each path as the database holds it. Links to folders are resolved."""

        @lru_cache(64)
        def prefix(folder: str) -> str:
            real = Path(os.path.realpath(folder))  # `resolve` raises on a loop of links.
            if real.anchor == self._folder.anchor:
                real = Path(os.path.relpath(real, self._folder))
            return f"{real.as_posix().rstrip('/')}/".removeprefix("./")

        for folder, name in map(os.path.split, paths):
            yield _storable(prefix(folder) + name)


def _could_be(path: Path, size: int | None = None) -> bool:
    """Say whether a file is within reach, and of the size that is known for it."""
    try:
        return size in (path.stat().st_size, None)
    except OSError:
        return False


def _stamp(path: Path) -> str | None:
    """Return what changes whenever a file does; None if it is too new for that to be certain."""
    try:
        status = path.stat()
    except OSError:
        return None
    if time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) < _SETTLED_NS:
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def _storable(path: str) -> str | bytes:
    try:
        path.encode()
    except UnicodeEncodeError:
        return os.fsencode(path)
    return path


def _shared_ending(first: PurePath, second: PurePath) -> int:
    pairs = list(zip(reversed(first.parts), reversed(second.parts), strict=False))
    return next((count for count, (a, b) in enumerate(pairs) if a != b), len(pairs))
