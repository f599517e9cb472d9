"""How well two annotators agree."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import median
from typing import Literal, NamedTuple

from earlab.core.geometry import Ellipse, dice, wrap_angle
from earlab.workspace.labels.edits import mark_no_ear
from earlab.workspace.labels.label import Annotation, Label

Choice = Literal["first", "second", "mean"]
CLOSE_DICE = 0.9
CLOSE_DEGREES = 10.0


class LabelPair(NamedTuple):
    """One ear as two annotators marked it. Where only one did, the other's label is None."""

    first: Label | None
    second: Label | None
    dice: float = 0.0
    centre: float | None = None
    """The distance between the centres, in ear lengths."""
    angle: float | None = None
    """The difference in direction, in degrees."""

    @property
    def same_side(self) -> bool:
        """False only where both gave a side, and not the same one."""
        return len({label.side for label in (self.first, self.second) if label} - {None}) < 2

    @property
    def close(self) -> bool:
        """Whether there is nothing to settle."""
        return self.dice >= CLOSE_DICE and (self.angle or 0) <= CLOSE_DEGREES and self.same_side


class ImageAgreement(NamedTuple):
    """An image that both annotators checked. It has no pairs if both found no ear."""

    image_id: int
    pairs: list[LabelPair]
    settled: bool

    @property
    def dice(self) -> float:
        """The worst overlap in the image."""
        return min((pair.dice for pair in self.pairs), default=1.0)

    @property
    def open(self) -> bool:
        """Whether it has a difference that is still to be settled."""
        return not (self.settled or all(pair.close for pair in self.pairs))


class Agreement(NamedTuple):
    """Counts, and medians over the ears that both annotators marked."""

    images: int
    ears: int
    marked_by_one: int
    other_side: int
    to_settle: int
    dice: float | None
    centre: float | None
    angle: float | None


def pair_up(first: Annotation, second: Annotation) -> list[LabelPair]:
    """Pair two lists' ellipses, the best overlaps first."""
    left = [{i: (x, x.ellipse) for i, x in enumerate(xs) if x.ellipse} for xs in (first, second)]
    overlaps = [
        (dice(a, b), i, j) for i, (_, a) in left[0].items() for j, (_, b) in left[1].items()
    ]
    pairs = []
    for overlap, i, j in sorted(overlaps, reverse=True):
        if overlap > 0 and i in left[0] and j in left[1]:
            (one, a), (other, b) = left[0].pop(i), left[1].pop(j)
            centre = math.hypot(a.cx - b.cx, a.cy - b.cy) / (a.semi_major + b.semi_major)
            pairs.append(LabelPair(one, other, overlap, centre, abs(wrap_angle(a.angle - b.angle))))
    pairs += [LabelPair(label, None) for label, _ in left[0].values()]
    return pairs + [LabelPair(None, label) for label, _ in left[1].values()]


def compare(
    image_id: int, main: Annotation, kept: Annotation, second: Annotation
) -> ImageAgreement | None:
    """Compare an image's rounds. `kept` is what `main` was before any settling."""
    first, second = (tuple(x for x in labels if x.is_truth) for labels in (kept or main, second))
    return (
        ImageAgreement(image_id, pair_up(first, second), bool(kept)) if first and second else None
    )


def summarise(comparisons: Sequence[ImageAgreement]) -> Agreement:
    """Return the agreement over many images, as it was before any difference was settled."""
    pairs = [pair for comparison in comparisons for pair in comparison.pairs]
    both = [pair for pair in pairs if pair.first and pair.second]

    def middle(name: str) -> float | None:
        return median(getattr(pair, name) for pair in both) if both else None

    return Agreement(
        images=len(comparisons),
        ears=len(both),
        marked_by_one=len(pairs) - len(both),
        other_side=sum(not pair.same_side for pair in both),
        to_settle=sum(comparison.open for comparison in comparisons),
        dice=middle("dice"),
        centre=middle("centre"),
        angle=middle("angle"),
    )


def settled(first: Annotation, pairs: Sequence[LabelPair], choice: Choice) -> Annotation:
    """Return the labels that a choice gives. Subjects and notes stay the first annotator's."""
    if choice == "first":
        return first
    chosen = filter(None, (_moved(pair, 1.0 if choice == "second" else 0.5) for pair in pairs))
    subjects = {label.subject for label in first}
    subject = subjects.pop() if len(subjects) == 1 else None
    return tuple(replace(x, subject=x.subject or subject) for x in chosen) or mark_no_ear(first)


def _moved(pair: LabelPair, share: float) -> Label | None:
    """Return the first annotator's label moved `share` of the way to the second's ellipse.

    Halfway, an ear that only one of them marked is kept, and a disputed side is left open.
    """
    first, second = pair.first, pair.second
    if not (first and first.ellipse and second and second.ellipse):
        return second if share == 1 else first or second
    *start, angle = first.ellipse.values()
    cx, cy, semi_major, semi_minor = (
        a + share * (b - a) for a, b in zip(start, second.ellipse.values(), strict=False)
    )
    angle += share * wrap_angle(second.ellipse.angle - angle)
    return first.changed(
        ellipse=Ellipse(cx, cy, semi_major, semi_minor, angle),
        side=(second.side or first.side) if share == 1 or pair.same_side else None,
        origin="drawn",
    )
