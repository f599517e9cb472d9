"""`earlab` and `earlab open`."""

from pathlib import Path

from earlab.core.errors import FileError


def open_window(*paths: Path) -> int:
    """Open the window.

    Parameters
    ----------
    paths
        Images, folders or a workspace. With none, the last workspace or the sample data.
    """
    for path in paths:
        if not path.exists():
            raise FileError(path, "no such file or folder")
    from earlab.gui.shell.app import run

    return run(list(paths))
