"""The one rule for comparing the names of subjects, cases and examiners.

Two names are the same if a reader could not tell them apart, or if only their letter case differs.
Accents, digits and punctuation count: ``007`` is not ``7``, and ``José`` is not ``Jose``.
"""

from collections.abc import Iterable
from unicodedata import category, normalize

_JOINERS = "\u200c\u200d"  # Invisible, but they shape the letters of Persian and Indic names.


def clean_name(name: str) -> str:
    """Return a name as it should be stored: composed, with single spaces and no invisible marks.

    Examples
    --------
    >>> clean_name(" Anna\u00a0 Berg\u200b")
    'Anna Berg'
    """
    if not name.isascii():
        visible = (char for char in name if category(char) != "Cf" or char in _JOINERS)
        name = normalize("NFC", "".join(visible))
    return " ".join(name.split())


def name_key(name: str) -> str:
    """Return a text that is equal for names that are the same. It is for comparing, not showing."""
    name = clean_name(name)
    if name.isascii():
        return name.lower()
    for joiner in _JOINERS:
        name = name.replace(joiner, "")
    return normalize("NFKC", normalize("NFKC", name).casefold())


def same_name(first: str, second: str) -> bool:
    """Say whether two names are the same."""
    return name_key(first) == name_key(second)


class Spellings:
    """The names in use, so that a name that is typed again gets the spelling that it first had.

    Examples
    --------
    >>> names = Spellings(["Anna Berg"])
    >>> names.resolve("anna  berg"), names.resolve(" Bo "), names.resolve("BO")
    ('Anna Berg', 'Bo', 'Bo')
    """

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._exact: set[str] = set()
        self._by_key: dict[str, str] = {}
        for name in known:
            self._exact.add(name)
            self._by_key.setdefault(name_key(name), name)

    def find(self, name: str) -> str | None:
        """Return the spelling in use. An exact one wins, so stored look-alikes stay reachable."""
        return name if name in self._exact else self._by_key.get(name_key(name))

    def resolve(self, name: str) -> str:
        """Return the spelling in use or, for a new name, its clean form, which is then in use."""
        return self.find(name) or self._by_key.setdefault(name_key(name), clean_name(name))
