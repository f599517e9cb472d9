"""What goes into a comparison: ears, with what an examiner has said of them."""

from dataclasses import dataclass
from typing import Literal, get_args

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear

Occlusion = Literal["none", "partial", "heavy"]
Suitability = Literal["suitable", "limited", "unsuitable"]
OCCLUSIONS: tuple[Occlusion, ...] = get_args(Occlusion)
SUITABILITIES: tuple[Suitability, ...] = get_args(Suitability)


@dataclass(frozen=True, slots=True, eq=False)
class EvidenceEar:
    """One ear on the questioned or the reference side of a comparison.

    Parameters
    ----------
    image : ndarray
        The picture, grey or RGB.
    ear : Ear
        The ear in it, with its side.
    name : str
        What results call the picture, such as its file's name or its exhibit's label.
    covered : ndarray, optional
        A mask ``[row, col]`` of the picture, nonzero where the ear is hidden.
    enlarged : float
        How many times as tall the picture is as it was recorded.
    origin : str, optional
        The clip or photo that the picture came from. Ears that share one count as about one.
    occlusion : "none", "partial" or "heavy"
        A partly occluded ear weighs less, and a heavily occluded one is not used for a ratio.
    suitability : "suitable", "limited" or "unsuitable"
        A limited ear weighs less, and an unsuitable one is not used for a ratio.
    """

    image: Image
    ear: Ear
    name: str = ""
    covered: Image | None = None
    enlarged: float = 1.0
    origin: str | None = None
    occlusion: Occlusion = "none"
    suitability: Suitability = "suitable"

    def __post_init__(self) -> None:
        for value, choices in ((self.occlusion, OCCLUSIONS), (self.suitability, SUITABILITIES)):
            if value not in choices:
                raise EarLabError(f"{value!r} is not one of the choices: {', '.join(choices)}")
