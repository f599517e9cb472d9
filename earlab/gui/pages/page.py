"""What the shell asks of a page."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QWidget

from earlab.gui.state.app_state import AppState
from earlab.gui.state.requests import Request
from earlab.gui.widgets.actions import Action


class Page(QWidget):
    """One of the pages, built when it is first shown. Override what the page needs.

    A hidden page is told nothing. When it is shown it hears what it missed, in the order of the
    methods below, and so it does after it is built. `setFocusProxy` says where the keys go.
    """

    def __init__(self, app_state: AppState) -> None:
        super().__init__()
        self.app_state = app_state

    def workspace_changed(self) -> None:
        """`app_state.workspace` is another one, and every job has been cancelled."""

    def image_changed(self) -> None:
        """`app_state.current` and `app_state.pixels` are others; either may be None."""

    def activated(self) -> None:
        """The page has come to the front."""

    def deactivated(self) -> None:
        """The page is leaving the front, or its workspace or window is about to close."""

    def action_table(self) -> Sequence[Action]:
        """Return the menu entries, keys and gestures that hold while the page is in front."""
        return ()

    def escape(self) -> bool:
        """Back out of a tool or a view, and return True if there was one."""
        return False

    def take_request(self, request: Request) -> None:
        """Carry out what another page sent to this one, which has just come to the front."""

    def take_drop(self, paths: list[Path]) -> bool:
        """Take dropped files and return True, or leave them to the image list."""
        return False
