"""The settings of a detector's search, which its model file holds."""

import json
from dataclasses import asdict, dataclass
from typing import Self

from earlab.core.errors import EarLabError


@dataclass(frozen=True, slots=True)
class DetectorSettings:
    """What decides a detector's answers besides its networks.

    The defaults are those of the files that store no settings, so they never change.

    Attributes
    ----------
    confidence_weights : tuple of float
        An ear's log-odds are these times its `confidence_evidence`.
    first_sizes : tuple of int
        The longer sides of the pyramid's first levels, in pixels. Finer ones double from there.
    smallest_ear : int
        The length, in the photo's pixels, at which the pyramid stops.
    strong, weak : float
        The proposer's strength from which a guess is always verified, and from which it is
        verified while there is no sure ear.
    most_weak : int
        How many weak guesses of one level are verified.
    hopeless, certain : float
        The verifier's log-odds below which a guess is dropped after one pass, and above which it
        needs no second.
    reported, sure : float
        The confidence from which an ear is reported, and from which it ends the search.
    reported_again : float
        The confidence from which an ear in a turned or stretched copy is reported.
    stretches : tuple of float
        The changes of width that are tried when nothing is found.
    overhang : float
        How far outside the photo a guess's centre may lie, in pixels of its level.
    second_pass_share : float
        How much of the verifier's evidence comes from its second pass, in which it sees the ear
        better framed than in its first.
    """

    confidence_weights: tuple[float, ...] = (1.24, 1.13, -2.5, 1.17, -0.3)
    first_sizes: tuple[int, ...] = (192, 96, 48, 30)
    smallest_ear: int = 20
    strong: float = 0.25
    weak: float = 0.04
    most_weak: int = 4
    hopeless: float = -4.0
    certain: float = 100.0
    reported: float = 0.5
    sure: float = 0.9
    reported_again: float = 0.9
    stretches: tuple[float, ...] = (0.8, 1.25)
    overhang: float = 0.0
    second_pass_share: float = 0.5

    def __post_init__(self) -> None:
        is_sound = (
            len(self.confidence_weights) == 5
            and all(abs(weight) < 100 for weight in self.confidence_weights)
            and 1 <= len(self.first_sizes) <= 8
            and all(isinstance(size, int) and 16 <= size <= 1024 for size in self.first_sizes)
            and self.smallest_ear >= 8
            and 0 < self.weak <= self.strong < 1
            and self.most_weak in range(101)
            and -100 <= self.hopeless <= self.certain <= 100
            and 0 < self.reported <= self.sure <= 1
            and 0 < self.reported_again <= 1
            and len(self.stretches) <= 8
            and all(0.6 <= stretch <= 2 for stretch in self.stretches)
            and 0 <= self.overhang <= 8
            and 0 <= self.second_pass_share <= 1
        )
        if not is_sound:
            raise EarLabError("is damaged: its detector's settings are out of range")

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Return the settings that `to_json` wrote."""
        values = json.loads(text)
        lists = {name: tuple(value) for name, value in values.items() if isinstance(value, list)}
        return cls(**values | lists)

    def to_json(self) -> str:
        """Return every setting as text."""
        return json.dumps(asdict(self))
