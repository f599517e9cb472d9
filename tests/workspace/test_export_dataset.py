import json
from collections import Counter

import numpy as np
import PIL.Image
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from earlab import Cancelled
from earlab.core.errors import EarLabError
from earlab.core.geometry import Box, Ellipse
from earlab.core.imaging.load import load_image, save_image
from earlab.workspace import Workspace
from earlab.workspace.export_dataset import DATASET_FORMATS, export_dataset
from earlab.workspace.export_splits import SPLITS, deal
from earlab.workspace.formats.importing import import_labels
from earlab.workspace.formats.manifest import read_manifest
from earlab.workspace.labels import Label

EAR = Ellipse(40, 60, 30, 15, 30)


def picture(seed):
    coarse = np.random.default_rng(seed).integers(0, 128, (15, 10), np.uint8)
    y, x = np.mgrid[:120, :80] + 0.5
    on_ear = np.hypot(*EAR.to_frame(np.dstack([x, y])).T).T <= 1
    return np.where(on_ear & (seed == 0), 255, coarse.repeat(8, 0).repeat(8, 1)).astype(np.uint8)


@pytest.fixture
def labels(tmp_path):
    with Workspace(tmp_path / "workspace") as workspace:
        yield workspace.labels


@pytest.fixture
def add(tmp_path, labels):
    def run(name, pixels, *found):
        save_image(tmp_path / "in" / name, pixels)
        labels.put(*labels.workspace.images.add([tmp_path / "in" / name]), found)

    return run


@pytest.fixture
def people(add):
    for number in range(12):
        add(
            f"{number // 2}/{number % 2}.png",
            picture(number),
            Label(EAR, "left", f"P{number // 2}"),
        )


def rows(folder):
    files = (folder / f"{name}.csv" for name in SPLITS)
    return [(file.stem, row) for file in files if file.exists() for row in read_manifest(file)]


def test_no_person_copy_or_clip_is_in_two_splits(tmp_path, labels, people, add):
    add("copy.jpg", picture(3)[:, ::-1], Label(EAR, subject="Q"))
    add("spelling.png", picture(20), Label(EAR, subject="p2"))
    add("a.png", picture(21), Label(EAR, subject="P3", attributes={"clip": "door.mp4"}))
    add("b.png", picture(22), Label(EAR, subject="R", attributes={"clip": "door.mp4"}))
    arrangements = set()
    for seed in range(4):
        export_dataset(labels, tmp_path / "set", splits=(1, 1, 1), seed=seed, force=True)
        found = rows(tmp_path / "set")
        pairs = {(row.subject.upper(), split) for split, row in found}
        split_of = dict(pairs)
        assert len(pairs) == len(split_of) and set(split_of.values()) == set(SPLITS)
        assert (split_of["Q"], split_of["R"]) == (split_of["P1"], split_of["P3"])
        assert set((tmp_path / "set").glob("images/*/*")) == {row.image for _, row in found}
        assert len(found) == 16
        arrangements.add(frozenset(pairs))
    assert len(arrangements) > 1


@pytest.mark.parametrize("format", [x for x in DATASET_FORMATS if x != "yolo"])
def test_a_data_set_imports_again(tmp_path, labels, people, add, format):
    add("wall.png", picture(30), Label(no_ear=True))
    report = export_dataset(labels, tmp_path / "set", format)
    assert (list(report.splits), report.details()) == (list(SPLITS), [])
    with Workspace(tmp_path / "again") as again:
        import_labels(again.labels, tmp_path / "set", format)
        assert Counter(again.labels.statuses().values()) == {"checked": 12, "no ear": 1}
        for sample in again.labels.samples():
            assert sample.ellipse.values() == pytest.approx(EAR.values(), abs=0.01)
    card = (tmp_path / "set/README.md").read_text()
    assert "| val | " in card and "P1" not in card and str(tmp_path) not in card


