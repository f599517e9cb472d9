import io
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

import earlab
from earlab.core.errors import FileError
from earlab.core.files import shipped
from earlab.core.geometry import dice
from earlab.core.imaging.find import find_images
from earlab.core.imaging.kinds import is_clip
from earlab.core.imaging.load import (
    encode_image,
    image_size,
    load_as_first_logged,
    load_image,
    load_reduced,
    save_image,
)
from earlab.core.outputs import OutputRefused
from earlab.workspace.formats.manifest import read_manifest

# How a camera stores upright pixels under each EXIF orientation.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


@pytest.fixture(scope="module")
def clean():
    noise = np.random.default_rng(0).integers(0, 256, (3, 5, 3), np.uint8)
    return cv2.resize(noise, (80, 48))


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def exif(orientation):
    tags = PIL.Image.Exif()
    tags[274] = orientation
    return tags


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("kind", ["jpg", "png", "tif", "webp", "deep.tif", "deep.png"])
def test_orientation_is_applied(tmp_path, clean, orientation, kind):
    path, stored = tmp_path / f"a.{kind}", np.ascontiguousarray(STORED[orientation](clean))
    if kind == "deep.tif":
        tifffile.imwrite(path, stored * np.uint16(257), extratags=[(274, "H", 1, orientation)])
    elif kind == "deep.png":
        data = cv2.imencode(".png", stored[..., ::-1] * np.uint16(257))[1].tobytes()
        path.write_bytes(data[:33] + chunk(b"eXIf", exif(orientation).tobytes()[6:]) + data[33:])
    else:
        PIL.Image.fromarray(stored).save(path, exif=exif(orientation))
    assert np.abs(load_image(path).astype(int) - clean).mean() < 4
    assert image_size(path) == (80, 48)


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize(
    ("dtype", "white"),
    [
        ("u2", 1023),
        ("u2", 4095),
        ("u2", 65535),
        ("i4", 65535),
        ("u4", 2**32 - 1),
        ("f4", 1),
        ("f4", 255),
        ("f8", 1),
        ("f2", 1),
    ],
)
def test_deep_tiffs_are_scaled_by_their_content(tmp_path, clean, dtype, white, grey):
    pixels = clean[..., 0] if grey else clean
    tifffile.imwrite(
        tmp_path / "a.tif",
        (pixels / 255 * white).astype(dtype),
        photometric="minisblack" if grey else "rgb",
    )
    assert np.abs(load_image(tmp_path / "a.tif").astype(int) - pixels).max() <= 1


def test_deep_tiffs_may_store_each_colour_apart(tmp_path, clean):
    planes = clean.transpose(2, 0, 1) * np.uint16(257)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate")
    assert np.array_equal(load_image(tmp_path / "a.tif"), clean)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("alpha", [False, True])
def test_twelve_bit_colour_keeps_its_levels(tmp_path, clean, suffix, alpha):
    pixels = np.rint(clean[..., ::-1] / 255 * 4095).astype(np.uint16)
    if alpha:
        pixels = np.dstack([pixels, np.full(clean.shape[:2], 65535, np.uint16)])
    (tmp_path / "a").write_bytes(cv2.imencode(suffix, pixels)[1].tobytes())
    assert np.array_equal(load_image(tmp_path / "a"), clean)


def test_deep_tiffs_may_be_inverted_or_in_inks(tmp_path, clean):
    inks = np.dstack([255 - clean, np.zeros(clean.shape[:2], np.uint8)]) * np.uint16(257)
    tifffile.imwrite(tmp_path / "a.tif", inks, photometric="separated", compression="lzw")
    assert np.array_equal(load_image(tmp_path / "a.tif"), clean)
    tifffile.imwrite(tmp_path / "a.tif", inks[..., 0], photometric="miniswhite")
    assert np.array_equal(load_image(tmp_path / "a.tif"), clean[..., 0])


def test_transparency_becomes_white(tmp_path):
    PIL.Image.new("RGBA", (4, 4), (10, 20, 30, 0)).save(tmp_path / "a.png")
    assert (load_image(tmp_path / "a.png") == 255).all()


