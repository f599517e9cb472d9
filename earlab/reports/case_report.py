"""A case's report: what was received, what was done, what was seen, and how much it weighs."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from earlab.core.errors import EarLabError, FileError
from earlab.core.files import write_atomically
from earlab.core.imaging.video import clock
from earlab.core.progress import Progress, Step
from earlab.reports import findings
from earlab.reports.pdf import Html, Pages, fonts, table, tag, text
from earlab.workspace.cases import log
from earlab.workspace.cases.record import CaseRecord, Exhibit
from earlab.workspace.cases.verify import Verification
from earlab.workspace.cases.worksheet import CONCLUSIONS

if TYPE_CHECKING:
    from earlab.workspace.cases.case import Case

_LIMITS = (
    "A conclusion is an examiner's opinion on the scale given. It is not an identification, and it "
    "is not derived from the likelihood ratio, nor the ratio from it.",
    "Worksheet rows are not independent, so they are neither counted nor multiplied.",
    "A likelihood ratio is not the probability that the people are the same. It holds for the "
    "population and the conditions stated, and does not allow for close relatives.",
    "Pictures were aligned by shift, rotation and uniform scale only, and enlarged by linear "
    "interpolation. No measurement is offered as evidence.",
    "The log shows that its entries were not changed after the hash at the foot of this page was "
    "printed. It cannot prove who sat at the computer, that its clock was right, or what happened "
    "to a file before it was received.",
    "This report claims no compliance with any standard or guideline.",
)
_NEW_PAGE = "h2 style='page-break-before: always'"


def write_report(case: "Case", path: Path, progress: Progress) -> None:
    """Write the PDF of a case that passes verification."""
    if path.suffix.lower() != ".pdf":
        raise FileError(path, "a report's name must end in .pdf")
    if path.resolve().is_relative_to(case.folder.parent):
        raise FileError(path, "this folder holds exhibits, and nothing else is written there")
    record, verdict = case.record, case.verify(progress=progress)
    if not verdict:
        raise EarLabError(
            f"no report is made of a case that fails verification. {verdict.summary()}"
        )
    if hidden := record.hidden_from(case.operator):
        raise EarLabError(
            f"the report shows another examiner's findings on {', '.join(hidden)}, and "
            f"{case.operator} has not concluded yet"
        )
    with fonts():
        pages = Pages()
        pages.add(*_opening(case, record), *_exhibits(record), *_searches(record))
        for done, (pair, comparisons) in enumerate((pairs := record.pairs()).items()):
            progress(Step("Drawing figures", done, len(pairs)))
            for order, (examiner, comparison) in enumerate(comparisons.items()):
                kind = "Verification" if order else "Examination"
                pages.add(tag(_NEW_PAGE, f"{kind} of {pair[0]} and {pair[1]}, by ", examiner))
                findings.add_comparison(pages, case, record, pair, examiner, comparison)
        compared = {(questioned, name) for questioned, _, name in record.comparisons}
        for (label, examiner), analysis in record.analyses.items():
            if (label, examiner) not in compared:
                pages.add(tag("h2", f"Description of {label}, by ", examiner))
                pages.add(table((30, 70), (), analysis.notes.items()))
        pages.add(tag(_NEW_PAGE, "Limits"), tag("ul", *(tag("li", limit) for limit in _LIMITS)))
        pages.add(*_integrity(verdict), tag("h2", "Log"), _log(record))
        data = pages.to_pdf(case.name, f"Log hash {record.head}", progress)
    write_atomically(path, data)


def _opening(case: "Case", record: CaseRecord) -> list[Html]:
    first, last = record.entries[0], record.entries[-1]
    now = datetime.now(UTC).isoformat(timespec="seconds")
    details = [
        ("Case", case.name),
        ("Request", record.about.get("request") or "None recorded"),
        ("Context received", record.about.get("context") or "None recorded"),
        ("Operators", "\n".join(dict.fromkeys(entry.operator for entry in record.entries))),
        ("Work done", f"{findings.when(first.time)} to {findings.when(last.time)}"),
        ("Report made", f"{findings.when(now)}, by {case.operator}"),
        (
            "Software",
            ", ".join(dict.fromkeys([*(e.software for e in record.entries), log.SOFTWARE])),
        ),
    ]
    parts = [
        tag("h1", "Ear comparison report"),
        table((22, 78), (), details),
        tag("h2", "Findings"),
    ]
    for (questioned, reference), comparisons in record.pairs().items():
        opinions = {
            name: c.conclusions[-1].level for name, c in comparisons.items() if c.conclusions
        }
        rows: list[tuple[str, object]] = [
            (name, tag("b", CONCLUSIONS[opinions[name]]) if name in opinions else "Not concluded")
            for name in comparisons
        ]
        if len(opinions) < 2:
            rows.append(("Verification", "Not verified by a second examiner."))
        else:
            verb = "agree" if len(set(opinions.values())) == 1 else "DIFFER"
            rows.append(("Verification", f"The examiners' conclusions {verb}."))
        if scorings := [scoring for c in comparisons.values() for scoring in c.scorings]:
            latest = max(scorings, key=lambda scoring: scoring.entry)
            rows.append(("Automatic comparison", "\n".join(latest.weight.sentences())))
        parts += [tag("h3", f"{questioned} compared with {reference}"), table((22, 78), (), rows)]
    if not record.comparisons:
        parts.append(tag("p", "No comparison has been made."))
    return parts + [
        tag("p", tag("b", "Disclosed by ", name, ": "), x) for name, x in record.disclosures
    ]


def _exhibits(record: CaseRecord) -> list[Html]:
    rows = [(each.label, each.role, _about(each)) for each in record.exhibits.values()]
    return [tag("h2", "Exhibits"), table((8, 14, 78), ("Label", "Role", "File"), rows)]


def _about(exhibit: Exhibit) -> Html:
    facts = [f"{exhibit.width}×{exhibit.height}", f"{exhibit.bytes:,} bytes"]
    if exhibit.is_clip:
        facts.append(f"{exhibit.frames:,} frames")
    if source := exhibit.source:
        facts.append(f"frame {source['index']} (from 0) of {source['exhibit']}")
        facts.append(
            f"timestamp {clock(source['time_s'])}" if source["time_s"] is not None else clock(None)
        )
        if source["pixel_aspect"] != source["stated_aspect"]:
            facts.append(f"pixel aspect {source['stated_aspect']:.4g} OVERRIDDEN")
        facts.append(f"pixel aspect {source['pixel_aspect']:.4g}; decoded by {exhibit.decoder}")
    note = f"\n{exhibit.note}" * bool(exhibit.note)
    details = tag("span class=muted", "\n", "; ".join(facts), "\n")
    return text(exhibit.name, note, details, tag("code", f"SHA-256 {exhibit.sha256}"))


def _searches(record: CaseRecord) -> list[Html]:
    parts = [tag("h2", "Searches")]
    if not record.searches:
        return [*parts, tag("p", "No gallery search is recorded in this case.")]
    rows = []
    for entry, search in record.searches.items():
        outcome = "Not reviewed blind."
        if choice := search.get("choice"):
            outcome = f"Blind review chose {choice['subject']} ({choice['exhibit']}), "
            outcome += f"who was at rank {choice['rank']}."
        elif "choice" in search:
            outcome = f"Blind review chose none of the {len(search['candidates'])} candidates."
        rows.append(
            (entry, search["exhibit"], f"{search['gallery_size']:,}", search["operator"], outcome)
        )
    warning = (
        "A candidate from a search is the most alike of many, whereas a likelihood ratio supposes "
        "one stranger chosen at random. The larger the gallery, the likelier a close stranger."
    )
    head = ("Entry", "Exhibit", "People", "By", "Outcome")
    return [*parts, table((8, 10, 10, 22, 50), head, rows), tag("p class=muted", warning)]


def _integrity(verdict: Verification) -> list[Html]:
    notes = (tag("p", f"Note: {note}.") for note in verdict.notes)
    how = (
        "To check a copy of the case against this report, run ",
        tag("code", "earlab verify WORKSPACE --head HASH"),
        " with the hash at the foot of this page.",
    )
    return [tag("h2", "Integrity"), tag("p", verdict.summary()), *notes, tag("p", *how)]


def _log(record: CaseRecord) -> Html:
    rows = (
        (
            entry.number,
            findings.when(entry.time),
            entry.operator,
            text(tag("b", entry.action), " ", _plain(json.loads(entry.details))),
            entry.hash[:10],
        )
        for entry in record.entries
    )
    return table((5, 19, 14, 51, 11), ("No.", "Time", "Operator", "Step", "Hash"), rows, "small")


def _plain(value: Any, nested: bool = False) -> str:
    """Return a step's details as words, without the curves that the figures show."""
    if isinstance(value, dict):
        shown = (pair for pair in value.items() if pair[1] != "" and pair[0] != "cell")
        words = "; ".join(f"{key}: {_plain(item, True)}" for key, item in shown)
    elif isinstance(value, list):
        words = ", ".join(_plain(item, True) for item in value if item != "")
    elif value is None:
        return "none"
    else:
        return f"{value:.6g}" if isinstance(value, float) else str(value)
    return f"({words})" if nested else words
