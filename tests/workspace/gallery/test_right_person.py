"""No ear gets the wrong name: bystanders, changed photos, names and duplicates."""

import shutil
from dataclasses import replace
from unicodedata import normalize

import numpy as np
import pytest

from earlab.core.errors import EarLabError
from earlab.core.geometry import Ellipse, dice
from earlab.core.imaging.load import load_image, save_image
from earlab.core.sample import Sample
from earlab.workspace import Workspace
from earlab.workspace.labels import Label


def test_a_bystander_is_passed_over_and_the_report_says_so(workspace, people, group_photo):
    gallery, photo = workspace.gallery, group_photo(people[0], people[1], 0.5)
    report = gallery.enroll([Sample(photo, "A")])
    (entry,) = gallery.entries("A")
    assert dice(entry.ear, people[0].ellipse) > 0.6
    assert f"({entry.ear.cx:.0f}, {entry.ear.cy:.0f}) was enrolled" in report.warnings[0]
    [(_, found)] = gallery.search_files([photo])
    assert (found.ear, found.chosen_by, len(found.other_ears)) == (entry.ear, "dominant", 1)


def test_two_people_of_one_size_wait_for_the_user_but_can_be_searched(gallery, people, group_photo):
    row = Sample(group_photo(people[0], people[1], 1), "A", attributes={"sex": "f"})
    report = gallery.enroll([row])
    assert report.summary() == "Enrolled 0 ears; 1 where the ear must be chosen."
    assert gallery.missed() == [row] and "choose one" in str(gallery.missed_images()[0])
    [(_, found)] = gallery.search_files([row.image])
    assert found.chosen_by == "unclear" and found.ranking.candidates[0].subject in ("R01", "R02")
    gallery.enroll([replace(gallery.missed()[0], ellipse=people[0].ellipse)])
    assert (gallery.enroll([row]).already, gallery.missed()) == (1, [])
    assert gallery.attributes()["sex"] == ["f"]


def test_of_two_nameless_labels_neither_is_taken(workspace, people, group_photo):
    row = Sample(group_photo(people[0], people[1], 1), "A")
    workspace.gallery.enroll([row])
    ears = workspace.locator().locate(load_image(row.image))
    image_id = workspace.images.find(row.image)
    workspace.labels.put(image_id, [Label(ear, origin="imported") for ear in ears])
    assert workspace.gallery.missed() == [row]


def test_a_replaced_photo_replaces_its_enrolment(gallery, people):
    row = Sample(people[0].image, "R01")
    shutil.copyfile(people[1].image, row.image)
    report = gallery.enroll([row])
    (entry,) = gallery.entries("R01")
    assert entry.sha256 == gallery.entries("R02")[0].sha256 and "changed" in report.warnings[0]
    save_image(row.image.with_name("wall.jpg"), np.full((300, 300), 128, np.uint8))
    row.image.with_name("wall.jpg").replace(row.image)
    gallery.enroll([row])
    assert (gallery.entries("R01"), gallery.missed()) == ([], [row])


def test_a_files_name_used_again_for_somebody_else_spares_the_first(gallery, people):
    shutil.copyfile(people[1].image, people[0].image)
    gallery.enroll([Sample(people[0].image, "New")])
    assert gallery.photo_state(gallery.entries("R01")[0]) == "changed"


def test_a_changed_or_missing_photo_gives_the_stored_picture(gallery, people):
    shutil.copyfile(people[3].image, people[0].image)
    people[1].image.unlink()
    entries = gallery.entries()[:3]
    changed, missing, unchanged = map(gallery.photo, entries)
    assert (changed.state, missing.state, unchanged.notice) == ("changed", "missing", "")
    assert (changed.pixels == gallery.picture(entries[0]).pixels).all()
    assert "stored picture" in missing.notice and unchanged.ear == entries[2].ear


def crop(path):
    save_image(path.with_name("crop.jpg"), load_image(path)[90:, 90:])
    path.with_name("crop.jpg").replace(path)


def test_a_manifests_old_ellipse_is_not_used_on_a_cropped_photo(gallery, people):
    before = gallery.entries("R01")
    crop(people[0].image)
    (failure,) = gallery.enroll(people).failed
    assert "no longer fits" in failure.cause and gallery.entries("R01") == before