@pytest.mark.parametrize(
    ("mode", "kind", "name"),
    [
        ("CMYK", "JPEG", "ühü 耳 #1.JPG"),
        ("CMYK", "TIFF", "a.tif"),
        ("P", "PNG", "a.jpg"),
        ("RGBA", "WEBP", "a.webp"),
        ("LA", "PNG", "a"),
        ("RGB", "BMP", "a.BMP"),
        ("RGB", "AVIF", "a.avif"),
    ],
)
def test_other_ways_of_saving_give_the_same_ear(tmp_path, mode, kind, name):
    photo = load_image(next(find_images([shipped("sample_data") / "probes"])))
    picture = PIL.Image.fromarray(photo).convert(mode, palette=PIL.Image.Palette.ADAPTIVE)
    picture.save(tmp_path / name, kind)
    expected, found = earlab.locate(photo)[0], earlab.locate(load_image(tmp_path / name))[0]
    assert found.side == expected.side
    assert dice(found, expected) > 0.95


def test_a_phones_turned_heic_gives_the_upright_ear():
    path = Path(__file__).with_name("turned.heic")  # The sample's first probe, at half size.
    image, truth = load_image(path), read_manifest(shipped("sample_data") / "probes.csv")[0].ear
    assert image_size(path) == image.shape[1::-1]
    found = earlab.locate(image)[0].transformed(2 * np.eye(3))
    assert found.side == truth.side
    assert dice(found, truth) > 0.9


def test_unreadable_files_name_the_cause(tmp_path, clean):
    huge = struct.pack(">IIBBBBB", 20_000, 20_000, 8, 0, 0, 0, 0)
    cases = {
        b"": "empty",
        b"\0\0\0\x14ftypisom" + bytes(40): "a clip",
        b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n": "not a JPEG",
        encode_image(clean, ".jpg")[:-200]: "cut short",
        encode_image(clean)[:-200]: "cut short",
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", huge) + chunk(b"IDAT", b"x"): "over the limit",
    }
    for data, cause in cases.items():
        (tmp_path / "a.jpg").write_bytes(data)
        with pytest.raises(FileError, match=f"a.jpg.*{cause}"):
            load_image(tmp_path / "a.jpg")
    with pytest.raises(FileError, match=r"No such file|not found|cannot find"):
        load_image(tmp_path / "gone.jpg")


@given(
    st.sampled_from([".jpg", ".png", ".tif", ".bmp", ".webp"]),
    st.integers(24, 160),
    st.binary(min_size=1, max_size=2),
)
def test_a_damaged_file_gives_pixels_or_a_message(tmp_path_factory, clean, suffix, at, junk):
    data, path = encode_image(clean, suffix), tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(data[:at] + junk + data[at + len(junk) :])
    try:
        assert load_image(path).dtype == np.uint8
    except FileError as error:
        assert error.cause


def test_folders_are_listed_in_order_without_hidden_files(tmp_path):
    for name in ("b.JPG", "a.png", "._a.png", "notes.txt", "c/d.heic", ".cache/e.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert [path.name for path in find_images([tmp_path])] == ["a.png", "b.JPG", "d.heic"]


def jpeg(pixels, **options):
    PIL.Image.fromarray(np.ascontiguousarray(pixels)).save(
        buffer := io.BytesIO(), "JPEG", **options
    )
    return buffer.getvalue()


def test_an_odd_exif_entry_does_not_stop_a_photo_from_being_turned(tmp_path, clean):
    entries = struct.pack("<HHIHH", 274, 3, 1, 6, 0) + struct.pack("<HHI4s", 282, 2, 3, b"72")
    tags = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + bytes(4)
    (tmp_path / "a.jpg").write_bytes(jpeg(STORED[6](clean), exif=tags))
    assert np.abs(load_image(tmp_path / "a.jpg").astype(int) - clean).mean() < 4


@pytest.mark.parametrize("kind", ["jpg", "png", "webp"])
@pytest.mark.parametrize("tags", [b"garbled tags", b"II*\0\xff\xff\0\0", b"II*\0\x08"])
def test_garbled_exif_leaves_the_pixels(tmp_path, clean, kind, tags):
    PIL.Image.fromarray(clean).save(path := tmp_path / f"a.{kind}", exif=b"Exif\0\0" + tags)
    assert load_image(path).shape == clean.shape and image_size(path) == (80, 48)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 1}])
def test_a_jpeg_may_lack_its_end_marker_but_no_pixel(tmp_path, clean, options):
    data, path = jpeg(clean, **options), tmp_path / "a.jpg"
    path.write_bytes(data[:-2])
    assert np.array_equal(load_image(path), PIL.Image.open(io.BytesIO(data)))
    at_restart = [data.rindex(b"\xff\xd5")] if "restart_marker_blocks" in options else []
    for end in (len(data) - 12, *at_restart):
        path.write_bytes(data[:end])
        with pytest.raises(FileError, match="cut short"):
            load_image(path)


