"""The commands on likelihood ratios."""

from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from earlab.cli.output import (
    Force,
    Subjects,
    UsageError,
    note,
    progress_bar,
    say,
    say_failure,
    say_json,
)
from earlab.core.errors import EarLabError, FileError
from earlab.core.outputs import check_outputs, write_outputs
from earlab.workspace import Workspace, is_workspace

if TYPE_CHECKING:
    from earlab.core.likelihood.result import LikelihoodRatio
    from earlab.core.sample import Sample

MoreImages = Annotated[list[Path] | None, Parameter(consume_multiple=True, negative=())]

_GALLERY = Path("gallery")


class _Skips:
    """Reports images that cannot be used. Only one that cannot be read fails the command."""

    def __init__(self) -> None:
        self.count, self.status = 0, 0

    def __call__(self, sample: "Sample", error: EarLabError) -> None:
        say_failure(sample.image, error, as_json=False)
        self.count += 1
        if isinstance(error, FileError):
            self.status = 1


def compare(
    first: Path,
    second: Path,
    /,
    *,
    questioned: MoreImages = None,
    reference: MoreImages = None,
    workspace: Path | None = None,
    json: bool = False,
) -> int:
    """Compare two people's ears, and give a likelihood ratio where one is valid.

    Parameters
    ----------
    first
        The questioned image.
    second
        The reference image.
    questioned
        More images of the questioned person.
    reference
        More images of the reference person.
    workspace
        Use this workspace's models, calibration and reference population.
    json
        Print one JSON object.
    """
    from earlab.workspace.cases import weighing

    sides = [first, *(questioned or ())], [second, *(reference or ())]
    with Workspace(workspace, create=False) if workspace else nullcontext() as opened:
        try:
            with progress_bar() as progress:
                result = weighing.compare(*sides, opened, progress)
        except FileError as error:
            failed = Path(error.path)
            if failed not in (*sides[0], *sides[1]):
                raise
            say_failure(failed, error, json)
            return 1
    if json:
        say_json(_as_json(result))
        return 0
    if result.score is None:
        say(f"No score: {result.withheld}.")
        return 0
    say("\n".join([*result.sentences(), f"Score {result.score:.2f}"]))
    for used in result.ears:
        say(f"{used.role.capitalize()} {used}")
    if result.fallback:
        note("For stronger ratios, make a population with earlab population, and give --workspace.")
    return 0


def _as_json(result: "LikelihoodRatio") -> dict[str, object]:
    names = ("score", "log10_lr", "withheld", "clipped", "opposite", "fallback", "population")
    names_of_ids = ("population_id", "matcher_id", "calibration_id")
    return {name: getattr(result, name) for name in (*names, *names_of_ids)} | {
        "condition": result.validation.condition if result.validation else None,
        "sentence": result.sentence(),
        "ears": [asdict(used) for used in result.ears],
    }


def population(
    workspace: Path, source: Path, /, *, description: str, subjects: Subjects = None
) -> int:
    """Freeze other people's ears as the reference population of a workspace's likelihood ratios.

    They should be photographed as the references are. Thirty people with one photo each are enough.

    Parameters
    ----------
    workspace
        The workspace's folder, which is made if it is new.
    source
        A manifest, a folder, a workspace whose gallery to take, or the word gallery for this one's.
    description
        Who the people are, in a sentence. It is shown with every ratio.
    """
    from earlab.workspace.datasets import read_samples

    if not description.strip():
        raise UsageError("say who the people are: the description is shown with every ratio")
    chosen: Path | list[Sample] | None
    if source == _GALLERY and not source.exists():
        chosen = None
    else:
        chosen = source if is_workspace(source) else read_samples(source, subjects)
    skips = _Skips()
    with Workspace(workspace, create=chosen is not None) as opened, progress_bar() as progress:
        made = opened.populations.freeze(chosen, description, progress=progress, skipped=skips)
    say(f"Froze the reference population: {made.summary()}.")
    return skips.status


def calibrate(
    source: Path,
    /,
    *,
    population: str,
    out: Path,
    workspace: Path | None = None,
    subjects: Subjects = None,
    force: Force = False,
) -> int:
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
        A folder for calibration.json, validation.pdf, tippett.png and ece.png.
    workspace
        Calibrate this workspace's matcher, and use the result there from now on.
    """
    from earlab.core.likelihood.plots import ece_png, tippett_png
    from earlab.reports.validation import validation_pdf
    from earlab.workspace.cases import weighing
    from earlab.workspace.datasets import read_people

    samples, skips = read_people(source, subjects), _Skips()
    inputs = [source, *(sample.image for sample in samples)]
    paths = [out / x for x in ("calibration.json", "validation.pdf", "tippett.png", "ece.png")]
    check_outputs(paths, force, inputs)
    occasions = "As the manifest's occasion column gives them."
    if not any(sample.attributes.get("occasion") for sample in samples):
        occasions = "No occasion column: every image is taken to come from a separate occasion."
        note(occasions)

    with Workspace(workspace, create=False) if workspace else nullcontext() as opened:
        with progress_bar() as progress:
            calibration = weighing.calibrate(samples, population, opened, progress, skips)
        images = f"{len(samples):,} from {source.name}, of which {skips.count:,} could not be used"
        record = validation_pdf(calibration, [("Images", images), ("Occasions", occasions)])
        plots = tippett_png(calibration), ece_png(calibration)
        contents = calibration.to_json().encode(), record, *plots
        write_outputs(dict(zip(paths, contents, strict=True)), force, inputs)
        if opened:
            opened.cases.adopt(calibration)
    say("\n".join(calibration.table()))
    note(f"The validation record is {paths[1]}.")
    return skips.status
