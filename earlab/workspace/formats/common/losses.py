"""What a format may be unable to carry, and how to count it in a label."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from earlab.workspace.formats.common.parts import given_box, is_marked
from earlab.workspace.formats.common.shape import REGIONS
from earlab.workspace.labels.label import Label


class Loss(NamedTuple):
    """Something that a label can have, in words, and how many of it a label has."""

    what: str
    count_in: Callable[[Label], int]


def _needs_direction(label: Label) -> bool:
    ear = label.ellipse
    return bool(ear and not (-89.99 < ear.angle <= 90 and ear.semi_major > 1.002 * ear.semi_minor))


def _others(*kinds: str) -> Callable[[Label], int]:
    return lambda label: sum(shape.kind in kinds for shape in label.shapes)


LOSSES = {
    "ellipse": Loss("an ellipse", lambda x: bool(x.ellipse) and not (x.outline or x.mask)),
    "ellipse beside a region": Loss(
        "an ellipse that was set apart from its outline",
        lambda x: bool(x.ellipse and x.ellipse_fixed and (x.outline or x.mask)),
    ),
    "outline": Loss("the outline's own points", lambda x: bool(x.outline)),
    "points": Loss("an ear's points", lambda x: bool(x.points)),
    "point names": Loss("the points' names", lambda x: not all(map(str.isdecimal, x.points))),
    "point visibility": Loss(
        "which points are hidden", lambda x: not all(point.visible for point in x.points.values())
    ),
    "mask": Loss("a mask's exact pixels", lambda x: bool(x.mask) + _others("mask")(x)),
    "covered": Loss("the covered part", lambda x: bool(x.covered)),
    "box": Loss("an imported box", lambda x: bool(given_box(x))),
    "other regions": Loss("other classes' regions", _others(*REGIONS)),
    "other points": Loss(
        "other classes' points",
        lambda x: sum(shape.kind == "points" or bool(shape.keypoints) for shape in x.shapes),
    ),
    "other lines": Loss("other classes' lines", _others("polyline")),
    "tags": Loss("tags of whole images", _others("tag")),
    "side": Loss("the side", lambda x: bool(x.side) and is_marked(x)),
    "direction": Loss("which end is the top (upside-down or round ears)", _needs_direction),
    "subject": Loss("the subject", lambda x: bool(x.subject) and is_marked(x)),
    "attributes": Loss(
        "occlusion, notes and other attributes", lambda x: bool(x.attributes) and is_marked(x)
    ),
    "suggested": Loss("that an ellipse is only a suggestion", lambda x: x.is_suggestion),
    "provenance": Loss("who made a label, when and how", lambda x: bool(x.ellipse or x.no_ear)),
    "unlabelled": Loss(
        "details of ears that are not marked yet",
        lambda x: bool(x.subject or x.attributes or x.side) and not (x.no_ear or is_marked(x)),
    ),
    "no ear details": Loss(
        "the subject and notes of images with no ear",
        lambda x: x.no_ear and bool(x.subject or x.attributes or x.side),
    ),
}


def count_lost(labels: Iterable[Label], carries: Collection[str]) -> dict[str, int]:
    """Return how many of each of `LOSSES` a format that `carries` some of them would lose."""
    labels = list(labels)
    lacking = (name for name in LOSSES if name not in carries)
    counts = {name: sum(map(LOSSES[name].count_in, labels)) for name in lacking}
    return {name: count for name, count in counts.items() if count}
