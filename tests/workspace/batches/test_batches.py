import json
import zipfile
from dataclasses import replace

import pytest

from earlab.cli import batch as commands
from earlab.core.errors import EarLabError, FileError
from earlab.core.geometry import Ear, Ellipse
from earlab.workspace import Workspace
from earlab.workspace.batches import merge_batches, open_batch, pack_batch, return_batch
from earlab.workspace.batches.packing import share_out
from earlab.workspace.labels import Field, Label, Labels, Scheme, edits

EAR = Ellipse(100, 200, 50, 25, 0)


@pytest.fixture
def lead(tmp_path):
    for number in range(6):
        (tmp_path / "photos" / f"p{number % 2}").mkdir(parents=True, exist_ok=True)
        (tmp_path / "photos" / f"p{number % 2}" / f"{number // 2}.png").write_text(str(number))
    with Workspace(tmp_path / "lab") as workspace:
        workspace.images.add([tmp_path / "photos"])
        yield Labels(workspace, "Lead")


@pytest.fixture
def label_all(tmp_path):
    """`label_all(name, shift)` does an annotator's whole batch, and returns the file to merge."""

    def work(name, shift=0, out=None):
        with open_batch(tmp_path / "out" / f"{name}.earbatch", tmp_path / name) as workspace:
            for image in workspace.images:
                known = workspace.labels.get(image.id)
                drawn = edits.change(known, 0, ellipse=replace(EAR, cx=100 + shift))
                workspace.labels.put(image.id, drawn)
            return_batch(workspace.labels, tmp_path / f"{out or name}.back")
        return tmp_path / f"{out or name}.back"

    return work


@pytest.mark.parametrize(
    ("count", "people", "overlap"), [(60, 2, 0.2), (7, 3, 1), (100, 5, 0.1), (1, 4, 0.5), (5, 1, 1)]
)
def test_every_image_goes_out_and_the_overlap_is_as_asked(count, people, overlap):
    shares = share_out(count, people, overlap)
    assert set().union(*shares) == set(range(count))
    assert sum(len(set(x)) for x in shares) == count + (round(overlap * count) if people > 1 else 0)


def test_a_team_labels_merges_and_settles(tmp_path, lead, label_all):
    lead.scheme = Scheme(["tragus"], [Field("pose", ["a"])])
    lead.fill_subjects()
    pack_batch(lead, tmp_path / "out", ["Ann", "Bo"], overlap=1 / 3)
    returns = [label_all("Bo", 20), label_all("Ann")]
    with Workspace(tmp_path / "Ann") as theirs:
        assert theirs.labels.scheme == lead.scheme
    (tmp_path / "photos").rename(tmp_path / "elsewhere")
    report = merge_batches(lead, returns)
    assert (report.images, report.to_settle, report.left_out) == ({"Bo": 4, "Ann": 4}, 2, [])
    assert [x[0].author for x in lead.all().values()] == ["Ann"] * 4 + ["Bo"] * 2
    lead.settle(1, "bo")
    assert lead.unsettled() == [4]
    assert [(x.ellipse.cx, x.author, x.subject) for x in lead.get(1)] == [(120, "Bo", "p0")]
    before = lead.store.path.read_bytes()
    assert (
        merge_batches(lead, [*returns, tmp_path / "Ann"]).summary().startswith("There was nothing")
    )
    assert lead.store.path.read_bytes() == before
    assert [(x.name, x.images, x.shared, x.disputed) for x in lead.team()] == [
        ("Ann", 4, 2, 2),
        ("Bo", 4, 2, 2),
    ]
    assert [lead.undo().title for _ in range(2)] == ["Settle", "Merge"]
    assert (lead.samples(), lead.comparisons()) == ([], [])


def test_a_blind_batch_holds_no_labels_and_shows_no_suggestions(tmp_path, lead, label_all):
    lead.put(1, [Label(EAR, subject="Secret")])
    pack_batch(lead, tmp_path / "out", ["Ann"], [1], blind=True)
    with zipfile.ZipFile(tmp_path / "out" / "Ann.earbatch") as archive:
        assert b"Secret" not in archive.read("batch.json")
    with open_batch(tmp_path / "out" / "Ann.earbatch", tmp_path / "Ann") as theirs:
        theirs.labels.suggestions.put("model", [(1, [Ear(*EAR.values())])])
        assert (theirs.labels.offered(1), theirs.labels.statuses()) == ((), {})
    assert merge_batches(lead, [label_all("Ann", 20)]).to_settle == 1
    assert [x.annotator for x in lead.comparison(1).ears[0].versions] == ["Lead", "Ann"]
    assert lead.get(1)[0].ellipse == EAR


