from dataclasses import replace

import pytest

from earlab.core.errors import EarLabError
from earlab.core.files import shipped
from earlab.workspace import Workspace
from earlab.workspace.formats.manifest import read_manifest
from earlab.workspace.labels import Label

NAME = "Somebody Private"


def everything_in(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())


def label(workspace, row, name):
    (image_id,) = workspace.images.add([row.image])
    workspace.labels.put(image_id, [Label(row.ellipse, row.side, name, origin="imported")])
    return image_id


def test_one_deletion_reaches_the_labels_and_their_history(workspace, people):
    for row, name in zip(people, [NAME, NAME.upper(), "Other"], strict=False):
        label(workspace, row, name)
    workspace.gallery.enroll(workspace.folder)
    report = workspace.gallery.delete([NAME])
    assert report.lines() == ["Deleted 2 enrolled ears, and their labels on 2 images."]
    assert b"private" not in everything_in(workspace.folder).lower()
    assert b"R01-left" not in everything_in(workspace.folder)
    workspace.gallery.enroll(workspace.folder)
    assert list(workspace.gallery.subjects()) == ["Other"]


def test_somebody_who_is_only_labelled_can_be_deleted_and_a_slip_deletes_nobody(
    workspace, gallery, people
):
    label(workspace, people[0], NAME)
    with pytest.raises(EarLabError, match="no subject 'R99'"):
        gallery.delete(["R02", NAME, "R99"])
    assert len(gallery) == 6 and len(workspace.labels.samples()) == 1
    assert gallery.delete([NAME]).labelled_images == 1


def test_labels_under_a_former_name_go_too_unless_they_may_be_anothers(workspace, gallery, people):
    for row, name in zip(people, ["R01", "R02", "R02"], strict=False):
        label(workspace, row, name)
    gallery.merge(["R01", "R02"], NAME)
    report = gallery.delete([NAME])
    assert [sample.subject for sample in workspace.labels.samples()] == ["R02", "R02"]
    assert "former name R02 were kept" in report.notes[0]


def test_the_cases_that_name_them_are_listed_even_after_a_rename(kept):
    with Workspace(kept) as workspace:
        gallery = workspace.gallery
        subject = next(name for name in gallery.subjects() if workspace.cases.naming(name))
        cases = workspace.cases.naming(subject)
        gallery.rename(subject, NAME)
        report = gallery.delete([NAME])
        assert report.cases == cases and cases[0] in report.lines()[-1]


def test_they_leave_the_reference_population(workspace, gallery, people):
    photos = read_manifest(shipped("sample_data") / "manifest.csv")[-31:]
    strangers = [replace(row, subject=f"P{n}") for n, row in enumerate(photos)]
    frozen = workspace.populations.freeze([people[0], *strangers], "Staff", adopt=True)
    gallery.rename("R01", NAME)
    report = gallery.delete([NAME])
    assert frozen.id[:16] in report.notes[0]
    assert "R01" not in workspace.populations.current().subjects
    gallery.delete(["p7"])  # Who was never enrolled.
    assert len(workspace.populations.current().subjects) == 30
