"""The ears that people have marked, with who marked them, and a history that can be undone."""

from earlab.workspace.labels.agreement import Choice
from earlab.workspace.labels.label import Annotation, Label, Status
from earlab.workspace.labels.labels import Labels

__all__ = ["Annotation", "Choice", "Label", "Labels", "Status"]
