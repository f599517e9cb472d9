"""Plots of results and calibrations, as PNG files. Those of a result can be read at 8 cm wide."""

import io
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from earlab.core.likelihood.calibration import Calibration
from earlab.core.likelihood.curve import TIPPETT_AT, Validation
from earlab.core.likelihood.ratios import cross_entropy
from earlab.core.likelihood.result import LikelihoodRatio
from earlab.core.likelihood.validation import PRIORS_AT, ConditionRecord

SAME_COLOUR, DIFFERENT_COLOUR = "#0072b2", "#d55e00"


def score_png(result: LikelihoodRatio) -> bytes | None:
    """Return the score among strangers' and true pairs' scores, if the result holds those."""
    if result.score is None or not (densities := result.densities()):
        return None
    axes = _small_axes()
    for density, colour, line, label in (
        (densities.strangers, DIFFERENT_COLOUR, "--", "Different people"),
        (densities.true_pairs, SAME_COLOUR, "-", "One person, like quality"),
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


def draw_tippett(axes: Axes, validation: Validation) -> None:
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


def tippett_png(calibration: Calibration) -> bytes:
    """Return a calibration's Tippett plots, with and without a reference population."""
    return _record_png(calibration, lambda axes, row: draw_tippett(axes, row.validation))


def ece_png(calibration: Calibration) -> bytes:
    """Return a calibration's plots of empirical cross-entropy against the prior odds."""
    return _record_png(calibration, _draw_ece)


def _draw_ece(axes: Axes, row: ConditionRecord) -> None:
    neutral = [cross_entropy(np.zeros(1), np.zeros(1), prior) for prior in PRIORS_AT]
    axes.plot(PRIORS_AT, row.ece, color=DIFFERENT_COLOUR, label="These ratios")
    axes.plot(PRIORS_AT, row.ece_min, "--", color=SAME_COLOUR, label="Best calibration")
    axes.plot(PRIORS_AT, neutral, ":", color="0.3", label="Always 1")
    axes.set(xlabel="log10 prior odds", ylabel="Cross-entropy (bits)", ylim=(0, 1.05))
    axes.spines[["top", "right"]].set_visible(False)


def _record_png(calibration: Calibration, draw: Callable[[Axes, ConditionRecord], None]) -> bytes:
    figure = Figure((8.4, 3.1), dpi=200, layout="constrained")
    parts = ("With", calibration.record[0]), ("Without", calibration.cohort_record[0])
    for axes, (title, row) in zip(figure.subplots(1, 2), parts, strict=True):
        draw(axes, row)
        axes.set_title(f"{title} a population: Cllr {row.validation.cllr:.2f}", fontsize=10)
    return _png(axes, columns=3)


def _small_axes() -> Axes:
    return Figure((4.2, 2.9), dpi=200, layout="constrained").add_subplot()


def _png(axes: Axes, columns: int = 2) -> bytes:
    """Return the whole figure, with a legend of what these axes show."""
    figure, buffer = axes.get_figure(root=True), io.BytesIO()
    assert figure is not None
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=columns, frameon=False)
    figure.savefig(buffer, format="png")
    return buffer.getvalue()
