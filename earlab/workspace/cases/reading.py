"""Turning log entries into a `CaseRecord`. Entries are never rewritten, so old ones read too."""

import json
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import fields, replace
from typing import Any, NamedTuple

from earlab.core.align import Mark, Pairing
from earlab.core.enhance import Enhancement
from earlab.core.errors import EarLabError
from earlab.core.geometry import Box, Ear
from earlab.core.likelihood.result import LikelihoodRatio
from earlab.core.names import same_name
from earlab.workspace.cases.annotations import Annotation, cover_hash, covers_of
from earlab.workspace.cases.exhibits import CasePerson, Custody, Exhibit
from earlab.workspace.cases.findings import (
    Comparison,
    Conclusion,
    Enhancing,
    Figure,
    Inputs,
    Pair,
    PictureInput,
    Reconciliation,
    Scoring,
    ScoringModels,
    WorksheetRow,
)
from earlab.workspace.cases.log import LogEntry
from earlab.workspace.cases.record import CaseRecord
from earlab.workspace.cases.views import View
from earlab.workspace.cases.worksheet import NOT_VISIBLE, conclusion_level

_SAW_SCORE_IN_0_1_0 = (
    "its score against Q1 were seen before the case was opened.",
    "which shows names and scores, before the blind review.",
)
"""How that version's window disclosed it."""


class _Entry(NamedTuple):
    """An entry with its details parsed. A verifier's merged entry has the time of their own log."""

    number: int
    time: str
    operator: str
    details: dict[str, Any]

    @property
    def pair(self) -> Pair:
        return self.details["questioned"], self.details["reference"]


def read_record(entries: Iterable[LogEntry], earlier: CaseRecord | None = None) -> CaseRecord:
    """Apply entries in order, to a new record or to a copy of an `earlier` one.

    An action that this version does not know changes nothing.
    """
    record = CaseRecord()
    if earlier:
        record = CaseRecord(**{x.name: copy(getattr(earlier, x.name)) for x in fields(earlier)})
    for entry in entries:
        try:
            _apply(record, entry)
        except (
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            RecursionError,
            EarLabError,
        ) as error:
            raise EarLabError(f"log entry {entry.number} is damaged: run earlab verify") from error
    return record


def _apply(record: CaseRecord, logged: LogEntry) -> None:
    details, time = json.loads(logged.details), logged.time
    if merged := details.pop("merged", None):
        time = merged["time"]
        record.merged[merged["hash"]] = logged.number
        record.remote_examiners.add(logged.operator)
    record.entries.append(logged)
    record.operators[logged.operator] = None
    if logged.action in FINDINGS:
        record.last_finding[logged.operator] = logged.number
        record.reveals_logged &= logged.software != "EarLab 0.1.0"
    if read := ACTIONS.get(logged.action):
        read(record, _Entry(logged.number, time, logged.operator, details))


def _nothing(record: CaseRecord, entry: _Entry) -> None:
    """Read an entry that is only there for the log's reader."""


def _about(record: CaseRecord, entry: _Entry) -> None:
    record.about |= entry.details


def _person(record: CaseRecord, entry: _Entry) -> None:
    record.people[entry.details["label"]] = CasePerson(**entry.details)


def _exhibit(record: CaseRecord, entry: _Entry) -> None:
    facts = dict(entry.details)
    custody = Custody(**facts.pop("custody", {"note": facts.pop("note", "")}))
    found = tuple(Ear(**ear) for ear in facts.pop("ears_found", ()))
    record.exhibits[facts["label"]] = Exhibit(**facts, custody=custody, ears_found=found)


def _change_exhibit(record: CaseRecord, label: str, **changes: Any) -> None:
    record.exhibits[label] = replace(record.exhibits[label], **changes)


def _mark_ear(record: CaseRecord, entry: _Entry) -> None:
    details = entry.details
    basis = details.get("basis") or ("located" if details["locator"] else "ellipse")
    _change_exhibit(record, details["exhibit"], ear=Ear(**details["ear"]), ear_basis=basis)


def _custody(record: CaseRecord, entry: _Entry) -> None:
    _change_exhibit(record, entry.details["exhibit"], custody=Custody(**entry.details["custody"]))


def _assign(record: CaseRecord, entry: _Entry) -> None:
    _change_exhibit(record, entry.details["exhibit"], person=entry.details["person"])


def _withdraw(record: CaseRecord, entry: _Entry) -> None:
    label = entry.details["exhibit"]
    _change_exhibit(record, label, withdrawn=entry.details["reason"])
    for exhibit in list(record.exhibits.values()):
        if exhibit.parent == label and exhibit.withdrawn is None:
            _change_exhibit(record, exhibit.label, withdrawn=f"Its clip, {label}, was withdrawn.")


