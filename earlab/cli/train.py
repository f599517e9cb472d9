"""`earlab train locator`, `earlab train matcher` and `earlab adopt`."""

from pathlib import Path
from typing import TYPE_CHECKING

from earlab.cli.output import UsageError, count, progress_bar, refuse_overwrite, say, usage

if TYPE_CHECKING:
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
    proposals: bool = False,
) -> None:
    """Train cascaded pose regression from labelled ears. `--model FILE` then uses it.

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
        Otherwise CPR works alone, on images like those it learnt from.
    """
    from earlab.core.locate.training import CascadeSettings, train_locator

    given = {"stages": stages, "features": features, "ferns": ferns, "restarts": restarts}
    with usage():
        chosen = {name: value for name, value in given.items() if value is not None}
        settings = CascadeSettings(**chosen, seed=seed, proposals=proposals)
    samples = _read(labels, out)
    with progress_bar() as progress:
        train_locator(samples, settings, progress).save(out)
    say(f"Wrote {out}, from {count(sum(bool(x.ellipse) for x in samples), 'labelled ear')}.")


def matcher(labels: Path, /, *, out: Path, whole: bool = False) -> None:
    """Adapt the default matcher to a lab's own images. `earlab adopt` then puts it to use.

    It learns from two thirds of the people, and reports rank-1 on the others.

    Parameters
    ----------
    labels
        A manifest, a folder with one sub-folder per subject, or a workspace.
    out
        The model file to write, such as matcher.npz.
    whole
        Each image is already a normalised ear.
    """
    from earlab.core.match.patch.adapt import adapt_matcher

    samples = _read(labels, out)
    with progress_bar() as progress:
        result = adapt_matcher(samples, whole, progress)
    result.matcher.save(out)
    people = count(result.people, "person", "people")
    say(f"Rank-1 on {people} left out: {result.before:.1%} before, {result.after:.1%} after.")
    say(f"Wrote {out}." + " It shows no gain here." * (result.after <= result.before))


def adopt(workspace: Path, /, *, locator: Path | None = None, matcher: Path | None = None) -> None:
    """Copy trained models into a workspace, which then enrols and searches with them.

    Parameters
    ----------
    workspace
        The workspace's folder. It is made if it is new.
    locator
        A file from `earlab train locator`, or "shipped" to go back to EarLab's own.
    matcher
        A file from `earlab train matcher`, or "shipped". Templates are made again when needed.
    """
    from earlab.core.locate import load_locator
    from earlab.core.match.patch.matcher import load_matcher
    from earlab.workspace import Workspace

    if not (locator or matcher):
        raise UsageError("give --locator, --matcher or both")
    new_locator = None if locator in (None, _SHIPPED) else load_locator(locator)
    new_matcher = None if matcher in (None, _SHIPPED) else load_matcher(matcher)
    with Workspace(workspace) as opened:
        if locator:
            opened.models.adopt("locator", new_locator)
        if matcher:
            opened.models.adopt("matcher", new_matcher)
        say(f"Using locator {opened.locator().id} and matcher {opened.matcher().id}.")


def _read(labels: Path, out: Path) -> list["Sample"]:
    """Read what to train on, and refuse now, not after training, to write over any of it."""
    from earlab.workspace import DATABASE
    from earlab.workspace.datasets import read_samples

    samples = read_samples(labels)
    refuse_overwrite(out, labels, labels / DATABASE, *(sample.image for sample in samples))
    if out.is_dir():
        raise UsageError(f"{out} is a folder: give the model's file name")
    return samples
