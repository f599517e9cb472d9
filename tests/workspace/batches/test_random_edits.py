"""Three annotators edit the same labels at random, and return them in every order."""

import random
import shutil
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from earlab.core.geometry import Ellipse
from earlab.workspace import Workspace
from earlab.workspace.batches import merge_batches, open_batch, pack_batch, return_batch
from earlab.workspace.labels import Label, Mask, OtherShape, Point, edits, other_shapes
from earlab.workspace.labels.agreement import compare
from earlab.workspace.labels.pairing import group_by_ear, nearness
from earlab.workspace.labels.parts import differences, edited_parts, parts_of
from earlab.workspace.labels.returns import take_in
from earlab.workspace.labels.settling import ears_meant, settle_ears
from earlab.workspace.labels.three_way import details_of

NOSE = OtherShape("nose", "points", [(5, 5)])


def random_edit(rng, labels):
    """Make one edit as the window would."""
    x = rng.choice([100, 300]) + rng.choice([0, 0.5, 9, 18])
    ears = [index for index, label in enumerate(labels) if label.ellipse]
    index, kind = rng.choice(ears or [0]), rng.randrange(12)
    if kind < 2:
        return edits.set_field(
            labels, index, rng.choice(["subject", "pose"]), rng.choice(["a", "b", ""])
        )
    if kind == 2:
        return edits.mark_no_ear(labels)
    if kind < 6 or not ears:
        if ears and any(abs(labels[each].ellipse.cx - x) < 50 for each in ears):
            index = min(ears, key=lambda each: abs(labels[each].ellipse.cx - x))
            return edits.change(labels, index, ellipse=Ellipse(x, 200, 50, 25, 0))
        return edits.draw(labels, Ellipse(x, 200, 50, 25, 0))[0]
    ear = labels[index].ellipse
    return [
        lambda: edits.flip(labels, index),
        lambda: edits.delete(labels, index),
        lambda: edits.set_outline(labels, index, np.add(ear.outline(12), (0, rng.choice([0, 8])))),
        lambda: edits.set_point(labels, index, rng.choice("pq"), Point(x, 200)),
        lambda: edits.set_point(labels, index, rng.choice("pq"), None),
        lambda: edits.change(labels, index, covered=Mask.of(np.ones((4, 4)), int(x), 200)),
    ][kind - 6]()


def edited(rng, labels, author, most):
    for _ in range(rng.randrange(most + 1)):
        labels = random_edit(rng, labels)
    return tuple(x if x.time else replace(x, author=author, time="then") for x in labels)


def merged(rounds, base, work, order):
    for name in order:
        rounds = {
            key: x
            for key, x in (rounds | take_in(rounds, "1", name, base, work[name])).items()
            if x
        }
    return rounds


def reflects(main, base, labels, place):
    """Say whether the ground truth has all that an annotator did to the ear at a place."""
    for truth, mine, before in group_by_ear(main, labels, base):
        if nearness((truth or mine or before).ellipse, place) <= 0:
            continue
        if not mine:
            return not (before and truth)
        parts = edited_parts(before or details_of(base), mine)
        if not truth:
            return not parts
        wrong = {*differences(truth, mine), *(parts_of(truth).keys() ^ parts_of(mine).keys())}
        return not {x for x in parts if x.field != "ellipse_fixed"} & wrong
    return True


@pytest.mark.parametrize("seeds", [range(start, start + 100) for start in (0, 400, 600, 800)])
def test_any_order_gives_one_result_and_loses_nothing(seeds):
    for seed in seeds:
        rng = random.Random(seed)
        start = edited(rng, (Label(shapes=[NOSE]),), "Lead", 3)
        base = () if rng.random() < 0.3 else start
        own = edited(rng, start, "Lead", 1) if rng.random() < 0.3 else start
        work = {name: edited(rng, base, name, 4) for name in ("Ann", "Bo", "Cy")}
        rounds, *others = (merged({"main": own}, base, work, x) for x in permutations(work))
        assert all(other == rounds for other in others), seed
        assert merged(rounds, base, work, work) == rounds, seed
        assert other_shapes(rounds["main"]) == (NOSE,), seed
        comparison = compare(1, rounds)
        for name, labels in work.items():
            assert rounds.get(f"batch:1:{name}", base) == labels, seed
            for place in (x.ellipse for x in (*labels, *base) if x.ellipse):
                if not reflects(rounds["main"], base, labels, place):
                    numbers = ears_meant(comparison, place)
                    assert comparison.ears[numbers[0]].open, (seed, name)
                    settled = rounds | settle_ears(rounds, comparison, numbers, name)
                    assert reflects(settled["main"], base, labels, place), (seed, name)
        if comparison:
            kept = rounds | settle_ears(rounds, comparison, ears_meant(comparison, None), "keep")
            after = compare(1, {key: x for key, x in kept.items() if x})
            assert not (after and after.open), seed


def test_the_same_holds_through_files_and_workspaces(tmp_path):
    rng, names = random.Random(0), ["Ann", "Bo", "Cy"]
    for number in range(40):
        (tmp_path / f"{number}.png").write_text(str(number))
    with Workspace(tmp_path / "lab") as lab:
        ids = lab.images.add([tmp_path])
        lab.labels.put_many({key: edited(rng, (), "Lead", 3) for key in ids}, "Label")
        files = pack_batch(lab.labels, tmp_path, names, ids, overlap=1).files
    for name in names:
        with open_batch(files[name], tmp_path / name) as theirs:
            work = {x.id: edited(rng, theirs.labels.get(x.id), name, 4) for x in theirs.images}
            theirs.labels.put_many(work, "Label")
            return_batch(theirs.labels, tmp_path / f"{name}.back")
    outcomes = []
    for number, order in enumerate([names, names[::-1] * 2]):
        with Workspace(shutil.copytree(tmp_path / "lab", tmp_path / f"lab{number}")) as lab:
            for name in order:
                merge_batches(lab.labels, [tmp_path / f"{name}.back"])
            outcomes.append((lab.labels.all(), lab.labels.comparisons()))
    assert outcomes[0] == outcomes[1] and any(each.open for each in outcomes[0][1])
