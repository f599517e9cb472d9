import json
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from earlab.core.errors import EarLabError, FileError
from earlab.core.files import shipped
from earlab.core.imaging.kinds import is_clip
from earlab.core.imaging.load import encode_image, load_image
from earlab.core.imaging.sampling import sample_frames
from earlab.core.imaging.video import Clip, clock, replay_still
from earlab.core.quality import detail_px
from earlab.workspace.formats.manifest import read_manifest

COUNT = 60
UNEVEN_MS = np.cumsum([0, *np.random.default_rng(0).choice([40, 80, 400], COUNT - 1)])


def bars(number):
    return np.tile(255 * np.unpackbits(np.uint8([number])).repeat(8)[:, None], (48, 1, 3))


def write(
    path, codec="libx264", pictures=None, stamps=None, aspect=None, turn=0, flip=False, **options
):
    """Write a clip whose frame n shows, by default, n as eight bars."""
    pictures = pictures or [bars(n) for n in range(COUNT)]
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25, {"g": "12", "bf": "2", **options})
        stream.height, stream.width = pictures[0].shape[:2]
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if stamps is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        if turn or flip:
            stream.set_display_rotation(turn, hflip=flip)
        for n, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            if stamps is not None:
                frame.pts, frame.time_base = int(stamps[n]), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def number(clip, frame):
    return np.packbits(clip.still(frame).image[24, 4::8, 0] > 128).item()


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("ü.mp4", "libx264"),
        ("a.mkv", "libx264"),
        ("a.ts", "libx264"),
        ("a.avi", "libx264"),
        ("a.h264", "libx264"),
        ("a.mpg", "mpeg2video"),
        ("a.avi", "mpeg4"),
    ],
)
def test_any_frame_can_be_reached_by_its_index(tmp_path, name, codec):
    clip = Clip(write(tmp_path / name, codec))
    frames = list(clip.frames())
    assert len(clip) == COUNT and [f.index for f in frames] == list(range(COUNT))
    for index in (59, 0, 25, 11, 12, 13, 58):
        frame = clip.frame(index)
        assert number(clip, frame) == index and frame.time_s == frames[index].time_s
    if name.endswith("h264"):
        assert clock(frames[5].time_s) == "no timestamp"
    else:
        assert np.diff([f.time_s for f in frames]) == pytest.approx(0.04)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_timestamps_are_the_clips_own(tmp_path, name):
    clip = Clip(write(tmp_path / name, stamps=UNEVEN_MS))
    assert [f.time_s for f in clip.frames()] == pytest.approx(UNEVEN_MS / 1000)
    assert clock(3723.0396) == "1:02:03.040"


def test_a_clock_that_starts_again_loses_no_frame(tmp_path):
    (joined := tmp_path / "joined.ts").write_bytes(write(tmp_path / "a.ts").read_bytes() * 2)
    clip = Clip(joined)
    assert len(clip) == 2 * COUNT and number(clip, clip.frame(COUNT + 7)) == 7


