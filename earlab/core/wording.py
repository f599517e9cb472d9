"""Phrases that messages share."""


def counted(count: int, one: str, many: str = "") -> str:
    """Return a count with its noun.

    Examples
    --------
    >>> counted(1, "ear"), counted(1200, "ear"), counted(2, "person", "people")
    ('1 ear', '1,200 ears', '2 people')
    """
    noun = one if count == 1 else many or f"{one}s"
    return f"{count:,} {noun}"
