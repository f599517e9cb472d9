"""`earlab`, `earlab open` and `earlab shortcut`."""

from pathlib import Path

from earlab.cli.output import Force, say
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


def shortcut(*, force: Force = False) -> None:
    """Add EarLab to the desktop's menu. From there it starts with no console window."""
    from earlab.gui.shell.shortcut import add_shortcut

    say(f"Added EarLab to the menu: {add_shortcut(force)}")