def test_a_label_on_a_changed_photo_is_not_enrolled(workspace, people):
    for row, image_id in zip(
        people, workspace.images.add(x.image for x in people[:2]), strict=False
    ):
        workspace.labels.put(
            image_id, [Label(row.ellipse, row.side, row.subject, origin="imported")]
        )
    crop(people[0].image)
    report = workspace.gallery.enroll(workspace.folder)
    assert list(workspace.gallery.subjects()) == ["R02"]
    assert "changed since it was labelled" in report.failed[0].cause


def test_ellipses_from_0_to_1_are_refused(workspace, people):
    row = replace(people[0], ellipse=Ellipse(0.5, 0.5, 0.09, 0.05, 10))
    assert "in pixels" in workspace.gallery.enroll([row]).failed[0].cause


SPELLINGS = ["José Ek", normalize("NFD", "José Ek"), "José\u00a0Ek", " José  Ek", "JOSÉ EK"]


def test_one_name_however_it_is_typed(workspace, people):
    gallery = workspace.gallery
    for row, name in zip(people, SPELLINGS, strict=False):
        gallery.enroll([replace(row, subject=name)])
    assert gallery.subjects("JOSE\u0301") == {"José Ek": 5} and len(gallery.entries("josé ek")) == 5
    gallery.enroll(people[5:])
    with pytest.raises(EarLabError, match="merge the two"):
        gallery.rename("r06", SPELLINGS[1])
    assert gallery.rename("josé ek", "José EK") == "José EK"
    assert gallery.delete([SPELLINGS[2]]).ears == 5


@pytest.fixture
def look_alikes(workspace, gallery):
    """As 0.1.0 stored them."""
    with workspace.store.transaction() as db:
        db.executemany(
            "UPDATE gallery SET subject = ? WHERE id = ?", zip(SPELLINGS, range(1, 6), strict=True)
        )
    return gallery


def test_stored_look_alikes_stay_whole_and_are_offered_for_merging(look_alikes, people):
    assert [len(look_alikes.entries(name)) for name in SPELLINGS] == [1] * 5
    assert look_alikes.enroll([replace(people[1], subject="José Ek")]).already == 1
    assert ["names differ only" in str(pair) for pair in look_alikes.doubles()] == [True] * 4
    look_alikes.merge(["José Ek", "JOSÉ EK"], "José Ek")
    assert look_alikes.subjects() == {"José Ek": 5, "R06": 1}


def test_deleting_takes_names_that_look_the_same_and_points_out_the_other(look_alikes):
    report = look_alikes.delete(["José Ek"])
    assert report.ears == 4 and "JOSÉ EK is still enrolled" in report.notes[0]
    assert look_alikes.delete(["José Ek"]).ears == 1


@pytest.mark.parametrize("others", [0, 5])
def test_an_ear_under_two_names_is_found_among_80_like_frames(workspace, people, tmp_path, others):
    image, ear, rng = load_image(people[0].image), people[0].ellipse, np.random.default_rng(0)
    left, top = int(ear.cx) - 100, int(ear.cy) - 120
    image, ear = image[top : top + 240, left : left + 200], replace(ear, cx=100, cy=120)
    frames = [Sample(tmp_path / f"{n}.bmp", "A" if n else "B", "left", ear) for n in range(81)]
    for frame in frames:
        noisy = image + rng.normal(0, 2 if frame.subject == "A" else 8, image.shape)
        save_image(frame.image, noisy.clip(0, 255).astype(np.uint8))
    workspace.gallery.enroll([*frames, *people[1 : 1 + others]])
    assert [(x.first.subject, x.second.subject) for x in workspace.gallery.doubles()] == [
        ("B", "A")
    ]


@pytest.mark.parametrize("read_only", [False, True])
def test_a_gallery_of_the_first_release_opens_whole(kept, read_only):
    before = (kept / "earlab.sqlite").read_bytes()
    with Workspace(kept, read_only=read_only) as workspace:
        gallery = workspace.gallery
        entry = gallery.entries()[0]
        [(_, found)] = gallery.search_files([entry.image], top=50)
        assert found.ranking.candidates[0].subject == entry.subject
        assert len(found.ranking.candidates) == len(gallery.subjects())
        assert gallery.attributes() == {} and gallery.missed() == []
    assert ((kept / "earlab.sqlite").read_bytes() == before) == read_only
