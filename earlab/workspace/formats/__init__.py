"""Label files, in and out: `manifest`, `importing`, `exporting`, and other tools' formats."""

from earlab.workspace.formats.catalogue import FORMATS, LABEL_SUFFIXES

__all__ = ["FORMATS", "LABEL_SUFFIXES"]
