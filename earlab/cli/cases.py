"""The commands of case work."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from earlab.cli.output import (
    UsageError,
    count,
    note,
    progress_bar,
    say,
    say_json,
    warn,
)
from earlab.core.errors import FileError
from earlab.workspace import Workspace

Folder = Annotated[Path, Parameter(help="The workspace's folder.")]
Name = Annotated[str, Parameter(help="The case's name.")]
Operator = Annotated[str, Parameter(help="Who is working; by default, the user who is logged in.")]


def verify(workspace: Path, /, *, head: str | None = None, json: bool = False) -> int:
    """Check every case's log and exhibits, replay its processing, and name whatever differs.

    Parameters
    ----------
    workspace
        The workspace's folder. Nothing in it is changed.
    head
        The hash at the foot of a report, which must be in one of the logs.
    json
        Print one JSON object for each case.
    """
    with Workspace(workspace, create=False) as opened, progress_bar() as progress:
        verdicts = opened.cases.verify(head, progress)
    for verdict in verdicts:
        if json:
            say_json({"intact": bool(verdict), **asdict(verdict)})
        else:
            say("\n  ".join([f"{verdict.case}: {verdict.summary()}", *verdict.notes]))
    if not verdicts:
        note("This workspace has no cases.")
    return int(not all(verdicts))


def report(workspace: Folder, case: Name, /, *, out: Path, operator: Operator = "") -> None:
    """Verify a case, and write its report.

    Parameters
    ----------
    out
        The PDF to write.
    """
    with Workspace(workspace, create=False) as opened, progress_bar() as progress:
        opened.cases.open(case, operator).report(out, progress)
    say(f"Wrote {out}")


def new(
    workspace: Path, case: Name, /, *, request: str = "", context: str = "", operator: Operator = ""
) -> None:
    """Open a new case.

    Parameters
    ----------
    workspace
        The workspace's folder. It is made if it is new.
    request
        What the examiners are asked.
    context
        What they were told.
    """
    with Workspace(workspace) as opened:
        say(f"Opened {opened.cases.create(case, operator, request, context).name}")


def add(
    workspace: Folder,
    case: Name,
    role: Literal["questioned", "reference"],
    /,
    *files: Path,
    note: str = "",
    operator: Operator = "",
) -> int:
    """Copy images or clips into a case as exhibits.

    Parameters
    ----------
    role
        What the exhibits are to the case.
    files
        Images or clips.
    note
        Where they came from.
    """
    if not files:
        raise UsageError("name at least one file")
    status = 0
    with Workspace(workspace, create=False) as opened, progress_bar() as progress:
        chosen = opened.cases.open(case, operator)
        for path in files:
            try:
                exhibit = chosen.add(path, role, note, progress=progress)
            except FileError as error:
                warn(error)
                status = 1
                continue
            no_ear = "  (no ear found)" * (not exhibit.is_clip and not exhibit.ear)
            say(f"{exhibit.label}  {exhibit.sha256}  {exhibit.name}{no_ear}")
    return status


def frame(
    workspace: Folder,
    case: Name,
    exhibit: str,
    index: int | None = None,
    /,
    *,
    field: Literal["whole", "top", "bottom"] | None = None,
    pixel_aspect: float | None = None,
    operator: Operator = "",
) -> None:
    """List the frames of a clip that show ears best or, given an index, make one an exhibit.

    Parameters
    ----------
    exhibit
        The clip's label, such as Q1.
    index
        The frame to take, counted from 0.
    field
        By default, the first field of an interlaced clip, and otherwise the whole frame.
    pixel_aspect
        A pixel's width over its height, where the clip states it wrongly.
    """
    from earlab.core.imaging.video import clock

    with Workspace(workspace, create=False) as opened, progress_bar() as progress:
        chosen = opened.cases.open(case, operator)
        if index is not None:
            taken = chosen.take_frame(exhibit, index, field, pixel_aspect)
            say(
                f"{taken.label}  {taken.sha256}  {taken.name}{'  (no ear found)' * (not taken.ear)}"
            )
            return
        found = chosen.best_ears(exhibit, pixel_aspect, progress)
    for seen in found:
        ear = f"ear {seen.track}, {seen.ear.side}, {seen.height_px:.0f} px"
        say(f"frame {seen.index:<7}{clock(seen.time_s)}  {ear}, quality {seen.quality:.0f}")
    if not found:
        say("No ear was found.")


def list_cases(workspace: Folder, /) -> None:
    """List a workspace's cases with their exhibits and log hashes. No findings are shown."""
    with Workspace(workspace, create=False) as opened:
        for name in opened.cases.names():
            record = opened.cases.open(name).record
            entries = count(len(record.entries), "log entry", "log entries")
            say(f"{name}: {entries}, hash {record.head}")
            for exhibit in record.exhibits.values():
                say(f"  {exhibit.label:<5}{exhibit.name}")
        if not opened.cases.names():
            note("This workspace has no cases.")
