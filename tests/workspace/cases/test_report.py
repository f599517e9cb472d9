import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from earlab.core.errors import EarLabError, FileError
from earlab.core.files import shipped
from earlab.workspace import Workspace
from earlab.workspace.cases import Annotation, Mark, ReportTemplate, View, read_template

DATA = shipped("sample_data")
TYPED = "<img src=x> &amp; <b>Ωμέγα</b> Привет"


def statement_of(pages):
    return pages[: next(n for n, page in enumerate(pages) if page.startswith("Technical appendix"))]


def test_the_report_holds_the_findings_and_prints_words_as_typed(worked, printed):
    case = worked.case
    worked.compare("Tragus", "different", note="Pose may explain it", exhibits=["Q2", "R1"])
    worked.mark_up([Mark((430, 290), (400, 420), "The notch", "Tragus")])
    case.annotate("Q2", [Annotation("arrow", ((400, 330), (450, 310)), "Lobe", "Its edge")])
    worked.add_figure(TYPED, View("overlay", 0.3))
    case.amend(TYPED, "")
    second = case.workspace.cases.open(case.name, "Second").examine("Q2", "R1")
    second.lock()
    second.align(mirror=True)
    second.conclude(-1)
    words = "".join("".join(printed(case)).split())
    expected = [
        *(TYPED, case.record.head, *(each.sha256 for each in case.record.exhibits.values())),
        *("The lobes agree.", "Mark A on Q2 and R1: The notch", "Arrow on Q2: Its edge"),
        *("Seen in Q2, R1", "different ‡", "MIRRORED", "conclusions DIFFER", "30% reference"),
        *("Strong support for different people", *worked.comparison.scorings[0].ratio.sentences()),
    ]
    assert [x for x in expected if "".join(x.split()) not in words] == []


def test_the_statement_answers_for_each_suspect_and_keeps_the_scales_apart(people, opine, printed):
    opine(people, "S1", 2)
    opine(people, "S2", -1)
    for suspect in ("S1", "S2"):
        people.examine("P1", suspect).score()
    words = " ".join(statement_of(printed(people)))
    for part in ("Is it Anna Berg?", "propositions", "The population", "Limits", "Signature"):
        assert part in words
    assert "S1 (Anna Berg) Examiner's opinion Moderate support for the same person (+2)" in words
    assert "S2 (Bo) Examiner's opinion Weak support for different people (−1)" in words
    assert words.lower().count("support for") == 2 and " support." not in words


def test_the_statement_stays_within_two_pages_whatever_was_typed(people, opine, printed):
    people.amend("A long request. " * 900, "")
    for number in range(12):
        people.disclose(f"Disclosure {number}. " * 60)
    for number in range(4, 11):
        photo = DATA / "gallery" / f"R{number + 10}" / f"R{number + 10}-left.jpg"
        people.add(photo, "reference", person=f"Suspect with a long name, number {number} " * 4)
    for suspect in people.record.sides("reference"):
        opine(people, suspect, 1, "")
    template = ReportTemplate(declaration="I declare. " * 105, limits="A limit. " * 130)
    pages = printed(people, template=template)
    assert len(statement_of(pages)) <= 2 and "Signature" in statement_of(pages)[-1]
    assert "P1 and S9" in " ".join(statement_of(pages))
    assert "Disclosure 11." in " ".join(pages[2:])


def test_a_labs_template_is_set_once_and_travels_as_a_file(worked, printed, tmp_path):
    path = tmp_path / "lab.toml"
    shutil.copy(DATA / "probes" / "probe-1.jpg", tmp_path / "crest.jpg")
    text = 'lab = "Łódź <Lab>"\r\nlogo = "crest.jpg"\r\ndeclaration = "I swear."\r\n'
    path.write_bytes(
        (text + '[scale]\r\n"+2" = "Fair support for one source"\r\n').encode("utf-8-sig")
    )
    worked.case.workspace.cases.set_template(read_template(path))
    words = " ".join(statement_of(printed(worked.case)))
    assert "Łódź <Lab>" in words and "I swear." in words and "for one source (+2)" in words
    (template := worked.case.workspace.cases.template()).save(tmp_path / "copy.toml")
    again = read_template(tmp_path / "copy.toml")
    assert (again.texts(), again.logo, again.level("+2")) == (
        template.texts(),
        template.logo,
        template.level("+2"),
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('nmae = "x"', "has no 'nmae'"),
        ("lab = Example", "straight quotes"),
        ("lab = 4", "lab is a text"),
        ('[scale]\n"+4" = "x"', "not a conclusion"),
        ('logo = "gone.png"', "gone.png"),
    ],
)
def test_a_faulty_template_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "lab.toml").write_text(text)
    with pytest.raises(FileError, match=cause):
        read_template(tmp_path / "lab.toml")


