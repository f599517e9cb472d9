from dataclasses import replace

import cv2
import numpy as np
import pytest

import earlab
from earlab.core.geometry import Box, Ellipse, dice, opposite, wrap_angle
from earlab.core.imaging.warp import resample
from earlab.core.locate import load_locator
from earlab.workspace.formats.manifest import read_manifest


def test_sample_ears_are_found_with_their_side(samples):
    for sample in samples[::3]:
        ear = earlab.locate(earlab.load_image(sample.image))[0]
        assert dice(ear, sample.ear) > 0.85
        assert ear.side == sample.side


def test_one_image_gives_one_answer(photo):
    assert earlab.locate(photo[0]) == earlab.locate(photo[0].copy())


def test_a_mirrored_photo_shows_the_other_side(photo):
    assert earlab.locate(photo[0][:, ::-1])[0].side == opposite(photo[1].side)


@pytest.mark.parametrize("length", [22, 60, 900])
@pytest.mark.parametrize("turn", [0, 60, -60, 90, 180, -90])
def test_ears_are_found_at_any_size_and_turn(photo, length, turn):
    image, ear = photo
    size = max(400, 3 * length // 2)
    to_image = cv2.getRotationMatrix2D((0, 0), turn, 2 * ear.semi_major / length)
    to_image[:, 2] = [ear.cx, ear.cy] - to_image[:, :2].sum(axis=1) * size / 2
    found = earlab.locate(resample(image, to_image, size, size))[0].transformed(to_image)
    assert dice(found, ear) > 0.8
    assert abs(wrap_angle(found.angle - ear.angle)) < 20
    assert found.side == ear.side


def test_dark_grey_and_tight_pictures_work(photo):
    image, ear = photo
    assert dice(earlab.locate(image[..., 1] // 6)[0], ear) > 0.85
    left, top, right, bottom = map(round, ear.box())
    found = earlab.locate(image[top:bottom, left:right])[0]
    assert dice(replace(found, cx=found.cx + left, cy=found.cy + top), ear) > 0.85


def test_dark_frames_of_twice_their_true_width_work(samples):
    for sample in samples[:24:3]:
        dark = (255 * (earlab.load_image(sample.image) / 255) ** 2.5).astype(np.uint8)
        ear, true = earlab.locate(cv2.resize(dark, None, fx=2, fy=1))[0], sample.ear
        assert np.hypot(ear.cx / 2 - true.cx, ear.cy - true.cy) < 0.3 * true.semi_major


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (3000, 2, 3), (300, 400, 3)])
def test_pictures_of_nothing_have_no_ear(shape):
    assert earlab.locate(np.zeros(shape, np.uint8)) == []
    assert earlab.locate(np.random.default_rng(0).integers(0, 256, shape, np.uint8)) == []


def test_every_ear_of_a_group_is_reported_and_a_hint_picks_one(samples):
    group = samples[:24:4]
    images = [earlab.load_image(sample.image) for sample in group]
    truths = [replace(s.ear, cx=s.ear.cx + n * images[0].shape[1]) for n, s in enumerate(group)]
    image = np.hstack(images)
    found = sorted(earlab.locate(image), key=lambda ear: ear.cx)
    assert [dice(a, b) > 0.8 for a, b in zip(found, truths, strict=True)] == [True] * len(group)
    wanted = truths[3]
    for hint in (wanted.box(), Box(wanted.cx, wanted.cy, wanted.cx, wanted.cy)):
        (ear,) = earlab.locate(image, hint=hint)
        assert dice(ear, wanted) > 0.8
    assert earlab.locate(image, hint=Box(-900, -900, -800, -800)) == []


def test_a_rough_ellipse_snaps_to_the_ear(photo):
    image, ear = photo
    size = ear.semi_major
    rough = earlab.Ear(ear.cx + 0.3 * size, ear.cy - 0.2 * size, 1.25 * size, size, ear.angle + 25)
    snapped = load_locator().refit(image, rough).ear
    assert dice(snapped, ear) > 0.88
    assert snapped.side == ear.side


@pytest.mark.parametrize("step", [1, -1])
def test_the_replay_ends_on_the_ear(photo, step):
    fit = load_locator().trace(photo[0][:, ::step])[0]
    assert fit.poses.shape == (513, 50, 5)
    assert fit.poses[-1, fit.winner] == pytest.approx(fit.ear.values(), abs=1e-3)
    assert fit.spread()[-1] < fit.spread()[0] / 2
    assert fit.error(fit.ear)[-1] == pytest.approx(0, abs=1e-4)
    in_frame = Ellipse(*fit.poses[100, fit.winner]).to_frame(fit.pixel_pairs(100))
    assert np.abs(in_frame) == pytest.approx(np.abs(fit.cascade.pairs[100]), abs=1e-3)


@pytest.mark.parametrize("step", [1, -1])
def test_landmarks_run_clockwise_from_the_top_near_the_ellipse(photo, step):
    image = photo[0][:, ::step]
    ear = earlab.locate(image)[0]
    apart = np.linalg.norm(load_locator().outline(image, ear) - ear.outline(32), axis=1)
    assert 0 < apart.max() < 0.25 * ear.semi_major


def test_real_close_ups_are_found(real_data):
    rows = read_manifest(real_data / "ami" / "manifest.csv")[::12]
    ears = [earlab.locate(earlab.load_image(row.image))[0] for row in rows]
    assert np.median([dice(ear, row.ear) for ear, row in zip(ears, rows, strict=True)]) > 0.94
    assert [ear.side for ear in ears] == [row.side for row in rows]


@pytest.mark.parametrize("turns", [0, 2])
def test_a_trace_holds_every_step_from_the_guess_to_the_vote(photo, turns):
    (trace,) = load_locator().trace(np.rot90(photo[0], turns))
    assert dice(trace.guess, trace.ear) > 0.5
    assert dice(trace.proposal, trace.ear) > 0.8
    assert trace.guess.values() != trace.proposal.values() != trace.ear.values()
    assert trace.votes.argmax() == trace.winner


@pytest.mark.parametrize("step", [1, -1])
def test_cpr_finds_the_ear_from_wide_starts_with_no_network(photo, step):
    image = photo[0][:, ::step]
    (ear,) = earlab.locate(image)
    nearby = Ellipse(ear.cx + 0.3 * ear.semi_major, ear.cy, ear.semi_major, ear.semi_major, 0)
    trace = load_locator().search_unaided(image, nearby)
    assert np.median([dice(Ellipse(*start), ear) for start in trace.poses[0]]) < 0.65
    assert dice(trace.ear, ear) > 0.85
    assert trace.ear.side == ear.side
    assert trace.guess is None


def test_the_quick_calls_for_clips_find_and_follow_an_ear(photo):
    image, truth = photo
    (ear,) = load_locator().detect(image)
    drifted, astray = replace(ear, cx=ear.cx + 0.2 * ear.semi_major), replace(ear, cx=30, cy=30)
    followed, lost = load_locator().correct(image, [drifted, astray])
    assert min(dice(ear, truth), dice(followed, truth)) > 0.85
    assert lost.confidence < 0.5 < followed.confidence
