"""What a workspace offers an evaluation, and the results as text, JSON and a folder of files."""

import csv
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from earlab import __version__
from earlab.core.errors import FileError
from earlab.core.evaluate.charts import charts, draw_chart
from earlab.core.evaluate.evaluation import Evaluation
from earlab.core.evaluate.identification import SearchResults
from earlab.core.evaluate.protocols import find_protocol
from earlab.core.files import PathLike, write_atomically
from earlab.core.sample import Sample
from earlab.workspace import Workspace
from earlab.workspace.formats.common.table import escape_formula, format_table


def workspace_samples(workspace: Workspace) -> list[Sample]:
    """Return the checked labels, and the enrolled images that have none.

    A label with no subject takes the gallery's. An enrolled ear's ellipse may be a locator's, so it
    is not taken as the truth.
    """
    enrolled = workspace.gallery.entries()
    names = defaultdict(set)
    for entry in enrolled:
        names[entry.image].add(entry.subject)
    samples = [
        replace(label, subject=min(names[label.image]))
        if not label.subject and len(names[label.image]) == 1
        else label
        for label in workspace.labels.samples()
    ]
    labelled = {sample.image for sample in samples}
    others = [replace(entry.sample, ellipse=None) for entry in enrolled]
    others += workspace.gallery.missed()
    return samples + [sample for sample in others if sample.image not in labelled]


def as_text(evaluation: Evaluation) -> str:
    """Return the figures as a table, under what was measured and over any notes."""
    setup = evaluation.setup
    extras = ", long axis" * setup.long_axis + ", in grey" * setup.grey
    lines = [f"Ears: {setup.ears}{extras}"]
    if evaluation.record:
        lines += [f"Method: {setup.method}", f"Protocol: {find_protocol(setup.protocol).summary}"]
    for heading, figures in evaluation.figures.items():
        lines += ["", f"{heading:<38}{'value':>9}  95% interval"]
        for figure in figures:
            value, interval = figure.shown()
            lines.append(f"  {figure.title:<36}{value:>9}  {interval:<17}{figure.note}".rstrip())
    return "\n".join([*lines, "", "Intervals are bootstrapped over people.", *evaluation.notes])


def as_json(evaluation: Evaluation) -> dict[str, Any]:
    """Return what was measured, the figures by key, the CMC in per cent, and the errors."""
    figures = (figure for group in evaluation.figures.values() for figure in group)
    record = evaluation.record
    return {
        "version": __version__,
        "setup": asdict(evaluation.setup),
        "models": evaluation.models,
        "figures": {figure.key: figure._asdict() for figure in figures},
        "cmc": (100 * record.searches.cmc()).tolist() if record else None,
        "notes": evaluation.notes,
        "mistakes": [{"image": str(m.sample.image), "what": m.what} for m in evaluation.mistakes],
        "unreadable": [{"image": p.path, "error": p.cause} for p in evaluation.problems],
    }


def check_folder(folder: PathLike) -> None:
    """Refuse a place for results that holds anything, so that nothing is lost or mixed in."""
    path = Path(folder)
    if path.exists() and not (path.is_dir() and not any(path.glob("[!.]*"))):
        raise FileError(folder, "results go into a new or empty folder, and this is neither")


def write_results(folder: PathLike, evaluation: Evaluation) -> None:
    """Write the table, JSON, scores and detections as CSV, and each plot as a PNG."""
    check_folder(folder)
    texts = {
        "summary.txt": as_text(evaluation) + "\n",
        "results.json": json.dumps(as_json(evaluation), indent=1, allow_nan=False) + "\n",
    }
    if evaluation.detections:
        texts["detections.csv"] = format_table(_detection_rows(evaluation))
    files = {name: text.encode(errors="backslashreplace") for name, text in texts.items()}
    for chart in charts(evaluation):
        title = "the locator" if chart.name == "Dice" else evaluation.setup.method
        files[f"{chart.name.lower().replace(' ', '-')}.png"] = draw_chart(chart, title)
    for name, data in files.items():
        write_atomically(Path(folder) / name, data)
    if evaluation.record:  # Written as they are made, since there may be millions.
        path = Path(folder) / "scores.csv"
        try:
            with path.open("x", encoding="utf-8", errors="backslashreplace", newline="") as file:
                csv.writer(file).writerows(_score_rows(evaluation.record, evaluation.samples))
        except OSError as error:
            raise FileError(path, f"cannot be written: {error.strerror}") from error


def _score_rows(record: SearchResults, samples: Sequence[Sample]) -> Iterator[tuple[object, ...]]:
    """Yield a row for each score. A failed search has one, for its own subject, with no score."""
    searches, subjects = record.searches, [escape_formula(name) for name in record.subjects]
    images = [*(escape_formula(str(sample.image)) for sample in samples), ""]
    yield "fold", "probe", "probe_subject", "subject", "image", "genuine", "score"
    for search, (scores, own) in enumerate(zip(searches.scores, searches.persons, strict=True)):
        probe = record.folds[search], images[record.probes[search]], subjects[own]
        matches = record.matches[search].tolist()
        for person, score in enumerate(scores.tolist()):
            if (known := not math.isnan(score)) or person == own:
                shown = f"{score:.9g}" if known else ""
                yield *probe, subjects[person], images[matches[person]], int(person == own), shown


def _detection_rows(evaluation: Evaluation) -> Iterator[tuple[object, ...]]:
    yield "image", "subject", "dice", "side", "cx", "cy", "semi_major", "semi_minor", "angle"
    for detection in evaluation.detections:
        sample, _, ear = detection
        found = (ear.side, *(round(value, 2) for value in ear.values())) if ear else [""] * 6
        names = escape_formula(str(sample.image)), escape_formula(sample.subject or "")
        yield *names, round(detection.dice, 4), *found
