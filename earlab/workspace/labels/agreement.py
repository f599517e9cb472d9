"""How well any number of annotators agree, ear by ear."""

import math
from collections.abc import Sequence
from itertools import combinations
from statistics import median
from typing import NamedTuple

from earlab.core.geometry import Ellipse, dice
from earlab.core.names import name_key
from earlab.workspace.labels import rounds as kinds
from earlab.workspace.labels.label import Annotation, Label
from earlab.workspace.labels.pairing import group_by_ear, nearness
from earlab.workspace.labels.parts import LabelPart, angle_between, differences, edited_parts
from earlab.workspace.labels.rounds import Rounds, starting_with
from earlab.workspace.labels.three_way import details_of, is_checked, speaks_of_every_ear


class Version(NamedTuple):
    """One annotator's label of an ear, or None if they marked none, and what they began with."""

    annotator: str
    label: Label | None
    base: Label | None = None

    @property
    def ellipse(self) -> Ellipse | None:
        """The label's ellipse."""
        return self.label.ellipse if self.label else None


class LabelPair(NamedTuple):
    """Two annotators' own ellipses of one ear. The measures are None if only one marked it."""

    first: Version
    second: Version
    dice: float | None = None
    centre: float | None = None
    """The distance between the centres, in ear lengths."""
    angle: float | None = None
    """The difference in direction, in degrees."""

    @property
    def same_side(self) -> bool:
        """False only where both gave a side, and not the same one."""
        return len({each.label.side for each in self[:2] if each.label} - {None}) < 2


class EarAgreement(NamedTuple):
    """One ear as several annotators have it.

    Attributes
    ----------
    place : Ellipse or None
        Where it is; None where nobody marked an ear, and only details differ.
    truth : Label or None
        What the ground truth has there now.
    open : bool
        Whether there is a difference to settle.
    settled : bool
        Whether somebody has settled it.
    """

    place: Ellipse | None
    truth: Label | None
    versions: list[Version]
    pairs: list[LabelPair]
    open: bool
    settled: bool

    @property
    def dice(self) -> float:
        """The worst overlap between two annotators; 0 if one of them marked no ear there."""
        return min((pair.dice or 0.0 for pair in self.pairs), default=1.0)

    @property
    def accepted_by_all(self) -> bool:
        """Whether everybody accepted the suggestion unchanged, which says nothing of agreement."""
        return all(x.label and x.label.origin == "accepted" for x in self.versions)

    def differences(self) -> list[LabelPart]:
        """Return the parts on which any two of the versions disagree."""
        labels = [version.label for version in self.versions if version.label]
        found = (part for pair in combinations(labels, 2) for part in differences(*pair))
        return list(dict.fromkeys(found))


class ImageAgreement(NamedTuple):
    """An image that several annotators worked on."""

    image_id: int
    ears: list[EarAgreement]

    @property
    def pairs(self) -> list[LabelPair]:
        """Every two annotators' ellipses of each ear."""
        return [pair for ear in self.ears for pair in ear.pairs]

    @property
    def dice(self) -> float:
        """The worst overlap in the image."""
        return min(ear.dice for ear in self.ears)

    @property
    def open(self) -> bool:
        """Whether it has a difference that is still to be settled."""
        return any(ear.open for ear in self.ears)

    @property
    def settled(self) -> bool:
        """Whether it had differences, which have all been settled."""
        return not self.open and any(ear.settled for ear in self.ears)


class Agreement(NamedTuple):
    """Counts, and medians over the pairs of annotators who marked the same ear."""

    images: int
    ears: int
    marked_by_one: int
    other_side: int
    to_settle: int
    dice: float | None
    centre: float | None
    angle: float | None


class Opinion(NamedTuple):
    """One annotator's labels of an image, what they began with, and the round that holds them."""

    annotator: str
    labels: Annotation
    base: Annotation
    round: str

    @property
    def blind(self) -> bool:
        """Whether they were made blind in this workspace, and so were never merged."""
        return self.round in (kinds.BLIND, kinds.SECOND)


def opinions_in(rounds: Rounds) -> list[Opinion]:
    """Return each annotator's work on an image: the workspace's own first, then by name."""
    returned = {}
    for name, labels in starting_with(kinds.RETURNED, rounds).items():
        batch, annotator = name.split(":", 1)  # An annotator's later batch replaces an earlier one.
        base = rounds.get(kinds.BASE + batch, ())
        returned[name_key(annotator)] = Opinion(annotator, labels, base, kinds.RETURNED)
    blind = [
        Opinion(_author(labels), labels, (), kind)
        for kind in (kinds.SECOND, kinds.BLIND)
        for labels in starting_with(kind, rounds).values()
        if is_checked(labels)
    ]
    own = {}
    for batch, labels in starting_with(kinds.BEFORE, rounds).items():
        base = rounds.get(kinds.BASE + batch, ())
        if labels != base and name_key(_author(labels)) not in returned:
            own[name_key(_author(labels))] = Opinion(_author(labels), labels, base, kinds.BEFORE)
    labels = rounds.get(kinds.FIRST) or rounds.get(kinds.MAIN, ())
    if blind and not returned and is_checked(labels):
        own[name_key(_author(labels))] = Opinion(_author(labels), labels, (), kinds.FIRST)
    return [*own.values(), *(returned[key] for key in sorted(returned)), *blind]


