"""Classes, sides, turns and layouts, as each tool's own exports have them."""

import json

import numpy as np
import pytest

from earlab.core.errors import EarLabError, FileError
from earlab.core.geometry import Box
from earlab.workspace.formats.common.classes import guess_ears
from earlab.workspace.formats.exporting import export_labels
from earlab.workspace.formats.importing import import_labels
from earlab.workspace.labels import other_shapes
from tests.workspace.formats import examples
from tests.workspace.formats.examples import OUTLINE, WORKED, coco, cvat, labelme

BOX = Box(60, 150, 150, 250)
BNDBOX = "<bndbox><xmin>61</xmin><ymin>151</ymin><xmax>150</xmax><ymax>250</ymax></bndbox>"
PLAIN_ELLIPSE = examples.CVAT_ELLIPSE.replace("right ear", "ear").replace("/>", ">{}</ellipse>")


def polygon(name, shift=0, **more):
    points = [[x + shift, y] for x, y in OUTLINE]
    return {"label": name, "points": points, "shape_type": "polygon", **more}


def voc(body, name="p.png"):
    return f"<annotation><filename>{name}</filename><object>{body}</object></annotation>"


@pytest.fixture
def only(labels):
    def label():
        ((found,),) = labels.all().values()
        return found

    return label


@pytest.mark.parametrize(
    ("names", "ears"),
    [
        ("l_ear, r_ear, ear_r, nose", "l_ear, r_ear"),
        ("ear_l, ear_r", "ear_l, ear_r"),
        ("ear_r", "ear_r"),
        ("ear, ear lobe, ear_canal, ear-ring, earphone, no ear, inner ear, beard", "ear"),
        (
            "LeftEar, rightear, Ear (left), ear2, LEar, left_ear_top",
            "LeftEar, rightear, Ear (left), ear2, LEar",
        ),
        ("occluded ear, ear_visible, hair", "occluded ear, ear_visible"),
        ("Ohr, Nase", "Ohr"),
        ("object, face", "object"),
        ("nose, left eye", ""),
        ("1, 2, 3", ""),
    ],
)
def test_the_classes_that_are_ears(names, ears):
    names = names.split(", ")
    assert guess_ears(names, [names]) == set(ears.split(", ")) - {""}


def test_the_report_names_the_ears_classes_and_the_user_can_choose(photo, bring, labels):
    photo()
    text = labelme(polygon("l_ear"), polygon("ear_r", 120))
    report = bring("p.json", text)
    assert (report.ears, report.ear_classes) == (1, ["l_ear"])
    assert report.details()[:2] == [
        "classes taken for ears: l_ear (1)",
        "other classes, kept but not as ears: ear_r (1)",
    ]
    bring("p.json", text, ear_classes=["L_ear", "ear_r"])
    assert [x.side for x in labels.samples()] == ["left", "right"]
    assert not other_shapes(labels.get(1))
    with pytest.raises(EarLabError, match=r"no class 'nose'.*ear_r, l_ear"):
        bring("p.json", text, ear_classes=["nose"])


@pytest.mark.parametrize("name", ["hair", "ear"])
def test_a_stray_polygon_is_passed_over(photo, bring, only, name):
    photo()
    stray = {"label": name, "points": [[10, 10], [11, 12]], "shape_type": "polygon"}
    assert "too few points" in bring("p.json", labelme(polygon("ear"), stray)).notes[0]
    assert (len(only().outline), only().shapes) == (len(OUTLINE), ())


@pytest.mark.parametrize(
    ("file", "text"),
    [
        *(
            ("c.xml", cvat(PLAIN_ELLIPSE.format(f'<attribute name="{name}">{value}</attribute>')))
            for name, value in [
                ("ear_side", "right"),
                ("Laterality", "R"),
                ("Side", "Right ear"),
                ("is_right", "true"),
                ("left/right", "right"),
            ]
        ),
        ("c.xml", cvat('<tag label="right"/>' + PLAIN_ELLIPSE.format(""))),
        ("p.json", labelme(polygon("ear", flags={"left": False, "right": True}))),
        ("p.json", labelme(polygon("ear", attributes={"earSide": "right"}))),
        *(
            ("v.json", json.dumps(examples.via([{**examples.VIA_REGION, "region_attributes": x}])))
            for x in ({"name": "right ear"}, {"Part": {"right_ear": True}}, {"type": "right"})
        ),
        ("m.csv", examples.EXAMPLES["csv"][1].replace("side", "Ear Side")),
    ],
    ids=lambda value: value[:12],
)
def test_a_side_under_any_usual_key(photo, bring, only, file, text):
    photo()
    bring(file, text)
    assert (only().side, only().attributes) == ("right", {})


