"""Telling which labels, from several sources, are of the same ear."""

import math
from collections.abc import Sequence

from earlab.core.geometry import Ellipse
from earlab.workspace.labels.label import Label


def nearness(first: Ellipse, second: Ellipse) -> float:
    """Return 1 for ellipses with one centre, falling to 0 where they only touch, and below.

    Examples
    --------
    >>> nearness(Ellipse(0, 0, 20, 10, 0), Ellipse(10, 0, 20, 10, 0))
    0.5
    """
    across, down = second.cx - first.cx, second.cy - first.cy
    direction = math.atan2(across, -down)
    return 1 - math.hypot(across, down) / (_radius(first, direction) + _radius(second, direction))


def group_by_ear(*sources: Sequence[Label]) -> list[list[Label | None]]:
    """Return a row for each ear, with each source's label of it or None.

    Ellipses that overlap at all are taken for one ear, the nearest first: two real ears hardly
    ever do. Labels with no ellipse are left out.
    """
    rows: list[list[Label | None]] = []
    for column, labels in enumerate(sources):
        candidates = [
            (nearness(label.ellipse, other.ellipse), index, number)
            for index, label in enumerate(labels)
            for number, row in enumerate(rows)
            for other in row
            if label.ellipse and other and other.ellipse
        ]
        placed = set()
        for near, index, number in sorted(candidates, key=lambda candidate: -candidate[0]):
            if near > 0 and index not in placed and rows[number][column] is None:
                rows[number][column] = labels[index]
                placed.add(index)
        for index, label in enumerate(labels):
            if label.ellipse and index not in placed:
                rows.append([label if each == column else None for each in range(len(sources))])
    return rows


def _radius(ellipse: Ellipse, direction: float) -> float:
    turn = direction - math.radians(ellipse.angle)
    return 1 / math.hypot(math.cos(turn) / ellipse.semi_major, math.sin(turn) / ellipse.semi_minor)
