"""The marking tools of a `PairView`, of which at most one is in hand."""

from collections.abc import Collection
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QToolButton, QWidget

from earlab.gui.widgets.actions import Action
from earlab.gui.widgets.basic import row, tooltip

PAIR = "pair"
_TOOLS = {
    PAIR: ("Pair", "M", "Click one place on each ear."),
    "point": ("Point", "P", "Click a place on either ear."),
    "arrow": ("Arrow", "R", "Drag from the arrow's tail to what it points at."),
    "outline": ("Outline", "U", "Drag round a part of either ear."),
    "cover": ("Mask", "K", "Drag round what hair or clothing hides. The score leaves it out."),
}


class MarkingTools(QWidget):
    """`tool` is `PAIR`, a kind of annotation, or None. Only `PAIR` shows unless `annotating`."""

    changed = Signal()

    def __init__(self, annotating: bool) -> None:
        super().__init__()
        self.tool: str | None = None
        self.buttons: dict[str, QToolButton] = {}
        for name in _TOOLS if annotating else [PAIR]:
            title, key, advice = _TOOLS[name]
            self.buttons[name] = made = QToolButton()
            made.setText(title)
            made.setCheckable(True)
            made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            made.setToolTip(tooltip(f"{advice} ({key})"))
            made.clicked.connect(partial(self._toggle, name))
        self.setLayout(row(*self.buttons.values(), gap=2))

    @property
    def advice(self) -> str:
        """How to use the tool in hand."""
        return _TOOLS[self.tool][2] if self.tool else ""

    def take_up(self, tool: str | None) -> None:
        """Change the tool in hand."""
        self.tool = tool
        for name, each in self.buttons.items():
            each.setChecked(name == tool)
        self.changed.emit()

    def offer(self, tools: Collection[str]) -> None:
        """Enable only these tools."""
        for name, each in self.buttons.items():
            each.setEnabled(name in tools)
        if self.tool and self.tool not in tools:
            self.take_up(None)

    def action_table(self) -> list[Action]:
        """Return the menu entries."""
        return [
            Action(
                "Ear", f"{_TOOLS[name][0]} tool", _TOOLS[name][1], x.click, x.isEnabled, x.isChecked
            )
            for name, x in self.buttons.items()
        ]

    def _toggle(self, name: str, checked: bool = False) -> None:
        self.take_up(None if name == self.tool else name)
