"""An evaluation's results as text, JSON, CSV, LaTeX and plots."""

import csv
import io
import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

from earlab import __version__
from earlab.core.errors import FileError
from earlab.core.evaluate.bootstrap import Estimate
from earlab.core.evaluate.charts import charts, draw_chart
from earlab.core.evaluate.identification import SearchResults
from earlab.core.evaluate.protocols import find_protocol
from earlab.core.evaluate.results import Evaluation, MethodComparison
from earlab.core.files import PathLike
from earlab.core.locate import load_locator
from earlab.core.match import load_matcher
from earlab.core.outputs import check_outputs, open_output, write_outputs
from earlab.core.sample import Sample
from earlab.workspace.formats.common.table import escape_formula, format_table

_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "°": r"\textdegree{}", "\n": " "}
    | {"[": "{[}", "*": "{*}"}  # After a line's end, LaTeX would read them as its options.
)


class FigureRow(NamedTuple):
    """One figure under its heading, for each method that has it."""

    heading: str
    title: str
    by_method: dict[str, Estimate]


def figure_rows(comparison: MethodComparison) -> list[FigureRow]:
    """Return every figure, with the methods side by side, and then their paired differences."""
    rows: dict[tuple[str, str], FigureRow] = {}
    sections = [
        (heading, name, figures)
        for name, evaluation in comparison.evaluations.items()
        for heading, figures in evaluation.figures.items()
    ]
    heading = f"Difference from {comparison.first.name}"
    sections += [(heading, name, figures) for name, figures in comparison.differences.items()]
    for heading, name, figures in sections:
        for figure in figures:
            row = rows.setdefault((heading, figure.key), FigureRow(heading, figure.title, {}))
            row.by_method[name] = figure
    return list(rows.values())


def conditions(comparison: MethodComparison) -> list[str]:
    """Return lines that say what was measured, and with which models."""
    first, setup = comparison.first, comparison.first.setup
    ears: list[str] = [setup.ears]
    if setup.long_axis:
        ears.append("long axis")
    if setup.grey:
        ears.append("in grey")
    lines = [f"Ears: {', '.join(ears)}"]
    if "locator" in first.models:
        lines.append(f"Found with {_named_model(first.models['locator'], 'locator')}")
    if first.record:
        for name, evaluation in comparison.evaluations.items():
            model = evaluation.models["matcher"]
            is_model_file = re.fullmatch("[0-9a-f]{16}", model)
            detail = f", with {_named_model(model, 'matcher')}" if is_model_file else ""
            lines.append(f"Method: {name}{detail}")
        lines.append(f"Protocol: {find_protocol(setup.protocol).summary}")
    return lines


def notes(comparison: MethodComparison) -> list[str]:
    """Return the methods' notes. One that holds for only some of them says for which."""
    evaluations, owners = comparison.evaluations, dict[str, list[str]]()
    for name, evaluation in evaluations.items():
        for note in evaluation.notes:
            owners.setdefault(note, []).append(name)
    return [
        note if len(names) == len(evaluations) else f"{', '.join(names)}: {note}"
        for note, names in owners.items()
    ]


def as_text(comparison: MethodComparison) -> str:
    """Return the figures as a table, under what was measured and over any notes."""
    names, lines, heading = list(comparison.evaluations), conditions(comparison), ""
    titles = names if names[1:] else [f"{'value':>9}  95% interval"]
    width = max(29, *(len(name) + 2 for name in names))
    for row in figure_rows(comparison):
        if row.heading != heading:
            heading = row.heading
            lines += ["", f"{heading:<38}" + "".join(f"{each:<{width}}" for each in titles)]
        cells = ""
        for name in names:
            value, interval = row.by_method[name].shown() if name in row.by_method else ("", "")
            cells += f"{value:>9}  {interval}".ljust(width)
        lines.append(f"  {row.title:<36}{cells}{next(iter(row.by_method.values())).note}")
    lines += ["", "Intervals are 95%, and are bootstrapped over people.", *notes(comparison)]
    return "\n".join(line.rstrip() for line in lines)


def as_json(evaluation: Evaluation, differences: Sequence[Estimate] = ()) -> dict[str, Any]:
    """Return what was measured, the figures by key, the CMC in per cent, and the errors."""
    figures = (figure for group in evaluation.figures.values() for figure in group)
    record, setup = evaluation.record, evaluation.setup
    settings = {each.name: getattr(setup, each.name) for each in fields(setup)}
    settings["method"] = setup.method if isinstance(setup.method, str) else evaluation.name
    settings["masks"] = str(setup.masks) if setup.masks else None
    return {
        "version": __version__,
        "setup": settings,
        "models": evaluation.models,
        "figures": {figure.key: figure._asdict() for figure in figures},
        "differences": {figure.key: figure._asdict() for figure in differences},
        "cmc": (100 * record.searches.cmc()).tolist() if record else None,
        "notes": evaluation.notes,
        "mistakes": [{"image": str(m.sample.image), "what": m.what} for m in evaluation.mistakes],
        "unreadable": [{"image": p.path, "error": p.cause} for p in evaluation.problems],
    }


