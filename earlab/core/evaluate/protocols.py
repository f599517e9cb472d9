"""Which images are enrolled, which are probes, and which people train CPR."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from earlab.core.errors import EarLabError
from earlab.core.sample import Sample

AMI_VIEWS = ("down", "front", "left", "right", "up", "zoom")
AMI_NAME = re.compile(rf"(\d+)_(back|{'|'.join(AMI_VIEWS)})_ear", re.IGNORECASE)


class Fold(NamedTuple):
    """One round of a test, as positions in the list of samples."""

    name: str
    gallery: list[int]
    probes: list[int]


class Split(NamedTuple):
    """The rounds of a test, and the samples of the people set aside to train CPR."""

    folds: list[Fold]
    training: list[int]


class Protocol(NamedTuple):
    """A rule that splits samples. Those with no subject are in no fold.

    With `all_pairs`, the one fold's enrolled images are compared with each other.
    """

    title: str
    summary: str
    split: Callable[[Sequence[Sample]], Split]
    all_pairs: bool = False


def find_protocol(name: str) -> Protocol:
    """Return one of `PROTOCOLS` or, for ``COLUMN=VALUE``, one that enrols the rows that match."""
    if "=" in name:
        summary = f"Rows with {name} are enrolled, and the others are probes."
        return Protocol(name, summary, partial(_by_column, name))
    if name.lower() not in PROTOCOLS:
        choices = ", ".join(PROTOCOLS)
        raise EarLabError(f"there is no protocol {name!r}: choose from {choices}, or COLUMN=VALUE")
    return PROTOCOLS[name.lower()]


def matching(samples: Sequence[Sample], rule: str) -> list[bool]:
    """Mark the samples that fit ``COLUMN=VALUE``, or ``COLUMN=VALUE,VALUE`` for any of several."""
    column, equals, values = (part.strip() for part in rule.partition("="))
    if not equals:
        raise EarLabError(f"write {rule!r} as COLUMN=VALUE, as in view=front")
    cells = column_values(samples, column)
    wanted, seen = {value.strip() for value in values.split(",")}, {cell for cell in cells if cell}
    if unknown := sorted(wanted - seen):
        some = ", ".join(sorted(seen)[:8]) + (", ..." if len(seen) > 8 else "")
        raise EarLabError(f"no row has {column} {unknown[0]!r}; the values are {some}")
    return [cell in wanted for cell in cells]


def column_values(samples: Sequence[Sample], column: str) -> list[str | None]:
    """Return each sample's value in a column, which some sample must have."""
    cells = [_cells(sample).get(column.strip().casefold()) for sample in samples]
    if not any(cells):
        raise EarLabError(f"no row has a value in a column named {column!r}")
    return cells


def natural_order(text: object) -> list[str]:
    """Return a key that sorts ``ear_2`` before ``ear_10``."""
    return [
        part.rjust(20, "0") if part.isdigit() else part for part in re.split(r"(\d+)", str(text))
    ]


def _cells(sample: Sample) -> Mapping[str, str | None]:
    named = {name.casefold(): value for name, value in sample.attributes.items()}
    return {**named, "subject": sample.subject, "side": sample.side}


def _subjects(samples: Sequence[Sample]) -> list[str]:
    return sorted({sample.subject for sample in samples if sample.subject}, key=natural_order)


def _set_aside(samples: Sequence[Sample], people: int) -> list[int]:
    chosen = set(_subjects(samples)[:people])
    return [index for index, sample in enumerate(samples) if sample.subject in chosen]


def _ears(samples: Sequence[Sample], without: Sequence[int] = ()) -> list[list[int]]:
    """Group samples by subject and, unless some of a subject's rows lack it, by side."""
    unsure = {sample.subject for sample in samples if not sample.side}
    groups, rest = defaultdict(list), set(range(len(samples))) - set(without)
    for index in sorted(
        rest, key=lambda index: natural_order(samples[index].image.with_suffix(""))
    ):
        if subject := samples[index].subject:
            groups[subject, None if subject in unsure else samples[index].side].append(index)
    return list(groups.values())


def _fold(name: str, ears: list[list[int]], enrols: Callable[[int], bool]) -> Fold:
    """Enrol each ear's images at the places, from 0, that `enrols`; an only image always is."""
    fold = Fold(name, [], [])
    for ear in ears:
        for place, index in enumerate(ear):
            (fold.gallery if enrols(place) or len(ear) == 1 else fold.probes).append(index)
    return fold


