from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QComboBox, QPlainTextEdit

from earlab.core.evaluate import challenge
from earlab.core.evaluate.bootstrap import measured
from earlab.core.files import shipped
from earlab.core.imaging.load import load_image, save_image
from earlab.core.locate import load_locator
from earlab.gui.widgets import dialogs
from earlab.workspace.formats.manifest import write_manifest


@pytest.mark.parametrize(
    ("verb", "ears", "replaced"),
    [
        ("Cancel", 1, False),
        ("Import, and keep mine", 3, False),
        ("Import, and take the file's", 3, True),
    ],
)
def test_a_conflicting_import_does_what_its_button_says(
    tmp_path, window, page, labels, truths, press, settle, question, answer, verb, ears, replaced
):
    press("Shift+Right")
    write_manifest(tmp_path / "m.csv", truths)
    assert page.take_drop([tmp_path / "m.csv"])
    settle(window)
    assert "0.jpg: the ellipses differ" in question().findChild(QPlainTextEdit).toPlainText()
    answer(verb)
    assert page.view.progress.text().startswith(f"{ears} of 4 checked")
    assert (page.model.label.ellipse == truths[0].ellipse) == replaced
    labels.undo()
    assert len(labels.samples()) == (verb != "Cancel")


@pytest.mark.parametrize("agreed", [False, True])
def test_an_export_asks_before_it_replaces_a_folders_files(
    tmp_path, press, question, answer, monkeypatch, agreed
):
    (theirs := tmp_path / "photos" / "0.json").write_text("{}")
    monkeypatch.setattr(dialogs, "open_folder", lambda *_: tmp_path / "photos")
    monkeypatch.setattr(dialogs, "confirm", lambda *_: agreed)
    press("Return", "Ctrl+Shift+E")
    formats = question().findChild(QComboBox)
    formats.setCurrentIndex(formats.findData("labelme"))
    answer()
    assert (theirs.read_text() != "{}") == agreed


def test_a_dataset_is_exported(tmp_path, window, press, choose, answer, monkeypatch):
    monkeypatch.setattr(dialogs, "save_file", lambda *_: tmp_path / "set")
    press("Return", "Return", "Return")
    choose(window, "Export a dataset…")
    answer()
    assert len(list((tmp_path / "set").rglob("*.jpg"))) == 3


def test_a_changed_photo_says_so_until_its_labels_are_confirmed(
    window, page, labels, truths, press, settle
):
    press("Return")
    save_image(truths[0].image, load_image(truths[0].image)[40:], force=True)
    window.open_page("Inspect"), window.open_page("Annotate")
    press("PgUp")
    assert page.view.changed_photo.isVisible() and labels.samples() == []
    assert window.app_state.images.statuses[1].text == "Photo changed"
    QTest.mouseClick(page.view.keep_button, Qt.LeftButton)
    settle(window)
    assert not page.view.changed_photo.isVisible() and len(labels.samples()) == 1
    assert window.app_state.images.statuses[1].text == "Checked"


def test_a_malformed_import_is_shown(tmp_path, window, page, press, monkeypatch):
    (tmp_path / "x.json").write_text("{")
    monkeypatch.setattr(dialogs, "open_file", lambda *_: tmp_path / "x.json")
    press("Ctrl+I")
    assert "line 1, column 2" in window.banner.problems[0]
    assert page.model.ready


def test_an_export_says_what_it_lost(tmp_path, window, press, settle, question, monkeypatch):
    monkeypatch.setattr(dialogs, "save_file", lambda *_: tmp_path / "f.txt")
    press("Return", "Ctrl+Shift+E")
    question().findChild(QComboBox).setCurrentText("FDDB")
    QTest.mouseClick(question().go, Qt.LeftButton)
    settle(window)
    assert (tmp_path / "f.txt").read_text().startswith("photos/0\n1\n")
    assert "the side" in question().findChild(QPlainTextEdit).toPlainText()
    question().reject()


def test_subjects_are_filled_from_folders(window, page, settle, question):
    page.commands.ask_subjects()
    QTest.mouseClick(question().go, Qt.LeftButton)
    settle(window)
    assert page.view.details.subject.text() == "photos"
    assert page.model.label.origin == "suggested"


def test_missing_images_are_relinked(tmp_path, window, page, press, settle, monkeypatch):
    press("Return")
    (tmp_path / "photos").rename(tmp_path / "moved")
    press("PgUp")
    monkeypatch.setattr(dialogs, "open_folder", lambda *_: tmp_path / "moved")
    assert page.view.relink_button.isVisible()
    QTest.mouseClick(page.view.relink_button, Qt.LeftButton)
    settle(window)
    assert window.app_state.current.path == tmp_path / "moved" / "0.jpg"
    assert page.model.ready and page.model.label.is_truth


def test_too_few_labels_train_nothing(window, labels, press):
    press("Return", "Ctrl+T")
    assert "at least 10 people" in window.banner.problems[0]
    assert (labels.train(), labels.models.adopted("locator")) == (1, None)


@pytest.mark.parametrize("gain", [-0.02, 0.02])
def test_a_trained_locator_is_used_only_if_it_is_better(
    window, page, labels, press, question, monkeypatch, gain
):
    other = replace(load_locator(), starts=load_locator().starts[:, :5])
    results = SimpleNamespace(samples=[])
    estimate = measured("gain", "", np.full(100, gain), "")
    comparison = challenge.LocatorComparison(other, results, results, estimate, 3)
    monkeypatch.setattr(challenge, "challenge_locator", lambda *_, **__: comparison)
    press("Return")
    checked, before = labels.all(), labels.suggestions.all()
    press("Ctrl+T")
    question().reject()
    after = labels.suggestions.all()
    assert (labels.all(), after[1]) == (checked, before[1])
    assert ("own locator" in page.view.progress.text()) == (after[3] != before[3]) == (gain > 0)


def test_deleting_a_changed_photos_ear_frees_it(window, page, truths, press):
    press("Return")
    save_image(truths[0].image, load_image(truths[0].image)[40:], force=True)
    press("PgUp")
    assert window.app_state.images.statuses[1].text == "Photo changed"
    press("Del")
    assert not page.view.changed_photo.isVisible()
    assert window.app_state.images.statuses[1].text != "Photo changed"


def test_a_dropped_clip_becomes_frames_to_label(window, page, answer):
    assert page.take_drop([shipped("sample_data") / "case" / "corridor.mp4"])
    answer()
    assert page.model.label.attributes["frame"] == "0" and len(window.app_state.images.ids) > 5
