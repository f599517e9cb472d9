"""Tippett plots of a calibration."""

import io
from collections.abc import Sequence

from matplotlib.figure import Figure

from earlab.core.likelihood.calibration import TIPPETT_AT, ConditionCalibration


def tippett_png(cells: Sequence[ConditionCalibration]) -> bytes:
    """Return a PNG with one plot for each cell, two to a row."""
    cols, rows = min(2, len(cells)), (len(cells) + 1) // 2
    figure = Figure((4.8 * cols, 2.9 * rows), dpi=200, layout="constrained")
    for number, cell in enumerate(cells, 1):
        axes = figure.add_subplot(rows, cols, number, xlim=(-4, 4), ylim=(-0.02, 1.02))
        axes.plot(TIPPETT_AT, cell.tippett_genuine, color="#0072b2", label="Same person")
        axes.plot(
            TIPPETT_AT, cell.tippett_impostor, "--", color="#d55e00", label="Different people"
        )
        axes.axvline(0, color="0.7", linewidth=0.7)
        axes.set_title(f"{cell.condition}: Cllr {cell.cllr:.2f}", fontsize=10)
        axes.set(xlabel="log10 likelihood ratio", ylabel="Share at or above")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, fontsize=8, loc="lower left")
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    return buffer.getvalue()
