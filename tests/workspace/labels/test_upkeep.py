"""Filters, selections, changed photos, duplicates, clips, erasure and waiting edits."""

import sqlite3
from contextlib import closing

import av
import cv2
import numpy as np
import pytest

from earlab.core.errors import FileError
from earlab.core.files import shipped
from earlab.core.geometry import Ellipse
from earlab.core.imaging.load import load_image, save_image
from earlab.workspace.labels import Label, Labels, add_clip
from earlab.workspace.labels.pending import Edit, PendingEdits
from earlab.workspace.store import WAIT_S, wait_at_most

EAR, OTHER = Ellipse(100, 200, 50, 25, 0), Ellipse(300, 200, 50, 25, 0)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Pose:PROFILE", {1}),
        ("pose:", {1, 2}),
        ("pose:profile side:right", set()),
        ('annotator:"anna  berg" origin:accepted', {1}),
        ("note:stud has:outline", {1}),
        ("no:ellipse", {2}),
        ("subject:' OR 1 --", set()),
    ],
)
def test_filters_ask_one_label_to_meet_every_term(labels, text, found):
    attributes = {"pose": "profile", "note": "a Stud, gold"}
    first = Label(EAR, "left", "S", attributes, origin="accepted", outline=EAR.outline(5))
    Labels(labels.workspace, "Anna Berg").put(1, [first, Label(OTHER, "right")])
    assert labels.find(text) == found


def test_a_field_is_set_on_many_images_as_one_step(labels):
    Labels(labels.workspace, "B").put(1, [Label(EAR), Label(OTHER)])
    assert labels.set_field([1, 2], "pose", "frontal") == 2
    assert [x.attributes["pose"] for key in (1, 2) for x in labels.get(key)] == ["frontal"] * 3
    assert labels.set_field([1, 2], "pose", "frontal") == 0
    assert labels.find("annotator:B") == {1}
    assert labels.undo().image_ids == [1, 2]


def test_names_follow_the_one_rule(labels):
    Labels(labels.workspace, "José").put(1, [Label(EAR, subject="Ann Lee")])
    labels.put(2, [Label(EAR, subject="ann\u00a0lee")])
    assert {sample.subject for sample in labels.samples()} == {"Ann Lee"}
    assert Labels(labels.workspace, " JOSE\u0301").undo().image_ids == [1]


@pytest.mark.parametrize("keep", [True, False])
def test_a_changed_photos_labels_wait_for_a_decision(tmp_path, labels, keep):
    labels.put(1, [Label(EAR, subject="S")])
    labels.fill_subjects("prefix")
    for name in ("01_a.png", "02_a.png"):
        (tmp_path / name).write_text("cropped")
    labels.put(2, [Label(EAR)])
    labels.put(1, [Label(OTHER, subject="S")])
    assert (labels.changed_photos(), len(labels.samples())) == ({1}, 1)
    labels.accept_changed_photo(1, keep)
    assert (labels.changed_photos(), len(labels.samples())) == (set(), 1 + keep)
    assert labels.get(1)[0].subject == "S"


def test_copies_of_a_photo_are_grouped_and_other_people_are_not(tmp_path, labels):
    photos = sorted((shipped("sample_data") / "gallery").rglob("*.jpg"))[:8]
    image = load_image(photos[0])
    save_image(tmp_path / "c" / "mirrored.png", image[:, ::-1])
    save_image(tmp_path / "c" / "small.jpg", cv2.resize(image, None, fx=0.4, fy=0.4) // 2)
    ids = labels.images.add([*photos, tmp_path / "c"])
    assert labels.near_duplicates() == labels.near_duplicates() == [[ids[0], *ids[-2:]]]
    assert labels.near_duplicates([]) == []


def test_a_clip_is_opened_as_frames_once(tmp_path, labels):
    with av.open(str(tmp_path / "walk.mp4"), "w") as clip:
        stream = clip.add_stream("mpeg4", rate=10, width=64, height=48)
        for count in range(25):
            pixels = np.full((48, 64, 3), 10 * count, np.uint8)
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        clip.mux(stream.encode())
    ids = add_clip(labels, tmp_path / "walk.mp4")
    assert [labels.get(key)[0].attributes["frame"] for key in ids] == ["0", "10", "20"]
    assert load_image(labels.images.path(ids[1])).mean() == pytest.approx(100, abs=4)
    assert add_clip(labels, tmp_path / "walk.mp4") == ids


def test_a_deleted_person_is_in_no_round_and_no_undo_step(labels):
    labels.put(
        1, [Label(EAR, subject="Zoë Quill", attributes={"note": "scar"}), Label(OTHER, subject="B")]
    )
    labels.blind("second").put(1, [Label(EAR), Label(OTHER)])
    labels.put(2, [Label(EAR, subject="zoë quill")])
    labels.put(2, [Label(EAR, subject="C")])
    assert labels.delete_subject("ZOË QUILL") == [1]
    labels.store.purge()
    stored = labels.store.path.read_bytes().lower()
    assert b"quill" not in stored and b"scar" not in stored
    assert [x.ellipse for x in labels.blind("second").get(1)] == [OTHER]
    assert [x.subject for x in labels.samples()] == ["B", "C"]
    assert (labels.undo(), labels.fill_subjects("prefix", overwrite=True)) == (None, 0)


def edit(labels, expected, new):
    return Edit(
        1, str(labels.images.path(1)), "A", "main", "Draw", False, expected, labels.signed(new)
    )


def test_edits_outlast_a_lock_and_their_window(tmp_path, labels):
    pending = PendingEdits(labels.workspace, tmp_path / "unsaved")
    pending.add(first := edit(labels, (), (Label(EAR),)))
    pending.add(second := edit(labels, first.labels, (Label(EAR, "left"),)))
    with closing(sqlite3.connect(labels.store.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        wait_at_most(0.01)
        with pytest.raises(FileError):
            pending.store_all()
        wait_at_most(WAIT_S)
    assert pending.latest(labels) == {1: second.labels}
    later = PendingEdits(labels.workspace, tmp_path / "unsaved")
    assert later.recover() == 2
    later.store_all()
    assert (labels.get(1), list((tmp_path / "unsaved").iterdir())) == (second.labels, [])


def test_an_edit_that_meets_anothers_is_kept_for_settling(tmp_path, labels):
    pending = PendingEdits(labels.workspace, tmp_path / "unsaved")
    pending.add(edit(labels, (), (Label(EAR),)))
    Labels(labels.workspace, "B").mark_no_ear(1)
    pending.store_all()
    assert "changed elsewhere" in pending.remarks[0] and labels.get(1)[0].no_ear
    labels.settle(1, "A")
    assert [x.ellipse for x in labels.get(1)] == [EAR]
