"""Checking a case: its chain, its exhibits, and a replay of what was computed from them."""

from dataclasses import dataclass, field

from earlab.core.errors import EarLabError
from earlab.core.progress import Progress, Step
from earlab.workspace.cases import files, log, scoring, standing
from earlab.workspace.cases.exhibits import Exhibit
from earlab.workspace.cases.findings import Scoring
from earlab.workspace.cases.reading import read_record
from earlab.workspace.cases.record import CaseRecord
from earlab.workspace.cases.stored import StoredCase

SCORE_TOLERANCE = 0.4
"""Processors round a network's sums differently: AVX2 and AVX-512 by up to 0.08 in a raw score.

Normalising against a population enlarges that.
"""


@dataclass
class Verification:
    """What a check of a case found.

    `problems` fail it. `notes` name steps that this software can no longer repeat, and files that
    do not belong. `superseded` names the latest results that no longer hold, which is no fault.
    """

    case: str
    head: str = ""
    entries: int = 0
    exhibits: int = 0
    replayed: int = 0
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    superseded: list[str] = field(default_factory=list)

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

    def compare(self, alike: bool, what: str, then: str, now: str) -> None:
        """Count a replay. One that differs is a fault, unless other software did the replay."""
        if alike:
            self.replayed += 1
        elif then == now:
            self.problems.append(what)
        else:
            self.notes.append(f"{what} under {now}; it was made with {then}")


def verify_case(case: StoredCase, progress: Progress) -> Verification:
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
    _note_strays(case, record, verdict)
    for exhibit in record.exhibits.values():
        progress(Step("Checking exhibits", verdict.exhibits, len(record.exhibits)))
        verdict.exhibits += 1
        try:
            _check_exhibit(case, exhibit, verdict)
        except EarLabError as error:
            if str(error) not in verdict.problems:
                verdict.problems.append(str(error))
    if not verdict.problems:
        _replay_enhancements(case, record, verdict, progress)
        _replay_scores(case, record, verdict, progress)
        _list_superseded(record, verdict)
    return verdict


def _note_strays(case: StoredCase, record: CaseRecord, verdict: Verification) -> None:
    logged = {exhibit.file for exhibit in record.exhibits.values()}
    for path in sorted(case.folder.glob("*")):
        if path.suffix == ".partial":
            verdict.notes.append(left_over(str(path)))
        elif path.name not in logged:
            verdict.notes.append(f"{path} is not an exhibit of this case")


def left_over(path: str) -> str:
    """Return the note on a half-written file."""
    return f"{path} was left by an interrupted step, and may hold evidence: it can be deleted"


def _check_exhibit(case: StoredCase, exhibit: Exhibit, verdict: Verification) -> None:
    path = case.path(exhibit.label)
    if exhibit.is_clip:
        return
    alike, decoder = (
        files.pixel_hash(files.read_picture(path, exhibit.pixels)) == exhibit.pixels,
        files.IMAGE_DECODER,
    )
    if source := exhibit.source:
        from earlab.core.imaging import averaging, video

        if not alike:  # EarLab wrote this PNG itself, so no decoder can read it otherwise.
            raise EarLabError(f"exhibit {exhibit.label} does not hold the pixels that were logged")
        replay = averaging.replay_average if "frames" in source else video.replay_still
        image = replay(case.path(source["exhibit"]), source)
        alike, decoder = files.pixel_hash(image) == exhibit.pixels, video.DECODER
        if "mirrored" not in source and case.clip(source["exhibit"]).mirrored:
            verdict.notes.append(
                f"exhibit {exhibit.label} is flipped, as EarLab 0.1.0 did not see that its clip is "
                "stored mirrored: withdraw it, and take the frame again"
            )
    what = f"exhibit {exhibit.label} decodes to other pixels"
    verdict.compare(alike, what, exhibit.decoder, decoder)


def _replay_enhancements(
    case: StoredCase, record: CaseRecord, verdict: Verification, progress: Progress
) -> None:
    for done, step in enumerate(record.enhancings):
        progress(Step("Replaying enhancements", done, len(record.enhancings)))
        alike = files.pixel_hash(step.enhancement.apply(case.image(step.exhibit))) == step.pixels
        what = f"the enhancement in log entry {step.entry} gives other pixels"
        verdict.compare(alike, what, step.library, files.ENHANCING_LIBRARY)


def _replay_scores(
    case: StoredCase, record: CaseRecord, verdict: Verification, progress: Progress
) -> None:
    scorings = [each for work in record.comparisons.values() for each in work.scorings]
    software = {entry.number: entry.software for entry in record.entries}
    for done, each in enumerate(scorings):
        progress(Step("Replaying scores", done, len(scorings)))
        try:
            _replay_score(case, each, software[each.entry], verdict)
        except EarLabError as error:
            verdict.problems.append(f"the score in log entry {each.entry} cannot replay: {error}")


def _replay_score(case: StoredCase, logged: Scoring, software: str, verdict: Verification) -> None:
    what, then = f"the score in log entry {logged.entry}", logged.ratio.score
    if then is None:
        return
    now = scoring.replay(case, logged)
    if isinstance(now, str):
        verdict.notes.append(f"{what} was not replayed: {now}")
        return
    what += f" is {then:.2f}, but replays as {now:.2f}"
    verdict.compare(abs(now - then) <= SCORE_TOLERANCE, what, software, log.SOFTWARE)


def _list_superseded(record: CaseRecord, verdict: Verification) -> None:
    """Name results by their entries alone, since a reason could give a finding away."""
    for result, is_last in standing.superseded_results(record):
        if is_last:
            kind = "score" if isinstance(result, Scoring) else "opinion"
            verdict.superseded.append(f"the {kind} in log entry {result.entry} is superseded")
