"""A score with its likelihood ratio, or the reason that the ratio is withheld."""

from dataclasses import asdict

from PySide6.QtWidgets import QWidget

from earlab.core.likelihood import calibration
from earlab.core.likelihood.result import LikelihoodRatio
from earlab.gui.widgets.basic import Heading, PlainLabel, column


class RatioView(QWidget):
    """The ratio is never shown without its population."""

    def __init__(self) -> None:
        super().__init__()
        self.title, self.finding = Heading("", 1.25), PlainLabel(wrap=True)
        self.basis = PlainLabel(tone="muted", wrap=True)
        self.setLayout(column(self.title, self.finding, self.basis, gap=4))
        self.show_weight(None)

    def show_weight(self, weight: calibration.LikelihoodRatio | None) -> None:
        """Show a result of the banded calibration, or nothing."""
        self.show_result(LikelihoodRatio.from_json(asdict(weight)) if weight else None)

    def show_result(self, result: LikelihoodRatio | None) -> None:
        """Show a result, or nothing."""
        finding, *basis = result.sentences() if result else [""]
        self.title.setText(result.title() if result else "")
        self.finding.setText(finding)
        self.basis.setText("\n".join(basis))
        self.setVisible(result is not None)
