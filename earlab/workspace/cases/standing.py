"""Where a case stands: which results are current, who has seen what, and whether a check holds.

The window, the report and `verify` all ask here. Every answer follows from the log alone.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from earlab.core.geometry import Ear
from earlab.core.names import name_key, same_name
from earlab.workspace.cases.findings import (
    Conclusion,
    Figure,
    Inputs,
    Pair,
    Reconciliation,
    Scoring,
)
from earlab.workspace.cases.record import CaseRecord
from earlab.workspace.cases.worksheet import CLOSED, NOT_VISIBLE


def superseded(
    record: CaseRecord, pair: Pair, examiner: str, result: Conclusion | Scoring | Figure
) -> str | None:
    """Return why one of an examiner's results no longer holds, or None if it is current."""
    if isinstance(result, Figure):  # It keeps its own masks, and shows only some of the pictures.
        now = record.inputs(pair, examiner)
        masked = {x: now[x]._replace(cover=y.cover) for x, y in result.inputs.items() if x in now}
        return _changed_input(record, result.inputs, masked)
    work = record.comparison(pair, examiner)
    if changed := _changed_input(record, result.inputs, record.inputs(pair, examiner)):
        return changed
    if isinstance(result, Conclusion):
        return None if result.entry == work.conclusions[-1].entry else "it was revised"
    if result.ratings != record.ratings(pair, examiner):
        return "the occlusion or the suitability was rated anew"
    if result.ratio.log10_lr is not None and (bar := bar_to_ratio(record, pair, examiner)):
        return bar
    if result.entry < record.population_chosen and result.models.population != record.population:
        return "another population was chosen"
    if result.models != record.models:
        return "a later score in this case used another matcher, calibration or population"
    return None if result.entry == work.scorings[-1].entry else "it was worked out again"


def superseded_results(record: CaseRecord) -> Iterator[tuple[Conclusion | Scoring, bool]]:
    """Yield every superseded opinion and score, and whether no later one has taken its place."""
    for (questioned, reference, examiner), work in record.comparisons.items():
        series: list[Sequence[Conclusion | Scoring]] = [work.conclusions, work.scorings]
        for results in series:
            for result in results:
                if superseded(record, (questioned, reference), examiner, result):
                    yield result, result is results[-1]


def current_opinion(record: CaseRecord, pair: Pair, examiner: str) -> Conclusion | None:
    """Return an examiner's opinion on a pair, unless there is none or it is superseded."""
    for opinion in record.comparison(pair, examiner).conclusions[-1:]:
        if not superseded(record, pair, examiner, opinion):
            return opinion
    return None


def current_scoring(record: CaseRecord, pair: Pair, examiner: str) -> Scoring | None:
    """Return an examiner's score of a pair, unless there is none or it is superseded."""
    for scoring in record.comparison(pair, examiner).scorings[-1:]:
        if not superseded(record, pair, examiner, scoring):
            return scoring
    return None


def may_score(record: CaseRecord, pair: Pair, examiner: str) -> bool:
    """Say whether an examiner may see a score: their opinion is current, or they have seen one."""
    seen = record.comparison(pair, examiner).scorings
    return bool(seen or current_opinion(record, pair, examiner))


def bar_to_ratio(record: CaseRecord, pair: Pair, examiner: str) -> str | None:
    """Return what in an examiner's findings rules a likelihood ratio out, if anything does."""
    for side, ratings in record.ratings(pair, examiner).items():
        for row, text in ratings.items():
            if name_key(text) not in CLOSED[row]:  # EarLab 0.1.0 took any words.
                choices = ", ".join(CLOSED[row])
                return f"the {row.lower()} of {side} is given as {text!r}: choose from {choices}"
        if same_name(ratings.get("Occlusion", ""), "heavy"):
            return f"the examiner found the ear of {side} heavily occluded"
        if same_name(ratings.get("Suitability", ""), "unsuitable"):
            return f"the examiner found the pictures of {side} unsuitable"
    conclusions = record.comparison(pair, examiner).conclusions
    if conclusions and conclusions[-1].level == "unsuitable":
        return "the examiner concluded that the pictures are unsuitable for comparison"
    return None


