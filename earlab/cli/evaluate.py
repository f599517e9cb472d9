"""`earlab evaluate`."""

from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from earlab.cli.output import (
    Force,
    Subjects,
    UsageError,
    note,
    progress_bar,
    say,
    say_json,
    usage,
    warn,
)
from earlab.cli.train import read_embedding

if TYPE_CHECKING:
    from earlab.core.evaluate.evaluation import Ears
    from earlab.core.match import Method


def evaluate(
    source: Path,
    /,
    *,
    method: tuple[str, ...] = (),
    features: tuple[Path, ...] = (),
    scores: tuple[Path, ...] = (),
    onnx_input: str | None = None,
    protocol: str = "first",
    only: tuple[str, ...] = (),
    subjects: Subjects = None,
    by: tuple[str, ...] = (),
    masks: Path | None = None,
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
    force: Force = False,
) -> int:
    """Measure detection on the labelled ears, and recognition on the images with a subject.

    Repeat --method, --features or --scores to measure several methods side by side.

    Parameters
    ----------
    source
        A manifest, a workspace, or a folder with a sub-folder per subject.
    method
        default; one of the papers', such as bsif-svm or hog-lda; or an .onnx or .npz file.
    features
        Another program's vectors: a CSV file with an image column, or an .npy array of rows.
    scores
        Another program's scores: a CSV file of probe, reference and score, or a square .npy array.
    onnx_input
        What an .onnx method expects, as JSON: {"mean": 0.5, "std": 0.25, "mirror": true}.
    protocol
        Which images are enrolled: first (of each ear), cross-validation, all-pairs, or
        COLUMN=VALUE, such as view=front; or a paper's split: ami, und-j2, iit-kanpur, delhi-one,
        delhi-two; or detection, for none.
    only
        Use only the rows with COLUMN=VALUE, or with COLUMN=VALUE,VALUE.
    by
        Also give the main figures for each value in this column.
    masks
        A folder of masks, named like the images, to judge detection by.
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
        A new folder for the tables, scores and plots.
    json
        Print the results as one JSON object for each method.
    """
    from earlab.core.evaluate.evaluation import Setup, evaluate_methods
    from earlab.core.evaluate.protocols import matching
    from earlab.core.locate import load_locator
    from earlab.core.match import DEFAULT, load_matcher
    from earlab.reports import evaluation as reports
    from earlab.workspace import Workspace, is_workspace
    from earlab.workspace.datasets import read_samples
    from earlab.workspace.evaluation_samples import workspace_samples
    from earlab.workspace.method_files import read_features, read_scores

    if whole and ears != "located":
        raise UsageError("--whole takes each image as it is, so it cannot go with --ears")
    with usage():
        kind: Ears = "whole" if whole else ears
        setup = Setup(DEFAULT, protocol, kind, long_axis, grey, fmr, fpir, by, masks)
        methods = [_method(name, onnx_input) for name in method]
    if out:
        reports.check_folder(out, force)
    if is_workspace(source):
        with Workspace(source, read_only=True) as workspace:
            samples = workspace_samples(workspace)
            model = model or workspace.models.path("locator")
            matcher = matcher or workspace.models.path("matcher")
    else:
        samples = read_samples(source, subjects)
    methods += [read_features(path, samples) for path in features]
    methods += [read_scores(path, samples) for path in scores]
    for rule in only:
        with usage():
            samples = list(compress(samples, matching(samples, rule)))
    locator = load_locator(model) if model else None
    default = load_matcher(matcher) if matcher else None
    with progress_bar() as progress:
        results = evaluate_methods(samples, methods or [DEFAULT], setup, locator, default, progress)
    for problem in results.first.problems:
        warn(problem)
    if json:
        for name, evaluation in results.evaluations.items():
            say_json(reports.as_json(evaluation, results.differences.get(name, ())))
    else:
        say(reports.as_text(results))
    if out:
        reports.write_results(out, results, force, [source, *features, *scores])
        note(f"Wrote the tables, scores and plots to {out}.")
    return int(bool(results.first.problems))


def _method(name: str, onnx_input: str | None) -> "Method":
    """Return a method's name once it is known to be one, or its network with the stated input."""
    from earlab.core.match import find_matcher

    if onnx_input and name.lower().endswith(".onnx"):
        return read_embedding(Path(name), onnx_input)
    find_matcher(name)
    return name
