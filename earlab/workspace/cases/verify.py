"""Checking a case: its chain, its exhibits, and a replay of what was computed from them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from earlab.core.errors import EarLabError
from earlab.core.imaging.load import load_image
from earlab.core.match.patch.matcher import PatchMatcher, load_matcher
from earlab.core.progress import Progress, Step
from earlab.workspace.cases import files, log
from earlab.workspace.cases.record import Exhibit, Scoring, read_record

if TYPE_CHECKING:
    from earlab.core.imaging.video import Clip
    from earlab.workspace.cases.case import Case

SCORE_TOLERANCE = 0.05  # Processors round a network's sums differently.


@dataclass
class Verification:
    """`problems` fail a case. `notes` name steps that this software can no longer repeat."""

    case: str
    head: str = ""
    entries: int = 0
    exhibits: int = 0
    replayed: int = 0
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return not self.problems

    def summary(self) -> str:
        """Return the result in one sentence."""
        if self.problems:
            return f"FAILED: {'; '.join(self.problems)}."
        return (
            f"Intact. Log entries chained: {self.entries:,}; exhibits unchanged: "
            f"{self.exhibits:,}; steps replayed alike: {self.replayed:,}."
        )

    def differs(self, what: str, then: str, now: str) -> None:
        """Record a replay that differs: a fault, unless other software did the replay."""
        if then == now:
            self.problems.append(what)
        else:
            self.notes.append(f"{what} under {now}; it was made with {then}")


def verify_case(case: "Case", progress: Progress) -> Verification:
    """Check everything that can be checked, and change nothing."""
    store = case.workspace.store
    while True:  # Another examiner may be adding to the log, and the folder may be read-only.
        last, entries = log.stored_head(store, case.id), log.read_log(store, case.id)
        if last == log.stored_head(store, case.id):
            break
    verdict = Verification(case.name, last, len(entries), problems=list(log.breaks(entries, last)))
    try:
        record = read_record(entries)
    except EarLabError as error:
        verdict.problems.append(str(error).removesuffix(": run earlab verify"))
        return verdict
    if record.about.get("name") != case.name:
        verdict.problems.append(f"the case was opened as {record.about.get('name')!r}")

    open_clip = cache(case.clip)
    for exhibit in record.exhibits.values():
        progress(Step("Checking exhibits", verdict.exhibits, len(record.exhibits)))
        verdict.exhibits += 1
        try:
            _check_exhibit(case, exhibit, verdict, open_clip)
        except EarLabError as error:
            if str(error) not in verdict.problems:
                verdict.problems.append(str(error))
    if verdict.problems:
        return verdict
    software = {entry.number: entry.software for entry in entries}
    for (questioned, reference, _), comparison in record.comparisons.items():
        for scoring in comparison.scorings:
            progress(Step("Replaying scores", 0, 0))
            _replay_score(case, (questioned, reference), scoring, software[scoring.entry], verdict)
    return verdict


def _check_exhibit(
    case: "Case", exhibit: Exhibit, verdict: Verification, open_clip: Callable[[str], "Clip"]
) -> None:
    path = case.path(exhibit.label)
    if exhibit.is_clip:
        return
    if source := exhibit.source:
        from earlab.core.imaging.video import DECODER as decoder

        clip = open_clip(source["exhibit"])
        frame = clip.frame(source["index"])
        image = clip.still(frame, source["field"], source["pixel_aspect"]).image
    else:
        image, decoder = load_image(path), files.IMAGE_DECODER
    if files.pixel_hash(image) == exhibit.pixels:
        verdict.replayed += 1
    else:
        what = f"exhibit {exhibit.label} decodes to other pixels"
        verdict.differs(what, exhibit.decoder, decoder)


def _replay_score(
    case: "Case", labels: tuple[str, str], scoring: Scoring, software: str, verdict: Verification
) -> None:
    what = f"the score in log entry {scoring.entry}"
    if (matcher := _matcher(case, scoring.matcher)) is None:
        verdict.notes.append(f"{what} was not replayed: matcher {scoring.matcher} is not here")
        return
    first, second = map(matcher.template, map(case.image, labels), scoring.ears)
    score, logged = float(matcher.scores(first, [second])[0]), scoring.weight.score or 0
    if abs(score - logged) <= SCORE_TOLERANCE:
        verdict.replayed += 1
    else:
        verdict.differs(
            f"{what} is {logged:.2f}, but replays as {score:.2f}", software, log.SOFTWARE
        )


def _matcher(case: "Case", model_id: str) -> PatchMatcher | None:
    """Return the matcher with this id, if it ships or the workspace once adopted it."""
    for path in (None, *(case.workspace.folder / "models").glob("matcher-*")):
        with suppress(EarLabError):
            if (path is None or model_id in path.name) and (
                found := load_matcher(path)
            ).id == model_id:
                return found
    return None