def as_latex(comparison: MethodComparison) -> str:
    """Return the figures as a ``tabular``, with a column for each method."""
    names, heading = list(comparison.evaluations), ""
    lines = [rf"\begin{{tabular}}{{l{'r' * len(names)}}}", r"\hline", _latex_row(["", *names])]
    for row in figure_rows(comparison):
        if row.heading != heading:
            heading = row.heading
            span = rf"\multicolumn{{{len(names) + 1}}}{{l}}"
            lines += [r"\hline", rf"{span}{{\emph{{{heading.translate(_LATEX)}}}}} \\"]
        cells = [str(row.by_method[name]) if name in row.by_method else "" for name in names]
        lines.append(_latex_row([row.title, *cells]))
    return "\n".join([*lines, r"\hline", r"\end{tabular}", ""])


def check_folder(folder: PathLike, force: bool = False) -> None:
    """Refuse a place for results that holds anything, so that nothing is lost or mixed in."""
    path = Path(folder)
    if path.is_file() or (not force and any(path.glob("[!.]*"))):
        cause = "results go into a new or empty folder, or with --force over earlier results"
        raise FileError(folder, cause)


def write_results(
    folder: PathLike,
    results: Evaluation | MethodComparison,
    force: bool = False,
    inputs: Sequence[PathLike] = (),
) -> None:
    """Write the figures as text, JSON, CSV and LaTeX, the scores, and the plots.

    Parameters
    ----------
    folder : path
        A new or empty one.
    results
        What `evaluate` or `evaluate_methods` returned.
    force : bool
        Whether the folder may hold files, and earlier results be replaced.
    inputs : sequence of path
        Files beside the images that must never be replaced.
    """
    comparison = results
    if isinstance(comparison, Evaluation):
        comparison = MethodComparison({comparison.name: comparison}, {})
    folder, first = Path(folder), comparison.first
    check_folder(folder, force)
    texts = {
        "summary.txt": as_text(comparison) + "\n",
        "figures.csv": format_table(_figure_table(comparison)),
        "figures.tex": as_latex(comparison),
    }
    if first.detections:
        texts["detections.csv"] = format_table(_detection_table(first))
    score_files = {}
    for number, (name, evaluation) in enumerate(comparison.evaluations.items(), 1):
        ending = f"-{number}" if number > 1 else ""
        record = as_json(evaluation, comparison.differences.get(name, ()))
        texts[f"results{ending}.json"] = json.dumps(record, indent=1, allow_nan=False) + "\n"
        if evaluation.record:
            score_files[folder / f"scores{ending}.csv"] = evaluation.record
    files = {folder / name: text.encode(errors="backslashreplace") for name, text in texts.items()}
    for chart in charts(*comparison.evaluations.values()):
        for suffix, data in draw_chart(chart, ("png", "pdf", "svg")).items():
            files[folder / f"{chart.name.lower().replace(' ', '-')}.{suffix}"] = data
    check_outputs([*files, *score_files], force, [*inputs, *(x.image for x in first.samples)])
    write_outputs(files, force)
    for path, searches in score_files.items():  # Written as they are made: there may be millions.
        with open_output(path, force) as file:
            text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
            csv.writer(text).writerows(_score_table(searches, first.samples))
            text.detach()


def _named_model(model_id: str, kind: str) -> str:
    shipped = load_locator() if kind == "locator" else load_matcher()
    return (
        f"the shipped {kind} {model_id}"
        if model_id == shipped.id
        else f"the trained {kind} {model_id}"
    )


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\"


def _figure_table(comparison: MethodComparison) -> Iterator[tuple[object, ...]]:
    yield "method", "section", "key", "figure", "value", "low", "high", "unit", "note"
    for heading, title, by_method in figure_rows(comparison):
        for name, figure in by_method.items():
            words = map(escape_formula, (name, heading, figure.key, title))
            numbers = figure.value, *(figure.interval or (None, None))
            shown = ("" if number is None else round(number, 4) for number in numbers)
            yield *words, *shown, figure.unit, figure.note


def _score_table(record: SearchResults, samples: Sequence[Sample]) -> Iterator[tuple[object, ...]]:
    """Yield a row for each score. A failed search has one, for its own subject, with no score."""
    searches, subjects = record.searches, [escape_formula(name) for name in record.subjects]
    images = [*(escape_formula(str(sample.image)) for sample in samples), ""]
    yield "fold", "probe", "probe_subject", "subject", "image", "genuine", "score"
    for search, (scores, own) in enumerate(zip(searches.scores, searches.persons, strict=True)):
        probe = record.folds[search], images[record.probes[search]], subjects[own]
        matches = record.matches[search].tolist()
        for person, score in enumerate(scores.tolist()):
            is_known = not math.isnan(score)
            if is_known or person == own:
                shown = f"{score:.9g}" if is_known else ""
                yield *probe, subjects[person], images[matches[person]], int(person == own), shown


def _detection_table(evaluation: Evaluation) -> Iterator[tuple[object, ...]]:
    yield "image", "subject", "dice", "side", "cx", "cy", "semi_major", "semi_minor", "angle"
    for detection in evaluation.detections:
        sample, _, ear = detection
        found = (ear.side, *(round(value, 2) for value in ear.values())) if ear else [""] * 6
        names = escape_formula(str(sample.image)), escape_formula(sample.subject or "")
        yield *names, round(detection.dice, 4), *found
