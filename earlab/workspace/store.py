"""A workspace's SQLite file: connections, transactions, and errors that name their cause."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from earlab.core.errors import EarLabError, FileError
from earlab.core.names import name_key
from earlab.workspace.migrations import FORMAT, migrate, present_as_current

WAIT_S = 60
_busy_timeout = ContextVar[float]("patience", default=WAIT_S)
_APPLICATION_ID = int.from_bytes(b"EarL")
_READ_ONLY = "cannot be changed, as the workspace is read-only: work on a copy"
_BUSY = "a long job or another program has it locked: try again when that has finished"
_CAUSES = {
    sqlite3.SQLITE_BUSY: _BUSY,
    sqlite3.SQLITE_CANTOPEN: "cannot be opened or changed: the folder is read-only or has gone",
    sqlite3.SQLITE_CORRUPT: "the workspace is damaged or cut short: restore it from a backup",
    sqlite3.SQLITE_FULL: "the disk is full, so the last change was not stored",
    sqlite3.SQLITE_IOERR: "cannot be read or written: the disk is full, failing or disconnected",
    sqlite3.SQLITE_NOTADB: "not an EarLab workspace, or a damaged one",
    sqlite3.SQLITE_PERM: _READ_ONLY,
    sqlite3.SQLITE_READONLY: _READ_ONLY,
}

Values = Sequence[Any] | Mapping[str, Any]


def wait_at_most(seconds: float) -> None:
    """Set how long this thread waits for a locked workspace. Others keep `WAIT_S`."""
    _busy_timeout.set(seconds)


class Store:
    """One database that any thread, and any other process, may use at the same time.

    It keeps a rollback journal, as WAL is unsafe on network shares, and overwrites what it deletes.
    Queries can call ``name_key``, the rule for comparing names.
    """

    def __init__(self, path: Path, create: bool = False, read_only: bool = False) -> None:
        self.path = path
        self._idle: list[sqlite3.Connection] = []
        self._thread = threading.local()
        self._writer = threading.RLock()  # Threads queue here; SQLite's own lock is polled.
        self._mode = "ro" if read_only else "rwc" if create else "rw"
        self._unmigrated = False
        try:
            self._check_format(create)
        except BaseException:
            self.close()
            raise
        if self._mode == "rwc":
            self._mode = "rw"

    @property
    def read_only(self) -> bool:
        """Whether it was opened only to be read, or is of an older format and cannot be changed."""
        return self._mode == "ro"

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Store all of the block's changes, or none. Blocks nest; others wait, so be brief."""
        if self.read_only:
            raise FileError(self.path, _READ_ONLY)
        with self._write_lock(), self._connection() as db:
            nested = db.in_transaction
            db.execute("SAVEPOINT inner" if nested else "BEGIN IMMEDIATE")
            try:
                yield db
                db.execute("RELEASE inner" if nested else "COMMIT")
            except BaseException:
                if db.in_transaction:  # After some errors, SQLite has rolled back by itself.
                    db.execute("ROLLBACK TO inner" if nested else "ROLLBACK")
                    if nested:
                        db.execute("RELEASE inner")
                raise

    def rows(self, query: str, values: Values = ()) -> list[sqlite3.Row]:
        """Return a query's rows. Inside `transaction`, it sees that block's changes."""
        with self._connection() as db:
            return db.execute(query, values).fetchall()

    def value(self, query: str, values: Values = ()) -> Any:
        """Return the first column of a query's first row, or None."""
        rows = self.rows(query, values)
        return rows[0][0] if rows else None

    def setting(self, name: str, default: Any = None) -> Any:
        """Return one of the workspace's settings: text, a number or bytes."""
        value = self.value("SELECT value FROM settings WHERE name = ?", [name])
        return default if value is None else value

    def set_setting(self, name: str, value: str | float | bytes | None) -> None:
        """Store a setting, or remove it with None."""
        with self.transaction() as db:
            db.execute("DELETE FROM settings WHERE name = ?", [name])
            if value is not None:
                db.execute("INSERT INTO settings VALUES (?, ?)", [name, value])

    def purge(self) -> None:
        """Write the file afresh: SQLite blanks a deleted row, but not copies from its moves."""
        with self._write_lock(), self._connection() as db:
            db.execute("VACUUM")

    def close(self) -> None:
        """Let go of the file. Using the store again reopens it."""
        idle, self._idle = self._idle, []
        for db in idle:
            db.close()

    @contextmanager
    def _write_lock(self) -> Iterator[None]:
        """Wait for this process's other writers, for as long as they take unless told otherwise."""
        if not self._writer.acquire(
            timeout=_busy_timeout.get() if _busy_timeout.get() < WAIT_S else -1
        ):
            raise FileError(self.path, _BUSY)
        try:
            yield
        finally:
            self._writer.release()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """Lend a connection; a thread that already holds one gets that one."""
        if db := getattr(self._thread, "db", None):
            yield db
            return
        idle = self._idle
        try:
            try:
                db = idle.pop()
            except IndexError:
                db = self._connect()
            self._thread.db = db
            db.execute(f"PRAGMA busy_timeout = {1000 * _busy_timeout.get():.0f}")
            yield db
        except sqlite3.DatabaseError as error:
            if cause := _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF):
                raise FileError(self.path, cause) from error
            if str(error).startswith("no such table"):
                raise FileError(self.path, f"the workspace is damaged ({error})") from error
            raise
        except UnicodeEncodeError as error:
            raise EarLabError(f"{error.object!a} cannot be stored: it is not Unicode") from error
        finally:
            self._thread.db = None
            if db and idle is self._idle:
                idle.append(db)
            elif db:
                db.close()

    def _connect(self) -> sqlite3.Connection:
        # SQLite reads "file://server/share" as a host, and takes "file:////server/share".
        address = self.path.as_uri().removeprefix("file://")
        address = address if address.startswith("/") else f"//{address}"
        db = sqlite3.connect(
            f"file://{address}?mode={self._mode}",
            uri=True,
            timeout=_busy_timeout.get(),
            isolation_level=None,
            check_same_thread=False,
        )
        db.row_factory = sqlite3.Row
        db.create_function("name_key", 1, _name_key, deterministic=True)
        try:
            for pragma in ("foreign_keys = ON", "secure_delete = ON", "synchronous = EXTRA"):
                db.execute(f"PRAGMA {pragma}")
            if self._unmigrated:
                present_as_current(db)
        except sqlite3.Error:
            db.close()
            raise
        return db

    def _check_format(self, create: bool) -> None:
        if not self.value("PRAGMA page_count"):
            if not create:
                raise FileError(self.path, "the file is empty")
            self._create_tables()
        if self.value("PRAGMA application_id") != _APPLICATION_ID:
            raise FileError(self.path, "a database, but not an EarLab workspace")
        if (version := self.value("PRAGMA user_version")) > FORMAT:
            cause = f"made by a newer EarLab (format {version}; this one reads {FORMAT}): upgrade"
            raise FileError(self.path, cause)
        if version < FORMAT:
            self._migrate()

    def _create_tables(self) -> None:
        with self.transaction() as db:
            if self.value("SELECT count(*) FROM sqlite_schema"):
                return  # Another process was quicker.
            migrate(db)
            db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")

    def _migrate(self) -> None:
        """Bring an older format up to date or, if the file cannot be changed, read it as it is."""
        try:
            with self.transaction() as db:
                migrate(db)
        except FileError as error:
            if error.cause not in (_READ_ONLY, _CAUSES[sqlite3.SQLITE_CANTOPEN]):
                raise
            self._mode, self._unmigrated = "ro", True
            self.close()


def _name_key(name: str | None) -> str | None:
    return None if name is None else name_key(name)
