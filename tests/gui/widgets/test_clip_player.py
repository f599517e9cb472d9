import av
import cv2
import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMainWindow

from earlab.core.geometry import Ear
from earlab.core.imaging.video import Clip
from earlab.core.locate.tracks import Track, TrackedEar
from earlab.gui.state.jobs import Jobs
from earlab.gui.state.messages import Messages
from earlab.gui.widgets.actions import Menus
from earlab.gui.widgets.clip_player import ClipPlayer

COUNT = 50
JPEG = cv2.imencode(".jpg", np.zeros((96, 56, 3), np.uint8))[1].tobytes()


def write(path, size=(320, 96), streams=1):
    """Frame n of video track t has the level 4 n + 20 t."""
    with av.open(str(path), "w") as container:
        videos = [container.add_stream("libx264", 25, {"qp": "1"}) for _ in range(streams)]
        for video in videos:
            video.width, video.height = size
        for number, video in enumerate(videos):
            for index in range(COUNT):
                picture = np.full((*size[::-1], 3), 4 * index + 20 * number, np.uint8)
                container.mux(video.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
            container.mux(video.encode())
    return path


def track(number, frames, x, best, length=20):
    """An ear that moves a pixel a frame, and that widens from its first frame to its last."""
    ears = []
    for index in frames:
        ear = Ear(x + index, 48, length, length * (0.4 + 0.005 * index), 0, "left")
        quality = length - abs(index - best) / 10
        ears.append(TrackedEar(number, index, index / 25, "whole", ear, 40, quality, False, JPEG))
    return Track(number, "left", tuple(ears), 0, 1.0)


TWO = [track(1, range(0, 49, 2), 40, best=10, length=30), track(2, range(20, 41, 2), 200, best=30)]


@pytest.fixture
def open_player(qtbot, tmp_path, no_leaks):
    window, jobs = QMainWindow(), Jobs(Messages())
    player = ClipPlayer(jobs)
    player.settle = lambda: qtbot.waitUntil(lambda: not jobs.active, timeout=60_000)
    player.chosen = []
    player.frame_chosen.connect(player.chosen.append)
    player.range_chosen.connect(player.chosen.append)
    window.setCentralWidget(player)
    Menus(window).fill(player.action_table())
    window.resize(1100, 700)

    def show(tracks=None, **options):
        with qtbot.waitActive(window):
            window.show()
            window.activateWindow()
        path = write(tmp_path / "a.mp4", **options)
        player.open_clip(lambda stream, progress: Clip(path, progress, stream), lambda *_: tracks)
        player.settle()
        if tracks is not None:
            click(player, player.find_button)
        return player

    yield show
    window.close()
    jobs.close()
    window.deleteLater()


def click(player, widget, x=None, y=None):
    spot = QPoint() if x is None else QPoint(round(x), round(y))
    QTest.mouseClick(widget, Qt.LeftButton, pos=spot)
    player.settle()


def press(player, keys):
    for key in keys:
        QTest.keyClick(player.window().focusWidget(), key)
    player.settle()


def level(player):
    return player.canvas.image.mean()


def test_the_keys_step_as_soon_as_a_clip_opens(open_player):
    player = open_player()
    press(player, "...,")
    assert player.where.text() == "Frame 2    0:00:00.080"
    assert 6 <= level(player) <= 8  # The trip through YUV loses up to two levels.


@pytest.mark.parametrize(
    ("typed", "frame"), [("17", 17), ("1.2", 30), ("0:00:00.440", 11), ("1 s", 25), ("1,000", 49)]
)
def test_going_to_a_frame_or_a_time(open_player, typed, frame):
    player = open_player()
    press(player, ["g", *typed, Qt.Key_Return])
    assert player.playback.still.index == frame and player.canvas.hasFocus()


def test_words_in_place_of_a_time_are_answered(open_player):
    player = open_player()
    press(player, ["g", *"soon", Qt.Key_Return])
    assert "such as 1:02.5" in player.where.text() and player.playback.still.index == 0


def test_playing_stops_at_the_end(open_player, qtbot):
    player = open_player()
    player.playback.go_to(44)
    press(player, " ")
    qtbot.waitUntil(lambda: not player.playback.playing, timeout=60_000)
    player.settle()
    assert player.playback.still.index == COUNT - 1


def test_a_step_keeps_the_chosen_track_though_another_ear_is_larger(open_player):
    player = open_player(TWO)
    press(player, "].")
    assert [each.number for each, _ in player.marks.ears] == [1, 2]
    click(player, player.take_button)
    [choice] = player.chosen
    assert (choice.index, choice.track, choice.ear.cx) == (31, 2, 231)


def test_a_frame_without_the_chosen_track_does_not_give_another_ear(open_player):
    player = open_player(TWO)
    press(player, ["]", "g", "5", Qt.Key_Return])
    assert not player.take_button.isEnabled() and "Track 2 is not" in player.note.text()
    click(player, player.canvas, *player.canvas.to_screen(np.array([45, 48])))
    click(player, player.take_button)
    assert (player.chosen[0].index, player.chosen[0].track) == (5, 1)


def test_a_click_on_the_highlighted_frame_goes_back_to_it(open_player):
    player = open_player(TWO)
    click(player, player.timeline, player.timeline.x_of(40), 5)
    assert player.playback.still.index == 40
    best = player.tracks.best
    click(player, best.viewport(), *best.visualItemRect(best.currentItem()).center().toTuple())
    assert player.playback.still.index == 10


def test_dragging_along_a_track_chooses_the_frames_to_average(open_player):
    player = open_player(TWO)
    line, y = player.timeline, round(player.timeline.rect_of(TWO[1]).center().y())
    QTest.mousePress(line, Qt.LeftButton, pos=QPoint(round(line.x_of(33)), y))
    QTest.mouseMove(line, QPoint(round(line.x_of(3)), y))
    QTest.mouseRelease(line, Qt.LeftButton, pos=QPoint(round(line.x_of(3)), y))
    click(player, player.tracks.average_button)
    assert player.chosen == [(TWO[1], 20, 33)]


def test_frames_can_be_ranked_by_closeness_to_a_references_view(open_player):
    player = open_player(TWO)
    player.set_reference(Ear(0, 0, 100, 60, 0))
    QTest.keyClick(player.tracks.ranking, Qt.Key_Down)
    player.settle()
    assert player.playback.still.index == pytest.approx(40, abs=2)


def test_each_of_24_tracks_can_be_reached(open_player):
    tracks = [track(n + 1, range(n, n + 9, 2), 10 * n, best=n + 4) for n in range(24)]
    player, reached = open_player(tracks), set()
    for _ in tracks:
        press(player, "]")
        reached.add((player.tracks.track.number, player.playback.still.index))
    assert reached == {(n + 1, n + 4) for n in range(24)}


def test_every_video_track_can_be_chosen(open_player):
    player = open_player([], streams=2)
    assert "Try the file's others" in player._advice.text()
    QTest.keyClick(player.stream, Qt.Key_Down)
    player.settle()
    click(player, player.take_button)
    assert 18 <= level(player) <= 20 and player.chosen[0].stream == 1


def test_a_recorders_half_size_is_explained_and_can_be_undone(open_player):
    player = open_player(size=(704, 288))
    assert "pixel aspect of 0.545" in player.about.text()
    assert player.canvas.image.shape[:2] == (528, 704) and not player.usual_button.isVisible()
    player.aspect.setValue(1)
    player.settle()
    assert player.canvas.image.shape[:2] == (288, 704)
    click(player, player.usual_button)
    assert player.playback.still.pixel_aspect == 6 / 11
