"""The workspace's format, and the steps that bring an older workspace up to it.

``schema/N/*.sql`` turns format N - 1 into format N, and a new workspace takes every step. A step
only adds tables, columns and indexes. That is what lets a workspace that cannot be changed be read
as it stands, through `present_as_current`.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from importlib.resources import files

FORMAT = 2


def migrate(db: sqlite3.Connection) -> None:
    """Bring a database up to `FORMAT`. The caller holds a transaction round this."""
    (version,) = db.execute("PRAGMA user_version").fetchone()
    for step in range(version + 1, FORMAT + 1):
        for statement in _statements(step):
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {step}")


def present_as_current(db: sqlite3.Connection) -> None:
    """Make an older database read as if it had been migrated, without writing to it.

    Temporary views, which hide tables of the same name, supply the missing tables and columns.
    """
    db.execute("PRAGMA temp_store = MEMORY")
    for table, defaults in _current_columns().items():
        stored = {row[1] for row in db.execute(f'PRAGMA main.table_info("{table}")')}
        if stored.issuperset(defaults):
            continue
        columns = ", ".join(
            f'"{name}"' if name in stored else f'{default} AS "{name}"'
            for name, default in defaults.items()
        )
        source = f'FROM main."{table}"' if stored else "WHERE false"
        db.execute(f'CREATE TEMP VIEW "{table}" AS SELECT {columns} {source}')


@cache
def _current_columns() -> dict[str, dict[str, str]]:
    """Return each table's columns, with their defaults as SQL."""
    tables: dict[str, dict[str, str]] = {}
    with closing(sqlite3.connect(":memory:")) as db:
        migrate(db)
        rows = db.execute(
            "SELECT s.name, c.name, c.dflt_value FROM sqlite_schema s, pragma_table_info(s.name) c"
            " WHERE s.type = 'table' AND s.name NOT LIKE 'sqlite%' ORDER BY s.name, c.cid"
        )
        for table, column, default in rows:
            tables.setdefault(table, {})[column] = default or "NULL"
    return tables


def _statements(step: int) -> Iterator[str]:
    """Yield a step's statements one by one, since `executescript` would commit first."""
    folder = files(__package__) / "schema" / str(step)
    for script in sorted(folder.iterdir(), key=lambda file: file.name):
        statement = ""
        for line in script.read_text("utf-8").splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                yield statement
                statement = ""
