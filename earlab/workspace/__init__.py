"""What people did: images, labels, the gallery and cases, in one folder."""

from earlab.workspace.workspace import DATABASE, Workspace, is_workspace, user_folder

__all__ = ["DATABASE", "Workspace", "is_workspace", "user_folder"]
