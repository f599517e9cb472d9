"""What an examiner should do next. The advice gives away nothing of another's findings."""

from typing import Literal, NamedTuple

from earlab.workspace.cases import standing
from earlab.workspace.cases.findings import Pair
from earlab.workspace.cases.record import CaseRecord

Task = Literal[
    "add questioned",
    "take frame",
    "mark ear",
    "describe",
    "add reference",
    "conclude",
    "score",
    "verify",
    "return",
    "reveal",
    "reconcile",
    "report",
]


class NextStep(NamedTuple):
    """A task, the advice in a sentence, and the exhibit, the side or the pair that it is about."""

    task: Task
    advice: str
    about: tuple[str, ...] = ()


def next_step(record: CaseRecord, examiner: str) -> NextStep:
    """Return the first thing that is still to be done, from one examiner's point of view."""
    if not record.sides("questioned"):
        for clip in record.with_role("questioned"):
            if clip.is_clip and clip.withdrawn is None:
                advice = f"Find the person in {clip.label}, and take their best frames."
                return NextStep("take frame", advice, (clip.label,))
        return NextStep("add questioned", "Add the image or the clip in question.")
    pairs = [pair for pair in record.pairs() if all(map(record.pictures, pair))]
    for side in [pair[0] for pair in pairs] or record.sides("questioned"):
        if not record.analysis(side, examiner).locked:
            advice = f"Describe the ear of {record.title(side)}, and lock the description."
            return _ear_to_mark(record, side) or NextStep("describe", advice, (side,))
    if not pairs:
        return NextStep("add reference", "Add a suspect's photos, or search the gallery.")
    return _next_finding(record, examiner, pairs) or _next_check(record, examiner, pairs)


def state(record: CaseRecord) -> str:
    """Return how far a case has got, in a few words that hint at no finding."""
    pairs = [pair for pair in record.pairs() if all(map(record.pictures, pair))]
    outcomes = [standing.outcome(record, pair) for pair in pairs]
    if not record.last_finding:
        words = "Exhibits received" if record.exhibits else "Opened"
    elif not (outcomes and all(each.opinions for each in outcomes)):
        words = "In examination"
    elif all(each.verified for each in outcomes):
        words = "Checked by a second examiner"
    else:
        words = "Concluded" if record.is_blind_copy else "Awaiting verification"
    return f"Verifier's copy: {words.lower()}" if record.is_blind_copy else words


def _ear_to_mark(record: CaseRecord, side: str) -> NextStep | None:
    for exhibit in () if record.is_blind_copy else record.pictures(side):
        if not exhibit.ear:
            advice = f"No ear was found on {exhibit.label}: draw it, or withdraw the exhibit."
            if exhibit.ears_found:
                advice = f"{exhibit.label} shows more than one ear: click the one that is meant."
            return NextStep("mark ear", advice, (exhibit.label,))
    return None


def _next_finding(record: CaseRecord, examiner: str, pairs: list[Pair]) -> NextStep | None:
    """Return the examiner's next opinion. All come before any score, which could sway the rest."""
    for pair in pairs:
        if not standing.current_opinion(record, pair, examiner):
            advice = f"Compare {_both(record, pair)}, and record your opinion."
            for earlier in record.comparison(pair, examiner).conclusions[-1:]:
                why = standing.superseded(record, pair, examiner, earlier)
                advice = f"Record your opinion on {record.title(pair[1])} again: {why}."
            return _ear_to_mark(record, pair[1]) or NextStep("conclude", advice, pair)
    for pair in () if record.is_blind_copy else pairs:
        scored = any(standing.current_scoring(record, pair, x) for x in record.examiners(pair))
        marked = all(exhibit.ear for side in pair for exhibit in record.pictures(side))
        if marked and not scored:
            return NextStep("score", f"Work out the ratio for {_both(record, pair)}.", pair)
    return None


def _next_check(record: CaseRecord, examiner: str, pairs: list[Pair]) -> NextStep:
    if record.is_blind_copy:
        return NextStep("return", "Export this copy, and send it back to the first examiner.")
    outcomes = {pair: standing.outcome(record, pair) for pair in pairs}
    if not all(each.verified for each in outcomes.values()):
        advice = "Have a second examiner verify the case, here or from a blind copy."
        return NextStep("verify", advice)
    seen_to = record.last_reveal.get(examiner, 0)
    for pair, each in outcomes.items():
        others = (opinion for name, opinion in each.opinions.items() if name != examiner)
        if any(opinion.entry > seen_to for opinion in others):
            return NextStep("reveal", "The check is done. Look at both opinions.", pair)
    for pair, each in outcomes.items():
        if each.differ and not each.reconciliation:
            advice = f"The opinions on {record.title(pair[1])} differ: talk, and record the result."
            return NextStep("reconcile", advice, pair)
    return NextStep("report", "Write the report.")


def _both(record: CaseRecord, pair: Pair) -> str:
    return f"{pair[0]} with {record.title(pair[1])}"
