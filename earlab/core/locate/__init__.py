"""Image to ears: networks propose, and cascaded pose regression gives the final ellipse."""

from earlab.core.locate.cpr.trace import CprTrace
from earlab.core.locate.locator import Locator, load_locator, locate

__all__ = ["CprTrace", "Locator", "load_locator", "locate"]
