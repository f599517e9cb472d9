"""`earlab batch`: sharing labelling among a team, with no server."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from earlab.cli.output import Force, UsageError, note, progress_bar, say, say_json, usage
from earlab.core.wording import counted


def pack(
    workspace: Path,
    /,
    *annotators: str,
    out: Path,
    overlap: float = 0.1,
    blind: bool = False,
    checked: Annotated[bool, Parameter(name="--all")] = False,
    filter: str = "",
    force: Force = False,
) -> int:
    """Share a workspace's unchecked images among annotators, as one file for each.

    Parameters
    ----------
    workspace
        The workspace's folder.
    annotators
        Their names.
    out
        The folder for the files.
    overlap
        The share of the images, from 0 to 1, that two annotators get.
    blind
        Show the annotators neither the present labels nor any suggestions.
    checked
        Pack the checked images too.
    filter
        Pack only the images that meet it: a part of the path, and terms such as side:left.
    """
    from earlab.workspace import Workspace
    from earlab.workspace.batches import packing
    from earlab.workspace.labels import filters

    with usage():
        packing.share_out(0, len(packing.batch_files(out, annotators)), overlap)
    with progress_bar() as progress, Workspace(workspace, create=False) as opened:
        labels, words = opened.labels, filters.split_filter(filter)[0].casefold()
        wanted = labels.find(filter)
        if not checked:
            wanted &= set(labels.unchecked())
        ids = [x.id for x in opened.images if x.id in wanted and words in x.location.casefold()]
        packed = packing.pack_batch(labels, out, annotators, ids, overlap, blind, force, progress)
    for line in packed.left_out:
        note(line)
    for file in packed.files.values():
        say(file)
    say(packed.summary())
    return int(bool(packed.left_out))


def unpack(file: Path, workspace: Path, /) -> None:
    """Make a workspace from a batch, for its annotator to label in.

    Parameters
    ----------
    file
        The batch.
    workspace
        A folder for the new workspace, which also gets the images.
    """
    from earlab.workspace.batches import open_batch

    with progress_bar() as progress, open_batch(file, workspace, progress) as opened:
        say(f"{counted(len(opened.images), 'image')} for {opened.labels.author} in {workspace}.")


def hand_back(workspace: Path, /, *, out: Path, force: Force = False) -> None:
    """Write the labels of a batch's workspace, without its images, to be merged.

    Parameters
    ----------
    workspace
        The batch's workspace.
    out
        The file to write.
    """
    from earlab.workspace import Workspace
    from earlab.workspace.batches import return_batch

    with Workspace(workspace, read_only=True) as opened:
        changed = return_batch(opened.labels, out, force)
        left = len(opened.labels.unchecked())
        for image_id in opened.labels.changed_photos():
            note(f"{opened.images.path(image_id)}: the photo has changed, so its labels stay here")
    say(f"Wrote {out}, with work on {counted(changed, 'image')}; {left:,} still unchecked.")


def merge(workspace: Path, /, *returns: Path) -> int:
    """Merge annotators' work into a workspace, as one step that the window can undo.

    Parameters
    ----------
    workspace
        The workspace that the batch was packed from.
    returns
        The files that the annotators returned, or their workspaces.
    """
    from earlab.workspace import Workspace
    from earlab.workspace.batches import merge_batches

    if not returns:
        raise UsageError("name the files that the annotators returned")
    with progress_bar() as progress, Workspace(workspace, create=False) as opened:
        report = merge_batches(opened.labels, returns, progress)
    for line in report.left_out:
        note(line)
    if report.to_settle:
        note("To settle them, choose Team > Settle differences on the Annotate page.")
    say(report.summary())
    return int(bool(report.left_out))


def status(workspace: Path, /, *, json: bool = False) -> None:
    """Show each annotator's pace and agreement, and how many ears are still to settle.

    Parameters
    ----------
    workspace
        The workspace's folder.
    json
        Print one JSON object for each annotator.
    """
    from earlab.workspace import Workspace
    from earlab.workspace.labels.team import HEADINGS, summarise_team

    with Workspace(workspace, read_only=True) as opened:
        comparisons = opened.labels.comparisons()
        team = summarise_team(opened.store, comparisons)
    if json:
        for annotator in team:
            say_json(annotator._asdict())
        return
    rows = [list(HEADINGS), *(annotator.cells() for annotator in team)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        say("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]))
    left = sum(ear.open for comparison in comparisons for ear in comparison.ears)
    say(f"{counted(left, 'ear')} to settle.")
