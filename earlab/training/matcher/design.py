"""The settings that the recipe trains for, and writes into the matcher's file."""

from earlab.core.match.patch.settings import PatchSettings

SETTINGS = PatchSettings(skips_outside=True)
REGION = SETTINGS.region
CELL_WEIGHTS = REGION.cell_weights(REGION.vignette)
GAINS = (0.8, 0.8, 0.6)  # Of the transformer, and of the patch network's wider and closer views.
