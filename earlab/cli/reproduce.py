"""`earlab reproduce`: the two papers' tables, ours beside the published."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from earlab.cli.output import note, progress_bar, say, say_json
from earlab.core.errors import FileError
from earlab.core.wording import counted

if TYPE_CHECKING:
    from earlab.core.evaluate.reproduce import ReproducedResult
    from earlab.core.sample import Sample

_CONDITIONS = {
    "cpr": "CPR",
    "whole": "whole image",
    "delhi-two": "two enrolled",
    "delhi-one": "one enrolled",
}
_SIZES = {"AMI": 700, "Delhi-1": 493, "Delhi-2": 793}


def reproduce(*, data: Path, json: bool = False) -> None:
    """Run the two papers' experiments again.

    Parameters
    ----------
    data
        A folder that holds, at any depth, AMI (files like 000_front_ear.jpg), IIT Delhi's strips
        (folders 125 and 221), or both.
    json
        Print one JSON object for each row.
    """
    from earlab.core.evaluate.reproduce import find_sets, reproduce_ami, reproduce_delhi

    if not (sets := find_sets(data)):
        raise FileError(
            data,
            "holds neither AMI (files like 000_front_ear.jpg) nor IIT Delhi's strips (files like "
            "001_1.bmp in folders 125 and 221)",
        )
    for name in sorted(_SIZES.keys() - sets.keys()):
        note(f"{name} is not in {data}, so its rows are left out.")
    tell = note if json else say
    for name, samples in sets.items():
        people = counted(len({sample.subject for sample in samples}), "subject")
        tell(f"{name}: {counted(len(samples), 'image')} of {people}. Figures are in per cent.")
        if len(samples) != _SIZES[name]:
            tell(f"The whole set has {_SIZES[name]} images, so these figures are not comparable.")
        if name == "AMI":
            samples, source = _with_ellipses(samples, data.resolve())
            tell(f"CPR learns from the first 30 subjects, with ellipses from {source}.")
        with progress_bar() as progress:
            ami = name == "AMI"
            made = (
                reproduce_ami(samples, progress)
                if ami
                else reproduce_delhi(name, samples, progress)
            )
            rows = list(made)
        if json:
            for row in rows:
                say_json(_record(row))
        else:
            _print_table(rows)
    tell("Even: the probes of even-numbered subjects, on whom no setting was chosen.")


def _with_ellipses(samples: Sequence["Sample"], top: Path) -> tuple[list["Sample"], str]:
    """Add the ellipses of the nearest manifest, beside the images or above them, that has any."""
    from earlab.workspace.formats.manifest import read_manifest

    for folder in samples[0].image.parents:
        if folder.is_relative_to(top) and (path := folder / "manifest.csv").is_file():
            rows = {row.image.resolve(): row for row in read_manifest(path) if row.ellipse}
            known = [rows.get(sample.image.resolve(), sample) for sample in samples]
            if any(sample.ellipse for sample in known):
                pairs = zip(samples, known, strict=True)
                return [replace(a, side=b.side, ellipse=b.ellipse) for a, b in pairs], str(path)
    return list(samples), "the shipped locator, as no manifest.csv beside the images has them"


def _record(row: "ReproducedResult") -> dict[str, object]:
    record: dict[str, object] = row._asdict()
    for key, figure in (("rank_1", row.rank_1), ("eer", row.eer)):
        record[key] = figure and figure.value
        record[f"{key}_interval"] = figure and figure.interval
    return record


def _print_table(rows: Sequence["ReproducedResult"]) -> None:
    head = f"\n{'method':<14}{'':<13}{'rank-1':>7}{'paper':>7}  {'95% interval':<16}{'even':>6}"
    if rows[0].eer:
        head += f"{'EER':>7}{'paper':>7} " + "".join(f"{view:>6}" for view in rows[0].folds)
    say(head)
    for row in rows:
        line = (
            f"{row.method:<14}{_CONDITIONS[row.condition]:<13}{_number(row.rank_1.value):>7}"
            f"{row.published_rank_1:7.2f}  {row.rank_1.shown()[1]:<16}{_number(row.even):>6}"
        )
        if row.eer:
            line += f"{_number(row.eer.value):>7}{_number(row.published_eer):>7} "
            line += "".join(f"{value:6.1f}" for value in row.folds.values())
        say(line)
    say("")


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"
