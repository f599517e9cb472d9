import cv2
import PIL.Image
import pytest

from earlab.core.files import shipped
from earlab.core.geometry import dice
from earlab.core.imaging.load import load_image
from earlab.core.locate import load_locator
from earlab.core.locate.photos import locate_file


@pytest.mark.parametrize("head_px", [1400, 340, 160, 0])
def test_a_large_jpeg_gives_the_ears_of_a_full_decode(tmp_path, head_px):
    picture = PIL.Image.new("RGB", (2603, 2901), "grey")
    if head_px:
        head = load_image(shipped("sample_data") / "probes" / "probe-1.jpg")
        small = cv2.resize(head, None, fx=head_px / 800, fy=head_px / 800)
        picture.paste(PIL.Image.fromarray(small), (700, 900))
    tags = PIL.Image.Exif()
    tags[274] = 6
    picture.rotate(90, expand=True).save(path := tmp_path / "a.jpg", exif=tags, quality=92)
    width, height, ears = locate_file(path, load_locator())
    expected = load_locator().locate(load_image(path))
    assert (width, height) == picture.size and len(ears) == len(expected) == bool(head_px)
    for ear, other in zip(ears, expected, strict=True):
        assert ear.side == other.side and dice(ear, other) > 0.96
