from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from earlab.core.errors import EarLabError, FileError
from earlab.core.files import shipped
from earlab.core.imaging.load import load_image
from earlab.core.imaging.video import Clip, clock
from earlab.core.locate import load_locator
from earlab.core.locate.tracking import best_ears
from earlab.core.quality import detail_px
from earlab.workspace.formats.manifest import read_manifest

COUNT = 60
UNEVEN_MS = np.cumsum([0, *np.random.default_rng(0).choice([40, 80, 400], COUNT - 1)])


def bars(number):
    return np.tile(255 * np.unpackbits(np.uint8([number])).repeat(8)[:, None], (48, 1, 3))


def write(path, codec="libx264", pictures=None, stamps=None, aspect=None, turn=0, **options):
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
        if turn:
            stream.set_display_rotation(turn)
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


def test_the_best_ear_is_a_sharp_profile_and_is_followed_as_one():
    found = best_ears(Clip(shipped("sample_data") / "case" / "corridor.mp4"), load_locator())
    best = found[0]
    assert 24 <= best.index <= 36 and best.ear.side == "left" and 70 < best.height_px < 105
    assert sum(seen.track == best.track for seen in found) == 4