def gaps(record: CaseRecord, pair: Pair, examiner: str, reasons: str) -> list[str]:
    """Return what a reader would miss or query in an opinion that is given with these reasons."""
    analysis, rows = record.analysis(pair[0], examiner), record.comparison(pair, examiner).rows
    found = []
    if analysis.locked_empty:
        found.append("The questioned ear was not described before references could be seen.")
    if not any(row.outcome for row in rows.values()):
        found.append("No worksheet row was compared.")
    if not reasons.strip():
        found.append("No reasons are given.")
    for feature, row in rows.items():
        hidden = feature in analysis.locked_unseen or any(
            same_name(words, NOT_VISIBLE)
            for words in (analysis.notes.get(feature, ""), row.reference)
        )
        if hidden and row.outcome not in ("", NOT_VISIBLE):
            found.append(f"{feature} is marked {row.outcome}, but was described as not visible.")
    return found


def unseen_findings(record: CaseRecord, operator: str) -> list[str]:
    """Return the other examiners who have findings that `operator` has not been shown."""
    seen_to = record.last_reveal.get(operator, 0)
    others = record.last_finding.items()
    return [name for name, entry in others if name != operator and entry > seen_to]


def unfinished(record: CaseRecord, examiner: str) -> list[str]:
    """Return the questioned sides that others have worked on, and that `examiner` is still at."""
    own = [(key[0], work) for key, work in record.comparisons.items() if key[2] == examiner]
    finished = {side for side, work in own if work.conclusions}
    finished -= {side for side, work in own if not work.conclusions}
    started = {side for side, name in record.analyses if name == examiner}
    shared = {side for side, name in record.analyses if name != examiner}
    return sorted(x for x in (started - finished) & shared if record.role_of(x) == "questioned")


class Outcome(NamedTuple):
    """What a comparison has come to.

    Attributes
    ----------
    opinions : dict
        The current opinions by examiner, the first examiner's first.
    doubts : list of str
        Why the check cannot be called blind.
    reconciliation : Reconciliation or None
        The talk over exactly these opinions.
    """

    opinions: dict[str, Conclusion]
    doubts: list[str]
    reconciliation: Reconciliation | None

    @property
    def verified(self) -> bool:
        """Whether a second examiner has a current opinion."""
        return len(set(map(name_key, self.opinions))) > 1

    @property
    def blind(self) -> bool:
        """Whether it was verified, and the log shows that each opinion was formed alone."""
        return self.verified and not self.doubts

    @property
    def differ(self) -> bool:
        """Whether the examiners chose different levels."""
        return len({opinion.level for opinion in self.opinions.values()}) > 1

    @property
    def level(self) -> str | None:
        """The one level to report: the level agreed, or None if there is no such level."""
        if self.differ:
            return self.reconciliation.level if self.reconciliation else None
        return next((opinion.level for opinion in self.opinions.values()), None)


def outcome(record: CaseRecord, pair: Pair) -> Outcome:
    """Return the current opinions on a pair, and what can be said of their independence."""
    opinions = {}
    for examiner in record.examiners(pair):
        if opinion := current_opinion(record, pair, examiner):
            opinions[examiner] = opinion
    doubts = []
    for order, (examiner, opinion) in enumerate(opinions.items()):
        if opinion.after_findings:
            doubts.append(f"{examiner} had seen another examiner's findings before concluding")
        elif opinion.after_score and order:
            doubts.append(f"{examiner} had seen a score before concluding")
    if not record.reveals_logged:
        doubts.append("EarLab 0.1.0, which this case was worked in, did not log who read a report")
    talk = record.reconciliations.get(pair)
    if talk and set(talk.opinions) != {opinion.entry for opinion in opinions.values()}:
        talk = None
    return Outcome(opinions, doubts, talk)


def _changed_input(record: CaseRecord, then: Inputs, now: Inputs) -> str | None:
    for label, before in then.items():
        if label not in now:
            withdrawn = record.exhibit(label).withdrawn is not None
            return f"{label} was {'withdrawn' if withdrawn else 'given to another person'}"
        if before.pixels != now[label].pixels:
            return f"{label} holds other pixels"
        if not same_ear(before.ear, now[label].ear):
            return f"the ellipse on {label} was changed"
        if before.cover != now[label].cover:
            return f"the mask on {label} was changed"
    return next((f"{label} was added" for label in now if label not in then), None)


def same_ear(first: Ear | None, second: Ear | None) -> bool:
    """Say whether two ears have one ellipse and one side, whatever a locator made of them."""
    if first is None or second is None:
        return first is second
    return first.values() == second.values() and first.side == second.side
