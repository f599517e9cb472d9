import shutil
import sqlite3
import subprocess
from contextlib import closing

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QLineEdit

from earlab.core.files import shipped
from earlab.core.imaging.load import load_image
from earlab.gui.pages.cases import forms, pictures
from earlab.gui.state.case_requests import CandidateRequest, ReviewRequest
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.theme import settings
from earlab.workspace import Workspace
from earlab.workspace.cases import standing
from earlab.workspace.formats.manifest import read_manifest
from earlab.workspace.gallery import Probe

DATA = shipped("sample_data")
GALLERY = read_manifest(DATA / "manifest.csv")
PROBE = read_manifest(DATA / "probes.csv")[0]


class Examiner:
    """Works the page with the mouse and the keys, and answers its questions."""

    def __init__(self, window, settle, monkeypatch):
        self.window, self.page = window, window.open_page("Cases")
        self.view, self.session = self.page.case_view, self.page.session
        self.wait = lambda: settle(window)
        self.answers, self.asked, self.agrees = {}, [], True
        monkeypatch.setattr(forms, "ask", self._fill)
        monkeypatch.setattr(forms, "tell", lambda _, __, text: self.asked.append(text))
        monkeypatch.setattr(dialogs, "confirm", self._confirm)
        self.wait()

    def _fill(self, parent, title, verb, fields, *_):
        return {name: self.answers.get(name, field.value) for name, field in fields.items()}

    def _confirm(self, parent, question, verb, detail=""):
        self.asked.append(f"{question} {detail}")
        return self.agrees

    def press(self, title, **answers):
        self.answers = answers
        buttons = self.window.findChildren(QAbstractButton)
        found = next(x for x in buttons if x.text() == title and x.isVisible())
        assert found.isEnabled(), title
        QTest.mouseClick(found, Qt.LeftButton, pos=QPoint(8, found.height() // 2))
        self.wait()

    def type(self, text, key=None):
        for letter in text:
            QTest.keyClicks(QApplication.focusWidget(), letter)
        if key:
            QTest.keyClick(QApplication.focusWidget(), key)
        self.wait()

    def pick(self, box, value):
        box.setFocus()
        steps = box.findData(value) - box.currentIndex()
        for _ in range(abs(steps)):
            QTest.keyClick(box, Qt.Key_Down if steps > 0 else Qt.Key_Up)
        self.wait()

    def tab(self, bar, title):
        index = next(n for n in range(bar.count()) if bar.tabText(n) == title)
        QTest.mouseClick(bar, Qt.LeftButton, pos=bar.tabRect(index).center())
        self.wait()

    def click_line(self, tree, item):
        QTest.mouseClick(tree.viewport(), Qt.LeftButton, pos=tree.visualItemRect(item).center())
        self.wait()

    def open_exhibit(self, label):
        self.click_line(self.view.tree, self.view.tree.item_of(label))

    def click(self, canvas, x, y):
        QTest.mouseClick(
            canvas, Qt.LeftButton, pos=QPoint(*map(round, canvas.to_screen(np.array([x, y]))))
        )
        self.wait()

    def words(self):
        return "\n".join(x.text() for x in self.page.findChildren(QLabel) if x.isVisible())

    def describe(self):
        self.press("Describe")
        for text in ("fair", "profile", "n", "s", "oval"):
            self.type(text, Qt.Key_Return)
        self.press("Lock, and show the references")

    def opine(self, outcome, level, reasons):
        self.press("Compare")
        for text in ("good", "profile", "n", "s"):
            self.type(text, Qt.Key_Return)
        self.type("oval", {"Similar": Qt.Key_F7, "Different": Qt.Key_F8}[outcome])
        self.tab(self.view.tabs.tabBar(), "Opinion")
        self.pick(self.view.opinion.level, level)
        self.view.opinion.reasons.setFocus()
        self.type(reasons)
        self.press("Record the opinion")


@pytest.fixture
def workspace(tmp_path):
    settings().setValue("examiner", "First")
    return Workspace(tmp_path / "workspace")


@pytest.fixture
def start(open_window, workspace, settle, monkeypatch):
    return lambda: Examiner(open_window("Cases", workspace=workspace), settle, monkeypatch)


@pytest.fixture
def user(workspace, start):
    """An examiner in a case with P1 (Q1, locked), S1 (R1, R2) and S2 (R3)."""
    case = workspace.cases.create("2041", "First")
    case.add(PROBE.image, "questioned", person="the visitor")
    for name, person in (("R03-left", "Anna"), ("R03-left-turned", "Anna"), ("R07-left", "Bo")):
        case.add(DATA / "gallery" / name[:3] / f"{name}.jpg", "reference", person=person)
    case.examine("P1").describe("Lobe", "not visible")
    case.examine("P1").lock()
    workspace.cases.add_examiner("Second")
    user = start()
    table = user.page.case_list.table
    assert table.topLevelItem(0).text(1) == "In examination"
    user.click_line(table, table.topLevelItem(0))
    return user


def test_the_sample_case_ends_for_one_suspect_and_against_the_other(start, monkeypatch, tmp_path):
    user = start()
    view, player = user.view, user.view.player
    user.press("Open the sample case")
    user.type(".")
    assert user.window.sidebar.isHidden() and player.playback.still.index == 1
    user.press("Find ears")
    left = next(track for track in player.tracks.tracks if track.side == "left")
    user.click(player.canvas, *left.ear_at(player.playback.still.index).values()[:2])
    user.type("g30", Qt.Key_Return)
    user.press("Make this frame an exhibit")
    player.tracks.set_range(34, 44)
    user.press(player.tracks.average_button.text())
    player.canvas.setFocus()
    user.type("]")
    user.agrees = False
    user.press("Make this frame an exhibit")
    assert "the same person as track" in user.asked.pop()
    assert [x.ear.side for x in user.session.record.pictures("P1")] == ["left", "left"]

    user.press("Describe")
    assert view.pair.canvases[1].image is None and view.tree.item_of("R1").icon(0).isNull()
    user.describe()
    assert view.pair.canvases[1].image is not None
    user.opine("Similar", "+2", "The rim and the bowl agree.")
    assert user.session.record.ratings(("P1", "S1"), "First")["S1"]["Suitability"] == "suitable"
    rows = user.session.record.comparison(("P1", "S1"), "First").rows
    assert rows == {"Overall shape": ("similar", "oval", "", ("Q3", "R1"))}
    user.opine("Different", "-2", "The lobes differ.")
    assert "Likelihood ratio" not in user.words()
    user.press("Work it out")
    user.press("Work it out")
    ratios = [
        standing.current_scoring(user.session.record, ("P1", x), "First").ratio
        for x in ("S1", "S2")
    ]
    assert ratios[0].log10_lr > 0.3 and ratios[1].log10_lr < -0.3, ratios
    assert ratios[1].sentence() in user.words()

    user.press("Verify…", way="Here, by a new examiner…", name="Second")
    assert view.pair.canvases[1].image is None and view.worksheet.rows.topLevelItem(0).text(1) == ""
    user.describe()
    user.opine("Similar", "+3", "Nothing differs.")
    user.opine("Different", "-2", "The rims differ.")
    assert "lobes differ" not in user.words() and ratios[1].sentence() not in user.words()
    user.press("Show both")
    user.press("Reconcile…", level="+2", reasons="The frames are small.")
    monkeypatch.setattr(dialogs, "save_file", lambda *_: tmp_path / "report.pdf")
    user.press("Report…")
    outcomes = [standing.outcome(user.session.record, ("P1", x)) for x in ("S1", "S2")]
    assert [(x.level, x.blind) for x in outcomes] == [("+2", True), ("-2", True)]
    assert user.window.banner.problems == user.asked == []
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")
    if shutil.which("pdftotext"):
        pages = subprocess.check_output(["pdftotext", tmp_path / "report.pdf", "-"]).split(b"\f")
        assert 2 < [page[:3] for page in pages].index(b"Log") <= 10


def test_a_new_case_takes_a_clip_and_the_step_key_steps(start, monkeypatch):
    user = start()
    user.press("New case…", name="7", operator="First")
    files = [DATA / "case" / "corridor.mp4", DATA / "README.md"]
    monkeypatch.setattr(dialogs, "open_files", lambda *_: files)
    user.press("Add a questioned exhibit…", seal="A-1")
    user.type(".")
    assert user.view.player.playback.still.index == 1 and "README" in user.window.banner.problems[0]
    assert user.session.record.exhibit("Q1").custody.seal == "A-1"


def test_another_examiner_gets_the_same_pair_and_none_of_the_findings(user):
    user.open_exhibit("R3")
    user.view.worksheet.go_to(22)
    user.pick(user.page.examiner, "Second")
    assert user.view.worksheet.feature.name == "Quality"
    assert (user.session.examiner, user.session.sides) == ("Second", ["P1", "S2"])
    assert user.view.pair.canvases[1].image is None
    user.agrees = False
    user.press("Lock, and show the references")
    assert "although it is empty" in user.asked[0] and not user.session.locked
    user.agrees = True
    user.press("Lock, and show the references")
    assert user.view.pair.sides[1].name == "R3"


def test_a_verifier_does_not_stumble_on_the_last_users_findings(workspace, start):
    case = workspace.cases.create("7", "First")
    case.add(PROBE.image, "questioned", person="the visitor")
    case.examine("P1").describe("Quality", "fair")
    user = start()
    user.answers, user.agrees = {"name": "Second"}, False
    user.click_line(table := user.page.case_list.table, table.topLevelItem(0))
    user.pick(user.page.examiner, "First")
    assert (
        user.asked[0].startswith("Are you First?") and user.page.examiner.currentText() == "Second"
    )
    assert user.view.worksheet.rows.topLevelItem(0).text(1) == ""


def test_the_window_asks_before_it_records_a_thin_opinion(user):
    user.view.worksheet.go_to(20)
    user.press("Similar")
    user.tab(user.view.tabs.tabBar(), "Opinion")
    user.pick(user.view.opinion.level, "+3")
    user.agrees = False
    user.press("Record the opinion")
    assert "No reasons" in user.asked[0] and "Lobe is marked similar" in user.asked[0]
    assert not user.session.record.comparison(("P1", "S1"), "First").conclusions


def test_a_draft_is_shown_as_one_and_survives_a_change_of_suspect(user):
    user.opine("Similar", "+2", "Agreed.")
    assert "Recorded: Moderate" in user.words()
    user.view.opinion.reasons.setFocus()
    user.type(" Or not")
    user.open_exhibit("R3")
    assert user.view.opinion.reasons.toPlainText() == ""
    user.open_exhibit("R1")
    assert "Or not" in user.view.opinion.reasons.toPlainText()
    assert "Draft, not recorded" in user.words() and "Recorded:" not in user.words()


def test_moving_an_ellipse_takes_the_ratio_off_the_screen(user, drag):
    user.opine("Similar", "+2", "Agreed.")
    user.press("Work out the ratio")
    assert user.view.opinion.ratio.isVisible() and "every suspect" in user.asked[-1]
    user.tab(user.view.pair.modes, "Whole pictures")
    ear = user.view.pair.sides[0].ear
    drag(user.view.pair.canvases[0], (ear.cx, ear.cy), (ear.cx + 40, ear.cy))
    user.wait()
    assert not user.view.opinion.ratio.isVisible()
    assert "The ratio is superseded, as the ellipse on Q1 was changed" in user.words()


def test_marks_are_tied_to_the_chosen_row_and_a_view_becomes_a_figure(user, drag):
    pair, marks = user.view.pair, user.view.marks
    user.view.worksheet.go_to(17)
    user.press("Arrow")
    drag(pair.canvases[1], (250, 500), (300, 420), (360, 360))
    user.press("Mask")
    drag(pair.canvases[0], (300, 100), (450, 100), (450, 200), (300, 200))
    user.press("Pair")
    user.click(pair.canvases[0], 360, 360)
    user.click(pair.canvases[1], 360, 360)
    record = user.session.record
    (arrow,) = record.annotations["R1", "First"]
    assert arrow.feature == "Tragus" and arrow.points[1] == pytest.approx(
        pair.sides[1].ear.values()[:2], abs=1
    )
    assert record.annotations["Q1", "First"][-1].kind == "cover"
    user.tab(user.view.tabs.tabBar(), "Marks")
    marks.note.setFocus()
    user.type("The bowl", Qt.Key_Return)
    user.tab(pair.modes, "Wipe")
    user.press("Figure…", caption="Across the wipe")
    (figure,) = user.session.record.figures.values()
    assert figure.view.mode == "wipe" and figure.pairing.marks[0][2:] == ("The bowl", "Tragus")
    user.press("Remove")
    assert pair.pairing.marks == () and user.session.record.figures[figure.entry].pairing.marks


@pytest.mark.parametrize("large", [False, True])
def test_all_pictures_are_seen_together_and_a_click_picks_one(user, monkeypatch, large):
    if large:
        monkeypatch.setattr(pictures, "_LARGE_PIXELS", 0)
        user.open_exhibit("R1")
    user.tab(user.view.pair.modes, "All together")
    tiles = user.view.pair.sheets[1].tiles
    assert [tile.shown.name for tile in tiles] == ["R1", "R2"]
    user.click(user.view.pair.canvases[1], tiles[1].box.left + 100, 200)
    assert user.session.on_view == ["Q1", "R2"] and user.view.pair.mode == 0
    assert np.array_equal(user.view.pair.sides[1].image, user.session.case.image("R2"))


def test_an_enhancement_is_of_one_exhibit_shown_as_active_and_logged(user):
    pair = user.view.pair
    before = [canvas.image.copy() for canvas in pair.canvases]
    pair.canvases[0].setFocus()
    user.type("b")
    user.tab(user.view.tabs.tabBar(), "Enhance")
    user.view.enhance.panel.sliders["gamma"].setFocus()
    for _ in range(8):
        user.type("", Qt.Key_Right)
    user.open_exhibit("R2")
    user.open_exhibit("R1")
    assert pair.canvases[0].image.mean() > before[0].mean() + 5 and pair.canvases[0].brightness == 0
    assert np.array_equal(pair.canvases[1].image, before[1])
    assert [caption.warning for caption in pair.captions] == ["enhanced", ""]
    assert list(user.session.record.enhancements) == [("Q1", "First")]


def test_the_user_clicks_the_ear_that_is_meant(workspace, start):
    case = workspace.cases.create("7", "First")
    case.add(DATA / "case" / "two-people.mp4", "questioned")
    other = case.take_frame("Q1", 30, person="the visitor").ears_found[1]
    user = start()
    user.page.commands.open_named("7")
    user.wait()
    user.click(user.view.pair.canvases[0], other.cx, other.cy)
    assert user.session.record.exhibit("Q2").ear == other


def test_an_exhibit_is_moved_to_another_suspect_and_withdrawn(user, choose):
    user.open_exhibit("R2")
    user.press("Details…", whom="S2", source="Custody suite")
    assert user.session.sides == ["P1", "S2"] and user.session.on_view[1] == "R2"
    user.answers = {"reason": "Misfiled."}
    choose(user.window, "Withdraw…")
    user.wait()
    assert user.session.on_view[1] == "R3" and "withdrawn" in user.view.tree.item_of("R2").text(0)


def test_a_suspect_comes_from_the_gallery_with_every_photo(workspace, user, choose):
    workspace.gallery.enroll(GALLERY[:2])
    user.answers = {"subject": "R01"}
    choose(user.window, "Add a suspect from the gallery…")
    user.wait()
    assert user.session.sides[1] == "S3" and len(user.session.record.pictures("S3")) == 2


def test_a_blind_copy_goes_out_and_a_dropped_one_merges_back(user, choose, monkeypatch, tmp_path):
    file = tmp_path / "copy.earcase"
    monkeypatch.setattr(dialogs, "save_file", lambda *_: file)
    choose(user.window, "Export a blind copy for a verifier…")
    user.wait()
    assert "It holds no findings" in user.asked[-1]
    with Workspace(tmp_path / "elsewhere") as elsewhere:
        copy = elsewhere.cases.import_case(file, "Second").case
        copy.examine("P1").lock()
        copy.export(file, force=True)
    assert user.page.take_drop([file])
    user.wait()
    assert user.session.record.analysis("P1", "Second").locked


@pytest.mark.parametrize("choice", ["This one", "None of these"])
def test_a_blind_review_hides_names_and_logs_the_true_method(workspace, start, choice):
    workspace.gallery.enroll(GALLERY[:16:4])
    ranking = workspace.gallery.search(Probe(load_image(PROBE.image), PROBE.ear), method="lbp-nn")
    user = start()
    user.answers = {"name": "7"}
    user.window.app_state.send(ReviewRequest(ranking, [PROBE]))
    user.wait()
    review = user.page.review
    assert review.isVisible() and review.candidates.count() == 4
    user.type("", Qt.Key_Right)
    assert "R0" not in user.words() + review.pair.captions[1].text
    user.press(choice)
    (search,) = user.session.record.searches.values()
    chosen = ranking.candidates[search["ranks_shown"][1] - 1].subject
    assert search["method"] == "lbp-nn" and user.view.isVisible()
    assert (search["choice"] and search["choice"]["subject"]) == (
        chosen if choice == "This one" else None
    )


def test_a_quick_look_at_a_candidate_becomes_a_case_with_its_search(workspace, start):
    workspace.gallery.enroll(GALLERY[:16:4])
    ranking = workspace.gallery.search(Probe(load_image(PROBE.image), PROBE.ear))
    user = start()
    user.window.app_state.send(CandidateRequest(PROBE, ranking.candidates[0].entry, ranking))
    user.wait()
    user.press("Start a case with these…", name="7")
    (search,) = user.session.record.searches.values()
    assert user.view.isVisible() and len(user.session.record.disclosures) == 2
    assert (search["method"], search["picked"]) == ("default", ranking.candidates[0].subject)


def test_typing_goes_on_in_a_locked_workspace_and_is_stored_at_closing(user, workspace):
    with closing(sqlite3.connect(workspace.store.path)) as other_program:
        other_program.execute("BEGIN EXCLUSIVE")
        field = user.view.worksheet.questioned
        for text in ("fair", "profile"):
            QTest.keyClicks(field, text)
            QTest.keyClick(field, Qt.Key_Return)
        user.view.worksheet.go_to(4)
        QTest.keyClicks(field, "half typed")
    user.window.close()
    with Workspace(workspace.folder) as again:
        notes = again.cases.open("2041", "First").examine("P1").analysis.notes
    assert [notes[row] for row in ("Quality", "Pose", "Overall shape")] == [
        "fair",
        "profile",
        "half typed",
    ]


def test_the_dialog_refuses_a_name_that_is_taken(workspace, open_window, settle):
    def fill():
        name = QApplication.activeModalWidget().findChild(QLineEdit, "name")
        for text in ("a", "2"):
            QTest.keyClicks(name, text)
            QTest.keyClick(name, Qt.Key_Return)

    workspace.cases.create("A")
    window = open_window("Cases", workspace=workspace)
    QTimer.singleShot(0, fill)
    window.pages["Cases"].commands.new_case()
    settle(window)
    assert window.pages["Cases"].session.case.name == "a2"
