"""Erasing a person from the labels, so that nothing exports or enrols them again."""

from dataclasses import replace

from earlab.core.names import name_key
from earlab.workspace.labels.agreement import pair_up
from earlab.workspace.labels.history import hold
from earlab.workspace.labels.label import Annotation, Label, decode
from earlab.workspace.store import Store

_IMAGES_OF_SUBJECT = """
    SELECT image_id FROM (
        SELECT image_id, labels FROM annotations
        UNION ALL SELECT image_id, old FROM label_changes
        UNION ALL SELECT image_id, new FROM label_changes
    ), json_each(labels)
    WHERE name_key(json_extract(value, '$.subject')) = ?
    GROUP BY image_id"""


def erase_subject(store: Store, subject: str) -> list[int]:
    """Take a person's labels out of every round, and return the images that had one.

    Other annotators' nameless labels of the same ears go too. So does the undo history of every
    image that ever bore the name, since an undo would bring it back.
    """
    key, erased = name_key(subject), []
    with store.transaction() as db:
        for (image_id,) in db.execute(_IMAGES_OF_SUBJECT, [key]).fetchall():
            query = "SELECT round, labels FROM annotations WHERE image_id = ?"
            rounds = {round: decode(text) for round, text in db.execute(query, [image_id])}
            theirs = tuple(x for labels in rounds.values() for x in labels if _is_of(x, key))
            db.execute("DELETE FROM label_changes WHERE image_id = ?", [image_id])
            if theirs:
                erased.append(image_id)
                for round, labels in rounds.items():
                    hold(db, (image_id, round), _without(labels, theirs, key))
                db.execute("DELETE FROM suggestions WHERE image_id = ?", [image_id])
        db.execute("DELETE FROM label_steps WHERE id NOT IN (SELECT step_id FROM label_changes)")
    return erased


def _is_of(label: Label, key: str) -> bool:
    return name_key(label.subject or "") == key


def _without(labels: Annotation, theirs: Annotation, key: str) -> Annotation:
    same_ears = [pair.first for pair in pair_up(labels, theirs) if pair.second]
    kept = [x for x in labels if not _is_of(x, key) and (x.subject or x not in same_ears)]
    if not kept:
        return (Label(dismissed=True),)  # So the ear is not suggested, and accepted, again.
    shapes = tuple(shape for label in labels if label not in kept for shape in label.shapes)
    return (replace(kept[0], shapes=kept[0].shapes + shapes), *kept[1:])
