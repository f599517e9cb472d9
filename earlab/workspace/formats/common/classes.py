"""Which of a file's classes are ears, and the side that a class's name tells."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from earlab.core.errors import EarLabError
from earlab.core.geometry import SIDES, Side
from earlab.core.names import name_key

CLASSES = ("left_ear", "right_ear", "ear")
"""The classes that exports give to ears."""

_EAR = {
    "ear",
    "ears",
    "pinna",
    "auricle",
    "ohr",
    "oreille",
    "oreja",
    "orecchio",
    "oor",
    "耳",
    "耳朵",
}
_SIDE = {"left", "right", "l", "r"}
# In "ear lobe" the last word names the thing. These may follow "ear" and leave it an ear.
_QUALIFIERS = _SIDE | {"visible", "occluded", "covered", "partial", "full", "side", "unknown"}
_QUALIFIERS |= {"outline", "contour", "region", "area", "roi", "box", "bbox", "mask", "seg"}
_QUALIFIERS |= {"ellipse", "polygon", "landmarks", "keypoints", "points", "detection"}
_NEGATIONS = {"no", "non", "not", "without", "inner", "middle", "behind"}
_NEVER = re.compile(
    r"((left|right|upper|lower|[lru]) )?"
    r"(face|head|person|hair|nose|eyes?|(eye)?brows?|mouth|lips?|neck|skin|chin|hat|glasses|"
    r"background|covered part|(anti)?(helix|tragus)|concha|lobe|lobule|"
    r"ear ?(rings?|lobes?|canal|phones?|buds?))"
)
_MOST_UNNAMED = 2


def class_for(side: Side | None) -> str:
    """Return the class that carries a side."""
    return f"{side}_ear" if side else "ear"


@lru_cache(1024)
def is_ear(name: str) -> bool:
    """Say whether a class is named like a whole ear.

    Examples
    --------
    >>> [is_ear(name) for name in ("LeftEar", "occluded ear", "ear lobe", "earring")]
    [True, True, False, False]
    """
    words = _words(name)
    places = [index for index, word in enumerate(words) if word in _EAR]
    if not places:
        return words in (["left"], ["right"])
    before, after = words[: places[0]], words[places[0] + 1 :]
    return not _NEGATIONS.intersection(before) and _QUALIFIERS.issuperset(after)


@lru_cache(1024)
def side_of(name: str) -> Side | None:
    """Return the side in an ear's class name."""
    words = _words(name)
    sides = [side for side in SIDES if side in words or side[0] in words]
    return sides[0] if len(sides) == 1 else None


def guess_ears(names: Collection[str], regions_by_image: Iterable[Collection[str]]) -> set[str]:
    """Return the classes to take for ears.

    Parameters
    ----------
    names : collection of str
        Every class that the files use or declare.
    regions_by_image : iterable
        The classes of each image's regions. If no class is named like an ear, these are taken
        unless they are named like something else, or an image has too many for all to be ears.
    """
    ears = {name for name in names if is_ear(name)}
    if ears:
        # In face-parsing sets, "ear_r" beside "l_ear" and "r_ear" is an earring.
        rings = {name for name in ears if _words(name) == ["ear", "r"]}
        paired = any(_words(name) == ["ear", "l"] for name in ears)
        return ears if paired or ears == rings else ears - rings
    for regions in regions_by_image:
        possible = {name for name in regions if not _NEVER.fullmatch(" ".join(_parts(name)))}
        if len(possible) > _MOST_UNNAMED:
            return set()
        ears |= possible
    return ears


def choose_ears(names: Collection[str], chosen: Sequence[str]) -> set[str]:
    """Return the classes that a user named as ears, refusing one that the files do not have."""
    for name in chosen:
        if name_key(name) not in map(name_key, names):
            known = ", ".join(sorted(names)[:50]) or "none"
            raise EarLabError(f"the labels have no class {name!r}; their classes are: {known}")
    return {name for name in names if name_key(name) in map(name_key, chosen)}


def _parts(name: str) -> list[str]:
    """Return a name's words and numbers in lower case, parting those that are run together."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=^[LR])(?=Ear)", " ", name).casefold()
    spaced = re.sub(
        r"(?<![a-z])(left|right)(?=ear)|(?<![a-z])(ear)(?=left|right)", r"\1\2 ", spaced
    )
    return re.findall(r"[^\W\d_]+|\d+", spaced)


def _words(name: str) -> list[str]:
    return [part for part in _parts(name) if not part.isdecimal()]
