import json
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest

from earlab.core.errors import EarLabError
from earlab.core.files import shipped
from earlab.core.geometry import dice, opposite
from earlab.core.imaging.averaging import average_ears, replay_average
from earlab.core.imaging.load import load_image
from earlab.core.imaging.video import Clip
from earlab.core.imaging.warp import resample
from earlab.core.locate import load_locator
from earlab.core.locate.clip_probes import clip_probes
from earlab.core.locate.tracking import best_ears, find_tracks
from earlab.core.locate.tracks import average_track
from earlab.core.normalize import normalize
from earlab.workspace.formats.manifest import read_manifest

RATE = 12
SAMPLES = read_manifest(shipped("sample_data") / "manifest.csv")
PEOPLE = list({sample.subject: sample for sample in reversed(SAMPLES)}.values())[::-1]


@pytest.fixture(scope="module")
def photos():
    return [load_image(sample.image) for sample in PEOPLE]


@pytest.fixture
def film(tmp_path, photos):
    """`film(frames)` writes a clip. A frame lists heads: (person, x, y, ear length, mirrored)."""

    def draw(picture, person, x, y, length, mirrored=False):
        ear, photo = PEOPLE[person].ear, photos[person]
        step = 2 * ear.semi_major / length
        across = -step if mirrored else step
        to_photo = np.array([[across, 0, ear.cx - across * x], [0, step, ear.cy - step * y]])
        head = cv2.circle(
            np.zeros(picture.shape[:2], np.uint8), (int(x), int(y)), 3 * length // 2, 1, -1
        )
        cv2.copyTo(resample(photo, to_photo, *picture.shape[1::-1]), head, picture)
        drawn = ear.transformed(cv2.invertAffineTransform(to_photo))
        return replace(drawn, side=opposite(ear.side) if mirrored else ear.side)

    def write(frames, size=(320, 160), noise=0, empty_first=False):
        rng, truth = np.random.default_rng(0), []
        with av.open(str(tmp_path / "a.mp4"), "w") as container:
            options = {"preset": "ultrafast", "crf": "18"}
            streams = [
                container.add_stream("libx264", RATE, options) for _ in range(1 + empty_first)
            ]
            for stream in streams:
                stream.width, stream.height = size
            for stream in streams:
                for heads in frames:
                    picture = np.full((*size[::-1], 3), 110, np.uint8)
                    if stream is streams[-1]:
                        truth.append([draw(picture, *head) for head in heads])
                    if noise:
                        picture = rng.normal(picture, noise).clip(0, 255).astype(np.uint8)
                    container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
                container.mux(stream.encode())
        return Clip(tmp_path / "a.mp4"), truth

    return write


def spans(tracks):
    return [(track.first.index, track.last.index) for track in tracks]


def test_an_ear_is_followed_from_where_it_comes_in_even_at_a_run(film):
    frames = [[]] * 4 + [[(0, 60 + 65 * n, 80, 40)] for n in range(9)]
    clip, truth = film(frames, (640, 160))
    [track] = find_tracks(clip, load_locator())
    assert spans([track]) == [(4, 12)] and track.side == PEOPLE[0].side
    assert all(dice(track.ear_at(n), truth[n][0]) > 0.8 for n in range(4, 13))
    assert track.ear_at(3) is None and track.best.thumbnail.shape[0] == 96
    assert track.best.ear.fit > 0.5 and json.dumps(track.facts())


def test_a_head_that_turns_gives_a_track_for_each_ear(film):
    clip, _ = film([[(0, 160, 80, 50, n >= 8)] for n in range(16)])
    tracks = find_tracks(clip, load_locator())
    assert spans(tracks) == [(0, 7), (8, 15)]
    assert [track.side for track in tracks] == [PEOPLE[0].side, opposite(PEOPLE[0].side)]


