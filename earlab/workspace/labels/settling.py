"""Settling one ear on which annotators differ."""

from dataclasses import replace

import numpy as np

from earlab.core.errors import EarLabError
from earlab.core.geometry import Ellipse, wrap_angle
from earlab.core.names import same_name
from earlab.workspace.labels import edits
from earlab.workspace.labels import rounds as kinds
from earlab.workspace.labels.agreement import (
    EarAgreement,
    ImageAgreement,
    Version,
    compare,
    row_marked,
)
from earlab.workspace.labels.label import Annotation, Label
from earlab.workspace.labels.pairing import nearness
from earlab.workspace.labels.parts import ELLIPSE, edited_parts, with_parts
from earlab.workspace.labels.rounds import Rounds, starting_with
from earlab.workspace.labels.three_way import details_of, mark

Choice = int | str
"""A version's index or its annotator's name, "first", "second", "mean", or "keep" as it is."""

_ORDINALS = {"first": 0, "second": 1}


def comparison_of(image_id: int, rounds: Rounds) -> ImageAgreement:
    """Return an image's comparison, or refuse if it has none."""
    if (comparison := compare(image_id, rounds)) is None:
        raise EarLabError("two annotators must check an image before it is settled")
    return comparison


def ears_meant(comparison: ImageAgreement, place: Ellipse | None) -> list[int]:
    """Return the index of the ear at a place or, with None, of those that are open, or of all."""
    ears = list(enumerate(comparison.ears))
    if place is None:
        return [number for number, ear in ears if ear.open] or [number for number, _ in ears]
    number = row_marked(Label(place), [ear.place for ear in comparison.ears])
    found = comparison.ears[number].place
    if found is None or nearness(place, found) <= 0:
        raise EarLabError("that ear has not been labelled by two annotators")
    return [number]


def settle_ears(
    rounds: Rounds, comparison: ImageAgreement, numbers: list[int], choice: Choice
) -> Rounds:
    """Return the rounds that change when some of a comparison's ears are settled by one choice."""
    main = rounds.get(kinds.MAIN, ())
    changes: Rounds = {}
    if not starting_with(kinds.RETURNED, rounds):
        changes[kinds.FIRST] = rounds.get(kinds.FIRST) or main
    for ear in (comparison.ears[number] for number in numbers):
        if choice == "mean":
            main = _replaced(main, ear.truth, _mean(ear))
        elif choice != "keep":
            version = _version(ear, choice)
            main = _replaced(main, ear.truth, _taken(ear, version), version.base)
    changes[kinds.MAIN] = main
    changes[kinds.SETTLED] = tuple(
        mark(Label(ear.place), version.annotator)
        for number, ear in enumerate(comparison.ears)
        if number in numbers or ear.settled
        for version in ear.versions
    )
    places = [ear.place for ear in comparison.ears]
    for batch, marks in starting_with(kinds.DISPUTED, rounds).items():
        left = (each for each in marks if row_marked(each, places) not in numbers)
        changes[kinds.DISPUTED + batch] = tuple(left)
    return changes


def _version(ear: EarAgreement, choice: Choice) -> Version:
    index = _ORDINALS.get(choice) if isinstance(choice, str) else choice
    for number, version in enumerate(ear.versions):
        if number == index or (index is None and same_name(version.annotator, str(choice))):
            return version
    names = ", ".join(version.annotator for version in ear.versions)
    raise EarLabError(f"{choice!r} is not a choice here: this ear was labelled by {names}")


def _taken(ear: EarAgreement, version: Version) -> Label | None:
    """Return the ground truth with all that one annotator changed, credited to that annotator."""
    if version.label is None or ear.truth is None:
        return version.label
    parts = edited_parts(version.base, version.label)
    if version.label.no_ear:
        parts.append(ELLIPSE)
    return with_parts(ear.truth, version.label, parts)


def _mean(ear: EarAgreement) -> Label | None:
    """Return the mean of those who marked the ear. A disputed side is left open."""
    labels = [version.label for version in ear.versions if version.label and version.ellipse]
    if len(labels) < 2:
        return labels[0] if labels and not ear.truth else ear.truth
    values = np.array([version.ellipse.values() for version in ear.versions if version.ellipse])
    values[:, 4] = [values[0, 4] + wrap_angle(angle - values[0, 4]) for angle in values[:, 4]]
    sides = {label.side for label in labels if label.side}
    side = sides.pop() if len(sides) == 1 else None
    mean = Ellipse(*values.mean(axis=0))
    return edits.change((ear.truth or labels[0],), 0, ellipse=mean, side=side)[0]


def _replaced(
    main: Annotation, old: Label | None, new: Label | None, base: Label | None = None
) -> Annotation:
    """Return the ground truth with one ear changed, taken out or put in.

    One that is put in gets what is known of the image, but not what it has taken out of `base`.
    """
    if old and new:
        return tuple(new if label == old else label for label in main)
    if old:
        others = tuple(label for label in main if label != old)
        if any(label.ellipse for label in others):
            return edits.with_shapes_of(main, others)
        return edits.mark_no_ear(main)
    if new is None:
        ears = any(label.is_truth for label in main)
        return main if ears else edits.mark_no_ear(main)
    known = details_of(main) or Label()
    subjects = {label.subject for label in main}
    subject = new.subject or (subjects.pop() if len(subjects) == 1 else None)
    attributes = {**known.attributes, **new.attributes}
    filled = replace(new, subject=subject, attributes=attributes, shapes=())
    new = with_parts(filled, new, edited_parts(base, new))
    kept = (label for label in edits.without_suggestions(main) if label.ellipse)
    return edits.with_shapes_of(main, (*kept, new))
