"""A label as separate parts, so that two people's edits of it can be compared and combined."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from earlab.core.arrays import Points
from earlab.core.geometry import Ellipse, dice, wrap_angle
from earlab.core.names import same_name
from earlab.workspace.labels.label import Label
from earlab.workspace.labels.marks import Mask


class LabelPart(NamedTuple):
    """A field of `Label` or, with a `name`, one of its ``points`` or ``attributes``."""

    field: str
    name: str = ""

    def __str__(self) -> str:
        return self.name or _TITLES.get(self.field, self.field)


class Tolerance(NamedTuple):
    """How far two shapes may differ and still agree. Distances are shares of the ear's length."""

    ellipse_dice: float
    degrees: float
    outline: float
    point: float
    mask_dice: float


CLOSE = Tolerance(0.9, 10.0, 0.03, 0.05, 0.7)
"""What two careful annotators stay within."""
SAME = Tolerance(0.99, 1.0, 0.005, 0.01, 0.95)
"""What a shape stays within on its way through a label file."""

ELLIPSE = LabelPart("ellipse")
_WHOLE = [
    LabelPart(name)
    for name in (
        *("ellipse", "side", "subject", "outline", "covered", "mask", "hint", "box"),
        *("ellipse_fixed", "side_guessed"),
    )
]
_NEVER_DISPUTED = ("hint", "box", "ellipse_fixed", "side_guessed")
_WITH_THE_ELLIPSE = ("origin", "confidence", "fit", "no_ear", "dismissed", "author", "time")
_TITLES = {"covered": "covered part"}


def parts_of(label: Label | None) -> dict[LabelPart, Any]:
    """Return the parts that a label has."""
    if label is None:
        return {}
    parts = {part: value for part in _WHOLE if (value := getattr(label, part.field))}
    parts |= {LabelPart("points", name): point for name, point in label.points.items()}
    return parts | {LabelPart("attributes", name): text for name, text in label.attributes.items()}


def edited_parts(base: Label | None, label: Label) -> list[LabelPart]:
    """Return the parts that `label` has added to `base`, changed or taken out."""
    before, after = parts_of(base), parts_of(label)
    return [part for part in after | before if before.get(part) != after.get(part)]


def with_parts(label: Label, source: Label, parts: Iterable[LabelPart]) -> Label:
    """Return `label` with these parts as `source` has them. The credit goes with the ellipse."""
    changes: dict[str, Any] = {}
    for field, name in parts:
        if field in ("points", "attributes"):
            named = changes.setdefault(field, dict(getattr(label, field)))
            if name in getattr(source, field):
                named[name] = getattr(source, field)[name]
            else:
                named.pop(name, None)
        else:
            changes[field] = getattr(source, field)
    if "ellipse" in changes:
        changes |= {field: getattr(source, field) for field in _WITH_THE_ELLIPSE}
    if "side" in changes:
        changes["side_guessed"] = source.side_guessed
    return replace(label, **changes) if changes else label


def differences(first: Label, second: Label, tolerance: Tolerance = CLOSE) -> list[LabelPart]:
    """Return the parts that both labels have, and on which they disagree."""
    ours, theirs = parts_of(first), parts_of(second)
    ear = first.ellipse or second.ellipse
    length = 2 * ear.semi_major if ear else 100.0
    return [
        part
        for part, value in ours.items()
        if part in theirs and not _agree(part, value, theirs[part], length, tolerance)
    ]


def angle_between(first: Ellipse, second: Ellipse) -> float:
    """Return the difference in direction, from 0 to 180 degrees."""
    return abs(wrap_angle(first.angle - second.angle))


def outline_distance(first: Points, second: Points) -> float:
    """Return the mean distance, in pixels, from each of two polygons' corners to the other."""
    return float(distances_to(first, second).mean() + distances_to(second, first).mean()) / 2


def _agree(part: LabelPart, first: Any, second: Any, length: float, tolerance: Tolerance) -> bool:
    if first == second or part.field in _NEVER_DISPUTED:
        return True
    match part.field:
        case "ellipse":
            aligned = angle_between(first, second) <= tolerance.degrees
            return aligned and dice(first, second) >= tolerance.ellipse_dice
        case "outline":
            return outline_distance(np.array(first), np.array(second)) <= tolerance.outline * length
        case "points":
            near = math.dist(first[:2], second[:2]) <= tolerance.point * length
            return bool(near and first.visible == second.visible)
        case "covered" | "mask":
            return _mask_dice(first, second) >= tolerance.mask_dice
        case "subject":
            return same_name(first, second)
    return False


def distances_to(points: Points, polygon: Points) -> Points:
    """Return how far each point is from a polygon. Of very many points, only some are taken."""
    points = points[:: 1 + len(points) // 256]
    edges = np.roll(polygon, -1, axis=0) - polygon
    offsets = points[:, None] - polygon
    along = ((offsets * edges).sum(axis=2) / (edges**2).sum(axis=1).clip(1e-12)).clip(0, 1)
    nearest: Points = np.linalg.norm(offsets - along[..., None] * edges, axis=2).min(axis=1)
    return nearest


def _mask_dice(first: Mask, second: Mask) -> float:
    shared = first.pixels() & second.to_array(first.width, first.height, first.left, first.top)
    return 2 * int(shared.sum()) / max(first.area + second.area, 1)
