"""The Compare page: a quick look at two ears, and case work."""

from earlab.gui.pages.compare.page import ComparePage

__all__ = ["ComparePage"]
