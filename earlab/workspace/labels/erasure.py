"""Erasing a person from the labels, so that nothing exports or enrols them again."""

from earlab.core.names import name_key
from earlab.workspace.labels.edits import with_shapes_of
from earlab.workspace.labels.history import hold
from earlab.workspace.labels.label import Annotation, Label, now
from earlab.workspace.labels.pairing import nearness
from earlab.workspace.labels.rounds import MAIN, read_rounds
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
    """Take a person's labels out of every round, and return the images that showed them.

    Other annotators' nameless labels of the same ears go too. So does the undo history of every
    image that ever bore the name, since an undo would bring it back.
    """
    key, erased = name_key(subject), []
    with store.transaction() as db:
        image_ids = [row[0] for row in db.execute(_IMAGES_OF_SUBJECT, [key])]
        for image_id, rounds in read_rounds(store, image_ids).items():
            db.execute("DELETE FROM label_changes WHERE image_id = ?", [image_id])
            db.execute("REPLACE INTO label_erasures VALUES (?, ?)", [image_id, now()])
            theirs = [x for labels in rounds.values() for x in labels if _is_of(x, key)]
            if not theirs:
                continue
            erased.append(image_id)
            db.execute("DELETE FROM suggestions WHERE image_id = ?", [image_id])
            db.execute(
                "DELETE FROM image_signatures WHERE sha256 IN (SELECT sha256 FROM images"
                " WHERE id = :id UNION SELECT seen_sha256 FROM images WHERE id = :id)",
                {"id": image_id},
            )
            for round, labels in rounds.items():
                kept = _without(labels, theirs, key)
                if round == MAIN and not kept:
                    kept = (Label(dismissed=True),)  # So that the ear is not suggested again.
                hold(db, (image_id, round), kept)
        db.execute("DELETE FROM label_steps WHERE id NOT IN (SELECT step_id FROM label_changes)")
    return erased


def erased_since(store: Store, time: str = "") -> set[int]:
    """Return the images from which a person has been erased, at that time or later."""
    query = "SELECT image_id FROM label_erasures WHERE time >= ?"
    return {row[0] for row in store.rows(query, [time])}


def _is_of(label: Label, key: str) -> bool:
    return label.subject is not None and name_key(label.subject) == key


def _without(labels: Annotation, theirs: list[Label], key: str) -> Annotation:
    def goes(label: Label) -> bool:
        if label.subject or not label.ellipse:
            return _is_of(label, key)
        return any(not x.ellipse or nearness(label.ellipse, x.ellipse) > 0 for x in theirs)

    kept = tuple(label for label in labels if not goes(label))
    return with_shapes_of(labels, kept) if kept else ()
