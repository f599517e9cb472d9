"""What the pages share: the workspace, the current image, jobs and messages."""
