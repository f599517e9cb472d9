from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QPushButton

import earlab
from earlab.core.files import shipped
from earlab.core.imaging.load import load_image, save_image
from earlab.core.sample import Sample
from earlab.gui.population import PopulationDialog
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.ratio_view import ValidationDialog
from earlab.workspace.formats.manifest import read_manifest

DATA = shipped("sample_data")
PROBE, R03 = DATA / "probes" / "probe-1.jpg", sorted((DATA / "gallery" / "R03").iterdir())


def press(parent, title):
    [found] = [x for x in parent.findChildren(QPushButton) if x.text() == title and x.isVisible()]
    QTest.mouseClick(found, Qt.LeftButton)


def words(widget):
    return "\n".join(x.text() for x in widget.findChildren(QLabel) if x.isVisible())


@pytest.fixture
def quick(open_window, settle, monkeypatch):
    window = open_window("Compare", PROBE)
    quick = window.pages["Compare"].quick
    press(quick, "Compare the current image")
    monkeypatch.setattr(dialogs, "open_files", lambda *_: R03)
    press(quick.sides[1], "Open…")
    settle(window)
    return quick


def test_several_images_give_the_ratio_that_python_gives(quick, settle):
    assert quick.ratio.result.score == pytest.approx(earlab.compare(PROBE, R03).score)
    images = quick.sides[1].list
    assert "R03-right.jpg (right ear" in images.item(3).text()
    QTest.mouseClick(
        images.viewport(), Qt.LeftButton, pos=images.visualItemRect(images.item(1)).center()
    )
    assert quick.pair.sides[1].name == R03[1].name and quick.sets[1][0].image == R03[1]
    press(quick.sides[1], "Remove")
    settle(quick)
    assert [used.name for used in quick.ratio.result.ears[1:]] == [R03[n].name for n in (0, 2, 3)]
    press(quick, "Validation…")
    dialog = quick.findChild(ValidationDialog)
    assert "Cllr is" in words(dialog)
    press(dialog, "Close")


def test_the_page_offers_a_population_and_uses_it_at_once(quick, settle, choose):
    people = [x for x in read_manifest(DATA / "manifest.csv") if x.image.stem.endswith("left")]
    quick.app_state.workspace.gallery.enroll(people + read_manifest(DATA / "case/strangers.csv"))
    assert "cautious" in words(quick)
    press(quick, "Make a population…")
    dialog = quick.findChild(PopulationDialog)
    press(dialog, "Freeze")
    settle(quick)
    assert "Say who the people are" in words(dialog)
    QTest.keyClicks(dialog.description, "<b>Rendered</b> people.")
    QTest.keyClick(dialog.description, Qt.Key_Return)
    settle(quick)
    assert "38 ears of 38 people" in words(dialog)
    assert "Population: <b>Rendered</b> people." in words(quick.ratio)
    press(dialog, "Stop using it")
    settle(quick)
    assert quick.ratio.result.fallback
    press(dialog, "Close")


def test_the_user_chooses_between_two_peoples_ears(quick, settle, tmp_path):
    pair = [load_image(path) for path in (PROBE, DATA / "gallery" / "R05" / "R05-left.jpg")]
    save_image(tmp_path / "two.png", np.hstack(pair))
    quick.load(0, Sample(tmp_path / "two.png"))
    settle(quick)
    assert quick.ratio.result is None and "none is plainly the subject's" in words(quick)
    canvas, ear = quick.pair.canvases[0], earlab.locate(pair[0])[0]
    spot = QPoint(*map(round, canvas.to_screen(np.array([ear.cx, ear.cy]))))
    QTest.mouseClick(canvas, Qt.LeftButton, pos=spot)
    settle(quick)
    assert quick.ratio.result.ears[0].ear.cx == pytest.approx(ear.cx, abs=5)


def test_a_doubtful_ellipse_is_flagged(quick, settle):
    assert "may fit badly" not in words(quick)
    ear = quick.samples[0].ear
    quick.load(0, Sample(PROBE, None, ear.side, replace(ear, cx=ear.cx + 30, angle=70)))
    settle(quick)
    assert "probe-1.jpg: the ellipse may fit badly" in words(quick)
