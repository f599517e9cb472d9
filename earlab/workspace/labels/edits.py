"""What an annotator can do to one image's labels. Each function returns the new labels."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from earlab.core.arrays import Points
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ellipse, Side, dice, ellipse_of_outline, opposite
from earlab.core.names import clean_name
from earlab.workspace.labels.label import Annotation, Label, other_shapes
from earlab.workspace.labels.marks import Point, as_polygon

SAME_EAR_DICE = 0.3


def accept(labels: Annotation, only: int | None = None) -> Annotation:
    """Stand behind the suggested ellipses, or behind `only` one and drop the others."""
    kept = tuple(
        label.changed(origin="accepted") if label.is_suggestion else label
        for index, label in enumerate(labels)
        if only in (None, index) or not label.is_suggestion
    )
    return with_shapes_of(labels, kept)


def change(labels: Annotation, index: int, **changes: Any) -> Annotation:
    """Change one label's fields. A new ellipse is the annotator's own, unless `origin` is given.

    An ellipse that is set by itself, beside an outline, no longer follows that outline.
    """
    label = _label_at(labels, index)
    implied: dict[str, Any] = {}
    if changes.get("ellipse"):
        implied = {"origin": "drawn", "confidence": None, "fit": None}
        implied |= {"no_ear": False, "dismissed": False, "ellipse_fixed": bool(label.outline)}
        if label.is_truth:
            implied["box"] = None  # The other tool's box was round the old ellipse.
    if "side" in changes:
        implied["side_guessed"] = False
    return (*labels[:index], label.changed(**implied | changes), *labels[index + 1 :])


def draw(
    labels: Annotation, ellipse: Ellipse, side: Side | None = None, add: bool = False
) -> tuple[Annotation, int]:
    """Put in a new ellipse, and also return its index.

    It takes the place of an ellipse on the same ear or, unless told to `add`, of a suggestion that
    it overlaps at all.
    """
    overlaps = {i: dice(ellipse, x.ellipse) for i, x in enumerate(labels) if x.ellipse}
    if overlaps:
        nearest = max(overlaps, key=overlaps.__getitem__)
        if overlaps[nearest] >= SAME_EAR_DICE:
            return change(labels, nearest, ellipse=ellipse), nearest
        if overlaps[nearest] > 0 and labels[nearest].is_suggestion and not add:
            return change(labels, nearest, ellipse=ellipse, side=side), nearest
    index = next((i for i, label in enumerate(labels) if not label.ellipse), len(labels))
    known = _label_at(labels, index).side
    return change(labels, index, ellipse=ellipse, side=known or side), index


def keep_alone(labels: Annotation, index: int) -> Annotation:
    """Accept one ear and drop the other suggestions. It inherits what was known of a lone one."""
    dropped = [x for i, x in enumerate(labels) if x.is_suggestion and i != index]
    if len(dropped) == 1 and not labels[index].subject:
        attributes = {**dropped[0].attributes, **labels[index].attributes}
        labels = change(labels, index, subject=dropped[0].subject, attributes=attributes)
    return accept(labels, index)


def set_field(labels: Annotation, index: int, name: str, text: str) -> Annotation:
    """Set a label's ``subject``, its ``side`` or an attribute. Empty text clears it."""
    if name == "subject":
        return change(labels, index, subject=clean_name(text) or None)
    if name == "side":
        if text not in ("left", "right", ""):
            raise EarLabError(f"a side is left or right, not {text!r}")
        return change(labels, index, side=text or None)
    attributes = {**_label_at(labels, index).attributes, name: text}
    return change(labels, index, attributes={key: x for key, x in attributes.items() if x})


def flip(labels: Annotation, index: int) -> Annotation:
    """Call an ear the other side's; left, if it has no side yet."""
    label = _label_at(labels, index)
    return change(labels, index, side=opposite(label.side or "right")) if label.ellipse else labels


def turn_over(labels: Annotation, index: int) -> Annotation:
    """Swap an ellipse's top and lobe."""
    label = _label_at(labels, index)
    if not label.ellipse:
        return labels
    turned = replace(label.ellipse, angle=label.ellipse.angle + 180)
    return change(labels, index, ellipse=turned, ellipse_fixed=label.ellipse_fixed, box=label.box)


