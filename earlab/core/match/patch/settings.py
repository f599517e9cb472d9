"""Every number, other than learnt weights, that decides the default matcher's scores."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Self

import numpy as np

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError
from earlab.core.match.patch.patches import PatchSearch
from earlab.core.match.patch.region import RegionSettings
from earlab.core.modelfile import read_settings, settings_array

MAX_SIDE, MAX_SHIFT, MAX_PASSES = 1024, 8, 16


@dataclass(frozen=True)
class PatchSettings:
    """What a matcher's file stores beside its weights.

    The files of EarLab 0.1.0 store no settings, and mean the defaults here, which must therefore
    never change. A new model sets its own values in its recipe.

    Parameters
    ----------
    region : RegionSettings
    search, aligned_search : PatchSearch
        For a pair in general, and for two ears that the aligner has placed, which need less room.
    detail_pixels, detail_gains : floats, as many of each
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
    zooms : floats
        Each later network also reads an ear at these scales, and its features are averaged.
    contrast_window : int
        If not 0, they also read the ear with its contrast evened out over this many pixels.
    alignment_passes : int
        How many times the aligner corrects an ear. Each pass undoes about half of the error.
    """

    region: RegionSettings = field(default_factory=RegionSettings)
    search: PatchSearch = field(default_factory=PatchSearch)
    aligned_search: PatchSearch = field(default_factory=PatchSearch)
    detail_pixels: tuple[float, ...] = (30, 100)
    detail_gains: tuple[float, ...] = (0.3, 1)
    nearest: int = 30
    spread: float = 0.04
    temperature: float = 1.5
    agreement_range: tuple[float, float] = (0.05, 0.5)
    skips_outside: bool = False
    cover_range: tuple[float, float] = (0.3, 0.7)
    zooms: tuple[float, ...] = ()
    contrast_window: int = 0
    alignment_passes: int = 0

    def __post_init__(self) -> None:
        region, searches = self.region, (self.search, self.aligned_search)
        sizes = (*region.size, *region.grid, self.nearest, self.contrast_window + 1)
        scales = (region.margin, region.fade_end, region.fade_width, region.contrast_floor)
        scales_of_scores = (self.spread, self.temperature, *(x.weight_prior for x in searches))
        ranges = [self.agreement_range, self.cover_range]
        detail = np.array([self.detail_pixels, self.detail_gains], float)
        if not (
            all(isinstance(size, int) and 0 < size <= MAX_SIDE for size in sizes)
            and all(x.shift in range(MAX_SHIFT + 1) and 0 <= x.shift_cost <= 1 for x in searches)
            and all(0 < scale < 100 for scale in (*scales, *scales_of_scores, *self.zooms))
            and len(self.zooms) <= MAX_PASSES
            and self.alignment_passes in range(MAX_PASSES + 1)
            and np.isfinite([*np.reshape(ranges, 4), *detail.flat]).all()
            and detail.size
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
        region = RegionSettings(**stored.pop("region"))
        searches = {name: PatchSearch(**stored.pop(name)) for name in ("search", "aligned_search")}
        return cls(region, searches["search"], searches["aligned_search"], **stored)
