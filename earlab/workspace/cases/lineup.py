"""A candidate list for blind review: shuffled, with no names, ranks or scores."""

import random
import secrets
from dataclasses import dataclass, field
from typing import Any

from earlab.core.errors import EarLabError
from earlab.core.sample import Sample
from earlab.workspace.gallery import GalleryEntry


@dataclass(frozen=True, slots=True)
class LineUp:
    """The best candidates of a search among `gallery_size` people, and the seed of their order.

    Show a reviewer the ears that `Case.candidate` gives, and nothing else until they have chosen
    one or none.
    """

    ranked: tuple[GalleryEntry, ...] = field(repr=False)
    gallery_size: int
    seed: int = field(default_factory=lambda: secrets.randbits(32))
    entry: int | None = None  # Of the search, in a case's log.

    @property
    def order(self) -> list[int]:
        """The index in `ranked` of each position shown."""
        rng = random.Random(self.seed)  # Python promises only `random()` to stay the same.
        return sorted(range(len(self.ranked)), key=lambda _: rng.random())

    @property
    def shown(self) -> list[Sample]:
        """The candidates in the reviewer's order, without their subjects."""
        candidates = (self.ranked[index] for index in self.order)
        return [Sample(each.image, None, each.side, each.ear) for each in candidates]

    def reveal(self, position: int) -> tuple[GalleryEntry, int]:
        """Return the candidate shown at a position (from 0), with its rank (from 1)."""
        if not 0 <= position < len(self.ranked):
            raise EarLabError(f"the line-up has positions 0 to {len(self.ranked) - 1}")
        return self.ranked[self.order[position]], self.order[position] + 1

    def details(self) -> dict[str, Any]:
        """Return what a case's log keeps of the search."""
        return {
            "gallery_size": self.gallery_size,
            "candidates": [each.subject for each in self.ranked],
            "seed": self.seed,
            "ranks_shown": [index + 1 for index in self.order],
        }
