"""The one rule for which ear a sample means, in a photo that may show several."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear, Side, opposite
from earlab.core.locate.locator import Locator, with_side
from earlab.core.sample import Sample

DOMINANT_LENGTH = 1.4
"""How many times as long as another ear the subject's must be. Adults' ears differ by less."""

SURE = 0.9
"""The confidence from which a find outweighs a doubtful one that is no longer than it."""

# In ear lengths. Two people who face each other have their ears over four lengths apart.
_HEAD_WIDTH = (1.6, 3.5)
_SHORTEST_EAR_PX = 4

Basis = Literal["ellipse", "hint", "side", "only", "dominant", "one head", "unclear", "none"]


class EarSelection(NamedTuple):
    """The ear that a sample means, or why there is none.

    Attributes
    ----------
    ear : Ear or None
        It always has a side.
    basis : str
        What decided: the sample's ``ellipse``, ``hint`` or ``side``, or that the ear is the
        ``only`` or the ``dominant`` one, or the better seen of the two on ``one head``. With no
        ear, it is ``unclear`` or ``none``.
    found : tuple of Ear
        The ears that the locator found, for a user to choose from.
    problem : str
        With no ear, the reason, as a phrase for the user.
    """

    ear: Ear | None
    basis: Basis
    found: tuple[Ear, ...] = ()
    problem: str = ""

    @property
    def likeliest(self) -> Ear | None:
        """The `ear` or, where that is unclear, the longest sure one.

        This is for a search, which stores nothing and says which ear it used. Whatever stores an
        ear under a name takes `ear`.
        """
        if self.ear or not self.found:
            return self.ear
        return max(self.found, key=lambda ear: (ear.confidence >= SURE, ear.semi_major))


def select_ear(sample: Sample, image: Image, locator: Locator) -> EarSelection:
    """Return the ear that a sample means: its ellipse, the one at its hint, or `choose_among`."""
    if sample.ear:
        if (length := 2 * sample.ear.semi_major) < _SHORTEST_EAR_PX:
            raise EarLabError(
                f"the ear's ellipse is only {length:.2g} px long: give ellipses in pixels, "
                "not as shares of the image"
            )
        return EarSelection(with_side(image, sample.ear), "ellipse")
    selection = choose_among(locator.locate(image, sample.hint), sample.side)
    if sample.hint and selection.ear:
        return selection._replace(basis="hint")
    return selection


def choose_among(ears: Sequence[Ear], side: Side | None = None) -> EarSelection:
    """Return the plainly dominant one of the located ears, or the one of the named side.

    An ear that is much shorter than another is taken for a bystander's, even if it is the only one
    of the named side.
    """
    found = tuple(ears)
    if not found:
        return EarSelection(None, "none", found, "no ear was found")
    longest = max(found, key=lambda ear: ear.semi_major)
    contenders = [ear for ear in found if ear is longest or not _outweighs(longest, ear)]
    named = [ear for ear in contenders if side in (None, ear.side)]
    if side and not named:
        # A doubtful ear of the right size will do where the sample asks for its side.
        named = [ear for ear in found if ear.side == side and not _is_much_longer(longest, ear)]
        if not named:
            problem = f"the row says {side}, but the main ear that was found is {opposite(side)}"
            return EarSelection(None, "unclear", found, problem)
    if len(named) == 2 and _on_one_head(*named):
        return EarSelection(max(named, key=lambda ear: ear.semi_minor), "one head", found)
    if len(named) > 1:
        problem = f"{len(found)} ears were found, and none is plainly the subject's: choose one"
        return EarSelection(None, "unclear", found, problem)
    if len(found) == 1:
        return EarSelection(named[0], "only", found)
    return EarSelection(named[0], "dominant" if named == contenders else "side", found)


def _outweighs(longest: Ear, other: Ear) -> bool:
    if longest.confidence < SURE <= other.confidence:
        return False  # The long one may be no ear at all.
    return _is_much_longer(longest, other) or other.confidence < SURE <= longest.confidence


def _on_one_head(first: Ear, second: Ear) -> bool:
    """Say whether two ears lie as a face seen from the front has them."""
    if {first.side, second.side} != {"left", "right"}:
        return False
    left, right = (first, second) if first.side == "left" else (second, first)
    turns = np.radians([left.angle, right.angle])
    upward = np.array([np.sin(turns).sum(), -np.cos(turns).sum()]) / 2
    rightward = np.array([-upward[1], upward[0]])
    length = 2 * max(left.semi_major, right.semi_major)
    apart = np.array([left.cx - right.cx, left.cy - right.cy]) / length
    return bool(_HEAD_WIDTH[0] < apart @ rightward < _HEAD_WIDTH[1] and abs(apart @ upward) < 0.7)


def _is_much_longer(first: Ear, second: Ear) -> bool:
    return first.semi_major >= DOMINANT_LENGTH * second.semi_major
