"""The commands of case work."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from earlab.cli.output import (
    Force,
    UsageError,
    note,
    progress_bar,
    say,
    say_json,
    warn,
)
from earlab.core.errors import EarLabError, FileError
from earlab.core.wording import counted
from earlab.workspace import Workspace

if TYPE_CHECKING:
    from earlab.core.geometry import Ear
    from earlab.workspace.cases import Exhibit

Folder = Annotated[Path, Parameter(help="The workspace's folder.")]
Name = Annotated[str, Parameter(help="The case's name.")]
Operator = Annotated[str, Parameter(help="Who is working; by default, the user who is logged in.")]
Label = Annotated[str, Parameter(help="The exhibit's label, such as Q1.")]
Whom = Annotated[
    str | None, Parameter(help="Whom it shows: a label such as S1, or a name, which may be new.")
]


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
    with Workspace(workspace, read_only=True) as opened, progress_bar() as progress:
        verdicts, leftovers = opened.cases.verify(head, progress), opened.cases.leftovers()
    for verdict in verdicts:
        if json:
            say_json({"intact": bool(verdict), **asdict(verdict)})
        else:
            lines = [f"{verdict.case}: {verdict.summary()}", *verdict.notes, *verdict.superseded]
            say("\n  ".join(lines))
    for line in leftovers:
        note(line)
    if not verdicts:
        note("This workspace has no cases.")
    return int(not all(verdicts))


def report(
    workspace: Folder,
    case: Name,
    /,
    *,
    out: Path,
    template: Path | None = None,
    operator: Operator = "",
    force: Force = False,
) -> None:
    """Verify a case, and write its report.

    Parameters
    ----------
    out
        The PDF to write. It may replace an unchanged report of the same case.
    template
        A template's file, in place of the workspace's template.
    """
    from earlab.workspace.cases import read_template

    chosen = read_template(template) if template else None
    with Workspace(workspace, create=False) as opened, progress_bar() as progress:
        opened.cases.open(case, operator).report(out, progress, force, chosen)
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
    person: Whom = None,
    source: str = "",
    seal: str = "",
    captured: str = "",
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
    source
        Who supplied them, or the camera.
    seal
        Their seal number.
    captured
        When they were recorded, as it was reported.
    note
        Anything else that is known of them.
    """
    if not files:
        raise UsageError("name at least one file")
    status, custody = 0, {"source": source, "seal": seal, "captured": captured}
    with Workspace(workspace, create=False) as opened, progress_bar() as progress:
        chosen = opened.cases.open(case, operator)
        for path in files:
            try:
                exhibit = chosen.add(path, role, note, None, progress, person=person, **custody)
            except FileError as error:
                warn(error)
                status = 1
                continue
            _say_exhibit(exhibit)
    return status


def frame(
    workspace: Folder,
    case: Name,
    exhibit: Label,
    index: int | None = None,
    /,
    *,
    track: int | None = None,
    to: int | None = None,
    person: Whom = None,
    field: Literal["whole", "top", "bottom"] | None = None,
    pixel_aspect: float | None = None,
    video_track: int | None = None,
    operator: Operator = "",
) -> None:
    """List the frames of a clip that show ears best or, given an index, make one an exhibit.

    Parameters
    ----------
    index
        The frame to take, counted from 0.
    track
        The ear that is meant, by its number in the list.
    to
        Register and average the track's frames, from the index to this one.
    field
        By default, the first field of an interlaced clip, and otherwise the whole frame.
    pixel_aspect
        A pixel's width over its height, where the clip states it wrongly.
    video_track
        Which of the file's video tracks, counted from 1.
    """
    from earlab.core.imaging.video import clock

    if to is not None and (track is None or index is None or field):
        raise UsageError("--to needs a first frame and a --track, and takes no --field")
    stream = None if video_track is None else video_track - 1
    with Workspace(workspace, create=False) as opened, progress_bar() as progress:
        chosen = opened.cases.open(case, operator)
        if stream is not None and stream not in (streams := chosen.clip(exhibit).streams):
            numbers = ", ".join(str(each + 1) for each in streams)
            raise EarLabError(f"{exhibit} has no video track {video_track}: choose from {numbers}")
        if index is None:
            found = chosen.best_ears(exhibit, pixel_aspect, progress, stream)
            for seen in found:
                ear = f"ear {seen.track}, {seen.ear.side}, {seen.height_px:.0f} px"
                say(f"frame {seen.index:<7}{clock(seen.time_s)}  {ear}, quality {seen.quality:.0f}")
            if not found:
                say("No ear was found.")
            return
        meant = None
        if track is not None:
            tracks = {x.number: x for x in chosen.tracks(exhibit, pixel_aspect, progress, stream)}
            if track not in tracks or (to is None and not tracks[track].ear_at(index)):
                raise EarLabError(f"{exhibit} has no ear {track} in frame {index}")
            meant = tracks[track]
        if meant and to is not None:
            _say_exhibit(chosen.average(exhibit, meant, index, to, person, progress))
            return
        place = index, field, pixel_aspect, meant.ear_at(index) if meant else None
        _say_exhibit(chosen.take_frame(exhibit, *place, stream=stream, track=track, person=person))