def test_vias_other_classes_are_no_ears_whatever_the_attribute_is_called(photo, bring, only):
    photo()
    regions = [{**examples.VIA_REGION, "region_attributes": {"part": x}} for x in ("nose", "ear")]
    bring("v.json", json.dumps(examples.via(regions)))
    assert [shape.name for shape in only().shapes] == ["nose"]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("k.json", coco(bbox=[50, 175, 100, 50], segmentation=[], attributes={"rotation": 53.13})),
        (
            "p.xml",
            voc(
                "<name>ear</name><bndbox><xmin>51</xmin><ymin>176</ymin><xmax>150</xmax>"
                "<ymax>225</ymax></bndbox><attributes><attribute><name>rotation</name>"
                "<value>53.13</value></attribute></attributes>"
            ),
        ),
        (
            "p.xml",
            voc(
                "<name>ear</name><robndbox><cx>100</cx><cy>200</cy><w>100</w><h>50</h>"
                "<angle>0.927295</angle></robndbox>",
                "before renaming",
            ),
        ),
    ],
    ids=["CVAT's COCO", "CVAT's VOC", "roLabelImg"],
)
def test_a_turn_outside_the_formats_own_fields(photo, bring, only, file, text):
    photo()
    bring(file, text)
    assert only().ellipse.values() == pytest.approx(WORKED, abs=0.01)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("p.xml", '<?xml version="1.0"?>' + voc(f"<name>right ear</name>{BNDBOX}")),
        ("b.csv", "Image Name,ID,Ear Side,x,y,w,h\np.png,3,right,60,150,90,100\n"),
        (
            "b.csv",
            "filename;width;height;class;xmin;ymin;xmax;ymax\np.png;600;1.000;r_ear;120;300;300;500",
        ),
        (
            "b.csv",
            "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name\nright,60,150,90,100,p",
        ),
        ("b.csv", "image,side,cx,cy,w,h\np.png,R,105,200,90,100\n"),
    ],
    ids=lambda value: value[:12],
)
def test_boxes_from_voc_and_tables(photo, bring, only, file, text):
    photo()
    bring(file, text)
    assert (only().hint, only().box, only().side, only().ellipse) == (BOX, BOX, "right", None)


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize(
    ("shape", "row", "points"),
    [
        ("[1, 3]", "0.3 0.4 2", {"1": (90, 200, True)}),
        ("[2, 2]", "0.3 0.4 0.4 0.45", {"1": (90, 200, True), "2": (120, 225, True)}),
        (
            "[4, 3]",
            "0.3 0.4 2 0 0 0 0.4 0.45 1 0 0 0",
            {"1": (90, 200, True), "3": (120, 225, False)},
        ),
    ],
)
def test_a_yolo_pose_row_is_a_box_and_points(photo, bring, only, shape, row, points, declared):
    folder = photo("set/images/p.png").parents[1]
    if declared:
        (folder / "data.yaml").write_text(f"kpt_shape: {shape}\nnames: [ear]\n")
    elif shape == "[2, 2]":
        row, points = "0.35 0.38 0.35 0.42", {"1": (105, 190, True), "2": (105, 210, True)}
    bring("set/labels/p.txt", f"0 0.35 0.4 0.3 0.2 {row}\n")
    assert (only().ellipse, only().hint) == (None, pytest.approx(BOX))
    assert only().points == {name: pytest.approx(point) for name, point in points.items()}


def test_a_pose_row_of_another_length_is_refused(tmp_path, photo, bring):
    photo()
    (tmp_path / "data.yaml").write_text("kpt_shape: [2, 3]\nnames: [ear]\n")
    with pytest.raises(FileError, match="kpt_shape asks for a box and 2 points"):
        bring("p.txt", "0 0.35 0.4 0.3 0.2 0.3 0.4 2\n")


def test_darknets_list_of_classes(tmp_path, photo, bring, labels, only):
    photo("set/obj_train_data/p.png")
    (tmp_path / "set/obj.names").write_text("face\nleft_ear\n")
    (tmp_path / "set/train.txt").write_text("obj_train_data/p.png\n")
    (tmp_path / "set/obj_train_data/p.txt").write_text("0 .5 .5 .9 .9\n1 0.35 0.4 0.3 0.2\n")
    import_labels(labels, tmp_path / "set")
    assert (only().side, [shape.name for shape in only().shapes]) == ("left", ["face"])


@pytest.mark.parametrize("folder", ["images/train", "images", "train"])
@pytest.mark.parametrize("source", ["", "annotations", "annotations/instances_train.json"])
def test_cocos_standard_layout(tmp_path, photo, labels, folder, source):
    image, _ = photo(f"set/{folder}/p.png"), photo("set/images/val/p.png")
    (tmp_path / "set/annotations").mkdir()
    (tmp_path / "set/annotations/instances_train.json").write_text(examples.EXAMPLES["coco"][1])
    import_labels(labels, tmp_path / "set" / source)
    assert [sample.image for sample in labels.samples()] == [image]


