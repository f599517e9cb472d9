"""Saving what a `PairView` shows as a picture."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from earlab.core.outputs import write_output
from earlab.core.progress import Progress
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.pair.view import PairView
from earlab.reports.figures import draw_view, png_of

if TYPE_CHECKING:
    from earlab.gui.state.app_state import AppState

_HEIGHT = 1200


def save_view(pair: PairView, app_state: "AppState", inputs: Iterable[Path] = ()) -> None:
    """Ask where, and write the view with its marks and labels. No file of `inputs` is replaced."""
    view, sides, pairing = pair.view(), pair.pictures_on_view(), pair.pairing
    if not (
        any(sides) and (path := dialogs.save_file(pair, "Save view", "view.png", "PNG (*.png)"))
    ):
        return

    def work(_: Progress) -> None:
        write_output(path, png_of(draw_view(view, sides, pairing, _HEIGHT)), True, inputs)

    app_state.jobs.start(work, lambda _: app_state.messages.info(f"Wrote {path}"))
