import shutil
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from earlab.core.files import shipped
from earlab.core.locate import load_locator
from earlab.gui.widgets import dialogs
from earlab.workspace.formats.manifest import read_manifest, write_manifest

LEFT = [s for s in read_manifest(shipped("sample_data") / "manifest.csv") if s.side == "left"][:24]


def click(widget):
    QTest.mouseClick(widget, Qt.LeftButton)


@pytest.fixture
def page_on(open_window, settle, tmp_path):
    def show(samples):
        write_manifest(tmp_path / "labels.csv", samples)
        window = open_window("Train")
        assert window.pages["Train"].take_drop([tmp_path / "labels.csv"])
        settle(window)
        return window, window.pages["Train"]

    return show


def test_an_empty_workspace_says_what_is_missing(open_window):
    window = open_window("Train")
    page = window.pages["Train"]
    assert "Annotate" in page.source.count.text()
    assert not (page.training.go.isEnabled() or page.evaluating.go.isEnabled())


def test_too_few_people_are_refused(page_on, settle):
    window, page = page_on(LEFT[:8])
    click(page.training.go)
    settle(window)
    assert "at least 10 people" in window.banner.problems[-1]
    assert (page.training.go.text(), page.training.results.isVisible()) == ("Train", False)


def test_train_then_save_adopt_and_go_back(page_on, settle, tmp_path, monkeypatch, qtbot):
    window, page = page_on(LEFT)
    training, workspace = page.training, window.app_state.workspace
    assert page.source.count.text() == "24 images, 24 ellipses, 12 subjects"
    training.numbers["stages"].setValue(12)
    click(training.go)
    settle(window)
    errors = training.curve.getData()[1]
    assert len(errors) == 12
    assert errors[-1] < 0.7 * errors[0]
    assert "on 3 people held out" in training.verdict.text()
    assert workspace.locator() is load_locator()

    monkeypatch.setattr(dialogs, "save_file", lambda *_: tmp_path / "labels.csv")
    click(training.save)
    with qtbot.waitSignal(window.app_state.models_changed, timeout=60_000):
        click(training.adopt)
    settle(window)
    assert (
        workspace.locator().id == load_locator(tmp_path / "labels.csv.npz").id != load_locator().id
    )
    assert not training.adopt.isEnabled()
    click(training.restore)
    settle(window)
    assert workspace.locator() is load_locator()


def test_cancel_leaves_no_model(page_on, settle):
    window, page = page_on(LEFT)
    page.training.numbers["stages"].setValue(10_000)
    QTest.keyClick(window, Qt.Key_T, Qt.ControlModifier)
    assert page.training.go.text() == "Cancel"
    click(page.training.go)
    settle(window)
    assert (page.training.trained, page.training.go.text()) == (None, "Train")
    assert window.banner.problems == []


def test_the_matcher_is_adapted_and_adopted(page_on, settle, monkeypatch):
    monkeypatch.setattr("earlab.training.matcher.lab.find_spec", lambda name: None)  # No PyTorch.
    window, page = page_on(LEFT)
    QTest.keyClick(page.training.kind, Qt.Key_Down)
    click(page.training.go)
    settle(window)
    click(page.training.adopt)
    settle(window)
    assert window.app_state.workspace.matcher().id == page.training.trained.model.id


def test_a_click_on_an_error_opens_its_images(page_on, settle, tmp_path, monkeypatch):
    copies = [shutil.copy(LEFT[n].image, tmp_path / f"z{n}.jpg") for n in (0, 2)]
    wrong = [
        replace(LEFT[n], image=path, subject="R12") for n, path in zip((0, 2), copies, strict=True)
    ]
    window, page = page_on(
        [replace(s, attributes={"in": "y"}) for s in LEFT[::2]] + LEFT[1::2] + wrong
    )
    evaluating, mistakes = page.evaluating, page.evaluating.mistakes
    evaluating.protocol.setCurrentText("in=y")
    QTest.keyClick(window, Qt.Key_R, Qt.ControlModifier)
    settle(window)
    (item,) = mistakes.table.findItems("z2.jpg", Qt.MatchExactly)
    assert item.text(1).startswith("taken for R02")
    mistakes.table.scrollToItem(item)
    spot = mistakes.table.visualItemRect(item).center()
    QTest.mouseClick(mistakes.table.viewport(), Qt.LeftButton, pos=spot)
    settle(window)
    assert [view.name.text()[:3] for view in mistakes.views] == ["R12", "R02", "R12"]
    assert (mistakes.views[0].canvas.image == mistakes.views[1].canvas.image).all()

    for index in range(evaluating.tabs.count()):
        evaluating.tabs.setCurrentIndex(index)
    assert list(evaluating.plots) == ["CMC", "DET", "Open set", "Tippett", "Dice"]
    shown = evaluating.plots["CMC"].item.curves[0].getData()[1][0]
    assert shown == pytest.approx(evaluating.results_shown.first.figure("rank_1").value)

    monkeypatch.setattr(dialogs, "open_folder", lambda *_: tmp_path)
    click(evaluating.save)
    settle(window)
    assert len(list(tmp_path.glob("evaluation-*/*.png"))) == 5
    click(mistakes.compare)
    settle(window)
    assert window.pages["Compare"].isVisible()
    assert window.banner.problems == []


def test_a_file_of_features_is_measured_beside_a_method(page_on, settle, tmp_path, monkeypatch):
    window, page = page_on(LEFT)
    evaluating = page.evaluating
    page.tabs.setCurrentWidget(evaluating)
    people = sorted({sample.subject for sample in LEFT})
    np.save(tmp_path / "perfect.npy", np.eye(12)[[people.index(s.subject) for s in LEFT]])
    monkeypatch.setattr(dialogs, "open_file", lambda *_: tmp_path / "perfect.npy")
    evaluating.method.setCurrentText("ulbp-nn")
    evaluating.beside.setCurrentIndex(1)
    QTest.keyClick(evaluating.beside, Qt.Key_Down)
    QTest.keyClicks(evaluating.by, "side")
    click(evaluating.go)
    settle(window)
    assert list(evaluating.results_shown.evaluations) == ["ulbp-nn", "perfect"]
    assert "the shipped locator" in evaluating.title.text()
    rank_1, difference = evaluating.table.findItems("Rank-1", Qt.MatchExactly)
    assert rank_1.text(2) == "100.00%"
    assert difference.text(2).startswith(f"{100 - float(rank_1.text(1)[:-1]):+.2f} (")
    assert evaluating.table.findItems("left: rank-1", Qt.MatchExactly)
    assert len(evaluating.plots["CMC"].item.curves) == 2
