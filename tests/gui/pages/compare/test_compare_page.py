import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit, QPushButton

from earlab.core.files import shipped
from earlab.gui.pages.compare import details
from earlab.gui.pages.compare.steps import COMPARE, CONCLUDE
from earlab.gui.widgets import dialogs
from earlab.workspace.formats.manifest import read_manifest

DATA = shipped("sample_data")
GALLERY = read_manifest(DATA / "manifest.csv")
PROBE = read_manifest(DATA / "probes.csv")[0]
LEFT = next(row for row in GALLERY if row.image.name == "R03-left.jpg")
RIGHT = next(row for row in GALLERY if row.image.name == "R03-right.jpg")


def press(parent, title):
    (found,) = [b for b in parent.findChildren(QPushButton) if b.text() == title and b.isVisible()]
    assert found.isEnabled()
    QTest.mouseClick(found, Qt.LeftButton)


def click(canvas, x, y):
    at = canvas.to_screen(np.array([x, y]) * len(canvas.image))
    QTest.mouseClick(canvas, Qt.LeftButton, pos=QPoint(*map(round, at)))


def tab(bar, index):
    QTest.mouseClick(bar, Qt.LeftButton, pos=bar.tabRect(index).center())


def pick(box, value):
    box.setFocus()
    for _ in range(box.findData(value)):
        QTest.keyClick(box, Qt.Key_Down)


def words(page):
    return "\n".join(x.text() for x in page.findChildren(QLabel) if x.isVisible())


@pytest.fixture
def window(open_window):
    return open_window("Compare")


@pytest.fixture
def page(window, monkeypatch):
    monkeypatch.setattr(details, "ask_details", lambda *_: details.CaseDetails("Case 1", "First"))
    return window.pages["Compare"]


def test_the_sample_case_is_worked_from_import_to_pdf(window, page, settle, monkeypatch, tmp_path):
    case_view, steps, pair = page.case_view, page.case_view.steps, page.case_view.pair
    press(page, "Open the sample case")
    settle(window)
    QTest.keyClick(case_view.clip.canvas, ".")
    settle(window)
    assert case_view.clip.where.text() == "Frame 1    0:00:00.083"
    press(page, "Find best ears")
    settle(window)
    best = case_view.clip.sightings[0]
    assert 20 <= best.index <= 40 and case_view.clip.still.index == best.index
    press(page, "Make this frame an exhibit")
    settle(window)
    assert case_view.case.record.exhibits["Q2"].source["index"] == best.index

    assert pair.canvases[0].image is not None and pair.canvases[1].image is None
    assert not steps.isTabEnabled(COMPARE)
    for text in ("fair", "pro", "none", "suitable", "oval"):
        QTest.keyClicks(steps.describing.line, text)
        QTest.keyClick(steps.describing.text, Qt.Key_Return)
    assert list(case_view.examination.analysis.notes.values()) == [
        "fair",
        "pro",
        "none",
        "suitable",
        "oval",
    ]
    press(page, "Lock, and show the reference")
    settle(window)
    assert pair.canvases[1].image is not None

    QTest.keyClicks(steps.comparing.line, "oval")
    pick(steps.comparing.outcome, "similar")
    QTest.keyClicks(steps.comparing.note, "<b>alike</b>")
    QTest.keyClick(steps.comparing.note, Qt.Key_Return)
    assert case_view.examination.comparison.rows == {
        "Overall shape": ("similar", "oval", "<b>alike</b>")
    }
    press(page, "Mark")
    for x, y in ((0.42, 0.55), (0.5, 0.2), (0.5, 0.8)):
        click(pair.canvases[0], x, y)
        click(pair.canvases[1], x, y)
    assert len(case_view.examination.comparison.marks) == 3

    tab(steps.tabBar(), CONCLUDE)
    assert not steps.score_button.isEnabled() and "Score" not in words(page)
    pick(steps.level, "+2")
    QTest.keyClicks(steps.reasons, "The rim and the bowl agree.")
    press(page, "Record the conclusion")
    press(page, "Show the score")
    settle(window)
    assert "Score " in words(page)

    monkeypatch.setattr(dialogs, "ask_text", lambda *_: "Second")
    monkeypatch.setattr(dialogs, "save_file", lambda *_: tmp_path / "report.pdf")
    QTest.mouseClick(page.examiner, Qt.LeftButton)
    settle(window)
    assert pair.canvases[1].image is None and steps.describing.rows.topLevelItem(0).text(1) == ""
    press(page, "Lock, and show the reference")
    settle(window)
    tab(steps.tabBar(), CONCLUDE)
    assert "Score" not in words(page) and steps.reasons.toPlainText() == ""
    assert len(pair.marks[0].points) == 0
    pick(steps.level, "+1")
    press(page, "Record the conclusion")
    press(page, "Report…")
    settle(window)
    assert window.banner.problems == []
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF") and case_view.case.verify()


