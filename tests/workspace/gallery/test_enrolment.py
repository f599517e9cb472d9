import shutil
from dataclasses import replace

import numpy as np
import pytest

from earlab.core.errors import FileError
from earlab.core.geometry import dice
from earlab.core.imaging.load import load_image, save_image
from earlab.core.normalize import normalize
from earlab.core.progress import Cancelled
from earlab.core.sample import Sample
from earlab.workspace import Workspace
from earlab.workspace.demo import fill_sample
from earlab.workspace.gallery import enrolment
from earlab.workspace.labels import Label


def test_a_folder_per_subject_is_located_and_bad_files_spare_the_rest(workspace, people, tmp_path):
    photos = tmp_path / "photos"
    (photos / "R01").rename(photos / "007")
    (photos / "R02" / "broken.jpg").write_bytes(b"not a photo")
    shutil.copy(people[2].image, photos / "loose.jpg")
    save_image(photos / "R03" / "wall.png", np.full((300, 300), 128, np.uint8))
    report = workspace.gallery.enroll(photos)
    assert report.summary() == "Enrolled 6 ears; 1 with no ear found; 2 failed."
    assert "no subject" in report.failed[0].cause and "not a JPEG" in report.failed[1].cause
    assert list(workspace.gallery.subjects()) == ["007", "R02", "R03", "R04", "R05", "R06"]
    for entry, truth in zip(workspace.gallery.entries(), people, strict=True):
        assert entry.side == "left" and dice(entry.ear, truth.ellipse) > 0.6


def test_a_source_without_subjects_is_refused(workspace, people):
    with pytest.raises(FileError, match="no sub-folder for each subject"):
        workspace.gallery.enroll(people[0].image.parent)


def test_a_cancelled_run_keeps_its_work_and_the_next_does_only_the_rest(
    workspace, people, monkeypatch
):
    def cancel(step):
        if step.done == 2:
            raise Cancelled

    with pytest.raises(Cancelled):
        workspace.gallery.enroll(people, progress=cancel)
    assert len(workspace.gallery) == 2
    seen, extract = [], enrolment.extract
    monkeypatch.setattr(
        enrolment, "extract", lambda *job: seen.append(job[1].sample) or extract(*job)
    )
    report = workspace.gallery.enroll(people)
    assert (report.enrolled, report.already, len(workspace.gallery)) == (4, 2, 6)
    assert sorted(sample.subject for sample in seen) == ["R03", "R04", "R05", "R06"]


def test_a_corrected_ellipse_replaces_the_ear(gallery, people):
    moved = replace(people[0], ellipse=replace(people[0].ellipse, cx=people[0].ellipse.cx + 3))
    assert gallery.enroll([moved]).enrolled == 1
    assert [entry.ear for entry in gallery.entries("R01")] == [moved.ear]


def test_a_side_that_is_not_given_is_seen_from_the_ear(workspace, people):
    workspace.gallery.enroll([replace(people[0], side=None)])
    assert workspace.gallery.entries()[0].ear == people[0].ear


def test_a_copy_is_not_enrolled_twice(gallery, people, tmp_path):
    copy = shutil.copyfile(people[0].image, tmp_path / "copy.jpg")
    report = gallery.enroll([Sample(copy, "R01")])
    assert (report.enrolled, report.already, len(gallery)) == (0, 1, 6)
    assert f"a copy of {people[0].image}" in report.warnings[0]


def test_one_ear_under_two_names_is_reported_once(gallery, people, tmp_path):
    assert gallery.doubles() == []
    save_image(tmp_path / "darker.jpg", load_image(people[1].image) // 4 * 3)
    again = replace(people[1], image=tmp_path / "darker.jpg", subject="B")
    report = gallery.enroll([replace(people[0], subject="A"), again])
    pairs = {(x.first.subject, x.second.subject): str(x) for x in report.doubles}
    assert sorted(pairs) == [("R01", "A"), ("R02", "B")]
    assert "the same file" in pairs["R01", "A"]
    assert gallery.enroll(people).doubles == []
    gallery.merge(["R01", "A"], "R01")
    assert [x.second.subject for x in gallery.doubles()] == ["B"]


def test_a_missed_ear_is_listed_until_it_is_drawn_or_ruled_out(workspace, people, tmp_path):
    walls = [Sample(tmp_path / f"{grey}.png", "X") for grey in (100, 150)]
    for wall in walls:
        save_image(wall.image, np.full((800, 720), int(wall.image.stem), np.uint8))
    gallery = workspace.gallery
    assert gallery.enroll(walls).no_ear == gallery.missed() == walls
    first, second = (workspace.images.find(wall.image) for wall in walls)
    workspace.labels.put(first, [Label(people[0].ellipse, "left", origin="imported")])
    workspace.labels.mark_no_ear(second)
    assert gallery.enroll(gallery.missed()).enrolled == 1
    assert gallery.missed() == [] and gallery.entries("X")[0].ear == people[0].ear


def test_the_stored_picture_gives_the_photos_region(gallery, people):
    region = gallery.picture(gallery.entries("R01")[0]).region(100, 1.12)
    expected = normalize(load_image(people[0].image), people[0].ear, 100, 1.12)
    assert region.shape == expected.shape
    assert np.abs(region.astype(int) - expected).mean() < 2.5


def test_the_sample_is_made_once_with_its_probes_first(tmp_path):
    with Workspace(tmp_path) as sample:
        fill_sample(sample)
        assert next(iter(sample.images)).path.name == "probe-1.jpg"
        assert len(sample.gallery) == len(sample.labels.samples()) == 96
        assert sample.labels.undo() is None
        assert sample.gallery.doubles() == []
        sample.gallery.delete(["R01"])
        fill_sample(sample)
        assert len(sample.gallery.subjects()) == 23
