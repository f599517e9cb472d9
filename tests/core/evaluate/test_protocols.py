from pathlib import Path

import pytest

from earlab.core.errors import EarLabError
from earlab.core.evaluate.challenge import hold_out
from earlab.core.evaluate.protocols import AMI_VIEWS, PROTOCOLS, find_protocol, matching
from earlab.core.geometry import Ellipse
from earlab.core.sample import Sample


def people(count, each):
    return [Sample(Path(f"{p}_{n}.png"), str(p)) for p in range(count) for n in range(1, each + 1)]


def names(samples, positions, subject):
    return [samples[i].image.stem for i in positions if samples[i].subject == subject]


@pytest.mark.parametrize("name", sorted(PROTOCOLS.keys() - {"all-pairs", "ami", "detection"}))
def test_no_image_has_two_roles(name):
    samples = people(90, 7)
    folds, training = find_protocol(name).split(samples)
    assert folds
    for fold in folds:
        used = fold.gallery + fold.probes
        assert len(set(used)) == len(used) > 0
        assert not {samples[i].subject for i in used} & {samples[i].subject for i in training}


def test_delhi_takes_the_first_three_by_number():
    samples = people(2, 11)[::-1]
    two, one = (find_protocol(name).split(samples).folds for name in ("delhi-two", "delhi-one"))
    assert [names(samples, fold.gallery, "1") for fold in one] == [["1_1"], ["1_2"], ["1_3"]]
    assert names(samples, two[1].gallery, "1") == ["1_1", "1_3"]
    assert len(two[1].probes) == 18


def test_ami_leaves_out_thirty_people_and_the_other_ear():
    views = ("back", *AMI_VIEWS)
    samples = [Sample(Path(f"{p:03}_{v}_ear.jpg"), f"{p:03}") for p in range(100) for v in views]
    folds, training = find_protocol("ami").split(samples)
    assert training == list(range(210))
    assert [(len(fold.gallery), len(fold.probes)) for fold in folds] == [(350, 70)] * 6
    assert not any(index % 7 == 0 for fold in folds for index in fold.gallery + fold.probes)


def test_und_and_kanpur_follow_the_paper():
    samples = people(60, 8) + [Sample(Path(f"x{n}.png"), "x") for n in range(5)]
    folds, training = find_protocol("und-j2").split(samples)
    assert (len(training), len(folds), len(folds[0].gallery), len(folds[0].probes)) == (
        400,
        6,
        50,
        10,
    )
    (fold,), training = find_protocol("iit-kanpur").split(samples)
    assert (len(training), len(fold.gallery), len(fold.probes)) == (400, 33, 52)


def test_each_side_is_enrolled_and_each_image_probed_once():
    sides = ["left", "left", "right", "right", "left"]
    samples = [Sample(Path(f"{n}.png"), "a", side) for n, side in enumerate(sides)]
    assert find_protocol("first").split(samples).folds[0][1:] == ([0, 2], [1, 4, 3])
    folds = find_protocol("cross-validation").split(samples).folds
    assert sorted(index for fold in folds for index in fold.probes) == list(range(5))


def test_a_column_chooses_the_gallery():
    samples = [Sample(Path(view), "a", attributes={"View": view}) for view in ("up", "front", "x")]
    assert find_protocol("view = front, x").split(samples).folds[0][1:] == ([1, 2], [0])
    for rule, cause in (("view=back", "are front, up, x"), ("pose=1", "column"), ("view", "write")):
        with pytest.raises(EarLabError, match=cause):
            matching(samples, rule)


def test_people_are_held_out_whole_whatever_their_order():
    samples = [Sample(s.image, s.subject, None, Ellipse(5, 5, 3, 2, 0)) for s in people(25, 3)]
    training, held = hold_out(samples)
    assert (len(training), len(held)) == (60, 15)
    assert not {s.subject for s in training} & {s.subject for s in held}
    assert hold_out(samples[::-1])[1] == held[::-1]
    with pytest.raises(EarLabError, match="at least 10 people"):
        hold_out(samples[:27])