def _population(record: CaseRecord, entry: _Entry) -> None:
    record.population, record.population_chosen = entry.details["population"], entry.number


def _disclose(record: CaseRecord, entry: _Entry) -> None:
    record.disclosures.append((entry.operator, entry.details["text"]))
    if entry.details.get("saw_score") or entry.details["text"].endswith(_SAW_SCORE_IN_0_1_0):
        record.saw_score.add(entry.operator)


def _search(record: CaseRecord, entry: _Entry) -> None:
    record.searches[entry.number] = entry.details | {"operator": entry.operator}


def _review(record: CaseRecord, entry: _Entry) -> None:
    number = entry.details["search"]
    record.searches[number] = record.searches[number] | {"choice": entry.details["choice"]}


def _describe(record: CaseRecord, entry: _Entry) -> None:
    side = entry.details.get("questioned") or entry.details["reference"]
    analysis, feature = record.analysis(side, entry.operator), entry.details["feature"]
    notes = {**analysis.notes, feature: entry.details["text"]}
    late = analysis.late | {feature} if analysis.locked else analysis.late
    record.analyses[side, entry.operator] = replace(analysis, notes=notes, late=late)


def _lock(record: CaseRecord, entry: _Entry) -> None:
    side = entry.details["questioned"]
    analysis = record.analysis(side, entry.operator)
    unseen = (row for row, text in analysis.notes.items() if same_name(text, NOT_VISIBLE))
    record.analyses[side, entry.operator] = replace(
        analysis,
        locked=entry.time,
        locked_empty=not any(analysis.notes.values()),
        locked_unseen=frozenset(unseen),
    )


def _annotate(record: CaseRecord, entry: _Entry) -> None:
    annotations = tuple(map(Annotation.from_json, entry.details["annotations"]))
    record.annotations[entry.details["exhibit"], entry.operator] = annotations
    if key := cover_hash(outlines := covers_of(annotations)):
        record.covers[key] = outlines


def _enhance(record: CaseRecord, entry: _Entry) -> None:
    details, key = entry.details, (entry.details["exhibit"], entry.operator)
    record.enhancements.pop(key, None)
    if enhancement := Enhancement.from_json(details["settings"]):
        made = Enhancing(enhancement, details["pixels"], details["library"], key[0], entry.number)
        record.enhancements[key] = made
        record.enhancings.append(made)


def _work(record: CaseRecord, entry: _Entry) -> Comparison:
    return record.comparison(entry.pair, entry.operator)


def _change_work(record: CaseRecord, entry: _Entry, **changes: Any) -> None:
    for side in entry.pair:
        record.role_of(side)
    record.comparisons[*entry.pair, entry.operator] = replace(_work(record, entry), **changes)


def _compare(record: CaseRecord, entry: _Entry) -> None:
    work, details, feature = _work(record, entry), entry.details, entry.details["feature"]
    cited = tuple(details.get("exhibits", ()))
    row = WorksheetRow(details["outcome"], details["text"], details["note"], cited)
    late = work.late | {feature} if work.conclusions else work.late
    _change_work(record, entry, rows={**work.rows, feature: row}, late=late)


def _change_pairing(record: CaseRecord, entry: _Entry, **changes: Any) -> None:
    first, second = entry.details.get("pictures", entry.pair)
    pairings = dict(_work(record, entry).pairings)
    pairings[first, second] = pairings.get((first, second), Pairing())._replace(**changes)
    _change_work(record, entry, pairings=pairings)


def _mark_up(record: CaseRecord, entry: _Entry) -> None:
    marks = (Mark(tuple(q), tuple(r), *words) for q, r, *words in entry.details["marks"])
    _change_pairing(record, entry, marks=tuple(marks))


def _align(record: CaseRecord, entry: _Entry) -> None:
    details = entry.details
    _change_pairing(record, entry, mirror=details["mirror"], by_marks=details["by_marks"])


def _draft(record: CaseRecord, entry: _Entry) -> None:
    conclusions, reasons = _work(record, entry).conclusions, entry.details["reasons"]
    recorded = conclusions[-1].reasons if conclusions else ""
    _change_work(record, entry, draft=None if reasons == recorded else reasons)


def _inputs(record: CaseRecord, entry: _Entry) -> Inputs:
    """Return the inputs that an entry names. Those of 0.1.0 are what the case then held."""
    if "inputs" in entry.details:
        named = entry.details["inputs"].items()
        return {record.exhibit(label).label: PictureInput.from_json(x) for label, x in named}
    inputs = dict(record.inputs(entry.pair, entry.operator))
    for label, ear in zip(entry.pair, entry.details.get("ears", ()), strict=False):
        inputs[label] = inputs[label]._replace(ear=Ear(**ear))
    return inputs


