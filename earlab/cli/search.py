"""`earlab search`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from earlab.cli.ears import describe_ear, list_images
from earlab.cli.output import (
    UsageError,
    print_each,
    progress_bar,
    say,
    say_failure,
    say_json,
    usage,
    warn,
)
from earlab.core.errors import EarLabError
from earlab.core.wording import counted

if TYPE_CHECKING:
    from earlab.workspace.gallery import (
        EarFilter,
        FileProbes,
        Probe,
        Ranking,
        Searchable,
        SearchResult,
    )

MAX_TOGETHER = 100

Repeated = Annotated[list[str] | None, Parameter(negative=())]


def search(
    workspace: Path,
    paths: list[str],
    /,
    *,
    top: int = 10,
    method: str = "default",
    whole: bool = False,
    together: bool = False,
    side: Literal["left", "right"] | None = None,
    where: Repeated = None,
    also: Repeated = None,
    cluster: str | None = None,
    json: bool = False,
) -> int:
    """Rank the gallery's subjects for each image, and for each track of each clip.

    A higher score is more alike.

    Parameters
    ----------
    workspace
        The workspace's folder.
    paths
        Images, clips, or folders to search for images.
    top
        How many subjects to list.
    method
        default, or a descriptor and a classifier from the papers, such as bsif-svm or hog-lda.
    whole
        Each image is already a normalised ear.
    together
        The images show one person: give one ranking for them all.
    side
        Search only the gallery's ears of this side.
    where
        NAME=VALUE: search only the ears that were enrolled with this attribute. It can be repeated.
    also
        A further workspace, searched with the first as one gallery. It can be repeated.
    cluster
        The address of a Dask scheduler whose workers see the workspaces.
    json
        Print one JSON object for each image or track.
    """
    from earlab.core.match import find_matcher, is_default
    from earlab.workspace.gallery import EarFilter

    if top < 1:
        raise UsageError("--top must be at least 1")
    if not is_default(method):
        with usage():
            find_matcher(method)
    among = EarFilter(side, dict(map(_attribute, where or [])))
    files = list_images(paths)
    with _open([workspace, *map(Path, also or [])], cluster, whole, among) as gallery:
        if together:
            return _search_together(gallery, files, top, method, whole, among, json)
        typed, status = {Path(file): file for file in files}, 0
        with progress_bar() as progress:
            for path, found in gallery.search_files(files, top, method, whole, progress, among):
                if isinstance(found, EarLabError):
                    status = 1
                    say_failure(typed[path], found, json)
                elif json:
                    say_json({"image": typed[path], **_result_record(found, bool(also))})
                else:
                    heading = f"{typed[path]}: {_describe_probe(found)}"
                    say("\n".join([heading, *_ranking_lines(found.ranking, bool(also))]))
        return status


def _attribute(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise UsageError(f"--where takes NAME=VALUE, not {text!r}")
    return name.strip(), value.strip()


@contextmanager
def _open(
    folders: list[Path], cluster: str | None, whole: bool, among: "EarFilter"
) -> Iterator["Searchable"]:
    from earlab.core.names import name_key
    from earlab.workspace import Workspace
    from earlab.workspace.gallery import GalleryGroup

    if cluster or len(folders) > 1:
        with GalleryGroup(folders, cluster) as group:
            yield group
        return
    with Workspace(folders[0], create=False) as workspace:
        gallery = workspace.gallery
        if not gallery.holds(whole) and gallery.holds(not whole):
            how = "without" if whole else "with"
            warn(f"this gallery was enrolled {how} --whole, and is best searched so")
        for name in among.attributes:
            if name_key(name) not in map(name_key, known := gallery.attributes()):
                have = ", ".join(known) or "none"
                raise UsageError(f"the gallery has no attribute {name!r}: it has {have}")
        yield gallery


def _search_together(
    gallery: "Searchable",
    files: list[str],
    top: int,
    method: str,
    whole: bool,
    among: "EarFilter",
    json: bool,
) -> int:
    from earlab.workspace.executors import in_order

    used: dict[str, FileProbes] = {}

    def read(path: str) -> "FileProbes":
        first, *others = gallery.read_probes(path, whole)
        if others:
            raise EarLabError(f"it has {len(others) + 1} tracks: search it without --together")
        return first

    def keep(path: str, found: "FileProbes") -> None:
        if not found.probes:
            warn(f"{path}: no ear was found")
            return
        used[path] = found
        if found.other_ears and found.ear:
            warn(f"{path}: of {len(found.other_ears) + 1} ears, used the {describe_ear(found.ear)}")

    if len(files) > MAX_TOGETHER:
        raise UsageError(f"--together takes up to {MAX_TOGETHER} images, not {len(files):,}")
    status = print_each(files, in_order(read, files), keep, "Locating", json)
    probes: list[Probe] = [probe for found in used.values() for probe in found.probes]
    with progress_bar() as progress:
        ranking = gallery.search(probes, top, method, progress=progress, among=among)
    merged = len({each.workspace for each in ranking.candidates}) > 1
    if json:
        ears = [found.ear and asdict(found.ear) for found in used.values()]
        say_json({"images": list(used), "ears": ears, **_ranking_record(ranking, merged)})
    else:
        say(
            "\n".join([f"{counted(len(used), 'probe')} together", *_ranking_lines(ranking, merged)])
        )
    return status


def _result_record(found: "SearchResult", merged: bool) -> dict[str, object]:
    return {
        **(found.track or {}),
        "ear": found.ear and asdict(found.ear),
        "chosen_by": found.chosen_by,
        "other_ears": [asdict(ear) for ear in found.other_ears],
        **_ranking_record(found.ranking, merged),
    }


def _ranking_record(ranking: "Ranking", merged: bool) -> dict[str, object]:
    candidates = []
    for each in ranking.candidates:
        record = {"subject": each.subject, "image": each.image, "score": each.score}
        record["opposite"] = each.opposite
        if merged:
            record["workspace"] = each.workspace
        candidates.append(record)
    return {"candidates": candidates, "stands_out": ranking.stands_out}


def _describe_probe(found: "SearchResult") -> str:
    if not found.ear:
        return "the whole image" if found.chosen_by == "whole" else "no ear"
    ear, count = describe_ear(found.ear), len(found.other_ears) + 1
    if track := found.track:
        frames = f"frames {track['first_frame']} to {track['last_frame']}"
        return f"track {track['track']}, {frames}; in frame {track['frame']}, {ear}"
    if found.chosen_by == "unclear":
        return f"{ear} (the longest of {count} ears; none is plainly the subject's)"
    return f"{ear} (the main one of {count} ears)" if found.other_ears else ear


def _ranking_lines(ranking: "Ranking", merged: bool) -> list[str]:
    width = max((len(each.subject) for each in ranking.candidates), default=0)
    lines = []
    for rank, each in enumerate(ranking.candidates, 1):
        line = f"{rank:4}  {each.subject:{width}}  {each.score:7.2f}  {each.image.name}"
        if merged:
            line += f" in {each.workspace.name}"
        lines.append(f"{line}  (opposite ear)" if each.opposite else line)
    if ranking.probes and not ranking.candidates:
        lines.append(f"      The gallery has no ears with {ranking.among}.")
    elif ranking.stands_out is False:
        lines.append("      No candidate stands out from strangers.")
    return lines
