"""The Annotate page: building a ground-truth set of ellipses."""

from earlab.gui.pages.annotate.page import AnnotatePage

__all__ = ["AnnotatePage"]
