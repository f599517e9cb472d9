"""An evaluation's curves, ready for the window or for a file."""

import io
from typing import NamedTuple

import numpy as np

from earlab.core.arrays import Array
from earlab.core.evaluate.evaluation import Evaluation
from earlab.core.evaluate.metrics import Trials, det_curve
from earlab.core.likelihood.ratios import tippett

_PERCENTS = (0.01, 0.1, 1, 5, 20, 50)
_COLOURS = ("#0072b2", "#d55e00")


class Axis(NamedTuple):
    """A title and a range, with labels at set places if the scale is not a plain one."""

    title: str
    limits: tuple[float, float]
    ticks: dict[float, str] | None = None


class Chart(NamedTuple):
    """Curves as ``(x, y)`` under their names; a lone curve has none."""

    name: str
    across: Axis
    up: Axis
    curves: dict[str, tuple[Array, Array]]


def charts(evaluation: Evaluation) -> list[Chart]:
    """Return the CMC, DET, open-set, Tippett and Dice charts, where there is data for them."""
    made = []
    if record := evaluation.record:
        made.append(_cmc(100 * record.searches.cmc()))
        if len((trials := record.searches.trials()).impostor):
            made.append(_trade_off("DET", "False match rate", "False non-match rate", trials))
        if record.open_set and len(record.open_set.impostor) and len(record.open_set.genuine):
            made.append(_trade_off("Open set", "FPIR", "FNIR", record.open_set))
    if evaluation.ratios:
        at, names = np.linspace(-6, 6, 481), ("Same person", "Different people")
        shares = (100 * tippett(ratios, at) for ratios in evaluation.ratios)
        curves = {name: (at, share) for name, share in zip(names, shares, strict=True)}
        across, up = Axis("log10 likelihood ratio", (-6, 6)), Axis("At or above (%)", (-1, 101))
        made.append(Chart("Tippett", across, up, curves))
    if evaluation.detections:
        at, overlaps = np.linspace(0, 1, 201), np.array([d.dice for d in evaluation.detections])
        across, up = Axis("Dice with the label", (0, 1)), Axis("Ears at or above (%)", (-1, 101))
        made.append(Chart("Dice", across, up, {"": (at, 100 * tippett(overlaps, at))}))
    return made


def draw_chart(chart: Chart, title: str) -> bytes:
    """Return the chart as a PNG."""
    from matplotlib.figure import Figure

    figure = Figure((6, 4.2), dpi=150, layout="constrained")
    axes = figure.add_subplot(xlim=chart.across.limits, ylim=chart.up.limits)
    for (name, (x, y)), colour in zip(chart.curves.items(), _COLOURS, strict=False):
        axes.plot(x, y, color=colour, label=name, marker="o" if len(x) == 1 else "")
    for drawn, axis in ((axes.xaxis, chart.across), (axes.yaxis, chart.up)):
        drawn.set_label_text(axis.title)
        if axis.ticks:
            drawn.set_ticks(list(axis.ticks), list(axis.ticks.values()))
    axes.set_title(f"{chart.name}: {title}", parse_math=False)
    axes.grid(color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
    if len(chart.curves) > 1:
        axes.legend(frameon=False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    return buffer.getvalue()


def _cmc(percents: Array) -> Chart:
    steps = (step * 10**power for power in range(6) for step in (1, 2, 5))
    ticks = {float(np.log10(rank)): f"{rank:,}" for rank in steps if rank <= len(percents)}
    places = np.log10(np.arange(1, len(percents) + 1))
    across = Axis("Rank", (0, max(float(places[-1]), 0.3)), ticks)
    lowest = max(0.0, 5 * float(np.ceil(percents[0] / 5)) - 10)
    return Chart("CMC", across, Axis("Identified (%)", (lowest, 100.5)), {"": (places, percents)})


def _trade_off(name: str, false: str, miss: str, trials: Trials) -> Chart:
    """Return the two error rates on normal-deviate scales. A rate of zero lies along the edge."""
    from scipy.special import ndtri

    ticks = {float(ndtri(percent / 100)): f"{percent:g}" for percent in _PERCENTS}
    limits = float(ndtri(4e-5)), float(ndtri(0.8))
    x, y = (ndtri(rates.clip(5e-5, 1 - 5e-5)) for rates in det_curve(trials)[1:])
    across, up = (Axis(f"{title} (%)", limits, ticks) for title in (false, miss))
    return Chart(name, across, up, {"": (x, y)})
