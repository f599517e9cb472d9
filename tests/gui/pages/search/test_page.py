import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from earlab.core.files import shipped
from earlab.core.imaging.load import load_image
from earlab.core.locate import Locator
from earlab.core.sample import Sample
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.theme import colours
from earlab.workspace import Workspace
from earlab.workspace.formats.manifest import read_manifest
from earlab.workspace.gallery import Probe, search

DATA = shipped("sample_data").resolve()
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
    return {card.face.name: card.face.score for card in page.results.cards.cards}


def expected(window, probes, method="default"):
    ranking = window.app_state.workspace.gallery.search(probes, method=method)
    return pytest.approx({each.subject: each.score for each in ranking.candidates})


def test_candidates_are_those_that_python_gives_with_opposite_ears_marked(window, page):
    assert scores(page) == expected(window, window.app_state.pixels)
    assert page.results.cards.cards[0].face.name == "R03"
    assert [c.face.name for c in page.results.cards.cards if c.face.caption] == ["R02"]


def test_the_search_follows_a_corrected_ellipse_and_the_method(window, page, settle):
    QTest.keyClick(page.photo.view.canvas, Qt.Key_Down, Qt.ShiftModifier)
    settle(window)
    probe = Probe(window.app_state.pixels, window.app_state.ears.ear)
    assert scores(page) == expected(window, probe)
    page.options.method.setCurrentIndex(page.options.method.findData("lpq-nn"))
    settle(window)
    assert scores(page) == expected(window, probe, "lpq-nn")


def test_painted_parts_do_not_count_until_they_are_uncovered(window, page, settle, drag):
    def counted_at_top():
        return sum(
            part.there.bottom < -0.4 for part in page.results.cards.cards[0].face.picture.parts
        )

    def paint(key):
        QTest.keyClick(page.photo.view.canvas, key)
        for height in np.arange(-1.1, -0.3, 0.09):
            drag(page.photo.view.canvas, *ear.to_image(np.array([[-1.1, height], [1.1, height]])))
        settle(window)

    before, was_counted, ear = scores(page), counted_at_top(), window.app_state.ears.ear
    paint("p")
    assert counted_at_top() < was_counted / 2
    paint("u")
    assert counted_at_top() > 0.8 * was_counted
    for _ in page.photo.cover.strokes:
        QTest.keyClick(page.photo.view.canvas, Qt.Key_Backspace)
    settle(window)
    assert scores(page) == before


def test_the_detected_cover_is_shown_and_can_be_rubbed_out(window, page, settle, drag, monkeypatch):
    def tint_at_middle():
        spot = canvas.to_screen(middle) * canvas.devicePixelRatioF()
        return canvas.grab().toImage().pixelColor(*map(round, spot)).name()

    def top_is_hidden(self, image, ear, to_image, width, height):
        rows = to_image[1, 1] * np.arange(height) + to_image[1, 2]
        return np.tile(rows[:, None] < ear.cy, width).astype(np.float32)

    canvas, ear = page.photo.view.canvas, window.app_state.ears.ear
    middle = np.array([ear.cx, ear.cy - 20])
    plain = tint_at_middle()
    monkeypatch.setattr(Locator, "cover_mask", top_is_hidden)
    page.photo.detect_cover()
    settle(window)
    assert tint_at_middle() != plain
    QTest.keyClick(canvas, "u")
    drag(canvas, middle - (5, 0), middle + (5, 0))  # noqa: RUF005
    settle(window)
    mask = page.results.result.ranking.probes[0].covered[:, round(ear.cx)]
    assert tint_at_middle() == plain
    assert [bool(mask[round(ear.cy) + down]) for down in (-40, -20, 20)] == [True, False, False]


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


@pytest.mark.parametrize(
    ("threshold", "headline"),
    [
        (0, "The first candidate stands out"),
        (99, "No candidate stands out"),
        (np.inf, "Candidates"),
    ],
)
def test_the_headline_says_whether_anybody_stands_out(
    window, page, monkeypatch, settle, threshold, headline
):
    monkeypatch.setattr(search, "stand_out_threshold", lambda *_: threshold)
    QTest.keyClick(page.photo.view.canvas, Qt.Key_F5)
    settle(window)
    assert page.results.verdict.text() == headline


