import subprocess
import sys
from pathlib import Path

import pytest

from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear, Ellipse
from earlab.workspace import Workspace
from earlab.workspace.labels import Label, Labels, edits
from earlab.workspace.labels.agreement import summarise
from earlab.workspace.labels.subjects import subject_from_name

EAR = Ellipse(100, 200, 50, 25, 0)
FOUND = [Ear(100, 200, 50, 25, 0, "left", 0.9), Ear(300, 200, 50, 25, 0, "right", 0.6)]


def test_a_suggestion_is_not_ground_truth_until_accepted(labels):
    labels.suggestions.put("model", [(1, FOUND), (2, [])])
    assert (labels.samples(), labels.statuses()) == ([], {1: "suggested"})
    assert len(labels.samples(suggestions=True)) == 2
    labels.accept(1)
    assert [(x.origin, x.author, x.side) for x in labels.get(1)] == [
        ("accepted", "A", "left"),
        ("accepted", "A", "right"),
    ]
    assert labels.get(1)[0].time.endswith("+00:00")


def test_editing_one_suggestion_does_not_accept_the_other(labels):
    labels.suggestions.put("model", [(1, FOUND)])
    labels.put(1, edits.change(labels.offered(1), 0, ellipse=Ellipse(101, 200, 50, 25, 0)))
    assert [x.ellipse.cx for x in labels.samples()] == [101]
    assert labels.statuses() == {1: "suggested"}


def test_a_new_model_changes_only_what_nobody_checked(labels):
    labels.suggestions.put("old", [(1, FOUND[:1]), (2, FOUND[:1])])
    labels.accept(1)
    assert labels.to_suggest("new") == [2]
    labels.suggestions.put("new", [(1, FOUND[1:]), (2, FOUND[1:])])
    assert [labels.offered(image)[0].ellipse.cx for image in (1, 2)] == [100, 300]


def test_a_deleted_suggestion_stays_away_and_its_subject_stays(labels):
    labels.fill_subjects("prefix")
    labels.suggestions.put("model", [(1, FOUND[:1])])
    labels.put(1, edits.delete(labels.offered(1), 0))
    assert [(x.ellipse, x.subject) for x in labels.offered(1)] == [(None, "01")]
    assert edits.draw(labels.offered(1), EAR)[0][0].subject == "01"


def test_undo_crosses_images_and_outlives_the_program(labels):
    labels.put(1, [Label(EAR)], "Draw")
    labels.mark_no_ear(2)
    with Workspace(labels.workspace.folder) as again:
        reopened = Labels(again, "A")
        assert [reopened.undo().image_ids for _ in range(2)] == [[2], [1]]
        assert (reopened.undo(), reopened.all()) == (None, {})
        assert reopened.redo().title == "Draw"
        reopened.put(2, [Label(EAR)])
        assert (reopened.redo(), reopened.statuses()) == (None, {1: "checked", 2: "checked"})


def test_a_run_of_nudges_is_one_step(labels):
    labels.put(1, [Label(EAR)], "Draw")
    for cx in (101, 102, 103):
        labels.put(1, [Label(Ellipse(cx, 200, 50, 25, 0))], "Nudge", join=True)
    labels.undo()
    assert labels.get(1)[0].ellipse == EAR


def test_one_annotator_never_overwrites_another_unseen(labels):
    labels.put(1, [Label(EAR)])
    seen = labels.get(1)
    Labels(labels.workspace, "B").mark_no_ear(1)
    with pytest.raises(EarLabError, match="changed elsewhere"):
        labels.put(1, [], expected=seen)
    assert labels.undo().left_alone == 1
    assert labels.statuses() == {1: "no ear"}


def test_a_second_annotator_is_blind_and_differences_are_settled(labels):
    labels.suggestions.put("model", [(1, FOUND[:1])])
    labels.put(1, [Label(Ellipse(100, 200, 50, 50, 170), "left", "01")])
    labels.put(2, [Label(EAR)])
    second = labels.blind("B")
    assert (second.offered(1), second.statuses()) == ((), {})
    second.put(1, [Label(Ellipse(150, 200, 50, 50, -170), "left")])
    second.mark_no_ear(2)
    assert len(labels.samples()) == 2
    before = summarise(labels.comparisons())
    assert before[:5] == (2, 1, 1, 0, 2)
    # Two circles a radius apart share 2/3 - sqrt(3)/(2 pi) of their area.
    assert before[5:] == pytest.approx((0.391, 0.5, 20), abs=0.002)
    labels.settle(1, "mean")
    labels.settle(2, "second")
    assert [(x.ellipse.cx, x.ellipse.angle, x.subject) for x in labels.samples()] == [
        (125, 180, "01")
    ]
    assert summarise(labels.comparisons()) == before._replace(to_settle=0)
    labels.undo()
    assert summarise(labels.comparisons()).to_settle == 1


@pytest.mark.parametrize(
    ("pattern", "subject"),
    [("folder", "set 9"), ("prefix", "p007"), ("number", "007"), (r"_(\w)", "l"), ("x", None)],
)
def test_subjects_come_from_names(pattern, subject):
    assert subject_from_name(Path("a/set 9/p007_left-2.jp2"), pattern) == subject


def test_a_labelled_image_is_relinked_under_a_new_name(tmp_path, labels):
    labels.put(1, [Label(EAR)])
    (tmp_path / "01_a.png").rename(tmp_path / "renamed.png")
    assert labels.workspace.images.relink(tmp_path) == 1
    assert labels.samples()[0].image == tmp_path / "renamed.png"


EDITOR = """
import itertools, sys
from earlab import Ellipse, Workspace
from earlab.workspace.labels import Label
labels = Workspace(sys.argv[1]).labels
for count in itertools.count(int(sys.argv[2])):
    labels.put(1 + count % 2, [Label(Ellipse(count, 0, 2, 1, 0))])
    print(count, flush=True)
"""


def test_every_acknowledged_edit_survives_a_kill(labels):
    for start, edits_made in ((0, 3), (1000, 8), (2000, 21)):
        command = [sys.executable, "-c", EDITOR, labels.workspace.folder, str(start)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as editor:
            heard = [editor.stdout.readline() for _ in range(edits_made)]
            editor.kill()
            last = int([*heard, *editor.stdout][-1])
        with Workspace(labels.workspace.folder) as reopened:
            stored = sorted(x.ellipse.cx for x in reopened.labels.samples())
            assert stored in ([last - 1, last], [last, last + 1])
            assert reopened.labels.undo().left_alone == 0
