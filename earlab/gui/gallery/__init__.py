"""The gallery's dialog: browse, rename, merge and delete people, and mend what enrolment left."""

from earlab.gui.gallery.dialog import GalleryDialog

__all__ = ["GalleryDialog"]
