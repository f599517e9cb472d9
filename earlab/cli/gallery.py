"""`earlab enroll`, `earlab search`, and `earlab gallery`'s commands."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from earlab.cli.ears import describe_ear, list_images
from earlab.cli.output import (
    UsageError,
    count,
    note,
    print_each,
    progress_bar,
    say,
    say_json,
    usage,
    warn,
)
from earlab.core.errors import FileError

if TYPE_CHECKING:
    from earlab.workspace import Workspace
    from earlab.workspace.gallery import Gallery, Ranking, SearchResult

MAX_TOGETHER = 100


def enroll(
    workspace: Path, source: Path, /, *, whole: bool = False, cluster: str | None = None
) -> int:
    """Add people's ears to a gallery, locating those that have no ellipse.

    What is already enrolled is passed over, so a run that was stopped can be run again.

    Parameters
    ----------
    workspace
        The workspace's folder. It is made if it is new.
    source
        A manifest, a folder with one sub-folder per subject, or a workspace with labels.
    whole
        Each image is already a normalised ear.
    cluster
        The address of a Dask scheduler whose workers see the same files.
    """
    from earlab.workspace import Workspace
    from earlab.workspace.datasets import read_people

    samples = read_people(source)
    with Workspace(workspace) as opened, progress_bar() as progress:
        report = opened.gallery.enroll(samples, whole, progress, cluster)
    for line in report.details():
        warn(line)
    if report.no_ear:
        note("To draw the missed ears, open the workspace, then Gallery > People.")
    say(report.summary())
    return int(bool(report.failed))


def search(
    workspace: Path,
    paths: list[str],
    /,
    *,
    top: int = 10,
    method: str = "default",
    whole: bool = False,
    together: bool = False,
    json: bool = False,
) -> int:
    """Rank the gallery's subjects for each image. A higher score is more alike.

    Parameters
    ----------
    workspace
        The workspace's folder.
    paths
        Images, or folders to search for them.
    top
        How many subjects to list.
    method
        default, or a descriptor and a classifier from the papers, such as bsif-svm or hog-lda.
    whole
        Each image is already a normalised ear.
    together
        The images show one person: give one ranking for them all.
    json
        Print one JSON object for each image.
    """
    from earlab.core.match.papers.descriptor_matcher import DEFAULT, parse_method

    if top < 1:
        raise UsageError("--top must be at least 1")
    if method.strip().lower() != DEFAULT:
        with usage():
            parse_method(method)
    images = list_images(paths)
    with _open(workspace) as opened:
        if not opened.gallery.holds(whole) and opened.gallery.holds(not whole):
            how = "without" if whole else "with"
            warn(f"this gallery was enrolled {how} --whole, and is best searched so")
        if together:
            return _search_together(opened.gallery, images, top, method, whole, json)
        with progress_bar() as progress:
            results = opened.gallery.search_files(images, top, method, whole, progress)
        return print_each(images, results, _print_json if json else _print_text, "Searching", json)


def list_subjects(workspace: Path, /, *, json: bool = False) -> None:
    """List the enrolled subjects, and the images in which no ear was found.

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
                say(f"{subject}\t{count(ears, 'ear')}")
        for sample in opened.gallery.missed():
            note(f"{sample.image}: no ear was found for {sample.subject}")


def doubles(workspace: Path, /) -> None:
    """List the pairs of names that seem to share an ear.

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
    """Remove people's names, templates and pictures for good. Their photos are not touched.

    Parameters
    ----------
    workspace
        The workspace's folder.
    subjects
        The names to delete.
    """
    with _open(workspace) as opened:
        opened.gallery.delete(subjects)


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
    say(f"Found {count(found, 'image')}.")
    return int(bool(missing))


def _open(folder: Path) -> "Workspace":
    from earlab.workspace import Workspace

    return Workspace(folder, create=False)


def _search_together(
    gallery: "Gallery", images: list[str], top: int, method: str, whole: bool, json: bool
) -> int:
    from earlab.workspace.executors import in_order
    from earlab.workspace.gallery import Probe

    probes: dict[str, Probe] = {}

    def keep(path: str, probe: Probe | None) -> None:
        if probe:
            probes[path] = probe
        else:
            warn(f"{path}: no ear was found")

    if len(images) > MAX_TOGETHER:
        raise UsageError(f"--together takes up to {MAX_TOGETHER} images, not {len(images):,}")
    read = in_order(partial(gallery.read_probe, whole=whole), images)
    status = print_each(images, read, keep, "Locating", json)
    with progress_bar() as progress:
        ranking = gallery.search(list(probes.values()), top, method, progress=progress)
    if json:
        say_json({"images": list(probes), **_ranking_record(ranking)})
    else:
        say("\n".join([f"{count(len(probes), 'probe')} together", *_ranking_lines(ranking)]))
    return status


def _print_json(path: str, found: "SearchResult") -> None:
    say_json(
        {"image": path, "ear": found.ear and asdict(found.ear), **_ranking_record(found.ranking)}
    )


def _print_text(path: str, found: "SearchResult") -> None:
    lines = _ranking_lines(found.ranking)
    ear = describe_ear(found.ear) if found.ear else "the whole image" if lines else "no ear"
    say("\n".join([f"{path}: {ear}", *lines]))


def _ranking_record(ranking: "Ranking") -> dict[str, object]:
    candidates = [
        {"subject": x.subject, "image": x.image, "score": x.score, "opposite": x.opposite}
        for x in ranking.candidates
    ]
    return {"candidates": candidates, "stands_out": ranking.stands_out}


def _ranking_lines(ranking: "Ranking") -> list[str]:
    width = max((len(x.subject) for x in ranking.candidates), default=0)
    lines = [
        f"{rank:4}  {x.subject:{width}}  {x.score:7.2f}  {x.image.name}"
        + "  (opposite ear)" * x.opposite
        for rank, x in enumerate(ranking.candidates, 1)
    ]
    if ranking.stands_out is False:
        lines.append("      No candidate stands out from strangers.")
    return lines
