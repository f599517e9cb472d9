"""Plots of a result, as PNG files that can be read when 8 cm wide."""

import io
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from earlab.core.likelihood.calibration import ConditionCalibration
from earlab.core.likelihood.curve import TIPPETT_AT, Validation
from earlab.core.likelihood.result import LikelihoodRatio

SAME_COLOUR, DIFFERENT_COLOUR = "#0072b2", "#d55e00"


def score_png(result: LikelihoodRatio) -> bytes | None:
    """Return the score among strangers' and true pairs' scores, if the result holds those."""
    if result.score is None or not (densities := result.densities()):
        return None
    axes = _small_axes()
    for density, colour, line, label in (
        (densities.strangers, DIFFERENT_COLOUR, "--", "The population"),
        (densities.true_pairs, SAME_COLOUR, "-", "True pairs of like quality"),
    ):
        if density is not None:
            axes.fill_between(densities.scores, density, color=colour, alpha=0.15, linewidth=0)
            axes.plot(densities.scores, density, line, color=colour, label=label)
    axes.axvline(result.score, color="black", label="This comparison")
    axes.set(xlabel="Score", yticks=[], ylim=(0, None))
    axes.spines[["top", "right", "left"]].set_visible(False)
    return _png(axes)


def validation_png(result: LikelihoodRatio) -> bytes | None:
    """Return the ratio on the Tippett plot of its validation, or None if it was withheld."""
    if result.log10_lr is None or result.validation is None:
        return None
    axes = _small_axes()
    draw_tippett(axes, result.validation)
    axes.axvline(result.log10_lr, color="black", label="This comparison")
    return _png(axes)


def draw_tippett(axes: Axes, validation: Validation | ConditionCalibration) -> None:
    """Draw the share of each kind of comparison that reaches each ratio."""
    axes.plot(TIPPETT_AT, validation.tippett_genuine, color=SAME_COLOUR, label="Same person")
    axes.plot(
        TIPPETT_AT,
        validation.tippett_impostor,
        "--",
        color=DIFFERENT_COLOUR,
        label="Different people",
    )
    axes.axvline(0, color="0.7", linewidth=0.7)
    axes.set(xlim=(-4, 4), ylim=(-0.02, 1.02))
    axes.set(xlabel="log10 likelihood ratio", ylabel="Share at or above")
    axes.spines[["top", "right"]].set_visible(False)


def tippett_png(cells: Sequence[ConditionCalibration]) -> bytes:
    """Return a PNG with the Tippett plot of the first cell."""
    axes = _small_axes()
    draw_tippett(axes, cells[0])
    return _png(axes)


def _small_axes() -> Axes:
    return Figure((4.2, 2.9), dpi=200, layout="constrained").add_subplot()


def _png(axes: Axes) -> bytes:
    figure, buffer = axes.get_figure(root=True), io.BytesIO()
    assert figure is not None
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=9)
    figure.savefig(buffer, format="png")
    return buffer.getvalue()
