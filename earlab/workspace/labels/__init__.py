"""The ears that people have marked, with who marked them, and a history that can be undone."""

from earlab.workspace.labels.clips import add_clip
from earlab.workspace.labels.label import Annotation, Label, Status, other_shapes
from earlab.workspace.labels.labels import Labels
from earlab.workspace.labels.marks import Mask, OtherShape, Point
from earlab.workspace.labels.scheme import Field, Landmark, Scheme
from earlab.workspace.labels.settling import Choice

__all__ = [
    "Annotation",
    "Choice",
    "Field",
    "Label",
    "Labels",
    "Landmark",
    "Mask",
    "OtherShape",
    "Point",
    "Scheme",
    "Status",
    "add_clip",
    "other_shapes",
]
