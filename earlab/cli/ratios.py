"""The commands on likelihood ratios."""

from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from earlab.cli.output import (
    note,
    progress_bar,
    refuse_overwrite,
    say,
    say_failure,
    say_json,
)
from earlab.core.errors import EarLabError, FileError
from earlab.core.files import write_atomically
from earlab.workspace import Workspace

Folder = Annotated[Path, Parameter(help="The workspace's folder.")]
Name = Annotated[str, Parameter(help="The case's name.")]
Operator = Annotated[str, Parameter(help="Who is working; by default, the user who is logged in.")]


def compare(
    first: Path, second: Path, /, *, workspace: Path | None = None, json: bool = False
) -> int:
    """Score the best ear of two images, and give a likelihood ratio where one is valid.

    Parameters
    ----------
    first
        The questioned image.
    second
        The reference.
    workspace
        Use the models and the calibration that this workspace has adopted.
    json
        Print one JSON object.
    """
    from earlab.workspace.cases import weighing

    with Workspace(workspace, create=False) if workspace else nullcontext() as opened:
        try:
            weight = weighing.compare(first, second, opened)
        except FileError as error:
            if Path(error.path) not in (first, second):
                raise
            say_failure(Path(error.path), error, json)
            return 1
    if json:
        condition = str(weight.cell.condition) if weight.cell else None
        facts = {name: value for name, value in asdict(weight).items() if name != "cell"}
        say_json(facts | {"condition": condition})
    elif weight.score is None:
        say(f"No score: {weight.withheld}.")
    else:
        say("\n".join([f"Score {weight.score:.2f}", *weight.sentences()]))
    return 0


def calibrate(source: Path, /, *, population: str, out: Path, workspace: Path | None = None) -> int:
    """Make a likelihood-ratio calibration from a lab's own images, and validate it.

    The matcher must never have learnt from these people. Each person's images must come from
    separate occasions, or a manifest's "occasion" column must say which belong together.

    Parameters
    ----------
    source
        A manifest, or a folder with a sub-folder per subject.
    population
        Who the people are, in a sentence. It is shown with every ratio.
    out
        A folder for calibration.json and tippett.png.
    workspace
        Calibrate this workspace's matcher, and use the result there from now on.
    """
    from earlab.core.likelihood.plots import tippett_png
    from earlab.core.sample import Sample
    from earlab.workspace.cases import weighing
    from earlab.workspace.datasets import read_people

    samples, unreadable = read_people(source), list[Sample]()
    refuse_overwrite(out / "tippett.png", *(sample.image for sample in samples))
    refuse_overwrite(out / "calibration.json", source)
    if not any("occasion" in sample.attributes for sample in samples):
        note("No occasion column: every image is taken to come from a separate occasion.")

    def skipped(sample: Sample, error: EarLabError) -> None:
        say_failure(sample.image, error, as_json=False)
        unreadable.extend([sample] * isinstance(error, FileError))

    with Workspace(workspace, create=False) if workspace else nullcontext() as opened:
        with progress_bar() as progress:
            calibration = weighing.calibrate(samples, population, opened, progress, skipped)
        calibration.save(out / "calibration.json")
        write_atomically(out / "tippett.png", tippett_png(calibration.cells))
        if opened:
            opened.cases.adopt(calibration)
    say("\n".join(calibration.table()))
    return int(bool(unreadable))