def test_a_crop_and_its_mask_show_the_same_upright_ear(tmp_path, labels, add):
    add("p.png", picture(0), Label(EAR, "right", "A", points={"top": EAR.outline(4)[0]}))
    export_dataset(labels, tmp_path / "set", crops=True)
    crop, mask = (load_image(tmp_path / f"set/{x}/train/p-1.png") for x in ("images", "masks"))
    assert ((crop > 190) != (mask > 0)).mean() < 0.01
    ((_, row),) = rows(tmp_path / "set")
    assert row.ellipse.values() == pytest.approx((128, 128, 100, 50, 0))
    coco = json.loads((tmp_path / "set/annotations/instances_train.json").read_text())
    assert coco["annotations"][0]["keypoints"] == pytest.approx([128, 28, 2])


def test_a_turned_photo_is_written_upright(tmp_path, labels):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.new("L", (120, 80)).save(tmp_path / "p.jpg", exif=exif)
    labels.put(*labels.workspace.images.add([tmp_path / "p.jpg"]), [Label(EAR)])
    export_dataset(labels, tmp_path / "set")
    with PIL.Image.open(tmp_path / "set/images/train/p.png") as written:
        assert written.size == (80, 120)


@pytest.mark.parametrize("format", ["yolo", "yolo-obb", "yolo-seg", "yolo-pose"])
def test_yolo_gets_its_splits_and_no_number_outside_the_image(tmp_path, labels, add, format):
    add("p.png", picture(1), Label(Ellipse(5, 10, 30, 15, 30)))
    export_dataset(labels, tmp_path / "set", format)
    assert yaml.safe_load((tmp_path / "set/data.yaml").read_text())["train"] == "images/train"
    words = (tmp_path / "set/labels/train/p.txt").read_text().split()
    assert all(0 <= float(word) <= 1 for word in words if "." in word)


def test_what_could_mislead_is_left_out_or_said(tmp_path, labels, people, add):
    add("half.png", picture(40), Label(EAR, subject="A"), Label(hint=Box(2, 2, 20, 30)))
    add("nameless.png", picture(41), Label(EAR))
    save_image(tmp_path / "in/0/0.png", picture(42), force=True)
    report = export_dataset(labels, tmp_path / "set", "yolo-obb")
    assert sum(size.images for size in report.splits.values()) == 12
    assert ["not checked" in report.notes[0], "no subject" in report.notes[1]] == [True, True]
    assert "photo changed" in report.left_out[0]


def test_only_an_earlier_data_set_is_ever_replaced(tmp_path, labels, people):
    with pytest.raises(EarLabError, match="not empty"):
        export_dataset(labels, tmp_path / "in", force=True)
    export_dataset(labels, tmp_path / "set")
    (tmp_path / "set/notes.txt").write_text("mine")
    with pytest.raises(EarLabError, match="--force"):
        export_dataset(labels, tmp_path / "set")
    export_dataset(labels, tmp_path / "set", "yolo", force=True)
    assert (tmp_path / "set/notes.txt").exists() and not list(tmp_path.glob("set/annotations/*"))
    labels.workspace.images.add([tmp_path / "set/images"])
    with pytest.raises(EarLabError, match="never overwritten"):
        export_dataset(labels, tmp_path / "set", force=True)


@given(st.lists(st.integers(1, 9), min_size=3, max_size=60), st.integers())
def test_splits_come_within_a_group_of_their_shares_and_none_is_empty(sizes, seed):
    starts = np.cumsum([0, *sizes])
    groups = [range(start, start + size) for start, size in zip(starts, sizes, strict=False)]
    counts = Counter(deal(groups, (70, 20, 10), seed).values())
    for name, share in zip(SPLITS, (0.7, 0.2, 0.1), strict=True):
        assert counts[name] and abs(counts[name] - share * sum(sizes)) <= 2 * max(sizes)


def test_a_cancelled_export_can_be_replaced(tmp_path, labels, people):
    def cancel(step):
        if step.what == "Writing images" and step.done == 2:
            raise Cancelled

    with pytest.raises(Cancelled):
        export_dataset(labels, tmp_path / "set", progress=cancel)
    assert not (tmp_path / "set/README.md").exists()
    export_dataset(labels, tmp_path / "set", seed=1, force=True)
    assert len(list(tmp_path.glob("set/images/*/*"))) == 12
