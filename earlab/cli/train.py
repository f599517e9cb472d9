"""`earlab train locator` and `earlab adopt`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from earlab.cli.output import Force, UsageError, progress_bar, say, usage
from earlab.core.outputs import check_outputs
from earlab.core.wording import counted

if TYPE_CHECKING:
    from earlab.core.match import WorkspaceMatcher
    from earlab.core.sample import Sample

_SHIPPED = Path("shipped")


def locator(
    labels: Path,
    /,
    *,
    out: Path,
    stages: int | None = None,
    features: int | None = None,
    ferns: int | None = None,
    restarts: int | None = None,
    seed: int = 0,
    proposals: Annotated[bool, Parameter(negative="--cpr-alone")] = True,
    force: Force = False,
) -> None:
    """Train cascaded pose regression from labelled ears. `--model FILE` then uses it.

    A fifth of the people are held out, to compare the new locator with the one in use.

    Parameters
    ----------
    labels
        A manifest, or a workspace.
    out
        The model file to write, such as locator.npz.
    stages
        The number of stages (T).
    features
        The pixel pairs drawn at each stage (F).
    ferns
        The ferns tried at each stage (R).
    restarts
        The starts from which each image is fitted (K).
    seed
        The same labels and seed give the same model.
    proposals
        Start from the shipped networks' proposals, to take any photo and to say "no ear".
        With --cpr-alone there is no network, which suits only images like those it learnt from.
    """
    from earlab.core.evaluate.challenge import TooFewToTest, challenge_locator
    from earlab.core.locate.training import CascadeSettings, train_locator
    from earlab.workspace import Workspace, is_workspace

    given = {"stages": stages, "features": features, "ferns": ferns, "restarts": restarts}
    with usage():
        chosen = {name: value for name, value in given.items() if value is not None}
        settings = CascadeSettings(**chosen, seed=seed, proposals=proposals)
    samples = read_training_samples(labels, out, force)
    current = None
    if is_workspace(labels):
        with Workspace(labels, read_only=True) as workspace:
            current = workspace.locator()
    with progress_bar() as progress:
        try:
            comparison = challenge_locator(samples, settings, current, progress)
            trained, verdict = comparison.locator, comparison.verdict()
        except TooFewToTest as error:
            trained = train_locator(samples, settings, progress)
            verdict = f"It is untested, and may be worse than the shipped locator: {error}."
    trained.save(out, force)
    ears = sum(sample.ellipse is not None for sample in samples)
    say(f"Wrote {out}, from {counted(ears, 'labelled ear')}. {verdict}")


def adopt(
    workspace: Path,
    /,
    *,
    locator: Path | None = None,
    matcher: Path | None = None,
    onnx_input: str | None = None,
) -> None:
    """Copy trained models into a workspace, which then enrols and searches with them.

    Parameters
    ----------
    workspace
        The workspace's folder. It is made if it is new.
    locator
        A file from `earlab train locator`, or "shipped" to go back to EarLab's own.
    matcher
        A file from `earlab train matcher`, an .onnx embedding, or "shipped". Templates are made
        again when needed.
    onnx_input
        What an .onnx embedding expects, as JSON: {"mean": 0.5, "std": 0.25, "mirror": true}.
    """
    from earlab.core.locate import load_locator
    from earlab.core.match import load_matcher
    from earlab.workspace import Workspace

    if not (locator or matcher):
        raise UsageError("give --locator, --matcher or both")
    new_locator = None if locator in (None, _SHIPPED) else load_locator(locator)
    new_matcher = None
    if matcher and matcher != _SHIPPED:
        new_matcher = read_embedding(matcher, onnx_input) if onnx_input else load_matcher(matcher)
    with Workspace(workspace) as opened:
        if locator:
            opened.models.adopt("locator", new_locator)
        if matcher:
            opened.models.adopt("matcher", new_matcher)
        say(f"Using locator {opened.locator().id} and matcher {opened.matcher().id}.")


def read_embedding(path: Path, onnx_input: str) -> "WorkspaceMatcher":
    """Read an ONNX embedding, given its input as the JSON of `--onnx-input`."""
    from earlab.core.match import EmbeddingInput, load_embedding

    try:
        stated = EmbeddingInput(**json.loads(onnx_input))
    except (TypeError, ValueError, RecursionError) as error:
        fields = "size, mean, std, margin and mirror"
        raise UsageError(f"--onnx-input is a JSON object with any of {fields}: {error}") from error
    return load_embedding(path, stated)


def read_training_samples(
    labels: Path, out: Path, force: bool, subjects: str | None = None
) -> list["Sample"]:
    """Read what to train on, and refuse now, not after training, an output that cannot be used."""
    from earlab.workspace.datasets import read_samples

    samples = read_samples(labels, subjects)
    check_outputs([out], force, [labels, *(sample.image for sample in samples)])
    return samples