def test_a_quick_look_links_the_views_and_stores_nothing(window, page, settle, drag):
    page.compare(PROBE, LEFT)
    settle(window)
    pair = page.quick.pair
    assert "Score " in words(page)
    before = pair.canvases[1].view
    QTest.keyClick(pair.canvases[0], "+")
    assert pair.canvases[0].view == pair.canvases[1].view
    assert pair.canvases[1].view.zoom == pytest.approx(1.25 * before.zoom)
    first, second = (canvas.image for canvas in pair.canvases)

    tab(pair.modes, 2)
    drag(pair.canvases[0], (360, 300), (180, 300))
    wiped = pair.canvases[0].image
    assert (wiped[:, :170] == first[:, :170]).all() and (wiped[:, 190:] == second[:, 190:]).all()
    tab(pair.modes, 3)
    assert np.abs(pair.canvases[0].image - (0.75 * first + 0.25 * second)).max() <= 1
    assert window.app_state.workspace.cases.names() == []


def test_blink_alternates_and_stops_when_hidden(window, page, settle, qtbot):
    page.compare(PROBE, LEFT)
    settle(window)
    pair = page.quick.pair
    second = pair.canvases[1].image
    tab(pair.modes, 1)
    qtbot.waitUntil(lambda: pair.canvases[0].image is second)
    assert pair.captions[0].text.startswith("R03-left")
    page.hide()
    assert not any(timer.isActive() for timer in pair.findChildren(QTimer))


def test_opposite_ears_are_mirrored_only_on_request_and_get_no_ratio(window, page, settle):
    page.compare(PROBE, RIGHT)
    settle(window)
    pair = page.quick.pair
    plain = pair.canvases[1].image
    assert "Ratio withheld" in words(page) and not pair.captions[1].warning
    QTest.mouseClick(pair.mirror, Qt.LeftButton, pos=QPoint(8, pair.mirror.height() // 2))
    assert np.abs(pair.canvases[1].image[:, ::-1].astype(int) - plain).mean() < 0.5
    assert "MIRRORED" in pair.captions[1].warning


def test_a_corrected_ellipse_goes_into_the_case_with_a_disclosure(window, page, settle, drag):
    page.compare(PROBE, LEFT)
    settle(window)
    pair, ear = page.quick.pair, PROBE.ear
    tab(pair.modes, 4)
    QApplication.processEvents()
    drag(pair.canvases[0], (ear.cx, ear.cy), (ear.cx + 12, ear.cy))
    press(page, "Start a case with these…")
    settle(window)
    record = page.case_view.case.record
    assert record.exhibits["Q1"].ear.cx == pytest.approx(ear.cx + 12, abs=2)
    assert len(record.disclosures) == 2 and len(record.searches) == 1


@pytest.mark.parametrize("choice", ["This one", "None of these"])
def test_a_blind_review_hides_names_and_is_logged(window, page, settle, choice):
    candidates = GALLERY[:16:4]
    page.review_blind(PROBE, candidates)
    settle(window)
    review = page.review
    assert review.isVisible() and review.candidates.count() == 4 and window.sidebar.isHidden()
    QTest.keyClick(review.candidates, Qt.Key_Right)
    settle(window)
    assert "R0" not in words(page) + review.pair.captions[1].text
    press(page, choice)
    settle(window)
    (search,) = page.case_view.case.record.searches.values()
    if choice == "This one":
        assert search["choice"]["subject"] == candidates[search["ranks_shown"][1] - 1].subject
    else:
        assert search["choice"] is None


def test_typing_is_stored_when_the_page_is_left(window, page, settle):
    page.new_case()
    settle(window)
    page.case_view.add([PROBE.image, DATA / "README.md"], "questioned")
    settle(window)
    assert "README.md" in window.banner.problems[0]
    QTest.keyClicks(page.case_view.steps.describing.line, "half typed")
    window.close()
    assert page.case_view.examination.analysis.notes == {"Quality": "half typed"}


def test_the_dialog_refuses_a_name_that_is_taken(window):
    def fill():
        box = QApplication.activeModalWidget()
        name = box.findChildren(QLineEdit)[0]
        QTest.keyClicks(name, "A")
        QTest.keyClick(name, Qt.Key_Return)
        QTest.keyClicks(name, "2")
        QTest.keyClick(name, Qt.Key_Return)

    QTimer.singleShot(0, fill)
    assert details.ask_details(window, details.CaseDetails("", "First"), ["A"]).name == "A2"
