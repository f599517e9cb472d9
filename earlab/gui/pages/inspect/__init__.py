"""The Inspect page: how the ear was found, and what the descriptors see in it."""

from earlab.gui.pages.inspect.page import InspectPage

__all__ = ["InspectPage"]
