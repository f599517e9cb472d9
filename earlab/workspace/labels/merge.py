"""Adding a label file's labels to an image's own."""

from collections.abc import Sequence
from dataclasses import replace

from earlab.core.geometry import dice
from earlab.workspace.labels.edits import with_shapes_of
from earlab.workspace.labels.label import Annotation, Label
from earlab.workspace.labels.pairing import group_by_ear
from earlab.workspace.labels.parts import (
    ELLIPSE,
    SAME,
    LabelPart,
    angle_between,
    differences,
    parts_of,
    with_parts,
)

_SHAPE = {
    ELLIPSE,
    LabelPart("outline"),
    LabelPart("mask"),
    LabelPart("box"),
    LabelPart("ellipse_fixed"),
}


def merge(own: Annotation, new: Sequence[Label], prefer_new: bool) -> tuple[Annotation, list[str]]:
    """Return the merged labels, and the conflicts, in which `own` wins unless `prefer_new`.

    Whatever only one side has is kept: details, outlines, points, masks and other classes' shapes.
    """
    if not own:
        return tuple(new), []
    if _any_ear(own) != _any_ear(new) and any(x.no_ear for x in (*own, *new)):
        winner = tuple(new) if prefer_new else own
        return with_shapes_of((*own, *new), winner), ["one marks an ear, the other no ear"]
    merged, conflicts = list(own), []

    def combine(old: Label, label: Label) -> None:
        index = next(index for index, each in enumerate(merged) if each is old)
        merged[index], found = _combined(old, label, prefer_new)
        conflicts.extend(found)

    for old, label in group_by_ear(own, new):
        blanks = [each for each in merged if not each.ellipse]
        if label and (old or blanks):
            combine(old or _likeliest(blanks, label), label)
        elif label:
            merged.append(replace(label, shapes=()))
    for label in new:
        if label.ellipse:
            continue
        if label.hint and all(x.hint and x.hint != label.hint for x in merged):
            merged.append(replace(label, shapes=()))
        else:
            combine(_likeliest(merged, label), label)
    return with_shapes_of(tuple(new), tuple(merged)), conflicts


def _combined(old: Label, new: Label, prefer_new: bool) -> tuple[Label, list[str]]:
    """Return one ear's merged label, and its conflicts. A suggestion gives way without one."""
    if old.is_truth and new.origin == "suggested":
        return old, []
    ours, theirs = parts_of(old), parts_of(new)
    disputed = [] if old.is_suggestion else differences(old, new, SAME)
    taken = [part for part in theirs if part not in ours and part.field != "side_guessed"]
    if old.is_suggestion and new.ellipse:
        taken += [ELLIPSE, LabelPart("side")] if new.side else [ELLIPSE]
    if new.no_ear and not old.is_truth:
        taken.append(ELLIPSE)
    if ELLIPSE in disputed:  # An outline stays with the ellipse that was made from it.
        taken = [part for part in taken if part not in _SHAPE]
        disputed = [part for part in disputed if part == ELLIPSE or part not in _SHAPE]
    if prefer_new:
        taken += [*disputed, *_SHAPE] if ELLIPSE in disputed else disputed
    return with_parts(old, new, taken), [_conflict(part, old, new) for part in disputed]


def _conflict(part: LabelPart, old: Label, new: Label) -> str:
    ours, theirs = parts_of(old)[part], parts_of(new)[part]
    if part == ELLIPSE:
        angle = angle_between(ours, theirs)
        return f"the ellipses differ (Dice {dice(ours, theirs):.2f}, {angle:.0f}°)"
    if isinstance(ours, str):
        return f"{part} is {ours!r} here and {theirs!r} in the file"
    return f"the {part} differs"


def _any_ear(labels: Sequence[Label]) -> bool:
    return any(label.ellipse and label.is_truth for label in labels)


def _likeliest(labels: list[Label], like: Label) -> Label:
    return min(labels, key=lambda x: (len(differences(x, like, SAME)), x.hint != like.hint))