def compare(image_id: int, rounds: Rounds) -> ImageAgreement | None:
    """Compare the annotators of an image. Return None if no ear has been worked on by two."""
    opinions = opinions_in(rounds)
    sources = [rounds.get(kinds.MAIN, ())]
    for opinion in opinions:
        sources += [opinion.labels, opinion.base]
    sources = [tuple(x for x in labels if not x.is_suggestion) for labels in sources]
    rows = group_by_ear(*sources) or [[details_of(labels) for labels in sources]]
    places = [next((label.ellipse for label in row if label), None) for row in rows]
    disputed = [x for marks in starting_with(kinds.DISPUTED, rounds).values() for x in marks]
    # Format 1 has no marks: there, a kept first round says that the whole image is settled.
    settled_whole = kinds.FIRST in rounds and kinds.SETTLED not in rounds
    ears = []
    for number, (truth, *others) in enumerate(rows):
        dealt_with = {
            name_key(x.author or "")
            for x in rounds.get(kinds.SETTLED, ())
            if row_marked(x, places) == number
        }
        is_open = any(row_marked(x, places) == number for x in disputed)
        versions = []
        for opinion, label, base in zip(opinions, others[::2], others[1::2], strict=True):
            if version := _version(opinion, label, base, first_row=number == 0):
                versions.append(version)
                settled = name_key(opinion.annotator) in dealt_with
                settled |= settled_whole and opinion.round == kinds.SECOND
                if opinion.blind and not settled and (len(opinions) > 1 or truth):
                    is_open |= _dissents(version.label, truth)
        if is_open and len(versions) < 2:
            versions.insert(0, Version(_author(sources[0]), truth))
        if len(versions) > 1:
            settled = not is_open and (bool(dealt_with) or settled_whole)
            ear = EarAgreement(places[number], truth, versions, _pairs(versions), is_open, settled)
            ears.append(ear)
    return ImageAgreement(image_id, ears) if ears else None


def row_marked(mark: Label, places: Sequence[Ellipse | None]) -> int:
    """Return which of an image's ears a mark is on."""
    near = [nearness(mark.ellipse, x) if mark.ellipse and x else 0.0 for x in places]
    return near.index(max(near))


def summarise(comparisons: Sequence[ImageAgreement]) -> Agreement:
    """Return the agreement over many images, as it was before any difference was settled."""
    pairs = [pair for comparison in comparisons for pair in comparison.pairs]
    both = [pair for pair in pairs if pair.dice is not None]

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


def _author(labels: Annotation) -> str:
    return next((label.author for label in labels if label.author), "")


def _version(
    opinion: Opinion, label: Label | None, base: Label | None, first_row: bool
) -> Version | None:
    """Return what an annotator says of one ear, or None if they left it as they found it."""
    if label is None:
        if base or speaks_of_every_ear(opinion.base, opinion.labels):
            return Version(opinion.annotator, None, base)
        if not first_row or any(each.ellipse for each in opinion.labels):
            return None
        label = details_of(opinion.labels)  # They gave details, and left the ear to others.
    base = base or details_of(opinion.base)
    if label and (edited_parts(base, label) or label.no_ear):
        return Version(opinion.annotator, label, base)
    return None


def _dissents(label: Label | None, truth: Label | None) -> bool:
    if label and truth:
        return label.is_truth != truth.is_truth or bool(differences(label, truth))
    return label is not truth


def _pairs(versions: list[Version]) -> list[LabelPair]:
    """Measure the independent pairs: not corrections, nor two who accepted one suggestion."""
    independent = [
        version
        for version in versions
        if not (version.base and version.base.ellipse) and (version.ellipse or not version.label)
    ]
    pairs = []
    for first, second in combinations(independent, 2):
        a, b = first.ellipse, second.ellipse
        if a and b:
            if not all(each.label and each.label.origin == "accepted" for each in (first, second)):
                centre = math.hypot(a.cx - b.cx, a.cy - b.cy) / (a.semi_major + b.semi_major)
                pairs.append(LabelPair(first, second, dice(a, b), centre, angle_between(a, b)))
        elif a or b:
            pairs.append(LabelPair(first, second))
    return pairs
