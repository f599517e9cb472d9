"""`earlab train matcher`."""

from pathlib import Path

from earlab.cli.output import Force, count, progress_bar, say
from earlab.cli.train import read_training_samples


def matcher(labels: Path, /, *, out: Path, whole: bool = False, force: Force = False) -> None:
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

    samples = read_training_samples(labels, out, force)
    with progress_bar() as progress:
        result = adapt_matcher(samples, whole, progress)
    result.matcher.save(out, force)
    people = count(result.people, "person", "people")
    say(f"Rank-1 on {people} left out: {result.before:.1%} before, {result.after:.1%} after.")
    say(f"Wrote {out}." + " It shows no gain here." * (result.after <= result.before))
