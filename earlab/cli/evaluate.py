"""`earlab evaluate`."""

from itertools import compress
from pathlib import Path
from typing import Literal

from earlab.cli.output import UsageError, note, progress_bar, say, say_json, usage, warn


def evaluate(
    source: Path,
    /,
    *,
    method: str = "default",
    protocol: str = "first",
    only: tuple[str, ...] = (),
    ears: Literal["located", "labelled", "cpr"] = "located",
    whole: bool = False,
    long_axis: bool = False,
    grey: bool = False,
    fmr: tuple[float, ...] = (0.01, 0.001),
    fpir: tuple[float, ...] = (0.1, 0.01),
    model: Path | None = None,
    matcher: Path | None = None,
    out: Path | None = None,
    json: bool = False,
) -> int:
    """Measure detection on the images with an ellipse, and recognition on those with a subject.

    Parameters
    ----------
    source
        A manifest, a workspace, or a folder with a sub-folder per subject.
    method
        default, or one of the papers', such as bsif-svm or hog-lda.
    protocol
        Which images are enrolled: first (of each ear), cross-validation, or COLUMN=VALUE, such as
        view=front; or a paper's split: ami, und-j2, iit-kanpur, delhi-one, delhi-two; or detection,
        for none.
    only
        Use only the rows with COLUMN=VALUE, or with COLUMN=VALUE,VALUE.
    ears
        Locate every ear, take the labelled ellipses, or train CPR on the people that a paper's
        split sets aside.
    whole
        Each image is already a normalised ear.
    long_axis
        Normalise along the longest chord of the ear's outline.
    grey
        Drop colour, which flatters a matcher on photos from one sitting.
    fmr
        The false match rates, as shares, at which to give the FNMR.
    fpir
        The false positive identification rates, as shares, at which to give the FNIR.
    model
        A locator's file, in place of the workspace's or the shipped one.
    matcher
        A matcher's file, likewise.
    out
        A new folder for the table, JSON, scores as CSV, and plots.
    json
        Print the results as one JSON object.
    """
    from earlab.core.evaluate import evaluation
    from earlab.core.evaluate.protocols import matching
    from earlab.core.locate import load_locator
    from earlab.core.match.patch.matcher import load_matcher
    from earlab.reports import evaluation as results
    from earlab.workspace import Workspace, is_workspace
    from earlab.workspace.datasets import read_samples

    if whole and ears != "located":
        raise UsageError("--whole takes each image as it is, so it cannot go with --ears")
    with usage():
        setup = evaluation.Setup(
            method,
            protocol,
            "whole" if whole else ears,
            long_axis,
            grey,
            fmr,
            fpir,
        )
        setup.classic()
    if out:
        results.check_folder(out)
    if is_workspace(source):
        with Workspace(source, create=False) as workspace:
            samples = results.workspace_samples(workspace)
            model = model or workspace.models.path("locator")
            matcher = matcher or workspace.models.path("matcher")
    else:
        samples = read_samples(source)
    for rule in only:
        with usage():
            samples = list(compress(samples, matching(samples, rule)))
    locator = load_locator(model) if model else None
    scorer = load_matcher(matcher) if matcher else None
    with progress_bar() as progress:
        result = evaluation.evaluate(samples, setup, locator, scorer, progress)
    for problem in result.problems:
        warn(problem)
    if json:
        say_json(results.as_json(result))
    else:
        say(results.as_text(result))
    if out:
        results.write_results(out, result)
        note(f"Wrote the table, scores and plots to {out}.")
    return int(bool(result.problems))