def test_the_first_candidate_is_drawn_against_the_strangers(page):
    spread, ranking = page.results.spread, page.results.result.ranking
    picture = spread.grab().toImage()

    def colours_at(score):
        x = round(spread.position_of(score) * picture.devicePixelRatio())
        return {picture.pixelColor(x, y).name() for y in range(picture.height())}

    first, second = (each.score for each in ranking.candidates[:2])
    assert colours().accent in colours_at(first) - colours_at((first + second) / 2)
    assert any(colours().faint in colours_at(score) for score in ranking.strangers)


def point_at(widget, picture, x, y):
    spot = picture.to_screen(np.array([x, y]), widget.picture_area())
    QTest.mouseMove(widget, QPoint(*map(round, spot)))


def test_agreement_is_on_the_ear_only_and_pointing_shows_the_probes_part(window, page):
    card, ear = page.results.cards.cards[0], window.app_state.ears.ear
    coloured = card.face.picture.coloured
    assert coloured.pixelColor(2, 2).saturation() == 0
    assert coloured.pixelColor(coloured.rect().center()).saturation() > 0
    point_at(card, card.face.picture, 0.1, -0.6)
    assert ear.to_frame(page.photo.pointed.corners.mean(axis=0)) == pytest.approx(
        (0.1, -0.6), abs=0.4
    )
    point_at(card, card.face.picture, -1.15, -1.15)
    assert page.photo.pointed.corners is None


@pytest.fixture
def open_first(window, page, settle):
    def click():
        QTest.mouseClick(page.results.cards.cards[0], Qt.LeftButton)
        settle(window)
        return page.results.opened

    return click


@pytest.fixture
def sent(window, monkeypatch):
    monkeypatch.setattr(window.app_state, "send", (requests := []).append)
    return requests


def test_a_candidate_opens_to_all_their_ears(window, page, settle, open_first, sent):
    window.app_state.workspace.gallery.enroll([SAMPLES["R03-right"]])
    QTest.keyClick(page.photo.view.canvas, Qt.Key_F5)
    settle(window)
    opened = open_first()
    cards = {card.face.name: card for card in opened.ears.cards}
    assert [cards[x].face.score for x in ("Left", "Right")] == [
        *opened.candidate.ear_scores.values()
    ]
    QTest.mouseClick(cards["Right"], Qt.LeftButton)
    point_at(opened.probe, opened.probe.picture, 0.6, 0)
    assert opened.reference.part.here.right < 0 < opened.probe.part.here.left  # It is mirrored.
    before = opened.reference.part
    QTest.keyClick(opened.reference, Qt.Key_Down)
    assert opened.reference.part.here.top > before.here.top and "distance" in opened.reading.text()
    QTest.mouseClick(opened.compare, Qt.LeftButton)
    QTest.mouseClick(opened.inspect, Qt.LeftButton)
    settle(window)
    probe, entry, ranking = vars(sent[0]).values()
    assert (probe.image, entry.side, ranking.method) == (PROBES[0], "right", "default")
    assert (sent[1].caption, sent[1].ear) == ("R03", entry.ear)
    QTest.keyClick(opened.back, Qt.Key_Escape)
    assert page.results.cards.cards[0].hasFocus()


def test_a_papers_method_shows_its_windows_distances(window, page, settle, open_first):
    page.options.method.setCurrentIndex(page.options.method.findData("hog-nn"))
    settle(window)
    reference = open_first().reference
    assert reference.numbered and len(reference.picture.parts) > 4
    assert all(
        part.here == part.there and 0 < part.distance < 1 for part in reference.picture.parts
    )


