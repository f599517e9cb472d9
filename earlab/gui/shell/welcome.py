"""What a new user sees first: what EarLab is for, and where to begin."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QFrame

from earlab.gui.widgets.basic import Heading, PlainLabel, button, column, row
from earlab.gui.widgets.theme import GAP, MARGIN, settings

_PURPOSE = (
    "It finds the ear in a photo or a clip, searches a gallery for it, and writes up the case. "
    "The sample people are rendered, so try anything on them."
)


class Welcome(QFrame):
    """A strip above the pages. It shows at each start, until the user picks a road or closes it."""

    def __init__(self, roads: dict[str, Callable[[], object]]) -> None:
        super().__init__()
        self.setObjectName("welcome")
        self.buttons = {
            title: button(title, partial(self._take, road), primary=index == 0)
            for index, (title, road) in enumerate(roads.items())
        }
        close = button("Close", self.dismiss, "Help > Where to begin shows this again")
        heading = Heading("EarLab is a workbench for ear biometrics", 1.15)
        words = column(heading, PlainLabel(_PURPOSE, wrap=True), gap=2)
        layout = row((words, 1), *self.buttons.values(), close)
        layout.setContentsMargins(MARGIN, GAP, MARGIN, GAP)
        self.setLayout(layout)
        self.hide()

    def greet(self) -> None:
        """Show the strip, unless the user has been through it before."""
        self.setVisible(not settings().value("welcomed"))

    def dismiss(self) -> None:
        """Hide the strip, now and at later starts."""
        settings().setValue("welcomed", 1)
        self.hide()

    def _take(self, road: Callable[[], object]) -> None:
        self.dismiss()
        road()
