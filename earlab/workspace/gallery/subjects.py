"""Subjects' names in the gallery: finding them as they are typed, and changing them."""

from collections import defaultdict
from collections.abc import Iterable

from earlab.core.errors import EarLabError
from earlab.core.names import clean_name, name_key
from earlab.workspace.gallery.records import SQL_IN, in_params
from earlab.workspace.gallery.templates import mark_changed
from earlab.workspace.store import Store

_NAMES = "SELECT DISTINCT subject FROM gallery UNION ALL SELECT subject FROM gallery_missed"


def stored_names(store: Store) -> list[str]:
    """Return every subject that is enrolled, or that waits with an image whose ear was missed."""
    return [row[0] for row in store.rows(_NAMES)]


def spellings_of(store: Store, name: str) -> list[str]:
    """Return the stored names that are the same as this one. Only old galleries have several."""
    query = f"SELECT DISTINCT subject FROM ({_NAMES}) WHERE name_key(subject) = ? ORDER BY subject"
    return [row[0] for row in store.rows(query, [name_key(name)])]


def meant_by(store: Store, name: str) -> list[str]:
    """Return the stored names that a user means by this one.

    Those are the ones that look just like it. Letter case is ignored only if there are none, since
    an old gallery may have two people whose ids differ by nothing else.
    """
    spellings = spellings_of(store, name)
    return [each for each in spellings if clean_name(each) == clean_name(name)] or spellings


def look_alikes(store: Store) -> list[list[str]]:
    """Return the groups of enrolled names that are the same name."""
    groups = defaultdict(list)
    for (subject,) in store.rows("SELECT DISTINCT subject FROM gallery ORDER BY subject"):
        groups[name_key(subject)].append(subject)
    return [group for group in groups.values() if len(group) > 1]


def rename_subject(store: Store, subject: str, name: str) -> str:
    """Give a subject a name that nobody else has, and return it as it is stored."""
    with store.transaction():
        own = _known(store, [subject])
        if others := sorted(set(spellings_of(store, name)) - set(own)):
            raise EarLabError(f"{others[0]} is already enrolled: merge the two instead")
        return _move(store, own, clean_name(name))


def merge_subjects(store: Store, subjects: Iterable[str], name: str) -> str:
    """Put several subjects' ears under one name, and return it as it is stored."""
    with store.transaction():
        merged, existing = _known(store, subjects), meant_by(store, name)
        is_anothers = existing and not set(existing) & set(merged)
        return _move(store, [*merged, *existing], clean_name(existing[0] if is_anothers else name))


def _known(store: Store, subjects: Iterable[str]) -> list[str]:
    names = []
    for subject in [subjects] if isinstance(subjects, str) else subjects:
        if not (meant := meant_by(store, subject)):
            raise EarLabError(f"the gallery has no subject {subject!r}")
        names += meant
    return names


def _move(store: Store, subjects: list[str], name: str) -> str:
    if not name:
        raise EarLabError("a subject needs a name")
    with store.transaction() as db:
        for table in ("gallery", "gallery_missed", "gallery_former_names"):
            update = f"UPDATE OR REPLACE {table} SET subject = ? WHERE subject {SQL_IN}"
            db.execute(update, [name, *in_params(subjects)])
        former = [(name, each) for each in subjects if name_key(each) != name_key(name)]
        db.executemany("INSERT OR IGNORE INTO gallery_former_names VALUES (?, ?)", former)
        mark_changed(store)
    return name
