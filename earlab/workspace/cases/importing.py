"""Taking in a case's file: as a new case, as later work on one, or as a verifier's findings."""

import json
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from earlab.core.errors import EarLabError, FileError
from earlab.core.files import open_atomically, partial_file
from earlab.core.likelihood.population import Population
from earlab.core.match import load_matcher
from earlab.core.names import same_name
from earlab.core.progress import Progress, Step
from earlab.workspace.cases import files, log, scoring
from earlab.workspace.cases.bundle import Bundle
from earlab.workspace.cases.case import Case
from earlab.workspace.cases.reading import VERIFIERS_ACTIONS

if TYPE_CHECKING:
    from earlab.workspace.cases.cases import Cases


class Import(NamedTuple):
    """What an import did to which case, and how many log `entries` it brought."""

    case: Case
    kind: Literal["new", "continued", "merged", "unchanged"]
    entries: int

    def summary(self) -> str:
        """Return it in one sentence."""
        name, count = self.case.name, f"{self.entries:,} log entries"
        return {
            "new": f"Imported {name}, with {count}.",
            "continued": f"Brought {name} up to date, with {count} more.",
            "merged": f"Merged the verifier's {count} into {name}.",
            "unchanged": f"{name} already holds all that this file does.",
        }[self.kind]


def import_bundle(cases: "Cases", bundle: Bundle, operator: str, progress: Progress) -> Import:
    """Take in a checked file, in one transaction."""
    record, store = bundle.record, cases.workspace.store
    hashes = {entry.hash for entry in record.entries}
    for name in cases.names() if record.is_blind_copy else ():
        sent = set[str]()
        with suppress(EarLabError):  # Another case's damaged log is for `verify` to report.
            sent = cases.open(name).record.sent
        if sent & hashes:
            return _merge(cases.open(name, operator), bundle)
    _continued(cases, bundle, operator)  # A refusal comes before any copying.
    with ExitStack() as cleanup:
        staged = _stage(cases, bundle, cleanup, progress)
        populations = _read_populations(bundle)
        with store.transaction() as db:
            case = _continued(cases, bundle, operator)
            known = len(case.record.entries) if case else 0
            if case and known >= len(record.entries):
                return Import(case, "unchanged", 0)
            if not case:
                db.execute("INSERT INTO cases (name, head) VALUES (?, '')", [record.about["name"]])
                case = cases.open(record.about["name"], operator)
            log.store_entries(store, case.id, record.entries[known:])
            for member, copy in staged.items():
                folder = case.folder if member.startswith("exhibits/") else copy.parent / "models"
                files.keep(copy, folder / Path(member).name)
            for population in populations:
                cases.workspace.populations.keep(population)
    return Import(case, "continued" if known else "new", len(record.entries) - known)


def _continued(cases: "Cases", bundle: Bundle, operator: str) -> Case | None:
    """Return the case that the file is another state of, or None if it is new here."""
    theirs = bundle.record
    if (name := cases.find(theirs.about["name"])) is None:
        return None
    case = cases.open(name, operator)
    if case.record.origin != theirs.origin:
        cause = f"this workspace has another case named {name!r}: import it into a new workspace"
        raise FileError(bundle.path, cause)
    for own, other in zip(case.record.entries, theirs.entries, strict=False):
        if own.hash != other.hash:
            raise FileError(
                bundle.path,
                f"its log and that of {name!r} here were both added to after entry "
                f"{own.number - 1}: import it into a new workspace. A verifier's work merges back "
                "only from a blind copy",
            )
    return case


def _stage(
    cases: "Cases", bundle: Bundle, cleanup: ExitStack, progress: Progress
) -> dict[str, Path]:
    """Copy the exhibits and the matchers to temporary names in the workspace, by member."""
    members, staged = bundle.members("exhibits") + bundle.members("models"), {}
    for done, member in enumerate(members):
        progress(Step("Copying the case", done, len(members)))
        staged[member] = copy = partial_file(cases.workspace.folder)
        cleanup.callback(copy.unlink, missing_ok=True)
        with bundle.archive.open(member) as source, open_atomically(copy) as target:
            shutil.copyfileobj(source, target)
        if member.startswith("models/"):
            true_name = scoring.matcher_file(cases.workspace, load_matcher(copy).id).name
            if Path(member).name != true_name:
                raise FileError(bundle.path, f"refused, as {member} was altered")
    return staged


def _read_populations(bundle: Bundle) -> list[Population]:
    populations = []
    for member in bundle.members("populations"):
        populations.append(Population.from_bytes(bundle.archive.read(member)))
        if populations[-1].id != Path(member).stem:
            raise FileError(bundle.path, f"refused, as {member} was altered")
    return populations


def _merge(case: Case, bundle: Bundle) -> Import:
    """Add a verifier's entries under their own name, each with the time and hash that it had."""
    store, theirs = case.workspace.store, bundle.record
    with store.transaction():
        record = case.record
        sent = next(entry.number for entry in theirs.entries if entry.hash in record.sent)
        work = [entry for entry in theirs.entries[sent:] if entry.hash not in record.merged]
        if not work:
            return Import(case, "unchanged", 0)
        examiners = list(dict.fromkeys(entry.operator for entry in work))
        _check_verifiers(case, bundle, work)
        case.log("merge", examiners=examiners, head=theirs.head, entries=len(work))
        verifiers = {x: Case(case.workspace, case.id, case.name, x) for x in examiners}
        for entry in work:
            details = json.loads(entry.details)
            if entry.action == "remove figure":
                figure = theirs.entries[details["figure"] - 1]
                details["figure"] = verifiers[entry.operator].record.merged.get(figure.hash)
            origin = {"hash": entry.hash, "time": entry.time, "software": entry.software}
            verifiers[entry.operator].log(entry.action, **details | {"merged": origin})
    return Import(case, "merged", len(work))


def _check_verifiers(case: Case, bundle: Bundle, work: list[log.LogEntry]) -> None:
    record = case.record
    local = record.last_finding.keys() - record.remote_examiners
    for entry in work:
        if entry.action not in VERIFIERS_ACTIONS:
            cause = f"refused, as log entry {entry.number} ({entry.action}) is no verifier's step"
            raise FileError(bundle.path, cause)
        if any(same_name(entry.operator, name) for name in local):
            raise EarLabError(
                f"{entry.operator} already has findings in {case.name}, so the work in this copy "
                "is no independent check: the verifier must work under their own name"
            )