def ear(
    workspace: Folder, case: Name, exhibit: Label, number: int, /, *, operator: Operator = ""
) -> None:
    """Say which ear is meant, in an exhibit that shows several.

    Parameters
    ----------
    number
        The ear's number, as it was listed when the exhibit was added.
    """
    with Workspace(workspace, create=False) as opened:
        chosen = opened.cases.open(case, operator)
        chosen.choose_ear(exhibit, number)
        _say_exhibit(chosen.record.exhibit(exhibit))


def withdraw(
    workspace: Folder, case: Name, exhibit: Label, /, *, reason: str, operator: Operator = ""
) -> None:
    """Stop using an exhibit. It stays in the case, and results that rest on it are superseded.

    Parameters
    ----------
    reason
        Why, for the log and the report.
    """
    with Workspace(workspace, create=False) as opened:
        opened.cases.open(case, operator).withdraw(exhibit, reason)
    say(f"Withdrew {exhibit}")


def list_cases(workspace: Folder, /) -> None:
    """List a workspace's cases with their state, exhibits and log hashes. No findings are shown."""
    from earlab.workspace.cases import guide

    with Workspace(workspace, read_only=True) as opened:
        for name in opened.cases.names():
            record = opened.cases.open(name).record
            entries = counted(len(record.entries), "log entry", "log entries")
            say(f"{name}: {entries}, hash {record.head}\n  {guide.state(record)}")
            for each in record.exhibits.values():
                whose = f", of {record.title(each.person)}" if each.person else ""
                say(f"  {each.label:<5}{each.name}{whose}{', withdrawn' if each.withdrawn else ''}")
        if not opened.cases.names():
            note("This workspace has no cases.")


def export(
    workspace: Folder,
    case: Name,
    /,
    *,
    out: Path,
    blind: bool = False,
    operator: Operator = "",
    force: Force = False,
) -> None:
    """Write one case as one file, with what its scores need to replay, and say what it holds.

    Parameters
    ----------
    out
        The file to write, such as 2041.earcase.
    blind
        Write a copy for a verifier, with no findings or context. Their work merges back.
    """
    with Workspace(workspace, False, read_only=not blind) as opened, progress_bar() as progress:
        written = opened.cases.open(case, operator).export(out, blind, force, progress)
    say("\n".join([f"Wrote {out}", *written.contents, f"Its log hash is {written.head}"]))


def import_case(workspace: Path, file: Path, /, *, operator: Operator = "") -> int:
    """Take in a case, or merge a verifier's work, and verify the result.

    Parameters
    ----------
    workspace
        The workspace's folder. It is made if it is new.
    file
        What case export wrote. A damaged or altered one is refused, and changes nothing.
    """
    from earlab.workspace.cases.bundle import open_bundle

    with (
        progress_bar() as progress,
        open_bundle(file, progress) as bundle,
        Workspace(workspace) as opened,
    ):
        imported = opened.cases.import_case(bundle, operator, progress)
        verdict = imported.case.verify(progress)
    say(f"{imported.summary()} The file's log hash is {bundle.record.head}")
    say("\n  ".join([verdict.summary(), *verdict.notes]))
    return int(not verdict)


def template(
    workspace: Path, file: Path | None = None, /, *, out: Path | None = None, force: Force = False
) -> None:
    """Set the lab's name, logo, declaration and wording for a workspace's reports.

    Parameters
    ----------
    workspace
        The workspace's folder. It is made if it is new.
    file
        A template, in TOML, to use from now on.
    out
        Write the template that is in use, as a file to edit.
    """
    from earlab.workspace.cases import read_template

    if (file is None) == (out is None):
        raise UsageError("name a template's file to use, or --out FILE to write one")
    chosen = read_template(file) if file else None
    with Workspace(workspace) as opened:
        if out:
            opened.cases.template().save(out, force)
            say(f"Wrote {out}")
        else:
            opened.cases.set_template(chosen)
            say(f"This workspace's reports now follow {file}")


def _say_exhibit(exhibit: "Exhibit") -> None:
    line = f"{exhibit.label}  {exhibit.sha256}  {exhibit.name}"
    if exhibit.ear:
        say(f"{line}  ({_place(exhibit.ear)})")
    elif exhibit.ears_found:
        choices = (f"  ear {n}: {_place(each)}" for n, each in enumerate(exhibit.ears_found, 1))
        say("\n".join([f"{line}  (several ears: choose one with earlab case ear)", *choices]))
    else:
        say(line if exhibit.is_clip else f"{line}  (no ear found)")


def _place(found: "Ear") -> str:
    return f"the {found.side} ear at {found.cx:.0f}, {found.cy:.0f}, {2 * found.semi_major:.0f} px"
