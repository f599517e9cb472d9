"""Image to ears: networks propose, and cascaded pose regression gives the final ellipse."""

from earlab.core.locate.cpr.trace import CprTrace
from earlab.core.locate.fit import DOUBTFUL_FIT, is_doubtful
from earlab.core.locate.loading import load_locator, locate
from earlab.core.locate.locator import Locator

__all__ = ["DOUBTFUL_FIT", "CprTrace", "Locator", "is_doubtful", "load_locator", "locate"]
