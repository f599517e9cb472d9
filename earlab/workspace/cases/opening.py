"""Filling a new case from work that was begun outside one, and disclosing what was seen there."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from earlab.core.align import Pairing
from earlab.core.errors import EarLabError
from earlab.core.progress import Progress
from earlab.core.sample import Sample
from earlab.workspace.cases import intake, searching
from earlab.workspace.cases.annotations import covers_from_mask
from earlab.workspace.cases.case import Case
from earlab.workspace.cases.lineup import LineUp
from earlab.workspace.gallery import GalleryEntry, Ranking


def fill_from_search(
    case: Case, ranking: Ranking, samples: Sequence[Sample], progress: Progress
) -> LineUp:
    """File a search's probes with their masks, log the search, and return its line-up."""
    if not samples or len(samples) != len(ranking.probes):
        raise EarLabError("give one sample for each of the search's probes")
    person, labels = _file_questioned(case, samples, progress)
    for label, sample, probe in zip(labels, samples, ranking.probes, strict=True):
        if frames := sample.attributes.get("averaged", "").split():
            case.disclose(
                f"The search used the average of frames {', '.join(frames)} of its clip, and not "
                f"{label} alone."
            )
        elif probe.covered is not None:
            case.annotate(label, covers_from_mask(probe.covered))
    text = f"{person} was searched before the case was opened, and names and scores were seen."
    case.log("disclose", text=text, saw_score=True)
    case.examine(person).lock()
    return searching.log_search(case, person, labels, ranking)


def fill_from_comparison(
    case: Case,
    questioned: Sequence[Sample],
    references: Sequence[Sample | GalleryEntry],
    pairing: Pairing,
    ranking: Ranking | None,
    progress: Progress,
) -> None:
    """File the two sides of a quick look. `pairing` is that of each side's first picture."""
    if not (questioned and references):
        raise EarLabError("a comparison needs a picture on each side")
    person, _ = _file_questioned(case, questioned, progress)
    subject = next((each.subject for each in references if each.subject), None)
    suspect = (case.suspect(subject) if subject else case.add_person("reference")).label
    for each in references:
        if isinstance(each, GalleryEntry):
            intake.receive_enrolled(case, each, suspect, progress)
        else:
            intake.receive(case, each, intake.Filing("reference", suspect), progress)
    text = f"{suspect} and the score against {person} were seen before the case was opened."
    case.log("disclose", text=text, saw_score=True)
    examination = case.examine(person, suspect)
    examination.lock()
    if subject:
        case.disclose(f"{suspect} was picked from a ranked list, with names and scores in view.")
        _log_pick(case, person, subject, ranking)
    if pairing != Pairing():
        examination.mark_up(pairing.marks)
        examination.align(pairing.mirror, pairing.by_marks)


def _file_questioned(
    case: Case, samples: Sequence[Sample], progress: Progress
) -> tuple[str, list[str]]:
    """Return the new person, and a label for each sample. One with a ``frame`` names a clip."""
    person = case.add_person("questioned").label
    filing, clips, labels = intake.Filing("questioned", person), dict[Path, str](), []
    for sample in samples:
        if "frame" not in sample.attributes:
            labels.append(intake.receive(case, sample, filing, progress).label)
            continue
        if sample.image not in clips:
            clips[sample.image] = case.add(sample.image, "questioned", progress=progress).label
        given: dict[str, Any] = dict(sample.attributes)
        frame = case.take_frame(
            clips[sample.image],
            int(given["frame"]),
            given.get("field"),
            float(given["pixel_aspect"]) if "pixel_aspect" in given else None,
            sample.ear,
            stream=int(given["stream"]) if "stream" in given else None,
            track=int(given["track"]) if "track" in given else None,
            person=person,
        )
        labels.append(frame.label)
    return person, labels


def _log_pick(case: Case, person: str, subject: str, ranking: Ranking | None) -> None:
    """Log the search that a suspect came from. With no ranking, its method is not known."""
    case.log(
        "search",
        exhibit=person,
        method=ranking.method if ranking else None,
        matcher=ranking.model_id if ranking else None,
        among=ranking.among if ranking else "",
        gallery_size=ranking.people if ranking else len(case.workspace.gallery.subjects()),
        candidates=[each.subject for each in ranking.candidates] if ranking else [subject],
        picked=subject,
    )
