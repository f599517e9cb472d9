"""`earlab enroll`, and `earlab gallery`'s commands."""

from pathlib import Path
from typing import TYPE_CHECKING

from earlab.cli.output import Subjects, note, progress_bar, say, say_json, warn
from earlab.core.errors import FileError
from earlab.core.wording import counted

if TYPE_CHECKING:
    from earlab.workspace import Workspace


def enroll(
    workspace: Path,
    source: Path,
    /,
    *,
    whole: bool = False,
    subjects: Subjects = None,
    cluster: str | None = None,
) -> int:
    """Add people's ears to a gallery, locating those that have no ellipse.

    What is already enrolled is passed over, so a run that was stopped can be run again.

    Parameters
    ----------
    workspace
        The workspace's folder. It is made if it is new.
    source
        A manifest, a workspace with labels, or a folder: with a sub-folder for each subject, or
        with names such as 001_1.bmp.
    whole
        Each image is already a normalised ear.
    cluster
        The address of a Dask scheduler whose workers see the same files.
    """
    from earlab.workspace import Workspace
    from earlab.workspace.datasets import read_people, stale_labels

    samples = read_people(source, subjects)  # A bad source then makes no workspace.
    with Workspace(workspace) as opened, progress_bar() as progress:
        report = opened.gallery.enroll(samples, whole, progress, cluster)
    report.failed += stale_labels(source)
    for line in report.details():
        warn(line)
    if report.no_ear or report.unclear:
        note("To choose or draw these ears, open the workspace, then Gallery > People.")
    say(report.summary())
    return int(bool(report.failed))


def list_subjects(workspace: Path, /, *, json: bool = False) -> None:
    """List the enrolled subjects, and the images whose ears are still to be chosen or drawn.

    Parameters
    ----------
    workspace
        The workspace's folder.
    json
        Print one JSON object for each subject.
    """
    with _open(workspace) as opened:
        for subject, ears in opened.gallery.subjects().items():
            if json:
                say_json({"subject": subject, "ears": ears})
            else:
                say(f"{subject}\t{counted(ears, 'ear')}")
        for missed in opened.gallery.missed_images():
            note(f"{missed} ({missed.sample.subject})")


def doubles(workspace: Path, /) -> None:
    """List the pairs of subjects that seem to be one person, by their ears or their names.

    Parameters
    ----------
    workspace
        The workspace's folder.
    """
    with _open(workspace) as opened, progress_bar() as progress:
        found = opened.gallery.doubles(progress)
    say("\n".join(map(str, found)) or "No ear seems to be enrolled under two names.")


def rename(workspace: Path, subject: str, name: str, /) -> None:
    """Give a subject a name that nobody else has.

    Parameters
    ----------
    workspace
        The workspace's folder.
    subject
        The present name.
    name
        The new name.
    """
    with _open(workspace) as opened:
        opened.gallery.rename(subject, name)


def merge(workspace: Path, subjects: list[str], /, *, into: str) -> None:
    """Put several subjects' ears under one name.

    Parameters
    ----------
    workspace
        The workspace's folder.
    subjects
        The names to merge.
    into
        The name to keep, or a new one.
    """
    with _open(workspace) as opened:
        opened.gallery.merge(subjects, into)


def delete(workspace: Path, subjects: list[str], /) -> None:
    """Remove people for good from the gallery, the labels and the reference populations.

    Their photos and the case logs are not touched. The cases that name them are listed.

    Parameters
    ----------
    workspace
        The workspace's folder.
    subjects
        The names to delete.
    """
    with _open(workspace) as opened:
        report = opened.gallery.delete(subjects)
    say("\n".join(report.lines()))


def relink(workspace: Path, folder: Path, /) -> int:
    """Find a workspace's missing images in a folder, by their content where it is known.

    Parameters
    ----------
    workspace
        The workspace's folder.
    folder
        Where to look, sub-folders included.
    """
    if not folder.is_dir():
        raise FileError(folder, "not a folder")
    with _open(workspace) as opened, progress_bar() as progress:
        found, missing = opened.images.relink(folder, progress), opened.images.missing()
    for image in missing:
        warn(f"{image.path}: still missing")
    say(f"Found {counted(found, 'image')}.")
    return int(bool(missing))


def _open(folder: Path) -> "Workspace":
    from earlab.workspace import Workspace

    return Workspace(folder, create=False)
