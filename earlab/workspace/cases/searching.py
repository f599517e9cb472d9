"""Gallery searches in a case: logging one as it really was, and deciding its blind review."""

from collections.abc import Sequence
from dataclasses import replace

from earlab.core.errors import EarLabError
from earlab.core.progress import Progress, silent
from earlab.workspace.cases import files, intake
from earlab.workspace.cases.annotations import cover_mask, covers_of
from earlab.workspace.cases.exhibits import Exhibit
from earlab.workspace.cases.lineup import LineUp
from earlab.workspace.cases.record import CaseRecord
from earlab.workspace.cases.stored import StoredCase
from earlab.workspace.gallery import GalleryEntry, Probe, Ranking


def search(case: StoredCase, side: str, top: int, method: str, progress: Progress) -> LineUp:
    """Search with all of a questioned side's pictures, less what the operator has masked."""
    record, probes = case.record, []
    if record.role_of(side) != "questioned":
        raise EarLabError(f"{side} is not a questioned exhibit or person")
    _check_lock(case, side)
    labels = [exhibit.label for exhibit in record.pictures(side)]
    if not labels:
        raise EarLabError(f"{side} has no still picture in use")
    for label in labels:
        image = case.image(label)
        covers = covers_of(record.annotations.get((label, case.operator), ()))
        probes.append(Probe(image, case.ear(label), cover_mask(covers, image.shape)))
    ranking = case.workspace.gallery.search(probes, top, method, progress=progress)
    return log_search(case, side, labels, ranking)


def log_search(case: StoredCase, side: str, labels: Sequence[str], ranking: Ranking) -> LineUp:
    """Record a ranking that these pictures gave, and return it shuffled, ready for `decide`."""
    _check_lock(case, side)
    probes = {}
    for label, probe in zip(labels, ranking.probes, strict=True):
        mask = None if probe.covered is None else files.pixel_hash(probe.covered)
        probes[label] = {"ellipse": probe.ear and probe.ear.values(), "mask": mask}
    line_up = LineUp(tuple(each.entry for each in ranking.candidates), ranking.people)
    entry = case.log(
        "search",
        exhibit=side,
        method=ranking.method,
        matcher=ranking.model_id,
        probes=probes,
        among=ranking.among,
        **line_up.details(),
    )
    return replace(line_up, entry=entry)


def decide(case: StoredCase, line_up: LineUp, position: int | None) -> Exhibit | None:
    """Record the reviewer's choice, and file the chosen ear under its suspect."""
    with case.workspace.store.transaction():
        logged = case.record.searches.get(line_up.entry or 0)
        if logged is None or "choice" in logged or logged.get("seed") != line_up.seed:
            raise EarLabError("this line-up is not one of the case's, or is already decided")
        if position is None:
            case.log("review", search=line_up.entry, choice=None)
            return None
        chosen, rank = line_up.reveal(position)
        exhibit = add_enrolled(case, chosen)
        choice = {"exhibit": exhibit.label, "subject": chosen.subject, "rank": rank}
        case.log("review", search=line_up.entry, choice=choice)
    return exhibit


def add_enrolled(case: StoredCase, entry: GalleryEntry, progress: Progress = silent) -> Exhibit:
    """File an enrolled ear under the suspect of its name, who is added if they are new."""
    suspect = case.suspect(entry.subject)
    return intake.receive_enrolled(case, entry, suspect.label, progress)


def is_filed(record: CaseRecord, entry: GalleryEntry) -> bool:
    """Say whether a case has an enrolled ear's photo as a reference, or a stand-in for it."""
    for exhibit in record.with_role("reference"):
        if exhibit.stand_in.endswith(entry.sha256):
            return True
        if exhibit.sha256 == entry.sha256 and (exhibit.ear and exhibit.ear.side) == entry.side:
            return True
    return False


def _check_lock(case: StoredCase, side: str) -> None:
    if not case.record.has_locked(side, case.operator):
        raise EarLabError(f"lock the description of {side} before seeing candidates")
