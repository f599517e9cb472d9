"""The descriptors by name. A new descriptor is one file, and one row in `DESCRIPTORS`."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from earlab.core.describe.base import Descriptor, Paper
from earlab.core.describe.bsif import Bsif
from earlab.core.describe.hog import Hog
from earlab.core.describe.lbp import Lbp
from earlab.core.describe.lpq import Lpq
from earlab.core.errors import EarLabError


class DescriptorKind(NamedTuple):
    """One row of `DESCRIPTORS`.

    Attributes
    ----------
    title : str
        The name as people write it.
    parse : callable
        Makes the descriptor from the text after the colon, which may be empty. It raises
        `ValueError` if it cannot read the text.
    presets : tuple of str
        Settings for menus and messages. The first is what the bare name means.
    paper : "square" or "strip"
        The layout that `describe` gives it.
    """

    title: str
    parse: Callable[[str], Descriptor]
    presets: tuple[str, ...] = ("",)
    paper: Paper = "square"


_CIRCLES = ("8,1", "8,2", "8,3", "16,2")
_RADII = ("3", "1", "2", "4", "5", "6", "8", "10", "12")
_BANKS = ("15,12", "5,8", "7,8", "9,8", "11,8", "13,8", "15,8", "17,8", "9,12", "11,12", "17,12")

DESCRIPTORS = {
    "lbp": DescriptorKind("LBP", Lbp.parse, _CIRCLES, "strip"),
    "ulbp": DescriptorKind("uLBP", partial(Lbp.parse, uniform=True), _CIRCLES),
    "lpq": DescriptorKind("LPQ", Lpq.parse, _RADII),
    "bsif": DescriptorKind("BSIF", Bsif.parse, _BANKS, "strip"),
    "hog": DescriptorKind("HOG", Hog.parse, ("8,9", "8,4", "8,6", "8,12", "8,18")),
}


def descriptor_kind(name: str) -> DescriptorKind:
    """Return the row for a name, with or without settings."""
    kind = name.strip().partition(":")[0].lower()
    if kind not in DESCRIPTORS:
        raise EarLabError(f"there is no descriptor {kind!r}: choose from {', '.join(DESCRIPTORS)}")
    return DESCRIPTORS[kind]


def parse_descriptor(name: str) -> Descriptor:
    """Read a name, with the papers' settings or with others after a colon.

    Parameters
    ----------
    name : str
        ``lbp:NEIGHBOURS,RADIUS``, ``ulbp:NEIGHBOURS,RADIUS``, ``lpq:RADIUS``, ``bsif:SIZE,BITS``,
        ``bsif:FILE.npz``, ``bsif:FILE.mat`` or ``hog:CELL,DIRECTIONS``.

    Examples
    --------
    >>> parse_descriptor("ulbp:8,2").bins
    59
    """
    kind = descriptor_kind(name)
    word, _, settings = name.strip().partition(":")
    try:
        return kind.parse(settings or kind.presets[0])
    except ValueError as error:
        example = f"{word.lower()}:{kind.presets[0]}"
        raise EarLabError(
            f"cannot read the settings in {name!r}: write them as in {example}"
        ) from error
