"""Every number, other than learnt weights, that decides the default matcher's scores."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Self

import numpy as np

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError
from earlab.core.match.patch.patches import PatchSearch
from earlab.core.match.patch.region import Region
from earlab.core.modelfile import read_settings, settings_array

MAX_SIDE, MAX_SHIFT = 1024, 8


@dataclass(frozen=True)
class PatchSettings:
    """What a matcher's file stores beside its weights.

    The files of EarLab 0.1.0 store no settings, and mean the defaults here, which must therefore
    never change. A new model sets its own values in its recipe.

    Parameters
    ----------
    region : Region
    search : PatchSearch
    detail_pixels, detail_gains : two floats each
        The first network reads fine detail. Its gain runs between these as the ear's height does.
    nearest : int
        How many of the cohort's best scores an ear's scores are measured from.
    spread : float
        About the standard deviation of strangers' raw scores.
    temperature : float
        A subject's ears that score within about this of the best count nearly as much.
    agreement_range : two floats
        The patch cosines that are shown as no agreement and as full agreement.
    skips_outside : bool
        Leave out what lies beyond the photo's edge.
    cover_range : two floats
        As the chance that a part is covered runs between these, its weight falls from 1 to 0.
    """

    region: Region = field(default_factory=Region)
    search: PatchSearch = field(default_factory=PatchSearch)
    detail_pixels: tuple[float, float] = (30, 100)
    detail_gains: tuple[float, float] = (0.3, 1)
    nearest: int = 30
    spread: float = 0.04
    temperature: float = 1.5
    agreement_range: tuple[float, float] = (0.05, 0.5)
    skips_outside: bool = False
    cover_range: tuple[float, float] = (0.3, 0.7)

    def __post_init__(self) -> None:
        region, search = self.region, self.search
        sizes = (*region.size, *region.grid, self.nearest, search.shift + 1)
        scales = (region.margin, region.fade_end, region.fade_width, region.contrast_floor)
        scales_of_scores = (self.spread, self.temperature, search.weight_prior)
        ranges = [self.detail_pixels, self.detail_gains, self.agreement_range, self.cover_range]
        if not (
            all(isinstance(size, int) and 0 < size <= MAX_SIDE for size in sizes)
            and search.shift <= MAX_SHIFT
            and all(0 < scale < 100 for scale in (*scales, *scales_of_scores))
            and np.isfinite([*np.reshape(ranges, 8), search.shift_cost]).all()
        ):
            raise EarLabError("is damaged: a setting is out of range")

    def arrays(self) -> dict[str, Array]:
        """Return what a model file stores."""
        return {} if self == PatchSettings() else {"settings": settings_array(asdict(self))}

    def hashed(self) -> dict[str, Array]:
        """Return what a matcher's id takes from its settings. Ids from 0.1.0 took these numbers."""
        search, detail = self.search, (*self.detail_pixels, *self.detail_gains)
        numbers = (self.nearest, self.spread, search.shift, search.shift_cost, search.weight_prior)
        return self.arrays() or {"scoring": np.array([*numbers, *detail], float)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Return the settings that a model file stored."""
        if "settings" not in arrays:
            return cls()
        stored = read_settings(arrays)
        region, search = Region(**stored.pop("region")), PatchSearch(**stored.pop("search"))
        return cls(region, search, **stored)
