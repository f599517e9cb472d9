import shutil

import numpy as np
import pytest

from earlab.core.align import Mark, Pairing
from earlab.core.errors import EarLabError, FileError
from earlab.core.files import shipped
from earlab.core.imaging.load import load_image
from earlab.core.sample import Sample
from earlab.workspace.cases import LineUp
from earlab.workspace.formats.manifest import read_manifest
from earlab.workspace.gallery import Probe

DATA = shipped("sample_data")
PROBE = read_manifest(DATA / "probes.csv")[0]


@pytest.fixture
def gallery(workspace, tmp_path):
    """Six people, enrolled from copies of their photos."""
    rows = read_manifest(DATA / "manifest.csv")[:24:4]
    copies = [tmp_path / row.image.name for row in rows]
    for row, copy in zip(rows, copies, strict=True):
        shutil.copy(row.image, copy)
    workspace.gallery.enroll(
        [Sample(x, y.subject, y.side, y.ellipse) for x, y in zip(copies, rows, strict=True)]
    )
    return workspace.gallery


@pytest.fixture
def line_up(case, gallery):
    case.examine("Q2").lock()
    return case.search("Q2", top=5)


def test_a_search_is_shuffled_by_its_logged_seed_and_decided_once(case, gallery, line_up):
    assert [sample.subject for sample in line_up.shown] == [None] * 5
    chosen = case.decide(line_up, 3)
    search = case.record.searches[line_up.entry]
    assert search["gallery_size"] == 6 and search["choice"]["rank"] == search["ranks_shown"][3]
    assert case.path(chosen.label).read_bytes() == line_up.shown[3].image.read_bytes()
    assert case.record.people[chosen.person].subject == search["choice"]["subject"]
    assert LineUp(line_up.ranked, 6, search["seed"]).order == line_up.order
    assert LineUp(line_up.ranked, 6, seed=0).order == [3, 2, 4, 1, 0]
    with pytest.raises(EarLabError, match="already decided"):
        case.decide(line_up, None)
    assert case.workspace.cases.naming(line_up.ranked[-1].subject.lower()) == ["2041"]
    assert case.workspace.cases.naming("R24") == []
    gallery.delete([search["choice"]["subject"]])
    assert case.verify()


@pytest.mark.parametrize("fate", ["changed", "missing"])
def test_a_candidate_whose_photo_changed_or_went_is_its_stored_picture(
    case, gallery, line_up, fate, printed
):
    entry, _ = line_up.reveal(0)
    entry.image.unlink()
    if fate == "changed":
        shutil.copy(DATA / "gallery" / "R20" / "R20-left.jpg", entry.image)
    stored = gallery.picture(entry).pixels
    assert np.array_equal(case.candidate(line_up, 0).pixels, stored)
    exhibit = case.decide(line_up, 0)
    assert np.array_equal(case.image(exhibit.label), stored) and fate in exhibit.stand_in
    assert "NOT THE ORIGINAL" in " ".join(printed(case))


def test_a_suspects_other_enrolled_photos_are_filed_once(case, gallery, line_up):
    chosen = case.decide(line_up, 0)
    subject = case.record.people[chosen.person].subject
    gallery.enroll([Sample(DATA / "gallery" / subject / f"{subject}-right.jpg", subject)])
    (added,) = case.add_subject(subject.lower())
    assert (added.person, added.ear.side, case.add_subject(subject)) == (chosen.person, "right", [])


def test_a_search_from_outside_is_logged_under_its_own_method(workspace, gallery, printed):
    ranking = gallery.search(Probe(load_image(PROBE.image), PROBE.ear), 4, "lbp-nn")
    case, line_up = workspace.cases.create_from_search("7", ranking, [PROBE], "First")
    search = case.record.searches[line_up.entry]
    assert (search["method"], search["matcher"]) == ("lbp-nn", ranking.model_id)
    assert search["matcher"] != workspace.matcher().id
    assert search["candidates"] == [each.subject for each in ranking.candidates]
    words = " ".join(printed(case))
    assert "lbp-nn" in words and "names and scores were seen" in words


def test_every_probe_and_its_mask_reach_the_case(workspace, gallery, case):
    image, clip = load_image(PROBE.image), DATA / "case" / "corridor.mp4"
    painted = np.zeros(image.shape[:2], np.uint8)
    painted[340:390, 380:470] = 255
    ranking = gallery.search(
        [Probe(image, PROBE.ear, painted), Probe(case.image("Q2"), case.ear("Q2"))]
    )
    samples = [
        PROBE,
        Sample(clip, None, "left", case.ear("Q2"), {"frame": "29", "averaged": "28 29"}),
    ]
    case, line_up = workspace.cases.create_from_search("7", ranking, samples, "First")
    probes = case.record.searches[line_up.entry]["probes"]
    assert [(x, bool(probe["mask"])) for x, probe in probes.items()] == [
        ("Q1", True),
        ("Q3", False),
    ]
    assert "average of frames 28, 29" in case.record.disclosures[0][1]
    (cover,) = case.record.annotations["Q1", "First"]
    assert np.ptp(cover.points, axis=0) == pytest.approx([90, 50], abs=1.5)


def test_a_case_from_a_quick_look_discloses_the_score_and_the_search(workspace, gallery):
    pairing = Pairing((Mark((420, 400), (400, 410)),), mirror=True)
    case = workspace.cases.create_from_comparison(
        "7", [PROBE], gallery.entries("R03"), "First", pairing=pairing
    )
    examination = case.examine("P1", "S1")
    examination.conclude(2)
    assert examination.comparison.conclusions[0].after_score and len(case.record.disclosures) == 2
    assert examination.comparison.pairings == {("Q1", "R1"): pairing}
    assert [search["picked"] for search in case.record.searches.values()] == ["R03"]


def test_a_case_that_cannot_be_filled_leaves_nothing(workspace, tmp_path):
    with pytest.raises(FileError):
        workspace.cases.create_from_comparison("7", [PROBE], [Sample(tmp_path / "gone.jpg")])
    assert workspace.cases.names() == [] and not list(workspace.folder.glob("cases/*/*"))
    assert workspace.cases.create("7").verify()