def _conclude(record: CaseRecord, entry: _Entry) -> None:
    inputs = _inputs(record, entry)
    opinion = Conclusion(
        conclusion_level(entry.details["level"]),
        entry.details["reasons"],
        entry.time,
        after_score=_has_seen_a_score(record, entry.operator, inputs),
        after_findings=entry.operator in record.last_reveal,
        inputs=inputs,
        entry=entry.number,
    )
    conclusions = (*_work(record, entry).conclusions, opinion)
    _change_work(record, entry, conclusions=conclusions, draft=None)


def _has_seen_a_score(record: CaseRecord, examiner: str, inputs: Inputs) -> bool:
    """Say whether an examiner was shown a score that shares a picture on each side with these."""
    if examiner in record.saw_score:
        return True
    for (*_, author), work in record.comparisons.items():
        for scoring in work.scorings:
            shown = author == examiner or scoring.entry < record.last_reveal.get(examiner, 0)
            shared = {record.role_of(label) for label in scoring.inputs if label in inputs}
            if shown and len(shared) == 2:
                return True
    return False


def _score(record: CaseRecord, entry: _Entry) -> None:
    details = entry.details
    ratio = LikelihoodRatio.from_json(details["weight"])
    record.models = ScoringModels(
        details["matcher"], ratio.calibration_id, details.get("population")
    )
    scoring = Scoring(
        ratio,
        _inputs(record, entry),
        details.get("ratings", record.ratings(entry.pair, entry.operator)),
        record.models,
        entry.number,
    )
    _change_work(record, entry, scorings=(*_work(record, entry).scorings, scoring))


def _figure(record: CaseRecord, entry: _Entry) -> None:
    details, examiner, inputs = entry.details, entry.operator, _inputs(record, entry)
    crops = tuple(Box(*crop) for crop in details["view"]["crops"])
    shown = tuple(inputs)
    pairings = _work(record, entry).pairings
    record.figures[entry.number] = Figure(
        entry.pair,
        examiner,
        details["caption"],
        View(**details["view"] | {"crops": crops}),
        inputs,
        pairings.get((shown[0], shown[-1]), Pairing()),
        {label: record.annotations.get((label, examiner), ()) for label in shown},
        {
            x: record.enhancements[x, examiner]
            for x in shown
            if (x, examiner) in record.enhancements
        },
        entry.number,
    )


def _remove_figure(record: CaseRecord, entry: _Entry) -> None:
    record.figures.pop(entry.details["figure"], None)


def _reveal(record: CaseRecord, entry: _Entry) -> None:
    record.last_reveal[entry.operator] = entry.number


def _reconcile(record: CaseRecord, entry: _Entry) -> None:
    details = entry.details
    level = details["level"] and conclusion_level(details["level"])
    record.reconciliations[entry.pair] = Reconciliation(
        level, details["reasons"], entry.operator, entry.time, tuple(details["opinions"])
    )


def _send(record: CaseRecord, entry: _Entry) -> None:
    record.sent.add(entry.details["head"])


_Reader = Callable[[CaseRecord, _Entry], None]

FINDINGS: dict[str, _Reader] = {
    "describe": _describe,
    "lock": _lock,
    "annotate": _annotate,
    "compare": _compare,
    "mark up": _mark_up,
    "align": _align,
    "draft": _draft,
    "conclude": _conclude,
    "score": _score,
    "figure": _figure,
    "remove figure": _remove_figure,
}
"""The actions that one examiner's work is made of, which a blind check must not see."""

ACTIONS: dict[str, _Reader] = FINDINGS | {
    "open": _about,
    "amend": _about,
    "person": _person,
    "receive": _exhibit,
    "take frame": _exhibit,
    "average": _exhibit,
    "mark ear": _mark_ear,
    "custody": _custody,
    "assign": _assign,
    "withdraw": _withdraw,
    "scan": _nothing,
    "enhance": _enhance,
    "population": _population,
    "disclose": _disclose,
    "search": _search,
    "review": _review,
    "reveal": _reveal,
    "reconcile": _reconcile,
    "send": _send,
    "merge": _nothing,
}
"""Every action that may be logged."""

VERIFIERS_ACTIONS = (FINDINGS.keys() - {"score"}) | {"scan", "enhance", "disclose", "reveal"}
"""Those that a verifier's copy takes, and that merge back from it."""
