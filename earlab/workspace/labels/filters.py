"""Finding images by what their labels say, with terms such as ``pose:profile``."""

import re
from typing import NamedTuple

from earlab.core.names import name_key
from earlab.workspace.store import Store

_TERM = re.compile(r'(?<!\S)(?:"([^"]+)"|([^\s":]+)):(?![\\/])(?:"([^"]*)"?|(\S*))')
_OWN = {
    "subject": "$.subject",
    "side": "$.side",
    "origin": "$.origin",
    "annotator": "$.author",
}
_HAS = {
    "ellipse": "$.ellipse",
    "outline": "$.outline",
    "points": "$.points",
    "mask": "$.covered",
    "shapes": "$.shapes",
    "guess": "$.side_guessed",
}


class Term(NamedTuple):
    """A field and the value that it must have. With no value, the field must be empty."""

    field: str
    value: str


def split_filter(text: str) -> tuple[str, list[Term]]:
    """Return a filter's plain words, and its terms. Quotes keep spaces.

    Examples
    --------
    >>> split_filter('R01 annotator:"Anna Berg"')
    ('R01', [Term(field='annotator', value='Anna Berg')])
    """
    terms = [
        Term(quoted_field or field, quoted_value or value)
        for quoted_field, field, quoted_value, value in _TERM.findall(text)
    ]
    return _TERM.sub("", text).strip(), terms


def find(store: Store, terms: list[Term]) -> set[int]:
    """Return the images in which one label of the ground truth meets every term."""
    conditions, values = ["true"], []
    for field, value in ((name_key(field), name_key(value)) for field, value in terms):
        if field in ("has", "no"):
            present = f"json_type(label.value, '{_HAS[value]}') NOT NULL" if value in _HAS else "0"
            conditions.append(present if field == "has" else f"NOT {present}")
            continue
        if field in _OWN:
            stored = f"json_extract(label.value, '{_OWN[field]}')"
        else:
            attributes = "json_each(label.value, '$.attributes') AS attribute"
            stored = f"(SELECT attribute.value FROM {attributes} WHERE name_key(attribute.key) = ?)"
            values.append(field)
        key = f"ifnull(name_key({stored}), '')"
        conditions.append(f"instr({key}, ?)" if field == "note" and value else f"{key} = ?")
        values.append(value)
    query = (
        "SELECT DISTINCT images.id FROM images"
        " LEFT JOIN annotations ON image_id = images.id AND round = 'main',"
        f" json_each(ifnull(labels, '[{{}}]')) AS label WHERE {' AND '.join(conditions)}"
    )
    return {row[0] for row in store.rows(query, values)}
