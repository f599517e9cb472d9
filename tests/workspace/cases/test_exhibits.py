import shutil

import av
import numpy as np
import pytest

from earlab.core.enhance import Enhancement
from earlab.core.errors import EarLabError
from earlab.core.files import shipped
from earlab.core.geometry import dice
from earlab.core.imaging.load import load_image, save_image
from earlab.workspace import Workspace
from earlab.workspace.cases import guide

DATA = shipped("sample_data")
PHOTO = DATA / "gallery" / "R03" / "R03-left.jpg"


def test_exhibits_belong_to_people_and_keep_their_custody(people):
    record = people.record
    assert [x.title for x in record.people.values()] == [
        "P1 (the visitor)",
        "S1 (Anna Berg)",
        "S2 (Bo)",
    ]
    assert [x.label for x in record.pictures("S1")] == ["R1", "R2"]
    assert record.pairs() == [("P1", "S1"), ("P1", "S2")]
    assert people.add(PHOTO, "reference", person="anna\u00a0 BERG").person == "S1"
    people.set_custody("R1", captured="2026-03-14")
    assert people.record.exhibit("R1").custody == ("", "B-7", "2026-03-14", "")
    with pytest.raises(EarLabError, match="not questioned ones"):
        people.add(PHOTO, "questioned", person="S1")


def test_references_that_were_given_to_nobody_are_never_taken_for_one_person(case):
    case.add(DATA / "gallery" / "R07" / "R07-left.jpg", "reference")
    assert case.record.pairs() == [("Q2", "R1"), ("Q2", "R2")]


def test_withdrawing_a_clip_withdraws_its_frames_and_keeps_the_files(case):
    case.withdraw("Q1", "It is from another day.")
    assert case.record.sides("questioned") == [] and "Q1" in case.record.exhibit("Q2").withdrawn
    assert case.verify().exhibits == 3
    with pytest.raises(EarLabError, match="another day"):
        case.take_frame("Q1", 3)


@pytest.mark.parametrize("name", ["photo.hif", "photo.mpo", "photo", "photo.mp4"])
def test_a_photo_is_a_photo_whatever_its_name(case, tmp_path, name):
    exhibit = case.add(shutil.copy(PHOTO, tmp_path / name), "reference")
    assert not exhibit.is_clip and exhibit.pixels == case.record.exhibit("R1").pixels


def test_a_bystanders_smaller_ear_is_passed_over(case, tmp_path):
    picture = np.full((800, 1100, 3), 180, np.uint8)
    picture[:, :720] = load_image(PHOTO)
    picture[:400, 740:] = load_image(DATA / "gallery" / "R07" / "R07-left.jpg")[::2, ::2]
    save_image(tmp_path / "two.png", picture)
    assert dice(case.add(tmp_path / "two.png", "reference").ear, case.ear("R1")) > 0.9


def test_the_user_chooses_between_two_ears_of_a_size(workspace):
    case = workspace.cases.create("1", "First")
    case.add(DATA / "case" / "two-people.mp4", "questioned")
    frame = case.take_frame("Q1", 30, person="the visitor")
    assert frame.ear is None and {ear.side for ear in frame.ears_found} == {"left", "right"}
    assert guide.next_step(case.record, "First")[::2] == ("mark ear", ("Q2",))
    case.choose_ear("Q2", 2)
    assert (case.ear("Q2"), case.record.exhibit("Q2").ear_basis) == (frame.ears_found[1], "chosen")


def test_a_frame_and_an_average_show_the_chosen_track_and_replay(workspace, printed):
    case = workspace.cases.create("1", "First")
    case.add(DATA / "case" / "two-people.mp4", "questioned")
    track = next(each for each in case.tracks("Q1") if each.side == "right")
    frame = case.take_frame("Q1", 31, ear=track.ear_at(31), track=track.number)
    mean = case.average("Q1", track, 28, 35)
    assert frame.ear.cx > 700 and frame.ear.side == mean.ear.side == "right"
    assert set(mean.source["frames"]) <= set(range(28, 36)) and len(mean.source["frames"]) > 4
    assert case.verify().replayed == 2
    words = " ".join(printed(case))
    assert f"ear track {track.number}" in words and "Q3 beside one of its frames" in words


def test_a_clips_flip_video_track_and_damage_are_logged_and_reported(workspace, printed, tmp_path):
    frames = np.random.default_rng(0).integers(0, 255, (8, 96, 128, 3), np.uint8)
    with av.open(str(path := tmp_path / "two.mp4"), "w") as container:
        for stream in [container.add_stream("libx264", 12, width=128, height=96) for _ in "ab"]:
            stream.set_display_rotation(0, hflip=True)
        for stream in container.streams:
            for index, pixels in enumerate(frames):
                frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
                frame.pts = index
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
    with av.open(str(path)) as container:
        packet = next(container.demux(video=1))
    data = bytearray(path.read_bytes())
    data[packet.pos + packet.size // 2 : packet.pos + packet.size] = b"\xff" * (
        (packet.size + 1) // 2
    )
    path.write_bytes(data)
    case = workspace.cases.create("1", "First")
    assert case.add(path, "questioned").video["streams"] == [0, 1]
    source = case.take_frame("Q1", 0, stream=1).source
    assert (source["mirrored"], source["stream"], source["damaged"]) == (True, 1, True)
    words = " ".join(printed(case))
    assert "stored MIRRORED" in words and "video track 2" in words and "DAMAGED: parts" in words


def test_an_enhancement_is_one_examiners_is_replayed_and_leaves_the_score_alone(worked, printed):
    case, before = worked.case, worked.comparison.scorings[0].ratio.score
    brighter = case.enhance("Q2", Enhancement(gamma=1.6))
    assert brighter.mean() > case.image("Q2").mean() + 10
    assert list(case.record.enhancements) == [("Q2", "First")]
    assert worked.score().score == before and case.verify().replayed == 5
    words = " ".join(printed(case))
    assert "Q2 as it is, and as First enhanced it: Gamma 1.6. No score used this." in words


def test_cases_and_examiners_have_one_name_each(workspace):
    cases = workspace.cases
    cases.create("René 4", "Anna Berg")
    with pytest.raises(EarLabError, match="already a case"):
        cases.create("RENE\u0301  4")
    assert cases.open("rene\u0301\u00a04", "anna  berg").operator == "Anna Berg"
    assert (cases.add_examiner("ANNA BERG"), cases.add_examiner(" Bo ")) == ("Anna Berg", "Bo")
    assert cases.examiners() == ["Anna Berg", "Bo"]


def test_half_written_files_are_reported_and_left(case):
    for folder in (case.folder, case.workspace.folder / "models"):
        folder.mkdir(exist_ok=True)
        (folder / ".0a1b.partial").write_bytes(b"half")
    with Workspace(case.workspace.folder, read_only=True) as reading:
        (verdict,) = reading.cases.verify()
        notes = [*verdict.notes, *reading.cases.leftovers()]
    assert verdict and len(notes) == 2 and all(".0a1b.partial" in note for note in notes)
    assert (case.folder / ".0a1b.partial").exists()
