"""The Cases page."""

from earlab.gui.pages.cases.page import CasesPage

__all__ = ["CasesPage"]
