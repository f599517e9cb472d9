"""Locating the ears in a photo's file, which is decoded only as finely as they need."""

import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from earlab.core.errors import EarLabError
from earlab.core.files import PathLike
from earlab.core.geometry import Ear
from earlab.core.imaging.load import load_reduced
from earlab.core.locate.loading import load_locator
from earlab.core.locate.locator import Locator
from earlab.core.locate.selection import SURE

_FIRST_SIDE = 640  # The least for the shorter side, at the first look.
# From this length on, an ellipse differs from the full decode's no more than it does when the photo
# is moved by a pixel.
_EAR_PX = 48


class LocatedEars(NamedTuple):
    """An upright photo's width and height, and its ears, best first, in its own pixels."""

    width: int
    height: int
    ears: list[Ear]


@dataclass(frozen=True)
class LocateTask:
    """`locate_file`, small enough to send to another machine: it names a locator's file and id."""

    model: Path | None
    locator_id: str

    def __call__(self, path: PathLike) -> LocatedEars:
        return locate_file(path, _locator_of(self))


@lru_cache(maxsize=2)
def _locator_of(task: LocateTask) -> Locator:
    if (locator := load_locator(task.model)).id != task.locator_id:
        raise EarLabError("a worker has another locator: install the same EarLab everywhere")
    return locator


def locate_file(path: PathLike, locator: Locator) -> LocatedEars:
    """Return the ears that `locator` finds in a photo.

    A large JPEG is first decoded at a fraction of its size. That answer stands if it has a sure
    ear and no small one; otherwise the photo is decoded more finely, in the end whole.
    """
    side: int | None = _FIRST_SIDE
    while True:
        image, to_whole, size = load_reduced(path, side)
        ears = locator.locate(image)
        if to_whole[0, 0] == 1:
            return LocatedEars(*size, ears)
        if not any(ear.confidence >= SURE for ear in ears):
            side = None
        elif (shortest := min(2 * ear.semi_major for ear in ears)) < _EAR_PX:
            side = math.ceil(min(image.shape[:2]) * _EAR_PX / shortest)
        else:
            return LocatedEars(*size, [ear.transformed(to_whole) for ear in ears])
