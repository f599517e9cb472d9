import hashlib
import io
import json
import zipfile
from dataclasses import replace

import pytest

from earlab.core.enhance import Enhancement
from earlab.core.errors import EarLabError, FileError
from earlab.core.files import shipped
from earlab.workspace import Workspace
from earlab.workspace.cases import Annotation, standing

PAIR = ("P1", "S1")


@pytest.fixture
def other(tmp_path):
    with Workspace(tmp_path / "other") as workspace:
        yield workspace


@pytest.fixture
def file(tmp_path):
    return tmp_path / "case.earcase"


def contents(workspace):
    files = (path for path in workspace.folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files}


def repack(path, change):
    """Change a bundle's members, and seal it again."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.comment = bytes(64)
        for name, data in members.items():
            archive.writestr(name, data)
    body = packed.getvalue()[:-64]
    path.write_bytes(body + hashlib.sha256(body).hexdigest().encode())


def test_a_case_travels_alone_and_replays_with_its_own_matcher(worked, people, other, file):
    case, matcher = worked.case, worked.case.workspace.matcher()
    case.workspace.models.adopt("matcher", replace(matcher, cohort=matcher.cohort[::2]))
    worked.score()
    export = case.export(file)
    assert "own matcher" in " ".join(export.contents) and b"Anna Berg" not in file.read_bytes()
    imported = other.cases.import_case(file)
    assert (imported.kind, other.cases.names()) == ("new", ["2041"])
    (verdict,) = other.cases.verify(export.head)
    assert verdict and (verdict.head, verdict.replayed, verdict.notes) == (case.record.head, 4, [])
    assert other.matcher().id == matcher.id


def test_the_population_goes_along_is_announced_and_is_not_adopted(workspace, other, file, opine):
    case = workspace.cases.sample("First")
    case.add(shipped("sample_data") / "probes" / "probe-3.jpg", "questioned", person="P1")
    opine(case, "S1", 2).score()
    assert "the names and ear pictures of 36 other people" in " ".join(case.export(file).contents)
    copy = other.cases.import_case(file, "First").case
    before = contents(other)
    with Workspace(other.folder, read_only=True) as reading:
        (verdict,) = reading.cases.verify()
    assert verdict and verdict.notes == [] and contents(other) == before
    assert workspace.populations.current_id() is other.populations.current_id() is None
    assert standing.current_scoring(copy.record, PAIR, "First")


def test_later_work_continues_a_case_but_a_fork_or_a_namesake_is_refused(
    case, other, file, tmp_path
):
    case.export(file)
    copy = other.cases.import_case(file).case
    assert other.cases.import_case(file).kind == "unchanged"
    case.disclose("Later.")
    case.export(file, force=True)
    assert other.cases.import_case(file)[1:] == ("continued", 1)
    copy.disclose("Here.")
    case.disclose("There.")
    case.export(file, force=True)
    with pytest.raises(FileError, match="both added to"):
        other.cases.import_case(file)
    with (
        Workspace(tmp_path / "third") as third,
        pytest.raises(FileError, match="another case named"),
    ):
        third.cases.create("2041")
        third.cases.import_case(file)


def test_a_damaged_file_is_refused_wherever_the_damage_is(people, other, file):
    people.export(file)
    whole, before = file.read_bytes(), contents(other)
    places = [*range(0, 60, 5), *range(60, len(whole), len(whole) // 20), *range(-400, 0, 21), -1]
    flipped = (whole[:at] + bytes([whole[at] ^ 1]) + whole[at:][1:] for at in places)
    for data in (*flipped, whole[:-1], whole[:5000], whole + b"\n", b"", b"PK\3\4"):
        file.write_bytes(data)
        with pytest.raises(FileError, match="nothing was changed"):
            other.cases.import_case(file)
    assert contents(other) == before


def edit_log(members, change):
    stored = json.loads(members["case.json"])
    change(stored)
    members["case.json"] = json.dumps(stored)


ALTERATIONS = {
    "does not match its hash": lambda x: edit_log(x, lambda y: y["log"][2].update(operator="Eve")),
    "has been removed": lambda x: edit_log(x, lambda y: y["log"].pop(3)),
    "newer EarLab": lambda x: edit_log(x, lambda y: y.update(format=9)),
    "it is damaged": lambda x: edit_log(x, lambda y: y.update(log=[])),
    "has changed since": lambda x: x.update({list(x)[1]: x[list(x)[2]]}),
    "not those that its log names": lambda x: x.pop(list(x)[1]),
    "EarLab did not write": lambda x: x.update({"exhibits/../../notes.txt": b"words"}),
    "not a|damaged": lambda x: x.update({f"populations/{'0' * 64}.zip": b"words"}),
}


@pytest.mark.parametrize("cause", ALTERATIONS)
def test_an_altered_file_is_refused_even_if_it_was_sealed_again(people, other, file, cause):
    people.export(file)
    repack(file, ALTERATIONS[cause])
    before = contents(other)
    with pytest.raises(EarLabError, match=cause):
        other.cases.import_case(file)
    assert contents(other) == before


@pytest.fixture
def verifier(people, other, file, opine):
    """The blind copy in the second examiner's workspace, after the first has concluded."""
    people.annotate("Q1", [Annotation("point", ((420, 400),), "Lobe", "A telling crease")])
    opine(people, "S1", 2, "A telling lobe.").score()
    people.export(file, blind=True)
    return other.cases.import_case(file, "Second").case


def test_a_blind_copy_holds_no_finding_or_context(verifier, people, file):
    with zipfile.ZipFile(file) as archive:
        log = archive.read("case.json").decode()
    for secret in ("telling", "confessed", "Anna", "R03", "B-7", "till", "visitor", "weight", "+2"):
        assert secret not in log
    assert verifier.verify() and verifier.record.pairs() == people.record.pairs()
    with pytest.raises(EarLabError, match="verifier's copy"):
        verifier.withdraw("R1", "I dislike it.")


def test_the_verifiers_work_merges_back_once_and_counts_as_blind(verifier, people, file, opine):
    examination = opine(verifier, "S1", 1)
    verifier.enhance("Q1", Enhancement(grey=True))
    examination.remove_figure(examination.add_figure("A slip."))
    examination.add_figure("Mine.")
    verifier.export(file, force=True)
    people.disclose("Meanwhile.")
    assert people.workspace.cases.import_case(file, "First")[1:] == ("merged", 8)
    assert people.workspace.cases.import_case(file, "First").kind == "unchanged"
    outcome = standing.outcome(people.record, PAIR)
    assert outcome.blind and {x: y.level for x, y in outcome.opinions.items()} == {
        "First": "+2",
        "Second": "+1",
    }
    assert [figure.caption for figure in people.record.figures.values()] == ["Mine."]
    assert people.verify() and people.workspace.cases.names() == ["2042"]


def test_a_check_of_exhibits_that_have_since_changed_comes_back_superseded(
    verifier, people, file, opine
):
    opine(verifier, "S1", 2)
    verifier.export(file, force=True)
    people.withdraw("R2", "Misfiled.")
    opine(people, "S1", 2)
    people.workspace.cases.import_case(file)
    assert list(standing.outcome(people.record, PAIR).opinions) == ["First"]


def test_the_first_examiner_cannot_be_their_own_verifier(verifier, people, other, file, opine):
    opine(other.cases.open("2042", "first"), "S1", 3)
    verifier.export(file, force=True)
    head = people.record.head
    with pytest.raises(EarLabError, match="no independent check"):
        people.workspace.cases.import_case(file)
    assert people.record.head == head