def test_24_people_who_follow_each_other_in_one_place_have_24_tracks(film):
    clip, _ = film(
        [[(n // 5 % len(PEOPLE), 70 + 4 * (n % 5), 80, 44)] for n in range(120)], (160, 160)
    )
    assert spans(find_tracks(clip, load_locator())) == [(n, n + 4) for n in range(0, 120, 5)]
    assert {seen.track for seen in best_ears(clip, load_locator())[:24]} == set(range(1, 25))


def test_24_people_at_once_have_24_tracks(film):
    places = [(64 + 128 * (n % 6), 64 + 128 * (n // 6)) for n in range(24)]
    crowd = [(n % len(PEOPLE), x, y, 40) for n, (x, y) in enumerate(places)]
    clip, _ = film([crowd] * 3, (768, 512))
    assert spans(find_tracks(clip, load_locator())) == [(0, 2)] * 24


def test_a_far_person_is_not_lost_beside_a_near_one(film):
    clip, _ = film([[(0, 200, 200, 130), (1, 540, 100 + n, 30)] for n in range(4)], (640, 400))
    near, far = find_tracks(clip, load_locator())
    assert near.best.height_px > 110 and far.best.height_px < 36


def test_two_people_who_cross_never_share_a_track(film):
    frames = [[(0, 60 + 10 * n, 80, 40), (1, 260 - 10 * n, 80, 40)] for n in range(21)]
    clip, truth = film(frames)
    owners = []
    for track in find_tracks(clip, load_locator()):
        apart = [seen for seen in track.ears if seen.index != 10]
        owners.append({np.argmin([abs(x.ear.cx - e.cx) for e in truth[x.index]]) for x in apart})
    assert all(len(owner) == 1 for owner in owners) and set().union(*owners) == {0, 1}


@pytest.fixture
def noisy(film):
    return film([[(0, 100 + 2.3 * n, 80 + n / 3, 48)] for n in range(16)], noise=14)


def test_an_average_is_nearer_the_truth_than_a_frame_and_replays_exactly(noisy, photos):
    clip, truth = noisy
    [track] = find_tracks(clip, load_locator())
    average = average_track(clip, track, 0, 99)
    anchor = average.anchor.index
    assert sorted(average.maps) == list(range(16))
    for index, to_still in average.maps.items():
        moved, ear = average.ear.transformed(to_still), track.ear_at(anchor)
        expected = ear.cx + 2.3 * (index - anchor), ear.cy + (index - anchor) / 3
        assert (moved.cx, moved.cy) == pytest.approx(expected, abs=0.4)
    ear = truth[anchor][0].transformed(cv2.invertAffineTransform(average.maps[anchor]))
    sharp = normalize(photos[0], PEOPLE[0].ear, 48).astype(float)
    errors = [(normalize(x, ear, 48) - sharp).std() for x in (average.image, average.anchor.image)]
    assert errors[0] < 0.6 * errors[1]
    facts = json.loads(json.dumps(average.facts()))
    assert np.array_equal(replay_average(clip.path, facts), average.image)
    with pytest.raises(EarLabError, match="two or more"):
        average_track(clip, track, 15, 99)


def test_frames_that_show_something_else_stay_out_of_an_average(film):
    frames = [[(0, 50, 50, 44)]] * 10
    frames[3], frames[6] = [], [(5, 50, 50, 44, True)]
    clip, truth = film(frames)
    average = average_ears(clip, dict.fromkeys(range(10), truth[0][0]), 0)
    assert average.left_out == (3, 6)
    assert average.image.shape[0] < 120  # It ends where the frame does.
    assert np.array_equal(replay_average(clip.path, average.facts()), average.image)


def test_a_search_is_given_the_ears_of_every_video_track(film):
    clip, truth = film([[(0, 100 + n, 80, 48)] for n in range(6)], empty_first=True)
    [(track, [view])] = clip_probes(clip.path, load_locator())
    assert (clip.streams, track.stream, view.frames) == ((0, 1), 1, tuple(range(6)))
    assert dice(view.ear, load_locator().locate(view.image)[0]) > 0.9
    assert track.best.ear.semi_minor == pytest.approx(view.ear.semi_minor)
    assert dice(track.best.ear, truth[track.best.index][0]) > 0.85
