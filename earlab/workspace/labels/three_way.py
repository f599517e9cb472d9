"""Combining two people's edits of one image's labels, ear by ear and part by part."""

from dataclasses import replace
from typing import NamedTuple

from earlab.workspace.labels.edits import with_shapes_of, without_suggestions
from earlab.workspace.labels.label import Annotation, Label
from earlab.workspace.labels.pairing import group_by_ear
from earlab.workspace.labels.parts import differences, edited_parts, parts_of, with_parts


class Merged(NamedTuple):
    """The merged labels, and a `mark` on each ear that somebody has to settle."""

    labels: Annotation
    disputed: Annotation = ()


def mark(label: Label, annotator: str | None = None) -> Label:
    """Return a label that only tells which ear is meant: where it is, or that there is none."""
    return Label(label.ellipse, no_ear=label.ellipse is None, author=annotator)


def is_checked(labels: Annotation) -> bool:
    """Say whether somebody stands behind an image's ears, or behind there being none."""
    return any(label.is_truth for label in labels)


def speaks_of_every_ear(base: Annotation, labels: Annotation) -> bool:
    """Say whether an ear that `labels` lacks was passed over, rather than added by another."""
    if _says_no_ear(labels):
        return not _says_no_ear(base)
    return is_checked(labels) and not is_checked(base)


def details_of(labels: Annotation) -> Label | None:
    """Return the first label that has no ellipse."""
    return next((label for label in labels if not label.ellipse), None)


def three_way(base: Annotation, ours: Annotation, theirs: Annotation) -> Merged:
    """Apply to `ours` the edits that turned `base` into `theirs`.

    Where both changed one thing, and not alike, ours stays and the ear is disputed.
    """
    base, theirs = without_suggestions(base), without_suggestions(theirs)
    if theirs == base:
        return Merged(ours)
    ours = without_suggestions(ours)
    if ours == base:
        return Merged(with_shapes_of(ours, theirs))
    merge = _Merge(base, ours, theirs)
    for our_ear, base_ear, their_ear in group_by_ear(ours, base, theirs):
        if our_ear and their_ear:
            merge.ears.append(merge.combined(base_ear or details_of(base), our_ear, their_ear))
        elif our_ear:
            merge.only_ours(base_ear, our_ear)
        elif their_ear:
            merge.only_theirs(base_ear, their_ear)
    labels = merge.with_details()
    bare = tuple(replace(label, shapes=()) if label.shapes else label for label in labels)
    return Merged(with_shapes_of((*ours, *theirs), bare), tuple(merge.disputed))


class _Merge:
    def __init__(self, base: Annotation, ours: Annotation, theirs: Annotation) -> None:
        self._base, self._ours, self._theirs = base, ours, theirs
        self._blanks = [label for label in ours if not label.ellipse]
        self.ears: list[Label] = []
        self.disputed: list[Label] = []

    def combined(self, base: Label | None, ours: Label, theirs: Label) -> Label:
        edited_here, edited_there = edited_parts(base, ours), edited_parts(base, theirs)
        merged = with_parts(ours, theirs, [x for x in edited_there if x not in edited_here])
        by_both = set(edited_here) & set(edited_there)
        if by_both:
            removed_by_one = parts_of(ours).keys() ^ parts_of(theirs).keys()
            if by_both & {*differences(ours, theirs), *removed_by_one}:
                self.disputed.append(mark(merged))
        return merged

    def only_ours(self, base: Label | None, ours: Label) -> None:
        if base and not edited_parts(base, ours):
            return  # They deleted it.
        if base or speaks_of_every_ear(self._base, self._theirs):
            self.disputed.append(mark(ours))
        self.ears.append(ours)

    def only_theirs(self, base: Label | None, theirs: Label) -> None:
        if base:  # We deleted it.
            if edited_parts(base, theirs):
                self.disputed.append(mark(theirs))
        elif speaks_of_every_ear(self._base, self._ours):
            self.disputed.append(mark(theirs))
        elif self._blanks:
            blank = min(self._blanks, key=lambda label: len(differences(label, theirs)))
            self._blanks.remove(blank)
            self.ears.append(self.combined(details_of(self._base), blank, theirs))
        else:
            self.ears.append(theirs)

    def with_details(self) -> Annotation:
        """Return the ears, with what either side said of the image beside its ears."""
        base, theirs = details_of(self._base), details_of(self._theirs)
        labels = [*self.ears, *(x for x in self._blanks if x.is_blank or not self.ears)]
        if not labels:
            return (theirs or Label(dismissed=True),)
        if theirs is None or theirs == base:
            return tuple(labels)
        if any(label.ellipse for label in self._base):
            if self.ears:
                return tuple(labels)  # What they have is only the remains of a deleted ear.
            base = base or replace(self._base[0], ellipse=None)
        index = len(self.ears) if len(labels) > len(self.ears) else 0
        labels[index] = self.combined(base, labels[index], theirs)
        if not (self.ears or theirs.is_blank or labels[index].no_ear):
            said = {"no_ear": theirs.no_ear, "dismissed": theirs.dismissed}
            credit = {"origin": theirs.origin, "author": theirs.author, "time": theirs.time}
            labels[index] = replace(labels[index], **said, **credit)  # type: ignore[arg-type]
        return tuple(labels)


def _says_no_ear(labels: Annotation) -> bool:
    return any(label.no_ear for label in labels)
