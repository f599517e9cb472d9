"""Moved to `earlab.gui.state.opening`."""

from earlab.gui.state.opening import FileCommands, no_images

__all__ = ["FileCommands", "no_images"]