@pytest.mark.parametrize("name", ["a.mkv", "a.ts", "a.avi"])
def test_a_truncated_clip_gives_the_frames_that_it_has(tmp_path, name):
    noise = np.random.default_rng(0).integers(-30, 30, (COUNT, 48, 64, 1))
    pictures = [(n + 128).astype(np.uint8).repeat(3, 2) for n in noise]
    whole = Clip(write(tmp_path / name, pictures=pictures, bf="0", qp="10"))
    data = whole.path.read_bytes()
    (cut := tmp_path / f"cut-{name}").write_bytes(data[: len(data) * 2 // 3])
    clip = Clip(cut)
    assert 25 < len(list(clip.frames())) < 45
    assert (clip.still(clip.frame(20)).image == whole.still(whole.frame(20)).image).all()
    with pytest.raises(FileError, match="no frame 59"):
        clip.frame(59)


@pytest.mark.parametrize(
    ("order", "fields"), [("tff", ("top", "bottom")), ("bff", ("bottom", "top"))]
)
def test_fields_are_separated_with_their_own_colour(tmp_path, order, fields):
    planes = np.zeros((96, 64), np.uint8)
    planes[:64:2], planes[1:64:2] = 60, 180
    planes[64:].reshape(-1, 32)[::2], planes[64:].reshape(-1, 32)[1::2] = 100, 150
    with av.open(str(tmp_path / "a.h264"), "w") as container:
        stream = container.add_stream("libx264", 25, {"x264-params": f"{order}=1", "qp": "1"})
        stream.width = stream.height = 64
        graph = av.filter.Graph()
        frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
        source = graph.add_buffer(
            width=64, height=64, format=frame.format, time_base=Fraction(1, 25)
        )
        graph.link_nodes(source, graph.add("setfield", order), graph.add("buffersink")).configure()
        graph.vpush(frame)
        container.mux([*stream.encode(graph.vpull()), *stream.encode()])
    clip = Clip(tmp_path / "a.h264")
    assert clip.fields == fields
    for field, (luma, chroma) in {"top": (60, 100), "bottom": (180, 150)}.items():
        still = clip.still(clip.frame(0), field)
        flat = np.repeat(np.uint8([luma, luma, chroma]), 4).reshape(3, 4)
        assert (still.image.shape, still.enlarged) == ((64, 64, 3), 2)
        assert (
            np.abs(still.image - cv2.cvtColor(flat, cv2.COLOR_YUV2RGB_I420)[0, 0].astype(int)).max()
            <= 3
        )


def test_the_pixel_aspect_is_corrected_by_enlarging_and_can_be_overridden(tmp_path):
    clip = Clip(write(tmp_path / "a.mp4", aspect=Fraction(3, 2)))
    assert clip.still(clip.frame(0)).image.shape == (48, 96, 3)
    still = clip.still(clip.frame(0), pixel_aspect=0.5)
    assert (still.image.shape, still.enlarged) == ((96, 64, 3), 2)
    with pytest.raises(EarLabError, match="pixel aspect"):
        clip.still(clip.frame(0), pixel_aspect=float("nan"))


def test_a_phones_turned_clip_is_upright(tmp_path):
    picture = np.zeros((48, 64, 3), np.uint8)
    picture[:, 32:] = 255
    clip = Clip(write(tmp_path / "a.mp4", pictures=[picture] * 3, turn=90))
    image = clip.still(clip.frame(0)).image  # A quarter turn anticlockwise lifts the right side.
    assert image.shape == (64, 48, 3) and image[:30].min() > 240


def test_files_that_are_not_clips_are_named(tmp_path):
    data = write(tmp_path / "a.mp4").read_bytes()
    playlist = b"ffconcat version 1.0\nfile a.mp4\n"
    for name, content in {
        "0.mp4": b"",
        "1.mp4": data[:600],
        "2.mp4": b"words",
        "3": playlist,
    }.items():
        (tmp_path / name).write_bytes(content)
    for name in ("0.mp4", "1.mp4", "2.mp4", "3", "absent.mp4", "."):
        with pytest.raises(FileError):
            Clip(tmp_path / name)


def test_enlarging_a_small_ear_adds_no_detail():
    for sample in read_manifest(shipped("sample_data") / "probes.csv")[:3]:
        image, scale = load_image(sample.image), 12 / sample.ear.semi_major
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        enlarged = cv2.resize(small, image.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        assert detail_px(enlarged, sample.ear) < 48 < detail_px(image, sample.ear)


def packets(path):
    with av.open(str(path)) as container:
        return [bytes(packet) for packet in container.demux(video=0) if packet.size]


def corner():
    picture = np.zeros((48, 64, 3), np.uint8)
    picture[:16, :32] = 255
    return picture


@pytest.mark.parametrize("turn", [0, 90, 180, -90])
@pytest.mark.parametrize("flip", [False, True])
def test_a_display_matrix_turns_and_then_mirrors(tmp_path, turn, flip):
    clip = Clip(write(tmp_path / "a.mp4", pictures=[corner()] * 3, turn=turn, flip=flip))
    still, turned = clip.still(clip.frame(1)), np.rot90(corner(), turn // 90)
    assert np.array_equal(still.image > 128, (np.fliplr(turned) if flip else turned) > 128)
    facts = json.loads(json.dumps(still.facts()))
    assert facts["mirrored"] == flip and np.array_equal(replay_still(clip.path, facts), still.image)


def test_a_frame_that_was_logged_unflipped_replays_so(tmp_path):
    path = write(tmp_path / "a.mp4", pictures=[corner()] * 3, flip=True)
    logged = {"index": 1, "field": "whole", "pixel_aspect": 1.0}
    assert np.array_equal(replay_still(path, logged) > 128, np.rot90(corner(), 2) > 128)


@pytest.mark.parametrize("order", ["tff", "bff"])
@pytest.mark.parametrize(
    ("name", "codec"), [("a.avi", "dvvideo"), ("a.mp4", "mpeg4"), ("a.mp4", "libx264")]
)
def test_fields_come_in_the_order_of_time(tmp_path, name, codec, order):
    with av.open(str(tmp_path / name), "w") as container:
        stream = container.add_stream(codec, 25, {"flags": "+ildct+ilme"})
        stream.width, stream.height, stream.pix_fmt = 720, 576, "yuv420p"
        graph = av.filter.Graph()
        source = graph.add_buffer(
            width=720, height=576, format="yuv420p", time_base=Fraction(1, 25)
        )
        graph.link_nodes(source, graph.add("setfield", order), graph.add("buffersink")).configure()
        graph.vpush(av.VideoFrame.from_ndarray(np.full((864, 720), 128, np.uint8), "yuv420p"))
        container.mux([*stream.encode(graph.vpull()), *stream.encode()])
    clip = Clip(tmp_path / name)
    assert clip.fields[0] == {"tff": "top", "bff": "bottom"}[order]
    assert np.ptp(clip.still(clip.frame(0), "whole").image) < 8


@pytest.mark.parametrize("name", ["a.mjpeg", "a.jpg", "a"])
def test_raw_motion_jpeg_is_a_clip_with_no_clock(tmp_path, name):
    (tmp_path / name).write_bytes(b"".join(encode_image(bars(n), ".jpg") for n in range(9)))
    clip = Clip(tmp_path / name)
    assert is_clip(clip.path) and not clip.timed
    assert [(number(clip, f), f.time_s) for f in clip.frames()] == [(n, None) for n in range(9)]


def test_photos_and_clips_are_told_apart_by_content(tmp_path):
    photo = encode_image(bars(1), ".jpg")
    photos = {"a": photo, "b.mp4": encode_image(bars(1)), "c.dat": encode_image(bars(1), ".tif")}
    photos["with-preview"] = photo + encode_image(bars(1)[:16, :24], ".jpg")
    photos["motion-photo"] = photo + write(tmp_path / "clip.mp4").read_bytes()
    for name, data in photos.items():
        (tmp_path / name).write_bytes(data)
        assert not is_clip(tmp_path / name) and load_image(tmp_path / name).shape == (48, 64, 3)
    assert is_clip((tmp_path / "clip.mp4").rename(tmp_path / "clip.jpg"))
    assert not is_clip(tmp_path / "absent.mp4") and not is_clip(tmp_path)


def test_text_is_not_played_as_a_terminal_would_show_it(tmp_path):
    (tmp_path / "notes.txt").write_text("Seen at the door.\n" * 500)
    with pytest.raises(FileError):
        Clip(tmp_path / "notes.txt")


@pytest.mark.parametrize(("stated", "used"), [(None, 2), (Fraction(1), 1)])
def test_a_recorders_half_size_is_widened_unless_the_file_says_otherwise(tmp_path, stated, used):
    picture = np.zeros((1080, 960, 3), np.uint8)
    clip = Clip(write(tmp_path / "a.mp4", pictures=[picture], aspect=stated, preset="ultrafast"))
    assert (clip.usual_aspect, clip.pixel_aspect) == (2, used)
    assert clip.still(clip.frame(0)).image.shape[:2] == (1080, 960 * used)


@pytest.mark.parametrize("b_frames", ["0", "2"])
def test_a_stream_that_starts_mid_way_has_lost_its_first_frames(tmp_path, b_frames):
    whole = write(tmp_path / "a.h264", bf=b_frames, sc_threshold="0")
    (cut := tmp_path / "cut.h264").write_bytes(b"".join(packets(whole)[5:]))
    clip = Clip(cut)
    assert (len(clip), clip.first_index) == (COUNT - 5, 7)
    assert all(number(clip, frame) == frame.index + 5 for frame in clip.frames())
    assert number(clip, clip.frame(COUNT - 6)) == COUNT - 1
    with pytest.raises(FileError, match="frame 3 is damaged"):
        clip.frame(3)
    logged = {
        "index": 0,
        "field": "whole",
        "pixel_aspect": 1.0,
    }  # Counted from the first to decode.
    assert np.array_equal(replay_still(cut, logged), clip.still(clip.frame(7)).image)


@pytest.mark.parametrize("b_frames", ["0", "2"])
@pytest.mark.parametrize(
    ("name", "codec"), [("a.h264", "libx264"), ("a.mp4", "libx264"), ("a.mkv", "mpeg4")]
)
def test_every_garbled_frame_is_marked_until_the_next_key_frame(tmp_path, name, codec, b_frames):
    texture = cv2.resize(
        np.random.default_rng(0).integers(0, 256, (24, 80, 3), np.uint8), (320, 96)
    )
    pictures = [np.ascontiguousarray(texture[:, 3 * n : 3 * n + 128]) for n in range(36)]
    whole = Clip(
        write(
            tmp_path / name,
            codec,
            pictures,
            bf=b_frames,
            sc_threshold="1000000000" if codec == "mpeg4" else "0",
        )
    )
    victim = max(packets(whole.path)[14:20], key=len)
    half = len(victim) // 2
    garbled = victim[:half] + bytes(len(victim) - half)  # As a failing disk loses data.
    (spoilt := tmp_path / f"b-{name}").write_bytes(whole.path.read_bytes().replace(victim, garbled))
    clip, truth = Clip(spoilt), [whole.still(frame).image for frame in whole.frames()]
    wrong = {f.index for f in clip.frames() if (clip.still(f).image != truth[f.index]).any()}
    marked = {frame.index for frame in clip.frames() if frame.damaged}
    assert wrong and wrong <= marked <= set(range(12, 24))
    assert not any(frame.damaged for frame in whole.frames())
    still = clip.still(clip.frame(max(wrong)))
    assert still.damaged and np.array_equal(replay_still(spoilt, still.facts()), still.image)


def test_a_time_names_the_frame_on_show(tmp_path):
    clip = Clip(write(tmp_path / "a.mkv", stamps=UNEVEN_MS))
    for index in (0, 7, 31, COUNT - 1):
        assert clip.pace_s(index) == pytest.approx(UNEVEN_MS[index] / 1000)
        assert {clip.index_at((UNEVEN_MS[index] + ms) / 1000) for ms in (0, 39)} == {index}


def test_sampling_keeps_its_pace_and_leaves_out_repeats(tmp_path):
    clip = Clip(write(tmp_path / "a.mp4", pictures=[bars(min(n, 30)) for n in range(COUNT)]))
    assert [still.index for still in sample_frames(clip, 0.4)] == [0, 10, 20, 30]


def test_skimming_passes_over_frames_but_numbers_the_rest_rightly(tmp_path):
    clip = Clip(write(tmp_path / "a.mp4", **{"b-pyramid": "none", "b_strategy": "0"}))
    frames = list(clip.frames(skim=True))
    assert COUNT / 4 < len(frames) < 0.6 * COUNT
    assert all(number(clip, frame) == frame.index for frame in frames)
