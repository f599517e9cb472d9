"""A score with its likelihood ratio, or the reason that the ratio is withheld."""

from PySide6.QtWidgets import QWidget

from earlab.core.likelihood.calibration import LikelihoodRatio
from earlab.core.likelihood.ratios import rounded
from earlab.gui.widgets.basic import Heading, PlainLabel, column


class RatioView(QWidget):
    """The ratio is never shown without its population."""

    def __init__(self) -> None:
        super().__init__()
        self.title, self.finding = Heading("", 1.25), PlainLabel(wrap=True)
        self.basis = PlainLabel(tone="muted", wrap=True)
        self.setLayout(column(self.title, self.finding, self.basis, gap=4))
        self.show_weight(None)

    def show_weight(self, weight: LikelihoodRatio | None) -> None:
        """Show a result, or nothing."""
        title, finding, basis = "", "", list[str]()
        if weight:
            finding, *basis = weight.sentences()
            title = "Ratio withheld"
            if weight.log10_lr is not None:
                times = rounded(10 ** abs(weight.log10_lr))
                title = f"Likelihood ratio {'1/' * (weight.log10_lr < 0)}{times}"
            if weight.score is not None:
                basis.append(f"Score {weight.score:.2f}, which by itself is not evidence.")
        self.title.setText(title)
        self.finding.setText(finding)
        self.basis.setText("\n".join(basis))
        self.setVisible(weight is not None)
