import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from earlab.core.files import shipped
from earlab.core.imaging.load import load_image
from earlab.gui.widgets import dialogs
from earlab.workspace import Workspace
from earlab.workspace.formats.manifest import read_manifest
from earlab.workspace.gallery import Probe

DATA = shipped("sample_data")
SAMPLES = {sample.image.stem: sample for sample in read_manifest(DATA / "manifest.csv")}
ENROLLED = [SAMPLES[name] for name in ("R01-left", "R02-right", "R03-left", "R04-left")]
PROBES = [DATA / "probes" / "probe-1.jpg", SAMPLES["R03-left-turned"].image]


@pytest.fixture
def window(open_window, tmp_path):
    workspace = Workspace(tmp_path / "gallery")
    workspace.images.add(PROBES)
    workspace.gallery.enroll(ENROLLED)
    return open_window("Search", workspace=workspace)


@pytest.fixture
def page(window):
    return window.pages["Search"]


def scores(page):
    return {card.candidate.subject: card.candidate.score for card in page.results.cards.cards}


def expected(window, probes, method="default"):
    ranking = window.app_state.workspace.gallery.search(probes, method=method)
    return pytest.approx({each.subject: each.score for each in ranking.candidates})


def test_candidates_are_those_that_python_gives_with_opposite_ears_marked(window, page):
    assert scores(page) == expected(window, window.app_state.pixels)
    assert page.results.cards.cards[0].candidate.subject == "R03"
    assert [c.candidate.subject for c in page.results.cards.cards if c.candidate.opposite] == [
        "R02"
    ]


def test_the_search_follows_a_corrected_ellipse_and_the_method(window, page, settle):
    QTest.keyClick(page.view.canvas, Qt.Key_Down, Qt.ShiftModifier)
    settle(window)
    probe = Probe(window.app_state.pixels, window.app_state.ears.ear)
    assert scores(page) == expected(window, probe)
    page.method.setCurrentIndex(page.method.findData("lpq-nn"))
    settle(window)
    assert scores(page) == expected(window, probe, "lpq-nn")
    assert not page.results.agreement.isEnabled()


def test_painted_parts_do_not_count_until_they_are_erased(window, page, settle, drag):
    def uncounted():
        return np.isnan(page.results.cards.cards[0].candidate.agreement)

    before, was_uncounted, ear = scores(page), uncounted(), window.app_state.ears.ear
    QTest.keyClick(page.view.canvas, "p")
    for height in (-0.7, -0.6, -0.5):
        drag(page.view.canvas, *ear.to_image(np.array([[-1, height], [1, height]])))
    settle(window)
    rows = np.nonzero(uncounted() & ~was_uncounted)[0]
    assert len(rows) > 4
    assert rows.mean() < len(was_uncounted) / 3
    for _ in range(3):
        QTest.keyClick(page.view.canvas, Qt.Key_Backspace)
    settle(window)
    assert scores(page) == before


def test_the_selected_photos_are_searched_together(window, page, settle):
    rows = window.sidebar.table.viewport()
    QTest.mouseClick(rows, Qt.LeftButton, Qt.ControlModifier, QPoint(80, 70))
    settle(window)
    locator, images = window.app_state.workspace.locator(), map(load_image, PROBES)
    assert scores(page) == expected(window, [Probe(x, locator.locate(x)[0]) for x in images])
    assert page.probes.text() == "Searched with 2 photos together."


def test_an_enrolled_photo_is_not_its_own_candidate(window, page, settle):
    window.app_state.select(window.app_state.workspace.images.find(ENROLLED[0].image))
    settle(window)
    assert sorted(scores(page)) == ["R02", "R03", "R04"]


def test_strangers_are_said_to_be_so(window, page, monkeypatch, settle):
    monkeypatch.setattr(type(window.app_state.workspace.matcher()), "stands_out", lambda *_: False)
    QTest.keyClick(page.view.canvas, Qt.Key_F5)
    settle(window)
    assert page.results.verdict.text() == "No candidate stands out"


def test_a_click_compares_and_a_blind_review_shows_no_ranking_first(window, page, monkeypatch):
    asked = []
    compare = SimpleNamespace(
        compare=lambda *pair: asked.append(pair), review_blind=lambda *all: asked.append(all)
    )
    monkeypatch.setattr(window.app_state, "open_page", {"Compare": compare}.get)
    QTest.mouseClick(page.results.cards.cards[0], Qt.LeftButton)
    QTest.keyClick(page.results.blind, Qt.Key_Space)
    assert (page.results.cards.isVisible(), page.results.verdict.text()) == (False, "")
    QTest.mouseClick(page.results.review, Qt.LeftButton)
    (probe, reference), (_, candidates) = asked
    assert (probe.image, probe.ellipse) == (PROBES[0], window.app_state.ears.ear)
    assert (reference.image, len(candidates)) == (SAMPLES["R03-left"].image, 4)


def test_enrolling_from_the_window(open_window, settle, choose, tmp_path, monkeypatch):
    for sample in ENROLLED[:2]:
        (folder := tmp_path / "people" / sample.subject).mkdir(parents=True)
        shutil.copy(sample.image, folder)
    (folder / "bad.jpg").write_text("not an image")
    (tmp_path / "one.csv").write_text(f"image,subject\n{ENROLLED[2].image},007\n")
    monkeypatch.setattr(dialogs, "open_folder", lambda *_: tmp_path / "people")
    monkeypatch.setattr(dialogs, "open_file", lambda *_: tmp_path / "one.csv")
    monkeypatch.setattr(dialogs, "ask_text", lambda *_: "<b>Q")
    window = open_window("Search", PROBES[0])
    page = window.pages["Search"]
    assert page.results.no_gallery.isVisible()
    for title in ("Enrol a folder…", "Enrol a manifest…", "Enrol this ear…"):
        choose(window, title)
        settle(window)
    assert sorted(scores(page)) == ["007", "R01", "R02"]
    assert window.app_state.workspace.gallery.entries("<b>Q")[0].image == PROBES[0]
    assert "bad.jpg: not a JPEG" in window.banner.problems[0]
