"""The rounds that an image's labels are stored under.

Each person's independent work is kept whole in a round of its own, beside the ground truth. So a
merge or a settlement never loses a label, and agreement can be measured as it was before either.
"""

import json
from collections.abc import Iterable

from earlab.core.names import name_key
from earlab.workspace.labels.label import Annotation, decode
from earlab.workspace.store import Store

Round = str
Rounds = dict[Round, Annotation]
"""All that is stored for one image."""

MAIN = "main"
"""The ground truth."""
FIRST = "first"
"""What the ground truth was before a difference with a blind annotator was settled."""
SECOND = "second"
"""Blind labels in workspaces of format 1, where only their author tells whose they are."""
SETTLED = "settled"
"""Marks: an ear's place, with the name of an annotator whose label of it has been dealt with."""
PACKED = "packed"
"""In a batch's own workspace, the labels that it came with."""

BLIND = "blind:"
"""Followed by the key of a name: that annotator's blind labels."""
RETURNED = "batch:"
"""Followed by a batch's id, a colon and a name: that annotator's labels, as they came back."""
BASE = "base:"
"""Followed by a batch's id: the labels that its annotators started from."""
BEFORE = "before:"
"""Followed by a batch's id: what the ground truth was before any of that batch was merged."""
DISPUTED = "disputed:"
"""Followed by a batch's id. Marks: the places of the ears that could not be merged."""

_LABELLED_BY_SEVERAL = """
    SELECT image_id FROM annotations WHERE round != 'main' GROUP BY image_id
    HAVING sum(round GLOB 'batch:*') > 1 OR sum(
        round = 'second' OR round GLOB 'blind:*' OR round GLOB 'disputed:*' OR round = 'settled'
        OR (round GLOB 'before:*' AND status != 'unchecked'))"""


def blind_round(annotator: str) -> Round:
    """Return the round of an annotator's blind labels."""
    return BLIND + name_key(annotator)


def starting_with(prefix: str, rounds: Rounds) -> Rounds:
    """Return an image's rounds of one kind, in order, each by the rest of its name."""
    names = sorted(name for name in rounds if name.startswith(prefix))
    return {name.removeprefix(prefix): rounds[name] for name in names}


def labelled_by_several(store: Store) -> list[int]:
    """Return the images that may hold the work of more than one annotator."""
    return [row[0] for row in store.rows(_LABELLED_BY_SEVERAL)]


def read_rounds(store: Store, image_ids: Iterable[int]) -> dict[int, Rounds]:
    """Return every round of these images."""
    found: dict[int, Rounds] = {image_id: {} for image_id in image_ids}
    query = (
        "SELECT image_id, round, labels FROM annotations"
        " WHERE image_id IN (SELECT value FROM json_each(?))"
    )
    for image_id, round, text in store.rows(query, [json.dumps(list(found))]):
        found[image_id][round] = decode(text)
    return found
