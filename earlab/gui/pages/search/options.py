"""A search's method, and the filters that narrow it."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QWidget

from earlab.gui.widgets.basic import PlainLabel, chooser, column, method_title, row


class SearchOptions(QWidget):
    """Each attribute keeps its choice, so `wanted` can hold several at once."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.wanted: dict[str, str] = {}
        self._values: Mapping[str, Sequence[str]] = {}
        self.method = chooser("Method", {"Default": "default"})
        self.top = chooser("Candidates to show", {f"Top {each}": each for each in (10, 20, 50)})
        sides = {"Both sides": None, "Left ears": "left", "Right ears": "right"}
        self.side = chooser("The gallery's ears to search", sides)
        self.attribute = chooser("An attribute of the gallery's ears", {})
        self.value = chooser("The value that the attribute must have", {})
        for box in (self.method, self.attribute, self.value):  # A long name must not widen them.
            box.setSizeAdjustPolicy(
                QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
            )
        method, among = PlainLabel("Method"), PlainLabel("Among")
        among.setMinimumWidth(method.sizeHint().width())
        self.setLayout(
            column(
                row(method, (self.method, 1), self.top, gap=4),
                row(among, (self.side, 1), (self.attribute, 1), (self.value, 1), gap=4),
                gap=4,
            )
        )
        for box in (self.method, self.top, self.side):
            box.currentIndexChanged.connect(self.changed)
        self.attribute.currentIndexChanged.connect(self._offer_values)
        self.value.activated.connect(self._take_value)
        self.offer_attributes({})

    def offer_methods(self, names: Sequence[str]) -> None:
        """Add the methods that are not listed yet."""
        for name in names[self.method.count() :]:
            self.method.addItem(method_title(name), name)

    def offer_attributes(self, values: Mapping[str, Sequence[str]]) -> None:
        """List the gallery's attributes, and drop the choices that it no longer has."""
        before, shown = self.wanted, self.attribute.currentText()
        self._values = values
        self.wanted = {name: x for name, x in before.items() if x in values.get(name, ())}
        self.attribute.clear()
        self.attribute.addItems(list(values))
        self.attribute.setCurrentText(shown)
        for box in (self.attribute, self.value):
            box.setVisible(bool(values))
        if self.wanted != before:
            self.changed.emit()

    def _offer_values(self) -> None:
        name = self.attribute.currentText()
        self.value.clear()
        self.value.addItem("Any", None)
        for value in self._values.get(name, ()):
            self.value.addItem(value, value)
        self.value.setCurrentIndex(max(0, self.value.findData(self.wanted.get(name))))

    def _take_value(self) -> None:
        name, value = self.attribute.currentText(), self.value.currentData()
        self.wanted.pop(name, None)
        if value is not None:
            self.wanted[name] = value
        self.changed.emit()