def test_a_cvat_projects_subsets(photo, bring, labels):
    photo("images/Test/p.png")
    image = photo("images/Train/p.png")
    bring("annotations.xml", cvat(examples.CVAT_ELLIPSE, 'subset="Train"'))
    assert [sample.image for sample in labels.samples()] == [image]


def test_landmarks_in_text_files(tmp_path, photo, labels, only):
    photo()
    (tmp_path / "p.txt").write_text(examples.EXAMPLES["pts"][1])
    import_labels(labels, tmp_path, "pts")
    assert (len(only().points), only().ellipse.values()) == (55, pytest.approx(WORKED, abs=0.01))


def test_a_cvat_skeleton_joins_its_ear(photo, bring, only):
    photo()
    points = "".join(
        f'<points label="{name}" outside="{outside}" occluded="{hidden}" points="100,{y}"/>'
        for name, outside, hidden, y in [("a", 0, 0, 190), ("b", 0, 1, 210), ("c", 1, 0, 0)]
    )
    bring("c.xml", cvat(PLAIN_ELLIPSE.format("") + f'<skeleton label="ear">{points}</skeleton>'))
    assert only().points == {"a": (100, 190, True), "b": (100, 210, False)}


def test_a_group_that_is_a_person_keeps_two_ears(photo, bring, labels):
    photo(width=600)
    bring("p.json", labelme(polygon("ear", group_id=1), polygon("ear", 400, group_id=1)))
    assert [sample.ellipse.cx for sample in labels.samples()] == pytest.approx([100, 500])


def test_an_ear_in_two_pieces_is_one_ear(photo, bring, only):
    photo()
    pieces = [[50, 100, 90, 100, 90, 140, 50, 140], [50, 150, 90, 150, 90, 180, 50, 180]]
    bring("k.json", coco(segmentation=pieces))
    assert only().mask.area == 40 * 70
    assert only().ellipse.values()[:2] == pytest.approx((70, 140))


def test_a_detectors_coco_boxes_are_not_ground_truth(photo, bring, labels):
    photo()
    bring("k.json", coco(segmentation=[x for point in OUTLINE for x in point], score=0.7))
    assert labels.statuses() == {1: "suggested"}


def test_keypoints_go_out_in_their_places_though_some_were_never_set(
    tmp_path, photo, bring, labels
):
    photo()
    keypoints = [0, 0, 0, 100, 190, 2, 0, 0, 0, 100, 210, 1]
    bring("k.json", coco(bbox=[60, 150, 90, 100], keypoints=keypoints).replace("minor_", "side_"))
    export_labels(labels, tmp_path / "out.coco.json")
    written = json.loads((tmp_path / "out.coco.json").read_text())
    (annotation,) = written["annotations"]
    assert (annotation["keypoints"], annotation["bbox"]) == (keypoints, [60, 150, 90, 100])
    assert written["categories"][1]["keypoints"] == ["lobe", "top", "side_cw", "side_ccw"]


def test_an_edit_in_the_other_tool_outranks_the_noted_ellipse(tmp_path, photo, bring, labels, only):
    photo()
    bring(*examples.EXAMPLES["csv"][:2])
    export_labels(labels, tmp_path / "p.xml", "voc")
    labels.undo()
    text = (tmp_path / "p.xml").read_text()
    bring("p.xml", text[: text.index("<bndbox>")] + BNDBOX + text.partition("</bndbox>")[2])
    assert (only().ellipse, only().hint) == (None, BOX)


def test_a_brush_with_listed_values_and_a_soft_edge(photo, bring, only):
    photo()
    rgba = [(0, 4 * 300 * 20 + 4 * 7), (255, 4 * 5), (40, 4), (0, 4 * (300 * 480 - 14))]
    bits = f"{4 * 300 * 500:032b}{7:05b}" + "".join(f"{x:04b}" for x in (2, 3, 7, 15))
    for index, (value, length) in enumerate(rgba):
        if index == 1:
            bits += "000011" + f"{9:08b}" * 3 + f"{255:08b}"  # Four listed bytes: one pixel.
        for start in range(0, length, 2**16):
            bits += f"111{min(length - start, 2**16) - 1:016b}{value:08b}"
    code = np.packbits(np.array(list(bits), int)).tolist()
    bring("s.json", examples.label_studio("brushlabels", {"format": "rle", "rle": code}))
    assert only().mask.box() == (7, 20, 13, 21)
