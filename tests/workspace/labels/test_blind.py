import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from earlab.core.geometry import Ellipse
from earlab.workspace import Workspace
from earlab.workspace.labels import Label, Labels

LEFT, RIGHT = Ellipse(100, 200, 50, 25, 0), Ellipse(300, 200, 50, 25, 0)


def shifted(ear, by=15):
    return replace(ear, cx=ear.cx + by)


def test_one_ear_of_two_is_settled_alone_and_credited_to_its_drawer(labels):
    labels.put(1, [Label(LEFT, subject="S"), Label(RIGHT)])
    labels.blind("B").put(1, [Label(shifted(RIGHT)), Label(shifted(LEFT))])
    Labels(labels.workspace, "Judge").settle(1, "B", LEFT)
    assert [(x.ellipse, x.author, x.subject) for x in labels.get(1)] == [
        (shifted(LEFT), "B", "S"),
        (RIGHT, "A", None),
    ]
    assert [(x.open, x.settled) for x in labels.comparison(1).ears] == [
        (False, True),
        (True, False),
    ]


def test_each_blind_annotator_starts_from_nothing_and_all_are_compared(labels):
    labels.put(1, [Label(LEFT)])
    labels.blind("B").put(1, [Label(shifted(LEFT))])
    labels.settle(1, "first")
    third = labels.blind("C")
    assert (third.get(1), third.all(), third.statuses(), third.undo()) == ((), {}, {}, None)
    assert labels.blind(" b").get(1)[0].ellipse == shifted(LEFT)
    third.put(1, [Label(shifted(LEFT, 30))])
    (ear,) = labels.comparison(1).ears
    assert ear.open and [x.annotator for x in ear.versions] == ["A", "B", "C"]
    labels.settle(1, "mean")
    assert labels.get(1)[0].ellipse.cx == 115 and not labels.comparison(1).open


def test_pace_leaves_out_breaks(tmp_path, labels):
    for name in "345":
        (tmp_path / f"{name}.png").write_text(name)
    times = ["10:00:00", "10:00:10", "10:00:30", "12:00:00", "12:00:06"]
    for key, time in zip(labels.images.add([tmp_path]), times, strict=True):
        labels.put(key, [Label(LEFT, author="B", time=f"2026-01-01T{time}+00:00")])
    labels.blind("C").put(1, [Label(LEFT)])
    first, second = labels.team()
    assert first == ("B", 5, 5, 0, 3600 * 3 / 36, 1, pytest.approx(1), 0)
    assert (second.name, second.per_hour) == ("C", None)


@pytest.mark.parametrize("read_only", [True, False])
def test_a_workspace_of_format_1_opens_with_its_labels_history_and_blind_round(tmp_path, read_only):
    shutil.copytree(Path(__file__).parents[1] / "format-1-full", tmp_path / "old")
    with Workspace(tmp_path / "old", read_only=read_only) as workspace:
        first = Labels(workspace, "Annotator 1")
        second = first.blind("Annotator 2")
        assert (len(first.samples()), list(second.all()), first.blind("C").all()) == (
            7,
            [1, 2, 3],
            {},
        )
        states = {x.image_id: (x.settled, x.dice < 0.96) for x in first.comparisons()}
        assert states == {1: (False, True), 2: (True, True), 3: (False, True)}
        assert [x.images for x in first.team()] == [8, 3]
        if not read_only:
            assert (first.undo().title, second.undo().image_ids) == ("Settle", [3])
            assert first.get(2)[0].ellipse.cy == pytest.approx(150.84, abs=0.01)
            second.mark_no_ear(1)
            assert [x.no_ear for x in second.get(1)] == [True]
            second.undo()
            assert second.get(1)[0].ellipse.cy == pytest.approx(156.94, abs=0.01)
