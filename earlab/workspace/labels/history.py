"""Storing changes to labels as steps that can be undone, even after the program has closed."""

from collections.abc import Mapping
from sqlite3 import Connection, Row
from typing import NamedTuple

from earlab.core.names import Spellings
from earlab.workspace.labels.label import Annotation, decode, encode, status_of
from earlab.workspace.labels.rounds import Round
from earlab.workspace.store import Store

Place = tuple[int, Round]
"""An image's id and a round."""


class Reversal(NamedTuple):
    """What an undo or redo did. It leaves alone the images that somebody has edited since."""

    title: str
    image_ids: list[int]
    left_alone: int


class History:
    """One annotator's steps in one round."""

    def __init__(self, store: Store, round: Round, author: str) -> None:
        known = store.rows("SELECT DISTINCT author FROM label_steps WHERE round = ?", [round])
        self._store = store
        self._owner = round, Spellings(row[0] for row in known).resolve(author)

    def record(
        self, title: str, changes: Mapping[Place, Annotation], join: bool = False
    ) -> int | None:
        """Store changes as one step, and return its id unless nothing changed.

        `join` extends a last step of that title on those images.
        """
        encoded = {place: encode(labels) for place, labels in changes.items()}
        with self._store.transaction() as db:
            rows = [(*place, _held(db, place), new) for place, new in encoded.items()]
            if not (rows := [row for row in rows if row[2] != row[3]]):
                return None
            forgotten = db.execute(
                "DELETE FROM label_steps WHERE round = ? AND author = ? AND undone = 1", self._owner
            ).rowcount
            step = self._joinable(title, set(changes)) if join and not forgotten else None
            if step is None:
                insert = "INSERT INTO label_steps (round, author, title) VALUES (?, ?, ?)"
                step = db.execute(insert, [*self._owner, title]).lastrowid
            db.executemany(
                "INSERT INTO label_changes (step_id, image_id, round, old, new)"
                " VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET new = excluded.new",
                [(step, *row) for row in rows],
            )
            for image_id, round, _, new in rows:
                _hold(db, (image_id, round), new, changes[image_id, round])
        return step

    def title(self, redo: bool = False) -> str | None:
        """Return the title of the step that would be undone, or redone."""
        step = self._next(redo)
        return step["title"] if step else None

    def size(self, redo: bool = False) -> int:
        """Return how many images that step changed."""
        query = "SELECT count(DISTINCT image_id) FROM label_changes WHERE step_id = ?"
        return int(self._store.value(query, [step["id"]])) if (step := self._next(redo)) else 0

    def reverse(self, redo: bool = False) -> Reversal | None:
        """Undo the last step, or redo the last one undone."""
        with self._store.transaction() as db:
            if (step := self._next(redo)) is None:
                return None
            columns = "old, new" if redo else "new, old"
            query = f"SELECT image_id, round, {columns} FROM label_changes WHERE step_id = ?"
            rows = db.execute(query, [step["id"]]).fetchall()
            edited = {
                key for key, round, expected, _ in rows if _held(db, (key, round)) != expected
            }
            changed = {}
            for image_id, round, _, wanted in rows:
                if image_id not in edited:
                    _hold(db, (image_id, round), wanted, decode(wanted))
                    changed[image_id] = True
            db.execute("UPDATE label_steps SET undone = ? WHERE id = ?", [not redo, step["id"]])
        return Reversal(step["title"], list(changed), len(edited))

    def _next(self, redo: bool) -> Row | None:
        rows = self._store.rows(
            "SELECT id, title FROM label_steps WHERE round = ? AND author = ? AND undone = ?"
            f" ORDER BY id {'ASC' if redo else 'DESC'} LIMIT 1",
            [*self._owner, redo],
        )
        return rows[0] if rows else None

    def _joinable(self, title: str, places: set[Place]) -> int | None:
        if (step := self._next(redo=False)) is None or step["title"] != title:
            return None
        query = "SELECT image_id, round FROM label_changes WHERE step_id = ?"
        same = set(map(tuple, self._store.rows(query, [step["id"]]))) == places
        return step["id"] if same else None


def _held(db: Connection, place: Place) -> str:
    query = "SELECT labels FROM annotations WHERE image_id = ? AND round = ?"
    row = db.execute(query, place).fetchone()
    return row[0] if row else "[]"


def hold(db: Connection, place: Place, labels: Annotation) -> None:
    """Store labels with no undo step."""
    _hold(db, place, encode(labels), labels)


def _hold(db: Connection, place: Place, text: str, labels: Annotation) -> None:
    if labels:
        db.execute(
            "REPLACE INTO annotations (image_id, round, status, labels) VALUES (?, ?, ?, ?)",
            [*place, status_of(labels), text],
        )
    else:
        db.execute("DELETE FROM annotations WHERE image_id = ? AND round = ?", place)
