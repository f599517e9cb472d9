import re
import shutil
import subprocess

import pytest

from earlab.core.files import shipped
from earlab.workspace import Workspace

DATA = shipped("sample_data")


@pytest.fixture
def workspace(tmp_path):
    with Workspace(tmp_path / "workspace") as opened:
        yield opened


@pytest.fixture
def case(workspace):
    """A case with the clip Q1, its frame Q2, and the reference R1."""
    case = workspace.cases.create("2041", "First")
    case.add(DATA / "case" / "corridor.mp4", "questioned")
    case.add(DATA / "gallery" / "R03" / "R03-left.jpg", "reference")
    case.take_frame("Q1", 29)
    return case


@pytest.fixture
def worked(case):
    """That case's pair, examined to the score."""
    examination = case.examine("Q2", "R1")
    examination.describe("Lobe", "free")
    examination.lock()
    examination.compare("Lobe", "similar", "free")
    examination.conclude(2, "The lobes agree.")
    examination.score()
    return examination


@pytest.fixture
def people(workspace):
    """A case with P1 (Q1), the suspect S1 (R1, R2) and the suspect S2 (R3)."""
    case = workspace.cases.create("2042", "First", "Is it Anna Berg?", "She has confessed.")
    case.add(DATA / "probes" / "probe-1.jpg", "questioned", "At the till", person="the visitor")
    for name, person in (("R03-left", "Anna Berg"), ("R03-left-turned", "S1"), ("R07-left", "Bo")):
        case.add(
            DATA / "gallery" / name[:3] / f"{name}.jpg", "reference", person=person, seal="B-7"
        )
    return case


@pytest.fixture
def opine():
    """`opine(case, "S1", 2)` takes the case's operator through to an opinion on P1."""

    def conclude(case, suspect, level, reasons="The lobes were compared."):
        examination = case.examine("P1", suspect)
        examination.describe("Lobe", "free")
        examination.lock()
        examination.compare("Lobe", "similar" if level > 0 else "different")
        examination.conclude(level, reasons)
        return examination

    return conclude


@pytest.fixture
def printed(qapp, tmp_path):
    """`printed(case)` writes its report, and gives each page's words with single spaces."""
    if not shutil.which("pdftotext"):
        pytest.skip("needs Poppler's pdftotext")

    def pages(case, **options):
        case.report(path := tmp_path / f"report-{case.id}.pdf", **options)
        text = subprocess.check_output(["pdftotext", "-raw", path, "-"], encoding="utf-8")
        return [re.sub(r"\s+", " ", page) for page in text.split("\f")[:-1]]

    return pages
