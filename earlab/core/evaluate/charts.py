"""An evaluation's curves, ready for the window or for a file."""

import io
from collections.abc import Mapping
from itertools import cycle
from typing import NamedTuple

import numpy as np

from earlab.core.arrays import Array
from earlab.core.evaluate.metrics import Trials, det_curve
from earlab.core.evaluate.results import Evaluation
from earlab.core.likelihood.ratios import tippett

_PERCENTS = (0.01, 0.1, 1, 5, 20, 50, 80, 95, 99)
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_RAREST = 5e-5  # A rate of 0 or 1 has no place on a normal-deviate scale.


class Axis(NamedTuple):
    """A title and a range, with labels at set places if the scale is not a plain one."""

    title: str
    limits: tuple[float, float]
    ticks: dict[float, str] | None = None


class Chart(NamedTuple):
    """Curves as ``(x, y)`` under their names."""

    name: str
    across: Axis
    up: Axis
    curves: dict[str, tuple[Array, Array]]


def charts(*evaluations: Evaluation) -> list[Chart]:
    """Return the CMC, DET, open-set, Tippett and Dice charts, where there is data for them.

    Each has a curve for every evaluation. They are of the same samples and ears.
    """
    records = {each.name: each.record for each in evaluations if each.record}
    trials = {name: record.trials for name, record in records.items()}
    open_sets = {name: record.open_set for name, record in records.items() if record.open_set}
    made = [
        _cmc({name: 100 * record.searches.cmc() for name, record in records.items()}),
        _trade_off("DET", "False match rate", "False non-match rate", trials),
        _trade_off("Open set", "FPIR", "FNIR", open_sets),
        _tippett({each.name: each.ratios for each in evaluations if each.ratios}),
        _dice(np.array([each.dice for each in evaluations[0].detections])),
    ]
    return [chart for chart in made if chart.curves]


def draw_chart(chart: Chart, suffixes: tuple[str, ...]) -> dict[str, bytes]:
    """Return the chart as a file of each kind: ``png``, ``pdf`` or ``svg``."""
    from matplotlib.figure import Figure

    figure = Figure((6, 4.2), dpi=150, layout="constrained")
    axes = figure.add_subplot(xlim=chart.across.limits, ylim=chart.up.limits)
    lines = []
    for (x, y), colour in zip(chart.curves.values(), cycle(_COLOURS)):
        lines += axes.plot(x, y, color=colour, marker="o" if len(x) == 1 else "")
    for drawn, axis in ((axes.xaxis, chart.across), (axes.yaxis, chart.up)):
        drawn.set_label_text(axis.title)
        if axis.ticks:
            drawn.set_ticks(list(axis.ticks), list(axis.ticks.values()))
    axes.set_title(chart.name)
    axes.grid(color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
    for label in axes.legend(lines, list(chart.curves), frameon=False).get_texts():
        label.set_parse_math(False)
    files = {}
    for suffix in suffixes:
        buffer = io.BytesIO()
        figure.savefig(buffer, format=suffix)
        files[suffix] = buffer.getvalue()
    return files


def _cmc(percents: Mapping[str, Array]) -> Chart:
    longest = max(map(len, percents.values()), default=1)
    steps = (step * 10**power for power in range(6) for step in (1, 2, 5))
    ticks = {float(np.log10(rank)): f"{rank:,}" for rank in steps if rank <= longest}
    across = Axis("Rank", (0, max(float(np.log10(longest)), 0.3)), ticks)
    worst = min((curve[0] for curve in percents.values()), default=0)
    up = Axis("Identified (%)", (max(0.0, 5 * float(np.ceil(worst / 5)) - 10), 100.5))
    curves = {name: (np.log10(np.arange(len(y)) + 1), y) for name, y in percents.items()}
    return Chart("CMC", across, up, curves)


def _trade_off(name: str, false: str, miss: str, trials: Mapping[str, Trials]) -> Chart:
    """Return the two error rates on normal-deviate scales. A rate of 0 or 1 lies along the edge."""
    from scipy.special import ndtri

    curves = {}
    for method, each in trials.items():
        if len(each.genuine) and len(each.impostor):
            x, y = (ndtri(rates.clip(_RAREST, 1 - _RAREST)) for rates in det_curve(each)[1:])
            curves[method] = x, y
    axes = []
    for index, title in enumerate((false, miss)):
        highest = max((curve[index].max(initial=0) for curve in curves.values()), default=0)
        top = float(max(ndtri(0.8), highest + 0.1) if index else ndtri(0.8))
        ticks = {float(ndtri(percent / 100)): f"{percent:g}" for percent in _PERCENTS}
        ticks = {place: label for place, label in ticks.items() if place <= top}
        axes.append(Axis(f"{title} (%)", (float(ndtri(0.8 * _RAREST)), top), ticks))
    return Chart(name, axes[0], axes[1], curves)


def _tippett(ratios: Mapping[str, tuple[Array, Array]]) -> Chart:
    at, curves = np.linspace(-6, 6, 481), {}
    for method, (genuine, impostor) in ratios.items():
        curves[f"{method}, same person"] = at, 100 * tippett(genuine, at)
        curves[f"{method}, different people"] = at, 100 * tippett(impostor, at)
    across, up = Axis("log10 likelihood ratio", (-6, 6)), Axis("At or above (%)", (-1, 101))
    return Chart("Tippett", across, up, curves)


def _dice(overlaps: Array) -> Chart:
    at = np.linspace(0, 1, 201)
    curves = {"the locator": (at, 100 * tippett(overlaps, at))} if len(overlaps) else {}
    across, up = Axis("Dice with the label", (0, 1)), Axis("Ears at or above (%)", (-1, 101))
    return Chart("Dice", across, up, curves)
