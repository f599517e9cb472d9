"""`earlab train matcher`."""

from pathlib import Path

from earlab.cli.output import Force, Subjects, progress_bar, say
from earlab.cli.train import read_training_samples
from earlab.core.wording import counted


def matcher(
    labels: Path,
    /,
    *,
    out: Path,
    whole: bool = False,
    effort: float = 1,
    subjects: Subjects = None,
    force: Force = False,
) -> None:
    """Train the default matcher on a lab's own images. `earlab adopt` then puts it to use.

    It learns from four fifths of the people, and reports rank-1 on the others. Its network learns
    only if the train extra is installed.

    Parameters
    ----------
    labels
        A manifest, a folder with one sub-folder per subject, or a workspace.
    out
        The model file to write, such as matcher.npz.
    whole
        Each image is already a normalised ear.
    effort
        Scales the length of training. With 0, only the nuisance patterns are fitted.
    """
    from earlab.training.matcher.lab import train_matcher

    samples = read_training_samples(labels, out, force, subjects)
    with progress_bar() as progress:
        result = train_matcher(samples, whole, progress, effort)
    result.matcher.save(out, force)
    if result.problems:
        say(
            f"{counted(len(result.problems), 'image')} gave no ear. The first: {result.problems[0]}"
        )
    say(result.note)
    people = counted(result.people, "person", "people")
    say(f"Rank-1 on {people} left out: {result.before:.1%} before, {result.after:.1%} after.")
    say(f"Wrote {out}." + " It shows no gain here." * (result.after <= result.before))
