"""Exporting one case: whole, or as a copy from which a verifier can learn no finding."""

import secrets
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from earlab.core.errors import EarLabError
from earlab.core.match import shipped_matcher
from earlab.core.outputs import check_outputs, open_output
from earlab.core.progress import Progress
from earlab.core.wording import counted
from earlab.workspace.cases import log, scoring
from earlab.workspace.cases.bundle import write_bundle
from earlab.workspace.cases.exhibits import Exhibit
from earlab.workspace.cases.reading import read_record
from earlab.workspace.cases.record import CaseRecord
from earlab.workspace.cases.stored import StoredCase
from earlab.workspace.cases.verify import verify_case

BLIND_REQUEST = "Compare each questioned person with each suspect, and give your own opinion."


class Export(NamedTuple):
    """A file that was written: its log's last hash, and what it holds, in plain sentences."""

    head: str
    contents: list[str]


def export_case(
    case: StoredCase, path: Path, blind: bool, force: bool, progress: Progress
) -> Export:
    """Write a case that passes verification as one file."""
    check_outputs([path], force)
    if not (verdict := verify_case(case, progress)):
        raise EarLabError(f"a case that fails verification is not exported. {verdict.summary()}")
    record = _blind_copy(case) if blind else case.record
    members: dict[str, Path | bytes] = {
        f"exhibits/{exhibit.file}": case.path(label) for label, exhibit in record.exhibits.items()
    }
    exhibits = counted(len(record.exhibits), "exhibit")
    if blind:
        contents = [
            f"It holds {exhibits} with their ellipses. It holds no findings, scores, request, "
            "context, names of people or files, or notes. Each file is as it was received, with "
            "any names in its own metadata."
        ]
    else:
        contents = [f"It holds the whole log, with every finding, and {exhibits}."]
        if record.searches:
            contents.append("The log names the people whom its gallery searches returned.")
        contents += _add_models(case, record, members)
    with open_output(path, force) as file:
        write_bundle(file, record.entries, members, progress)
        if blind:
            case.log("send", head=record.head, exhibits=list(record.exhibits))
    return Export(record.head, contents)


def _add_models(
    case: StoredCase, record: CaseRecord, members: dict[str, Path | bytes]
) -> list[str]:
    """Add the matchers and the populations that the scores need, and say what they hold."""
    used = [each for work in record.comparisons.values() for each in work.scorings]
    contents = []
    for model_id in dict.fromkeys(each.models.matcher for each in used):
        if shipped_matcher(model_id):
            continue
        if (path := scoring.matcher_file(case.workspace, model_id)).is_file():
            members[f"models/{path.name}"] = path
            contents.append(
                f"It holds this workspace's own matcher {model_id}, which may keep templates of "
                "the ears that it learnt from."
            )
        else:
            contents.append(f"Matcher {model_id} is not here, so its scores will not replay.")
    populations = dict.fromkeys([record.population, *(each.ratio.population_id for each in used)])
    for population_id in filter(None, populations):
        if population := case.workspace.populations.get(population_id):
            members[f"populations/{population_id}.zip"] = population.data
            people = counted(len(population.subjects), "other person", "other people")
            contents.append(
                f"It holds the reference population {population_id[:16]}: the names and ear "
                f"pictures of {people}, from which their templates can be made. Scores cannot "
                "replay without it."
            )
        else:
            contents.append(
                f"Population {population_id[:16]} is not here, so its scores will not replay."
            )
    if not any(name.startswith("populations/") for name in members):
        contents.append("It holds no reference population, and nobody's templates.")
    return contents


def _blind_copy(case: StoredCase) -> CaseRecord:
    """Return a new log that gives the exhibits in use as they now are, and nothing else."""
    if case.record.is_blind_copy:
        raise EarLabError("this is already a verifier's copy: export it whole, to send it back")
    entries, operator = list[log.LogEntry](), case.operator
    for action, details in _blind_steps(case.name, case.record):
        previous = entries[-1].hash if entries else ""
        entries.append(log.new_entry(len(entries) + 1, previous, operator, action, details))
    return read_record(entries)


def _blind_steps(name: str, record: CaseRecord) -> Iterator[tuple[str, dict[str, Any]]]:
    pairs = [pair for pair in record.pairs() if all(map(record.pictures, pair))]
    if not pairs:
        raise EarLabError("there is nothing to verify: add a questioned picture and a reference")
    opening = {"name": name, "request": BLIND_REQUEST, "context": "", "id": secrets.token_hex(16)}
    yield "open", opening | {"blind": True, "pairs": pairs}
    for person in record.people.values():
        yield "person", {"label": person.label, "role": person.role}
    for exhibit in record.exhibits.values():
        if exhibit.withdrawn is None:
            yield "receive", _anonymous(exhibit)
            if exhibit.ear:
                marking = {"ear": asdict(exhibit.ear), "basis": exhibit.ear_basis, "locator": None}
                yield "mark ear", {"exhibit": exhibit.label, **marking}


def _anonymous(exhibit: Exhibit) -> dict[str, Any]:
    kept = "label role sha256 bytes file width height decoder pixels frames source video person"
    facts = {name: getattr(exhibit, name) for name in kept.split()}
    facts["name"] = exhibit.name if exhibit.source else exhibit.label + Path(exhibit.file).suffix
    facts["custody"] = {"captured": exhibit.custody.captured}  # An ear changes with age.
    if exhibit.stand_in:
        facts["stand_in"] = "A small stored copy of the ear, and not the photo itself"
    return facts
