"""`earlab import`, `earlab export` and `earlab dataset`."""

from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from cyclopts import Parameter

from earlab.cli.output import Force, UsageError, note, progress_bar, say, usage
from earlab.workspace import Workspace, is_workspace
from earlab.workspace.export_dataset import DATASET_FORMATS, export_dataset
from earlab.workspace.export_splits import parse_shares
from earlab.workspace.formats import FORMATS, exporting, importing
from earlab.workspace.formats.catalogue import format_for
from earlab.workspace.formats.label_files import read_labels


def _one_of(names: Collection[str], default: str) -> Parameter:
    return Parameter(help=f"One of {', '.join(names)}. {default}", show_default=False)


def _check_format(name: str | None, names: Collection[str]) -> None:
    if name is not None and name not in names:
        raise UsageError(f"there is no format {name!r} here; choose from {', '.join(names)}")


def import_labels(
    workspace: Path,
    source: Path,
    /,
    *,
    format: Annotated[str | None, _one_of(FORMATS, "By default, the files tell.")] = None,
    images: Path | None = None,
    ear_class: Annotated[list[str] | None, Parameter(negative=())] = None,
    replace: bool = False,
    dry_run: bool = False,
) -> int:
    """Read a label file, or a folder of them, into a workspace as ground truth.

    The labels are merged with those already there, as one step that the window can undo.

    Parameters
    ----------
    workspace
        The workspace's folder. It is made if it is new.
    source
        A label file, a folder of them, or a folder of PNG masks.
    images
        The images' folder, if they are not beside the labels.
    ear_class
        A class whose shapes are ears; repeat it for each. By default, the classes' names tell.
    replace
        Where the file and the workspace disagree, take the file's label.
    dry_run
        Say what would happen, and import nothing.
    """
    _check_format(format, FORMATS)
    with progress_bar() as progress, ExitStack() as stack:
        files = read_labels(source, format, progress)
        if dry_run and not is_workspace(workspace):
            workspace = Path(stack.enter_context(TemporaryDirectory()))
        with Workspace(workspace) as opened:
            plan = importing.ImportPlan(opened.labels, files, images, ear_class, progress)
            report = plan.report if dry_run else plan.apply(replace, progress)
    for line in report.details():
        note(line)
    if report.missing and not images:
        note("If the images are in another folder, name it with --images.")
    undecided = report.classes and not (report.ear_classes or report.ears or ear_class)
    if undecided:
        note("No class is named like an ear. Name each one that is with --ear-class.")
    say(report.summary() + " Nothing was imported." * dry_run)
    return int(bool(report.missing or report.refused or undecided))


def export_labels(
    workspace: Path,
    file: Path,
    /,
    *,
    format: Annotated[str | None, _one_of(FORMATS, "By default, FILE's name tells.")] = None,
    suggestions: bool = False,
    force: Force = False,
) -> int:
    """Write a workspace's ground truth, and say what the format could not carry.

    The format csv is EarLab's manifest, which carries everything.

    Parameters
    ----------
    workspace
        The workspace's folder.
    file
        The file to write, or the folder in a format that has a file for each image.
    suggestions
        Also write the suggestions that no one has accepted.
    """
    _check_format(format, FORMATS)
    with usage():
        format = format or format_for(file)
    with progress_bar() as progress, Workspace(workspace, create=False) as opened:
        report = exporting.export_labels(opened.labels, file, format, suggestions, progress, force)
    for line in report.details():
        note(line)
    say(report.summary())
    return int(bool(report.left_out))


def dataset(
    workspace: Path,
    folder: Path,
    /,
    *,
    format: Annotated[str, _one_of(DATASET_FORMATS, "The default is coco.")] = "coco",
    crops: bool = False,
    splits: str = "80,10,10",
    seed: int = 0,
    force: Force = False,
) -> int:
    """Write a data set that is ready to train on: images, labels, masks and a card.

    No person, no clip and no copy of a photo is in two of its splits.

    Parameters
    ----------
    workspace
        The workspace's folder.
    folder
        A new or empty folder, or with --force one that holds an earlier data set.
    crops
        Write an upright square crop of each ear in place of the whole photos.
    splits
        The shares of the images for training, validation and testing.
    seed
        Another number gives another split.
    """
    _check_format(format, DATASET_FORMATS)
    with usage():
        shares = parse_shares(splits)
    with progress_bar() as progress, Workspace(workspace, create=False) as opened:
        report = export_dataset(opened.labels, folder, format, crops, shares, seed, force, progress)
    for line in report.details():
        note(line)
    say(report.summary())
    return int(bool(report.left_out))