def test_a_report_replaces_only_an_unchanged_report_of_its_own_case(qapp, workspace, tmp_path):
    first, second = workspace.cases.create("1"), workspace.cases.create("2")
    first.report(path := tmp_path / "r.pdf")
    first.disclose("More.")
    first.report(path)
    signed = path.read_bytes() + b"a signature"
    with pytest.raises(FileError, match="already exists"):
        second.report(path)
    path.write_bytes(signed)
    with pytest.raises(FileError, match="already exists"):
        first.report(path)
    assert path.read_bytes() == signed
    second.report(path, force=True)
    assert path.read_bytes() != signed


def test_no_report_replaces_evidence_or_rests_on_a_broken_case(qapp, case, tmp_path):
    for path in (case.path("R1"), case.folder / "r.pdf", case.workspace.store.path):
        with pytest.raises(EarLabError):
            case.report(path, force=True)
    case.path("R1").chmod(0o600)
    case.path("R1").unlink()
    with pytest.raises(EarLabError, match="fails verification"):
        case.report(tmp_path / "r.pdf")
    assert not (tmp_path / "r.pdf").exists()


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="needs Poppler's pdftoppm")
def test_the_pages_are_the_same_with_no_display_and_at_72_dpi(qapp, people, opine, tmp_path):
    opine(people, "S1", 2)
    people.report(tmp_path / "here.pdf")
    script = (
        "import sys, earlab.cli; sys.exit(earlab.cli.main() or 'PySide6.QtWidgets' in sys.modules)"
    )
    bare = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "QT_QPA_PLATFORM")}
    words = ["report", people.workspace.folder, people.name, "--operator", "First"]
    command = [sys.executable, "-c", script, *words, "--out", tmp_path / "there.pdf"]
    subprocess.run(command, env=bare | {"QT_FONT_DPI": "72"}, check=True)

    def figures(name):
        """Draw the pages after the one that gives the time."""
        return subprocess.check_output(["pdftoppm", "-r", "40", "-f", "4", tmp_path / name])

    assert figures("here.pdf") == figures("there.pdf") != b""


@pytest.mark.parametrize("kept", ["format-1", "format-1-full"])
def test_cases_of_the_first_release_verify_and_report(tmp_path, printed, kept):
    folder = shutil.copytree(Path(__file__).parents[1] / kept, tmp_path / "kept")
    before = (folder / "earlab.sqlite").read_bytes()
    with Workspace(folder, read_only=True) as workspace:
        verdicts = workspace.cases.verify()
        # The smaller workspace was scored by a matcher that never shipped.
        assert all(x and (kept == "format-1" or not x.notes) for x in verdicts)
        case = workspace.cases.open(workspace.cases.names()[-1])
        first_page = printed(case)[0]
    assert "Moderate support for different people" in first_page and "superseded" not in first_page
    assert (folder / "earlab.sqlite").read_bytes() == before


def test_a_full_case_of_the_first_release_is_whole_and_can_be_worked_on(tmp_path, printed):
    folder = shutil.copytree(Path(__file__).parents[1] / "format-1-full", tmp_path / "kept")
    with Workspace(folder) as workspace:
        assert [workspace.cases.open(name).id for name in ("Case A", "case a")] == [2, 3]
        assert workspace.cases.naming("r01") == ["2041"]
        case = workspace.cases.open("2041", "Examiner 1")
        words = " ".join(printed(case))
        assert "Examiner 1 chose +2, Examiner 2 chose +1" in words and "Checked blind" not in words
        assert "Blind review chose R01 (R2)" in words and "Mark A on Q2 and R1" in words
        case.examine("Q2", "R1").reconcile(1, "Talked.")
        case.export(tmp_path / "old.earcase")
    with Workspace(tmp_path / "new") as workspace:
        verdict = workspace.cases.import_case(tmp_path / "old.earcase").case.verify()
    assert verdict and verdict.notes == []