def test_a_changed_photo_shows_as_the_stored_picture(window, page, settle, open_first, tmp_path):
    copy = shutil.copyfile(PROBES[1], tmp_path / "copy.jpg")
    gallery = window.app_state.workspace.gallery
    gallery.delete_entries(gallery.entries("R03"))
    gallery.enroll([Sample(copy, "R03")])
    shutil.copyfile(ENROLLED[0].image, copy)
    QTest.keyClick(page.photo.view.canvas, Qt.Key_F5)
    settle(window)
    opened = open_first()
    assert opened.notice.isVisible() and "photo has changed" in opened.notice.text()
    assert opened.ears.cards[0].face.caption == "Stored picture"


def test_filters_by_side_and_attribute(window, page, settle):
    rows = [replace(x, attributes={"site": "ab"[n % 2]}) for n, x in enumerate(ENROLLED)]
    window.app_state.workspace.gallery.enroll(rows)
    window.app_state.gallery_changed.emit()
    settle(window)
    QTest.keyClick(page.options.side, Qt.Key_Down)
    page.options.attribute.setCurrentText("site")
    QTest.keyClick(page.options.value, Qt.Key_End)
    settle(window)
    assert list(scores(page)) == ["R04"]
    assert page.results.size_label.text() == "Among 1 ear of 1 person: left ears, site = b"


def test_the_list_is_saved_as_a_table_or_a_picture(window, page, settle, monkeypatch, tmp_path):
    for name in ("list.csv", "list.png"):
        monkeypatch.setattr(dialogs, "save_file", lambda *_, name=name: tmp_path / name)
        QTest.mouseClick(page.results.save, Qt.LeftButton)
        settle(window)
    rows = csv.DictReader((tmp_path / "list.csv").read_text("utf-8-sig").splitlines())
    assert [row["subject"] for row in rows] == list(scores(page))
    assert load_image(tmp_path / "list.png").shape[1] > page.results.cards.width()


def test_a_blind_review_shows_no_ranking_first_and_names_its_method(window, page, settle, sent):
    QTest.keyClick(page.results.blind, Qt.Key_Space)
    page.options.method.setCurrentIndex(page.options.method.findData("lbp-nn"))
    settle(window)
    assert (page.results.cards.isVisible(), page.results.verdict.text()) == (False, "")
    assert not (page.results.spread.isVisible() or page.results.save.isEnabled())
    QTest.mouseClick(page.results.review, Qt.LeftButton)
    (request,) = sent
    assert (request.ranking.method, len(request.ranking.candidates)) == ("lbp-nn", 4)
    assert [(x.image, x.ellipse) for x in request.samples] == [
        (PROBES[0], window.app_state.ears.ear)
    ]


def test_each_track_of_a_clip_is_searched_as_the_command_does(window, page, settle, monkeypatch):
    clip, before = next(DATA.rglob("*.mp4")), scores(page)
    monkeypatch.setattr(dialogs, "open_file", lambda *_: clip)
    QTest.mouseClick(page.open_clip, Qt.LeftButton)
    settle(window)
    tracks = window.app_state.workspace.gallery.read_probes(clip)
    assert page.clip.tracks.count() == len(tracks)
    for track in tracks:
        assert scores(page) == expected(window, track.probes)
        QTest.keyClick(page.clip.tracks, Qt.Key_Down)
        settle(window)
    QTest.keyClick(page.clip.tracks, Qt.Key_Escape)
    settle(window)
    assert scores(page) == before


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


def test_a_folder_of_unclear_layout_asks_what_names_the_subject(
    open_window, settle, choose, tmp_path, monkeypatch
):
    for town, sample in zip(("Oslo", "Bergen"), ENROLLED, strict=False):
        (folder := tmp_path / "people" / town / "Anna").mkdir(parents=True)
        shutil.copy(sample.image, folder / "a.jpg")
    monkeypatch.setattr(dialogs, "open_folder", lambda *_: tmp_path / "people")
    monkeypatch.setattr(
        dialogs, "ask_text", lambda *asked: "Bergen or Anna" in asked[2] and "folder"
    )
    window = open_window("Search", PROBES[0])
    choose(window, "Enrol a folder…")
    settle(window)
    assert window.app_state.workspace.gallery.subjects() == {"Anna": 2}