def set_outline(labels: Annotation, index: int, outline: Points) -> Annotation:
    """Give an ear the outline ``[n, (x, y)]``. Its ellipse follows, unless it was set by itself."""
    label = _label_at(labels, index)
    changes: dict[str, Any] = {"outline": as_polygon(outline), "mask": None, "box": None}
    if not len(outline):
        return change(labels, index, **changes, ellipse_fixed=False)
    if not label.ellipse_fixed:
        changes |= {"ellipse": ellipse_following(label, outline), "ellipse_fixed": False}
    return change(labels, index, **changes)


def fix_ellipse(labels: Annotation, index: int, fixed: bool) -> Annotation:
    """Let an ellipse keep to itself or, from now on and at once, follow its outline."""
    label = labels[index]
    if fixed or not label.outline:
        return change(labels, index, ellipse_fixed=fixed)
    ellipse = ellipse_following(label, np.array(label.outline))
    return change(labels, index, ellipse=ellipse, ellipse_fixed=False)


def ellipse_following(label: Label, outline: Points) -> Ellipse | None:
    """Return an outline's ellipse, with its top at the same end as the label's."""
    with suppress(EarLabError):  # An outline with no area leaves the ellipse as it is.
        return ellipse_of_outline(np.asarray(outline), label.ellipse.angle if label.ellipse else 0)
    return label.ellipse


def set_point(labels: Annotation, index: int, name: str, point: Point | None) -> Annotation:
    """Place or move one of an ear's named points, or take it out with None."""
    points = {**_label_at(labels, index).points, name: point}
    return change(labels, index, points={key: x for key, x in points.items() if x})


def delete(labels: Annotation, index: int) -> Annotation:
    """Take out one ear. The last one leaves its subject and notes for the next to be drawn."""
    if index >= len(labels):
        return labels
    others = (*labels[:index], *labels[index + 1 :])
    if not any(label.ellipse for label in others):
        others = (_without_ear(labels[index], dismissed=True), *others)
    return with_shapes_of(labels, others)


def mark_no_ear(labels: Annotation) -> Annotation:
    """Say that the image shows no ear."""
    return with_shapes_of(labels, (_without_ear(_label_at(labels, 0), no_ear=True),))


def without_suggestions(labels: Annotation) -> Annotation:
    """Take out the ellipses that no one has accepted, and keep what people said beside them."""
    if not any(label.is_suggestion for label in labels):
        return labels
    bare = {"ellipse": None, "side": None, "confidence": None, "fit": None, "origin": "drawn"}
    kept = tuple(
        replace(x, **bare) if x.is_suggestion else x  # type: ignore[arg-type]
        for x in labels
        if not x.is_suggestion or x.subject or x.attributes or x.hint or x.points or x.covered
    )
    return with_shapes_of(labels, kept)


def with_shapes_of(before: Annotation, after: Annotation) -> Annotation:
    """Return `after` with the other classes' shapes that only `before` has."""
    kept = other_shapes(after)
    lost = []
    for shape in other_shapes(before):
        if shape not in kept and shape not in lost:
            lost.append(shape)
    if not lost:
        return after
    first = _label_at(after, 0)
    return (replace(first, shapes=(*first.shapes, *lost)), *after[1:])


def credited(labels: Annotation, before: Annotation) -> Annotation:
    """Return labels in which each unchanged ellipse is credited as it was `before`."""
    makers = {(x.ellipse, x.no_ear): (x.author, x.time) for x in before if x.is_truth}
    result = []
    for label in labels:
        author, time = makers.get((label.ellipse, label.no_ear), (label.author, label.time))
        result.append(replace(label, author=author, time=time))
    return tuple(result)


def alike(first: Annotation, second: Annotation) -> bool:
    """Say whether labels are the same but for who stored them, and when."""
    return [label.changed() for label in first] == [label.changed() for label in second]


def _label_at(labels: Annotation, index: int) -> Label:
    return labels[index] if index < len(labels) else Label()


def _without_ear(label: Label, no_ear: bool = False, dismissed: bool = False) -> Label:
    return Label(None, None, label.subject, label.attributes, no_ear=no_ear, dismissed=dismissed)
