"""A case's append-only log, in which each entry's hash covers all that came before it."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from earlab import __version__
from earlab.core.errors import EarLabError
from earlab.workspace.store import Store

SOFTWARE = f"EarLab {__version__}"
MAX_ENTRY_CHARACTERS = 100_000


class LogEntry(NamedTuple):
    """One step. `details` is JSON, kept as the very text that was hashed."""

    number: int
    time: str
    operator: str
    software: str
    action: str
    details: str
    hash: str = ""

    def chained(self, previous: str) -> str:
        """Return the SHA-256 of the previous hash and the six fields, as one compact JSON list."""
        text = json.dumps([previous, *self[:6]], separators=(",", ":"))
        return hashlib.sha256(text.encode()).hexdigest()


def read_log(store: Store, case_id: int, after: int = 0) -> list[LogEntry]:
    """Return a case's entries in order, or those that come `after` a number."""
    rows = store.rows(
        f"SELECT {', '.join(LogEntry._fields)} FROM case_log"
        " WHERE case_id = ? AND (number > ? OR NOT ?) ORDER BY number",
        [case_id, after, after],
    )
    return [LogEntry(*row) for row in rows]


def stored_head(store: Store, case_id: int) -> str:
    """Return the hash that the case's last entry should have."""
    return str(store.value("SELECT head FROM cases WHERE id = ?", [case_id]))


def new_entry(
    number: int, previous: str, operator: str, action: str, details: Mapping[str, Any]
) -> LogEntry:
    """Return an entry of this moment, chained to the `previous` hash."""
    text = json.dumps(details, ensure_ascii=False, allow_nan=False)
    if len(text) > MAX_ENTRY_CHARACTERS:
        raise EarLabError(f"a log entry holds at most {MAX_ENTRY_CHARACTERS:,} characters")
    now = datetime.now(UTC).isoformat(timespec="seconds")
    entry = LogEntry(number, now, operator, SOFTWARE, action, text)
    return entry._replace(hash=entry.chained(previous))


def append(
    store: Store, case_id: int, operator: str, action: str, details: Mapping[str, Any]
) -> int:
    """Add an entry, and return its number."""
    with store.transaction():
        last = store.value("SELECT max(number) FROM case_log WHERE case_id = ?", [case_id]) or 0
        # Chaining to the stored head keeps a cut-off log broken, whatever is added later.
        entry = new_entry(last + 1, stored_head(store, case_id), operator, action, details)
        store_entries(store, case_id, [entry])
    return entry.number


def store_entries(store: Store, case_id: int, entries: Sequence[LogEntry]) -> None:
    """Add entries that already continue the case's chain."""
    with store.transaction() as db:
        insert = "INSERT INTO case_log VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        db.executemany(insert, ([case_id, *entry] for entry in entries))
        db.execute("UPDATE cases SET head = ? WHERE id = ?", [entries[-1].hash, case_id])


def breaks(entries: Sequence[LogEntry], head: str) -> Iterator[str]:
    """Name each place where the chain does not hold."""
    previous = LogEntry(0, "", "", "", "", "")
    for entry in entries:
        if entry.number != previous.number + 1:
            first, last = previous.number + 1, entry.number - 1
            span = f"{first} to {last}" if last > first else first
            yield f"log entry {span} has been removed"
        elif entry.hash != entry.chained(previous.hash):
            yield f"log entry {entry.number} ({entry.action}) does not match its hash"
        previous = entry
    if previous.hash != head:
        yield f"the log does not end where it did: entries after {previous.number} are missing"
