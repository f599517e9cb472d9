"""Dividing images among training, validation and testing, so that related ones stay together."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from random import Random

from earlab.core.errors import EarLabError

SPLITS = ("train", "val", "test")


def parse_shares(text: str) -> list[float]:
    """Return the shares of `SPLITS` in a text.

    Examples
    --------
    >>> parse_shares("70/15/15"), parse_shares("0.9, 0.1")
    ([70.0, 15.0, 15.0], [0.9, 0.1])
    """
    try:
        shares = [float(word) for word in re.split(r"[\s,/:;%]+", text) if word]
    except ValueError as error:
        raise EarLabError(f"the splits should be shares such as 80,10,10, not {text!r}") from error
    _check(shares)
    return shares


def linked_groups(ties: Mapping[int, Iterable[Hashable]]) -> list[list[int]]:
    """Return the groups of images that a chain of shared ties joins.

    Parameters
    ----------
    ties : mapping
        For each image's id, what it may share with others, such as its people.

    Examples
    --------
    >>> linked_groups({1: ["Ann"], 2: [], 3: ["Bo"], 4: ["Ann", "Bo"]})
    [[1, 3, 4], [2]]
    """
    from scipy.cluster.hierarchy import DisjointSet

    sets = DisjointSet(ties)
    first_with: dict[Hashable, int] = {}
    for image_id, found in ties.items():
        for tie in found:
            sets.merge(image_id, first_with.setdefault(tie, image_id))
    groups = defaultdict(list)
    for image_id in ties:
        groups[sets[image_id]].append(image_id)
    return list(groups.values())


def deal(groups: Sequence[Sequence[int]], shares: Sequence[float], seed: int) -> dict[int, str]:
    """Return each image's split. Whole groups are dealt, each to the split that lacks most.

    Parameters
    ----------
    groups
        The ids of images that must stay together.
    shares
        The relative sizes of `SPLITS`. Those left out are 0.
    seed : int
        It decides the order of the groups.
    """
    _check(shares)
    total = sum(map(len, groups))
    wanted = {name: total * x / sum(shares) for name, x in zip(SPLITS, shares, strict=False) if x}
    order = Random(seed).sample(groups, len(groups))
    # Large groups go first, while there is room for them, and small ones then even things out.
    small = min(wanted.values()) / 4
    order.sort(key=lambda group: -max(len(group), small))
    sizes = dict.fromkeys(wanted, 0)
    splits: dict[int, str] = {}
    for done, group in enumerate(order):
        empty = [name for name, size in sizes.items() if not size]
        choices = empty if len(empty) >= len(order) - done else list(wanted)
        name = max(choices, key=lambda name: wanted[name] - sizes[name])
        sizes[name] += len(group)
        splits |= dict.fromkeys(group, name)
    return splits


def _check(shares: Sequence[float]) -> None:
    usable = all(math.isfinite(share) and share >= 0 for share in shares) and any(shares)
    if not usable or len(shares) > len(SPLITS):
        raise EarLabError("the splits should be one to three shares, such as 80,10,10")
