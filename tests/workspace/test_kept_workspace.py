"""A workspace and files as the first release wrote them. Every release must open them as they are.

The kept matcher is tiny, with random weights.
"""

import shutil
from pathlib import Path

import pytest

from earlab.core.geometry import Ear, dice
from earlab.core.imaging.load import load_image
from earlab.core.likelihood.calibration import load_calibration
from earlab.core.match import load_matcher
from earlab.workspace import Workspace
from earlab.workspace.gallery import Probe

EAR = Ear(89.7, 119.9, 73.6, 33.3, 17.9, "left")
FILES = Path(__file__).with_name("format-1-files")


@pytest.fixture
def kept(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "kept")
    with Workspace(folder, create=False) as workspace:
        yield workspace


def test_its_tables_are_those_of_a_new_workspace(kept, tmp_path):
    def layout(workspace):
        rows = workspace.store.rows(
            "SELECT s.name, c.name, c.type FROM sqlite_schema s"
            " LEFT JOIN pragma_table_info(s.name) c ORDER BY 1, 2"
        )
        return list(map(tuple, rows))

    with Workspace(tmp_path / "new") as new:
        assert layout(kept) == layout(new)


def test_its_labels_and_model_are_as_they_were(kept):
    samples = kept.labels.samples()
    assert [sample.subject for sample in samples] == ["R01", "R02", "R03"]
    assert (samples[0].ear, kept.images.missing()) == (EAR, [])
    assert dice(kept.locator().locate(load_image(samples[0].image))[0], EAR) > 0.9


def test_its_gallery_is_searched_with_todays_matcher_and_no_photos(kept):
    probe = Probe(load_image(kept.folder / "photos" / "R01.jpg"), EAR)
    shutil.rmtree(kept.folder / "photos")
    best, *others = kept.gallery.search(probe).candidates
    assert (best.subject, best.entry.ear, len(others)) == ("R01", EAR, 2)
    assert [sample.subject for sample in kept.gallery.missed()] == ["R09"]


def test_a_kept_matcher_searches_it(kept):
    kept.models.adopt("matcher", load_matcher(FILES / "matcher.npz"))
    ranking = kept.gallery.search(Probe(load_image(kept.folder / "photos" / "R01.jpg"), EAR))
    assert ranking.candidates[0].subject == "R01" and len(kept.matcher().gains) == 8


def test_a_kept_calibration_is_as_it_was():
    (cell,) = load_calibration(FILES / "calibration.json").cells
    assert cell.valid and cell.bounds == (-1.89, 2.01)
    assert cell.line[:2] == pytest.approx((3.43726, -5.37622), abs=1e-5)


def test_its_case_is_intact(kept):
    [verdict] = kept.cases.verify()
    assert (verdict.problems, verdict.exhibits) == ([], 2)
    [comparison] = kept.cases.open("Case 1").record.comparisons.values()
    assert comparison.conclusions[0][:2] == ("-2", "The lobes differ.")
