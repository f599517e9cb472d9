"""Each annotator's pace, and agreement with the others."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from earlab.core.names import Spellings
from earlab.workspace.labels.agreement import ImageAgreement
from earlab.workspace.store import Store

BREAK_S = 300
"""A longer time between two images is a break, and does not count against an annotator's pace."""

# One row for each ear or "no ear" that a person stands behind, however many rounds hold it.
_WORK = """
    SELECT json_extract(value, '$.author') AS author, image_id, max(json_extract(value, '$.time')),
        json_extract(value, '$.ellipse') AS ellipse, json_extract(value, '$.origin') AS origin
    FROM annotations, json_each(labels)
    WHERE origin IN ('drawn', 'accepted') AND author NOT NULL
        AND (ellipse NOT NULL OR json_extract(value, '$.no_ear'))
        AND (round IN ('main', 'first', 'second') OR round GLOB 'blind:*' OR round GLOB 'batch:*'
            OR round GLOB 'before:*')
    GROUP BY author, image_id, ellipse"""


class AnnotatorSummary(NamedTuple):
    """One annotator's work.

    Attributes
    ----------
    images, ears : int
        How many they checked.
    accepted : int
        How many of those ears are suggestions that they accepted unchanged.
    per_hour : float or None
        Images an hour, breaks left out. None with too little work to tell.
    shared : int
        How many ears somebody else labelled too.
    dice : float or None
        The median overlap with the others' ellipses of those ears, before any settling.
    disputed : int
        How many of the shared ears needed settling, or still do.
    """

    name: str
    images: int
    ears: int
    accepted: int
    per_hour: float | None
    shared: int
    dice: float | None
    disputed: int

    def cells(self) -> list[str]:
        """Return the values as text, under `HEADINGS`."""
        return [
            self.name,
            f"{self.images:,}",
            f"{self.ears:,}",
            f"{self.accepted / self.ears:.0%}" if self.ears else "-",
            "-" if self.per_hour is None else f"{self.per_hour:,.0f}",
            f"{self.shared:,}",
            "-" if self.dice is None else f"{self.dice:.3f}",
            f"{self.disputed:,}",
        ]


HEADINGS = (
    *("Annotator", "Images", "Ears", "Accepted unchanged", "Images an hour"),
    *("Shared ears", "Median Dice", "Disputed"),
)


def summarise_team(store: Store, comparisons: Sequence[ImageAgreement]) -> list[AnnotatorSummary]:
    """Return every annotator's summary, by name."""
    names = Spellings()
    times: dict[str, dict[int, str]] = defaultdict(dict)
    origins: dict[str, list[str]] = defaultdict(list)
    for author, image_id, time, ellipse, origin in store.rows(_WORK):
        name = names.resolve(author)
        times[name][image_id] = max(time or "", times[name].get(image_id, ""))
        if ellipse:
            origins[name].append(origin)
    disputes: dict[str, list[bool]] = defaultdict(list)
    overlaps: dict[str, list[float]] = defaultdict(list)
    for ear in (ear for comparison in comparisons for ear in comparison.ears if ear.place):
        for version in ear.versions:
            disputes[names.resolve(version.annotator)].append(ear.open or ear.settled)
        for pair in ear.pairs:
            if pair.dice is not None:
                for version in (pair.first, pair.second):
                    overlaps[names.resolve(version.annotator)].append(pair.dice)
    return [
        AnnotatorSummary(
            name=name,
            images=len(times[name]),
            ears=len(origins[name]),
            accepted=origins[name].count("accepted"),
            per_hour=_pace(list(times[name].values())),
            shared=len(disputes[name]),
            dice=median(overlaps[name]) if overlaps[name] else None,
            disputed=sum(disputes[name]),
        )
        for name in sorted(times, key=str.casefold)
    ]


def _pace(times: list[str]) -> float | None:
    seconds = []
    for time in times:
        with suppress(ValueError, OverflowError, OSError):  # An imported time may be any text.
            seconds.append(datetime.fromisoformat(time).timestamp())
    gaps = [later - earlier for earlier, later in pairwise(sorted(seconds))]
    working = [gap for gap in gaps if gap <= BREAK_S]
    return 3600 * len(working) / sum(working) if sum(working) >= 10 else None
