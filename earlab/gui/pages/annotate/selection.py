"""Edits of many images at once: those selected in the list, or the ears selected on the sheet."""

from collections.abc import Callable, Mapping
from functools import partial

from earlab.core.geometry import Ellipse
from earlab.core.wording import counted
from earlab.gui.pages.annotate.session import Session
from earlab.workspace.labels import Annotation, edits

Targets = Mapping[int, list[Ellipse] | None]
"""By image, the ellipses of the labels that are meant, or None for all of its labels."""

LabelEdit = Callable[[Annotation, int], Annotation]


def edit_selection(session: Session, targets: Targets, title: str, edit: LabelEdit) -> None:
    """Make one of `edits` on every target, as one undo step."""
    labels = session.labels

    def edit_image(image_id: int, stored: Annotation) -> Annotation:
        meant = targets[image_id]
        if not stored:
            return edit(stored, 0) if meant is None else stored
        indices = [i for i, label in enumerate(stored) if meant is None or label.ellipse in meant]
        for index in reversed(indices):  # An edit may take its label out.
            stored = edit(stored, index)
        return stored

    def done(count: int) -> None:
        session.app_state.messages.info(f"{title}: {counted(count, 'image')}. Ctrl+Z undoes it.")

    session.command(title, lambda _: labels.edit_many(targets, edit_image, title), done)


def set_field(session: Session, targets: Targets, name: str, text: str) -> None:
    """Set a field of every target."""
    text = session.spellings.resolve(text) if name == "subject" and text else text
    edit = partial(edits.set_field, name=name, text=text)
    edit_selection(session, targets, f"Change the {name}", edit)


def no_ear(labels: Annotation, index: int) -> Annotation:
    """Say that a label's image shows no ear."""
    return edits.mark_no_ear(labels)
