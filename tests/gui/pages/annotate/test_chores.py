from functools import partial

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QComboBox, QPlainTextEdit

from earlab.core.locate import training
from earlab.gui.pages.annotate.commands import QuestionDialog
from earlab.gui.widgets import dialogs
from earlab.workspace.formats.manifest import write_manifest
from earlab.workspace.labels import Label


@pytest.fixture
def question(window):
    return lambda: next(box for box in window.findChildren(QuestionDialog) if box.isVisible())


def test_a_dropped_file_is_imported_as_one_step(
    tmp_path, window, page, labels, truths, press, settle, question
):
    press("Shift+Right")
    write_manifest(tmp_path / "m.csv", truths)
    assert page.take_drop([tmp_path / "m.csv"])
    settle(window)
    assert "0.jpg: the ellipses differ" in question().findChild(QPlainTextEdit).toPlainText()
    assert page.view.progress.text() == "3 of 4 checked"
    QTest.mouseClick(question().go, Qt.LeftButton)
    settle(window)
    assert page.model.label.ellipse == truths[0].ellipse
    question().reject()
    labels.undo(), labels.undo()
    assert len(labels.samples()) == 1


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


def test_training_refreshes_only_the_unchecked(window, page, labels, truths, press, monkeypatch):
    monkeypatch.setattr(
        training, "CascadeSettings", partial(training.CascadeSettings, stages=2, ferns=4)
    )
    for key, truth in enumerate(truths[:2], 1):
        labels.put(key, [Label(truth.ellipse, "left")] * 3)
    checked, before = labels.all(), labels.suggestions.all()
    press("Ctrl+T")
    assert window.banner.problems == []
    assert labels.workspace.models.path("locator")
    assert labels.all() == checked
    after = labels.suggestions.all()
    assert after[1] == before[1] and after[3] != before[3]