def _in_turn(ears: list[list[int]], count: int) -> list[Fold]:
    return [
        _fold(f"{turn + 1}", ears, partial(lambda turn, place: place % count != turn, turn))
        for turn in range(count)
    ]


def _first(samples: Sequence[Sample]) -> Split:
    return Split([_fold("1", _ears(samples), lambda place: place == 0)], [])


def _cross_validation(samples: Sequence[Sample]) -> Split:
    return Split(_in_turn(_ears(samples), 10), [])


def _all_pairs(samples: Sequence[Sample]) -> Split:
    ears = _ears(samples)
    everyone = sorted(index for ear in ears for index in ear)
    with_mates = sorted(index for ear in ears if len(ear) > 1 for index in ear)
    return Split([Fold("1", everyone, with_mates)], [])


def _by_column(rule: str, samples: Sequence[Sample]) -> Split:
    fold = Fold("1", [], [])
    for index, enrolled in enumerate(matching(samples, rule)):
        if samples[index].subject:
            (fold.gallery if enrolled else fold.probes).append(index)
    return Split([fold], [])


def _delhi(enrolled: Sequence[set[int]], samples: Sequence[Sample]) -> Split:
    ears = _ears(samples)
    names = ["+".join(str(place + 1) for place in sorted(places)) for places in enrolled]
    return Split([_fold(n, ears, p.__contains__) for n, p in zip(names, enrolled, strict=True)], [])


def _ami(samples: Sequence[Sample]) -> Split:
    training = _set_aside(samples, 30)
    views = {
        index: found[2].lower()
        for index in sorted(set(range(len(samples))) - set(training))
        if samples[index].subject and (found := AMI_NAME.fullmatch(samples[index].image.stem))
    }
    if not views:
        raise EarLabError("the ami protocol needs over 30 subjects, in files like 031_up_ear.jpg")
    folds = [
        Fold(
            probed,
            [index for index, view in views.items() if view not in (probed, "back")],
            [index for index, view in views.items() if view == probed],
        )
        for probed in AMI_VIEWS
    ]
    return Split(folds, training)


def _und_j2(samples: Sequence[Sample]) -> Split:
    counts, people, images = Counter(sample.subject for sample in samples), 0, 0
    for subject in _subjects(samples):
        if images < 400:
            people, images = people + 1, images + counts[subject]
    training = _set_aside(samples, people)
    return Split(_in_turn([e[:6] for e in _ears(samples, training) if len(e) >= 6], 6), training)


def _iit_kanpur(samples: Sequence[Sample]) -> Split:
    training = _set_aside(samples, 50)
    return Split([_fold("1", _ears(samples, training), lambda place: place < 3)], training)


PROTOCOLS = {
    "first": Protocol(
        "First image", "Each ear's first image is enrolled, and its others are probes.", _first
    ),
    "cross-validation": Protocol(
        "Cross-validation",
        "Each image is a probe once, in up to 10 folds, with the others enrolled.",
        _cross_validation,
    ),
    "all-pairs": Protocol(
        "All pairs",
        "Every pair of images is scored once, and each image is searched for among all the others.",
        _all_pairs,
        all_pairs=True,
    ),
    "detection": Protocol(
        "Detection only", "Ears are located, and nobody is enrolled.", lambda _: Split([], [])
    ),
    "delhi-one": Protocol(
        "IIT Delhi, one",
        "One of each ear's first three images is enrolled, each in turn.",
        partial(_delhi, [{0}, {1}, {2}]),
    ),
    "delhi-two": Protocol(
        "IIT Delhi, two",
        "Two of each ear's first three images are enrolled, each pair in turn.",
        partial(_delhi, [{0, 1}, {0, 2}, {1, 2}]),
    ),
    "ami": Protocol(
        "AMI",
        "The first 30 subjects are set aside. Of the others' six views, each is the probe in turn.",
        _ami,
    ),
    "und-j2": Protocol(
        "UND-J2",
        "The subjects of the first 400 images are set aside. Of the others with six images or "
        "more, each of the first six is the probe in turn.",
        _und_j2,
    ),
    "iit-kanpur": Protocol(
        "IIT Kanpur",
        "The first 50 subjects are set aside. The others' first three images are enrolled.",
        _iit_kanpur,
    ),
}
