"""What people did: images, labels, the gallery and cases, in one folder."""

from earlab.core.files import DATABASE
from earlab.workspace.workspace import Workspace, is_workspace, user_folder

__all__ = ["DATABASE", "Workspace", "is_workspace", "user_folder"]
