"""Which of a gallery's ears a search may return."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from earlab.core.geometry import Side
from earlab.workspace.gallery.records import SQL_IN, in_params
from earlab.workspace.store import Store

MOST_VALUES = 100


@dataclass(frozen=True, slots=True)
class EarFilter:
    """Narrows a search to the ears that meet every condition.

    Parameters
    ----------
    side : "left" or "right", optional
        Only ears of this side.
    attributes : mapping
        Columns of the enrolled manifest, with the value that each must have. Letter case is
        ignored.

    Examples
    --------
    >>> str(EarFilter("left", {"sex": "f"}))
    'left ears, sex = f'
    """

    side: Side | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        parts = [f"{self.side} ears"] if self.side else []
        parts += [f"{name} = {value}" for name, value in self.attributes.items()]
        return ", ".join(parts)


@dataclass(frozen=True, slots=True)
class Scope:
    """An `EarFilter`, and the SHA-256 of photos whose ears are left out."""

    among: EarFilter
    left_out: frozenset[str] = frozenset()

    def narrowed(self, store: Store) -> "Scope":
        """Forget the photos that are not enrolled, so that one search serves many probes."""
        query = f"SELECT sha256 FROM gallery WHERE sha256 {SQL_IN}"
        enrolled = store.rows(query, in_params(self.left_out))
        return Scope(self.among, frozenset(row[0] for row in enrolled))

    def condition(self) -> tuple[str, list[str]]:
        """Return an SQL condition on the table ``gallery``, with its values."""
        parts, values = ["TRUE"], list[str]()
        if self.among.side:
            parts.append("side = ?")
            values.append(self.among.side)
        for name, value in self.among.attributes.items():
            # The rule for names is applied to the distinct values only, as it is slow.
            parts.append(
                "gallery.id IN (SELECT ear_id FROM gallery_attributes WHERE (name, value) IN ("
                " SELECT name, value FROM gallery_attributes GROUP BY name, value"
                " HAVING count(*) AND name_key(name) = name_key(?)"
                " AND name_key(value) = name_key(?)))"
            )
            values += [name, value]
        if self.left_out:
            parts.append(f"gallery.sha256 NOT {SQL_IN}")
            values += in_params(self.left_out)
        return " AND ".join(parts), values


def store_attributes(store: Store, ear_id: int, attributes: Mapping[str, str]) -> bool:
    """Set some of an ear's attributes, and say whether that changed any."""
    with store.transaction() as db:
        cursor = db.executemany(
            "INSERT INTO gallery_attributes SELECT id, ?, ? FROM gallery WHERE id = ?"
            " ON CONFLICT DO UPDATE SET value = excluded.value WHERE value != excluded.value",
            [(name, value, ear_id) for name, value in attributes.items() if value],
        )
        return cursor.rowcount > 0


def read_attributes(store: Store) -> dict[str, list[str]]:
    """Return each attribute's values, sorted: the first `MOST_VALUES` of them."""

    def distinct(query: str, *values: str) -> list[str]:
        """Step from each value to the next in the index, without reading the ears between."""
        found: list[str] = []
        while len(found) < MOST_VALUES:
            if (value := store.value(query, [*values, found[-1] if found else ""])) is None:
                break
            found.append(value)
        return found

    names = distinct("SELECT min(name) FROM gallery_attributes WHERE name > ?")
    query = "SELECT min(value) FROM gallery_attributes WHERE name = ? AND value > ?"
    return {name: distinct(query, name) for name in names}