def test_a_correction_is_no_conflict_and_an_older_return_never_wins(tmp_path, lead, label_all):
    lead.put(1, [Label(EAR)])
    pack_batch(lead, tmp_path / "out", ["Ann"], [1])
    older, newer = label_all("Ann", 20), label_all("Ann", 30, "later")
    assert merge_batches(lead, [newer, older]).to_settle == 0
    assert "later return" in merge_batches(lead, [older]).left_out[0]
    assert lead.get(1)[0].ellipse.cx == 130


def test_images_are_known_by_content_in_any_workspace(tmp_path, lead, label_all):
    pack_batch(lead, tmp_path / "out", ["Ann"], [2, 3])
    (tmp_path / "photos" / "p0" / "1.png").rename(tmp_path / "renamed.png")
    with Workspace(tmp_path / "other") as other:
        other.images.add([tmp_path / "photos" / "p1", tmp_path / "renamed.png"])
        report = merge_batches(other.labels, [label_all("Ann")])
        assert [x.image.name for x in other.labels.samples()] == ["renamed.png"]
        assert report.left_out == ["2.png: not merged, as no image is that photo"]


def test_a_return_does_not_bring_a_deleted_person_back(tmp_path, lead, label_all):
    lead.fill_subjects()
    pack_batch(lead, tmp_path / "out", ["Ann"])
    lead.delete_subject("p0")
    assert len(merge_batches(lead, [label_all("Ann")]).left_out) == 3
    assert {x.subject for x in lead.samples()} == {"p1"}


def test_mistakes_are_refused_with_their_cause(tmp_path, lead, label_all):
    out = tmp_path / "out"
    file = pack_batch(lead, out, ["Ann"]).files["Ann"]
    back = label_all("Ann")
    (tmp_path / "cut").write_bytes(file.read_bytes()[:-30])
    for act, cause in [
        (lambda: pack_batch(lead, out, ["Ann"]), "already exists"),
        (lambda: pack_batch(lead, out, ["Bo", "bo"]), "same name"),
        (lambda: pack_batch(lead, out, ["Bo"], overlap=10), "from 0 to 1"),
        (lambda: open_batch(file, tmp_path / "lab"), "another workspace"),
        (lambda: open_batch(back, tmp_path / "x"), "merge it"),
        (lambda: open_batch(tmp_path / "cut", tmp_path / "x"), "cut short"),
        (lambda: merge_batches(lead, [back, file]), "as it was sent out"),
        (
            lambda: merge_batches(Workspace(tmp_path / "Ann").labels, [back]),
            "annotator's workspace",
        ),
        (lambda: return_batch(lead, tmp_path / "y"), "not made from a batch"),
    ]:
        with pytest.raises(EarLabError, match=cause):
            act()
    assert lead.all() == {}


def test_an_edited_batch_stays_in_its_folder_and_bad_labels_are_refused(tmp_path, lead):
    def rewrite(file, name, base):
        with (
            zipfile.ZipFile(tmp_path / "out" / "Ann.earbatch") as old,
            zipfile.ZipFile(file, "w") as new,
        ):
            index = json.loads(old.read("batch.json"))
            index["images"][0][1], index["images"][0][4] = name, base
            new.writestr("batch.json", json.dumps(index))
            new.writestr("images/1/0.png", old.read("images/1/0.png"))
        return file

    pack_batch(lead, tmp_path / "out", ["Ann"], [1])
    with open_batch(rewrite(tmp_path / "a", "../../0.png", "[]"), tmp_path / "ws") as workspace:
        assert workspace.images.path(1).is_relative_to(workspace.folder)
    with pytest.raises(FileError, match="damaged"):
        open_batch(rewrite(tmp_path / "b", "0.png", '[{"subject": 7}]'), tmp_path / "other")


def test_the_commands_go_all_the_way_round(tmp_path, lead, capsys):
    lab = tmp_path / "lab"
    assert commands.pack(lab, "Ann", "Bo", out=tmp_path / "out", overlap=1, filter="p1 side:") == 0
    for name in ("Ann", "Bo"):
        commands.unpack(tmp_path / "out" / f"{name}.earbatch", tmp_path / name)
        with Workspace(tmp_path / name) as workspace:
            workspace.labels.put(1, [Label(EAR, "left" if name == "Ann" else "right")])
    commands.hand_back(tmp_path / "Ann", out=tmp_path / "back.earbatch")
    assert commands.merge(lab, tmp_path / "back.earbatch", tmp_path / "Bo") == 0
    assert "1 image to settle" in capsys.readouterr().out
    commands.status(lab, json=True)
    rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(x["name"], x["disputed"]) for x in rows] == [("Ann", 1), ("Bo", 1)]
