from dataclasses import replace

import numpy as np
import pytest

from earlab.core.likelihood import sets
from earlab.core.likelihood.standing_out import stand_out_threshold


def compare(normaliser, questioned, reference):
    table = normaliser.table([*questioned, *reference])
    first = np.arange(len(table.ears)) < len(questioned)
    shares = sets.shares_of(table, sets.sound_members(table, np.array([first, ~first])))
    sides = table, shares[:1], shares[1:]
    return sets.set_scores(*sides).item(), sets.set_conditions(*sides)[0, 0], sets.misfits(*sides)


@pytest.mark.parametrize(("shared", "people"), [(0, 200), (2, 200), (2, 30)])
def test_strangers_score_alike_whatever_the_camera_and_the_populations_size(studio, shared, people):
    scores = []
    for seed in range(8):
        camera = studio(seed, shared)
        table = camera.normaliser(people).table([camera.ear(camera.person()) for _ in range(40)])
        scores += table.pairs[np.triu_indices(40, 1)].tolist()
    assert abs(np.mean(scores)) < 0.15 and 0.75 < np.std(scores) < 1.1


def test_sets_raise_true_pairs_and_leave_strangers_as_they_were(studio):
    camera = studio()
    normaliser, people = camera.normaliser(200), [camera.person() for _ in range(60)]

    def scores(count, shift):
        pairs = zip(people, np.roll(people, shift, axis=0), strict=True)
        sides = ([[camera.ear(x) for _ in range(count)] for x in pair] for pair in pairs)
        return [compare(normaliser, *each)[0] for each in sides]

    assert np.mean(scores(5, 0)) > 2 * np.mean(scores(1, 0))
    assert abs(np.mean(scores(5, 1))) < 0.5 and 0.6 < np.std(scores(5, 1)) < 1.2


def test_copies_of_a_photo_add_nothing(studio):
    camera = studio()
    normaliser, person = camera.normaliser(50), camera.person()
    probe, first, second = (camera.ear(person) for _ in range(3))
    score, conditions, _ = compare(normaliser, [probe], [first, second])
    again = compare(normaliser, [probe] * 3, [*[first] * 9, second])
    assert again[0] == pytest.approx(score, abs=0.05)
    assert again[1] == pytest.approx(conditions, abs=0.05)


def test_frames_of_one_clip_count_as_one_picture(studio):
    camera = studio()
    normaliser, person = camera.normaliser(50), camera.person()
    photos, reference = [camera.ear(person, 40) for _ in range(4)], [camera.ear(person)]
    frames = [replace(ear, origin="clip") for ear in photos]
    assert compare(normaliser, frames, reference)[1][sets.FEW_IMAGES] == pytest.approx(0)
    assert compare(normaliser, photos, reference)[1][sets.FEW_IMAGES] < -1


def test_an_ear_with_a_problem_is_left_out_of_its_set(studio):
    camera = studio()
    normaliser, person = camera.normaliser(50), camera.person()
    probe, sound, hidden = (camera.ear(person) for _ in range(3))
    with_hidden = compare(normaliser, [probe], [sound, replace(hidden, visible=0.3)])
    assert with_hidden[0] == pytest.approx(compare(normaliser, [probe], [sound])[0])


def test_references_unlike_the_population_are_a_misfit_but_a_poor_probe_is_not(studio):
    camera = studio()
    normaliser, usual = camera.normaliser(50), camera.ear(camera.person())

    def unlike(steps):
        return replace(camera.ear(camera.person()), appearance=np.array([steps, steps, 0, 0, 0, 0]))

    assert not compare(normaliser, [unlike(-8)], [usual])[2]
    assert compare(normaliser, [usual], [unlike(-8)])[2]
    assert not compare(normaliser, [unlike(-3)], [unlike(3)])[2]
    assert compare(normaliser, [unlike(3)], [unlike(3)])[2]


@pytest.mark.parametrize("people", [4, 10, 60, 2000])
def test_strangers_stand_out_no_more_often_than_is_stated(people):
    searches = -np.sort(-np.random.default_rng(0).normal(7, 0.02, (3000, people)))
    alarms = [row[0] > stand_out_threshold(row, people, false_alarm_rate=0.05) for row in searches]
    assert 0 < np.mean(alarms) <= 0.05


def test_a_clear_lead_stands_out_but_not_among_two():
    scores = np.append(9, -np.sort(-np.random.default_rng(0).normal(size=60)))
    assert stand_out_threshold(scores, 61) < 9
    assert stand_out_threshold(scores[:2], 2) == np.inf
