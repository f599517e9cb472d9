"""The settings that the recipe writes into the matcher's file.

They were chosen on odd-numbered people; ``python -m benchmarks.matcher_settings`` varies each.
"""

from earlab.core.match.patch.patches import PatchSearch
from earlab.core.match.patch.settings import PatchSettings

SETTINGS = PatchSettings(
    aligned_search=PatchSearch(shift=1),
    detail_pixels=(30, 100, 200, 400),
    detail_gains=(0.3, 1, 1, 1.8),
    alignment_passes=2,
    spread=0.05,
    skips_outside=True,
    cover_range=(0.5, 0.9),
    zooms=(0.91, 1.1),
    contrast_window=31,
)
GAINS = (0.7, 0.75, 0.7)  # Of the transformer, and of the patch network's wider and closer views.
REGION = SETTINGS.region
CELL_WEIGHTS = REGION.cell_weights(REGION.vignette)
