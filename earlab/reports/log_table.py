"""The log, as the report prints it: every entry, without drafts, curves or points."""

import json
import re
from typing import Any

from earlab.core.enhance import Enhancement
from earlab.reports.pdf import Pages, tag, text
from earlab.reports.source import ReportSource, when
from earlab.workspace.cases import standing
from earlab.workspace.cases.exhibits import ROLES
from earlab.workspace.cases.log import LogEntry

_BULKY = {"maps", "file", "ears_found", "ears", "id", "crops"}
_CHECKING = (
    "To check a copy of the case against this report, run “earlab verify WORKSPACE --head HASH” "
    "with the hash at the foot of this page. The log shows that its entries have not changed since "
    "then. It cannot prove who sat at the computer, that its clock was right, or what happened to "
    "a file before it was received."
)
_HASH = re.compile(r"[0-9a-f]{64}")


def add_log(pages: Pages, source: ReportSource) -> None:
    """Add the log with the result of its check, from the top of a page."""
    record, verdict = source.record, source.verdict
    superseded = {result.entry for result, _ in standing.superseded_results(record)}
    rows = []
    for entry in record.entries:
        action = tag("b", entry.action, " (SUPERSEDED)" if entry.number in superseded else "")
        step = text(action, " ", _plain(_printed(entry, entry.number in superseded)))
        rows.append((entry.number, when(entry.time)[:19], entry.operator, step, entry.hash[:8]))
    pages.new_page()
    words = "Times are UTC. Hashes are shortened; an export of the case holds every entry whole."
    notes = (tag("p", f"Note: {note}.") for note in verdict.notes)
    pages.add(tag("p class=part", "Log"), tag("p", verdict.summary()), *notes, tag("p", _CHECKING))
    lead = tag("p class='small muted'", words)
    head = ("No.", "Time", "Operator", "Step", "Hash")
    pages.add_table(lead, (5, 16, 12, 58, 9), head, rows, "tiny")


def _printed(entry: LogEntry, superseded: bool) -> dict[str, Any]:
    details: dict[str, Any] = json.loads(entry.details)
    match entry.action:
        case "draft":
            details["reasons"] = "a draft, which is not printed"
        case "score":
            result = details.pop("weight")
            kept = ("score",) if superseded else ("score", "log10_lr", "withheld")
            details |= {name: result[name] for name in kept if result[name] is not None}
        case "annotate":
            details["annotations"] = [[kind, *words] for kind, _, *words in details["annotations"]]
        case "enhance":
            details["settings"] = Enhancement.from_json(details["settings"]).describe() or None
    if sides := [details.pop(role) for role in ROLES if role in details]:
        details = {"of": " and ".join(sides), **details}
    if "inputs" in details:
        details["inputs"] = list(details["inputs"])
    if merged := details.pop("merged", None):
        details["merged from"] = when(merged["time"])[:19]
    return details


def _plain(value: Any, nested: bool = False) -> str:
    """Return a step's details as words."""
    if isinstance(value, dict):
        shown = ((k, x) for k, x in value.items() if x not in ("", None, {}) and k not in _BULKY)
        words = "; ".join(f"{key}: {_plain(item, True)}" for key, item in shown)
    elif isinstance(value, list):
        words = ", ".join(_plain(item, True) for item in value if item != "")
    elif isinstance(value, float):
        return f"{value:.6g}"
    else:
        return f"{value[:12]}…" if _HASH.fullmatch(str(value)) else str(value)
    return f"({words})" if nested else words