def test_a_png_may_carry_megabytes_of_history(tmp_path, clean):
    data = encode_image(clean)
    history = chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(b"<li/>" * 600_000))
    (tmp_path / "a.png").write_bytes(data[:33] + history + data[33:])
    assert np.array_equal(load_image(tmp_path / "a.png"), clean)


@pytest.mark.parametrize("fault", [np.s_[20, 30], np.s_[:, 30]])
@pytest.mark.parametrize(
    ("dtype", "white", "hot"), [("u2", 4095, 65535), ("u2", 16383, 65535), ("f4", 1, -9999)]
)
def test_a_hot_pixel_or_column_does_not_darken_the_picture(
    tmp_path, clean, dtype, white, hot, fault
):
    pixels = (clean / 255 * white).astype(dtype)
    pixels[fault] = hot
    tifffile.imwrite(path := tmp_path / "a.tif", pixels, photometric="rgb")
    assert np.abs(load_image(path)[:, :30].astype(int) - clean[:, :30]).max() <= 1
    assert np.ptp(load_as_first_logged(path)[:, :30]) < 64


@pytest.mark.parametrize("depth", [np.uint8(1), np.uint16(257)])
@pytest.mark.parametrize("grey", [False, True])
def test_an_unspecified_sample_is_no_opacity(tmp_path, clean, depth, grey):
    picture = clean[..., 0] if grey else clean
    pixels = np.dstack([picture, np.zeros(clean.shape[:2], np.uint8)]) * depth
    options = {"photometric": "minisblack" if grey else "rgb", "extrasamples": ["unspecified"]}
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    assert np.array_equal(load_image(tmp_path / "a.tif"), picture)


@pytest.mark.parametrize("depth", [np.uint8(1), np.uint16(257)])
@pytest.mark.parametrize("thumbnail", [{"subfiletype": 1}, {"subfiletype": 1, "subifds": 1}, {}])
def test_a_tiffs_thumbnail_is_not_its_picture(tmp_path, clean, depth, thumbnail):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as writer:
        writer.write(clean[::4, ::4], photometric="rgb", **thumbnail)
        writer.write(clean * depth, photometric="rgb")
    assert np.array_equal(load_image(path), clean) and image_size(path) == (80, 48)
    assert np.array_equal(load_as_first_logged(path), clean[::4, ::4])


def test_of_a_tiffs_own_pages_the_first_is_read(tmp_path, clean):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(clean[:, :30], photometric="rgb")
        writer.write(clean, photometric="rgb")
    assert np.array_equal(load_image(tmp_path / "a.tif"), clean[:, :30])


def test_stereo_pairs_and_cameras_heif_are_photos(tmp_path, clean):
    views = [PIL.Image.fromarray(clean), PIL.Image.fromarray(255 - clean)]
    views[0].save(tmp_path / "a.mpo", save_all=True, append_images=views[1:])
    (tmp_path / "b.HIF").write_bytes(Path(__file__).with_name("turned.heic").read_bytes())
    assert [is_clip(path) for path in find_images([tmp_path])] == [False, False]
    assert np.abs(load_image(tmp_path / "a.mpo").astype(int) - clean).mean() < 4
    assert load_image(tmp_path / "b.HIF").ndim == 3


@pytest.mark.parametrize("orientation", STORED)
def test_a_reduced_picture_knows_where_it_lies(tmp_path, orientation):
    upright = np.zeros((203, 301), np.uint8)
    upright[60:100, 90:170] = 255
    (tmp_path / "a.jpg").write_bytes(jpeg(STORED[orientation](upright), exif=exif(orientation)))
    image, to_whole, size = load_reduced(tmp_path / "a.jpg", 20)
    moments = cv2.moments(image)
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    assert (image.shape, size) == ((26, 38), (301, 203))
    assert to_whole @ [*centre, 1] == pytest.approx([130, 80], abs=0.3)


def test_saving_replaces_a_file_only_by_force(tmp_path, clean):
    save_image(path := tmp_path / "a.png", clean)
    for options in ({}, {"force": True, "inputs": [path]}):
        with pytest.raises(OutputRefused):
            save_image(path, 255 - clean, **options)
    assert np.array_equal(load_image(path), clean)
    save_image(path, 255 - clean, force=True)
    assert np.array_equal(load_image(path), 255 - clean)
