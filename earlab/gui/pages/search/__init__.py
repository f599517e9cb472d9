"""The Search page: a probe, and the gallery's people ranked by likeness."""

from earlab.gui.pages.search.page import SearchPage

__all__ = ["SearchPage"]
