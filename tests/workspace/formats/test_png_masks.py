import numpy as np
import PIL.Image
import pytest
from scipy.ndimage import gaussian_filter

from earlab.core.errors import EarLabError
from earlab.core.geometry import Ellipse
from earlab.core.imaging.load import load_image
from earlab.workspace.formats.exporting import export_labels
from earlab.workspace.formats.importing import import_labels
from earlab.workspace.labels import Label, other_shapes
from tests.workspace.formats.examples import WORKED


def pixels_of(ellipse):
    y, x = np.mgrid[:500, :300] + 0.5
    return np.hypot(*ellipse.to_frame(np.dstack([x, y])).T).T <= 1


EAR = pixels_of(Ellipse(*WORKED))
OTHER = pixels_of(Ellipse(240, 400, 40, 20, 0))
GREY = EAR * np.uint8(255)


def paletted(values):
    picture = PIL.Image.fromarray(values.astype(np.uint8))
    picture.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0] + [224] * 759)
    return picture


@pytest.fixture
def bring_mask(tmp_path, photo, labels):
    def run(picture, name="p.png", **options):
        photo("photos/p.jpg")
        (tmp_path / "gt").mkdir(exist_ok=True)
        picture = PIL.Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
        picture.save(tmp_path / "gt" / name)
        return import_labels(labels, tmp_path / "gt", images=tmp_path / "photos", **options)

    return run


KINDS = {
    "0 and 255": GREY,
    "0 and 1": EAR.astype(np.uint8),
    "one bit": EAR,
    "16 bits": EAR * np.uint16(65535),
    "inverted": 255 - GREY,
    "soft": gaussian_filter(GREY.astype(float), 1).round().astype(np.uint8),
    "white as RGB": np.dstack([GREY] * 3),
    "red": np.dstack([GREY, 0 * GREY, 0 * GREY]),
    "alpha": np.dstack([0 * GREY] * 3 + [GREY]),
    "palette": paletted(EAR),
    "palette with a void": paletted(EAR + 255 * OTHER),
    "a speck": GREY + np.pad([[255]], [(3, 496), (290, 9)]).astype(np.uint8),
    "parted by hair": GREY * (np.abs(np.arange(500) - 200) > 2)[:, None],
    "twice the size": GREY.repeat(2, axis=0).repeat(2, axis=1),
}


@pytest.mark.parametrize("kind", KINDS)
def test_masks_as_people_save_them(bring_mask, labels, kind):
    bring_mask(KINDS[kind])
    (sample,) = labels.samples()
    assert sample.ellipse.values() == pytest.approx(WORKED, abs=0.5)


@pytest.mark.parametrize("name", ["p_mask.png", "p.jpg.png", "P-seg.PNG", "mask_p.png"])
def test_the_usual_names(bring_mask, name):
    assert bring_mask(GREY, name).ears == 1


def test_two_ears_and_none(bring_mask, labels):
    assert bring_mask(EAR | OTHER).ears == 2
    labels.undo()
    bring_mask(0 * GREY)
    assert labels.statuses() == {1: "no ear"}


def test_a_file_for_each_class(bring_mask, labels):
    bring_mask(EAR, "p_l_ear.png")
    bring_mask(OTHER, "p_ear_r.png")
    assert [sample.side for sample in labels.samples()] == ["left"]


def test_a_list_of_colours_names_the_classes(tmp_path, bring_mask, labels):
    (tmp_path / "labelmap.txt").write_text("background:0,0,0::\nnose:1,2,3::\nleft ear:9,8,7::\n")
    bring_mask((EAR[..., None] * [9, 8, 7] + OTHER[..., None] * [1, 2, 3]).astype(np.uint8))
    assert [sample.side for sample in labels.samples()] == ["left"]
    assert [shape.name for shape in other_shapes(labels.get(1))] == ["nose"]


def test_many_unnamed_classes_need_a_choice(bring_mask, labels):
    values = np.where(EAR, 7, OTHER * 2).astype(np.uint8)
    values[:20] = 13
    report = bring_mask(values)
    assert (report.ears, report.ear_classes, sorted(report.classes)) == (0, [], ["13", "2", "7"])
    assert bring_mask(values, ear_classes=["7"]).ears == 1
    assert len(other_shapes(labels.get(1))) == 2


def test_masks_beside_a_folder_of_images_need_no_option(tmp_path, photo, labels):
    image = photo("set/images/p.png")
    PIL.Image.fromarray(GREY).save(photo("set/masks/p.png"))
    import_labels(labels, tmp_path / "set")
    assert [sample.image for sample in labels.samples()] == [image]


def test_a_mask_is_never_its_own_image(tmp_path, photo, labels):
    PIL.Image.fromarray(GREY).save(photo("m/p.png"))
    assert import_labels(labels, tmp_path / "m").missing == ["p"]


def test_photos_are_not_masks(bring_mask):
    with pytest.raises(EarLabError, match="no label file"):
        bring_mask(np.random.default_rng(0).integers(0, 256, (500, 300, 3), np.uint8))


def test_an_ellipse_goes_out_as_white_on_black(tmp_path, photo, labels):
    (image,) = labels.workspace.images.add([photo("in/p.png")])
    labels.put(image, [Label(Ellipse(*WORKED))])
    export_labels(labels, tmp_path / "masks")
    assert (load_image(tmp_path / "masks/p.png") != GREY).sum() < 5


def test_masks_never_replace_a_photo(tmp_path, photo, labels):
    (image,) = labels.workspace.images.add([photo("in/p.png")])
    labels.put(image, [Label(Ellipse(*WORKED))])
    noise = np.random.default_rng(0).integers(0, 256, (50, 30, 3), np.uint8)
    PIL.Image.fromarray(noise).save(photo("other/p.png"))
    for folder in ("in", "other"):
        with pytest.raises(EarLabError, match="never overwritten"):
            export_labels(labels, tmp_path / folder, "masks", force=True)
