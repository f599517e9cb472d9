"""Load the exports of `formats_write.py` in pycocotools, supervision and Datumaro.

This runs without EarLab, and works out what each shape should cover by itself.
"""

import sys
from pathlib import Path

import datumaro
import numpy as np
import supervision
from matplotlib.path import Path as Polygon
from pycocotools.coco import COCO

OUT = Path(sys.argv[1])
IMAGES = str(OUT / "images")
TRUTH = np.load(OUT / "truth.npz")
HEIGHT, WIDTH = TRUTH["ring"].shape
CENTRES = np.dstack(np.meshgrid(np.arange(WIDTH) + 0.5, np.arange(HEIGHT) + 0.5))
KEYPOINTS = [[x, y, 2 if visible else 1] for x, y, visible in TRUTH["points"].tolist()]


def inside(corners):
    """Return the pixels in a polygon."""
    polygon = Polygon(np.reshape(corners, (-1, 2)))
    return polygon.contains_points(CENTRES.reshape(-1, 2)).reshape(HEIGHT, WIDTH)


def ellipse_axes():
    """Return the centre of the plain ellipse, and its half axes as vectors."""
    cx, cy, major, minor, angle = TRUTH["ellipse"]
    sin, cos = np.sin(np.radians(angle)), np.cos(np.radians(angle))
    return np.array([cx, cy]), major * np.array([sin, -cos]), minor * np.array([cos, sin])


CENTRE, UP, RIGHT = ellipse_axes()
TURNS = np.linspace(0, 2 * np.pi, 360)[:, None]
EXPECTED = {
    ("ellipse", "left_ear"): inside(CENTRE + UP * np.cos(TURNS) + RIGHT * np.sin(TURNS)),
    ("outline", "right_ear"): inside(TRUTH["outline"]),
    ("outline", "nose"): inside(TRUTH["nose"]),
    ("mask", "left_ear"): TRUTH["ring"],
}


def check(title, boxes=None, masks=None, exact=False):
    """Compare boxes and masks, each by image and class, with the truth."""
    for found in filter(lambda found: found is not None, (boxes, masks)):
        assert found.keys() == EXPECTED.keys(), (title, list(found))
    for key, pixels in EXPECTED.items():
        if boxes:
            rows, columns = np.nonzero(pixels)
            box = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
            np.testing.assert_allclose(boxes[key], box, atol=1.1, err_msg=f"{title} {key}")
        if masks:
            mask = masks[key].astype(bool)
            overlap = 2 * (mask & pixels).sum() / (mask.sum() + pixels.sum())
            # A polygon cannot have the ring's hole.
            least = (1 if exact else 0.94) if key[0] == "mask" else 0.96
            assert overlap >= least, (title, key, overlap)
    print("ok", title)


def load_pycocotools(title, files):
    """Check boxes, masks and keypoints."""
    boxes, masks, images = {}, {}, 0
    for coco in map(COCO, files):
        images += len(coco.imgs)
        for annotation in coco.anns.values():
            image, category = (
                coco.imgs[annotation["image_id"]],
                coco.cats[annotation["category_id"]],
            )
            key = Path(image["file_name"]).stem, category["name"]
            x, y, width, height = annotation["bbox"]
            boxes[key], masks[key] = (x, y, x + width, y + height), coco.annToMask(annotation)
            if key == ("outline", "right_ear"):
                assert category["keypoints"] == ["tragus", "lobe"]
                np.testing.assert_allclose(annotation["keypoints"], np.ravel(KEYPOINTS))
    assert images == 4
    check(f"pycocotools: {title}", boxes, masks, exact=True)


def load_supervision(title, datasets, has_masks=True, exact=False):
    """Check boxes and masks."""
    boxes, masks = {}, {}
    for dataset in datasets:
        for path, _, detections in dataset:
            for box, mask, _, class_id, _, _ in detections:
                key = Path(path).stem, dataset.classes[class_id]
                boxes[key], masks[key] = box, mask
    assert sum(map(len, datasets)) == 4, title
    check(f"supervision: {title}", boxes, masks if has_masks else None, exact)


def yolo_folders(name, splits=("train", "val")):
    """Return the arguments of supervision's YOLO readers for a plain export, then a data set."""
    plain = [(IMAGES, str(OUT / name / "labels"), str(OUT / name / "data.yaml"))]
    root = OUT / f"set-{name}"
    parts = [(f"{root}/images/{x}", f"{root}/labels/{x}", f"{root}/data.yaml") for x in splits]
    return {name: plain, f"{name} data set": parts}


def load_turned_boxes_and_keypoints():
    """Check the two YOLO formats that carry a whole ellipse."""
    for title, folders in yolo_folders("yolo-obb").items():
        sets = [supervision.DetectionDataset.from_yolo(*x, is_obb=True) for x in folders]
        found = {Path(path).stem: detections for x in sets for path, _, detections in x}
        corners = CENTRE + np.array([UP - RIGHT, UP + RIGHT, RIGHT - UP, -UP - RIGHT])
        np.testing.assert_allclose(found["ellipse"].data["xyxyxyxy"][0], corners, atol=0.01)
        print("ok supervision:", title)
    for title, folders in yolo_folders("yolo-pose").items():
        sets = [supervision.KeyPointsDataset.from_yolo(*x) for x in folders]
        found = {Path(path).stem: points for x in sets for path, _, points in x}
        np.testing.assert_allclose(found["outline"].xy[0, :2], TRUTH["points"][:, :2], atol=0.01)
        ends = CENTRE + np.array([UP, RIGHT, -UP, -RIGHT])
        np.testing.assert_allclose(found["ellipse"].xy[0, 2:], ends, atol=0.01)
        print("ok supervision:", title)


def datumaro_shapes(path, format):
    """Return a data set's boxes, masks and points, by image and class."""
    dataset = datumaro.Dataset.import_from(str(path), format)
    classes = dataset.categories()[datumaro.AnnotationType.label]
    boxes, masks, points = {}, {}, {}
    for item in dataset:
        for annotation in item.annotations:
            key = Path(item.id).stem, classes[annotation.label].name
            if isinstance(annotation, datumaro.Bbox):
                boxes[key] = annotation.points
            elif isinstance(annotation, datumaro.Polygon):
                masks[key] = inside(annotation.points)
            elif isinstance(annotation, datumaro.Mask) and key[1] != "background":
                masks[key] = annotation.image
            elif isinstance(annotation, datumaro.Points):
                points[key] = annotation.points
    assert len(dataset) == 4, path
    return boxes, masks, points


def load_datumaro():
    """Check each format that Datumaro reads."""
    coco = OUT / "annotations" / "instances_default.json"
    check("Datumaro: coco", *datumaro_shapes(coco, "coco_instances")[:2], exact=True)
    check("Datumaro: coco data set", *datumaro_shapes(OUT / "set-coco", "coco")[:2], exact=True)
    points = datumaro_shapes(coco, "coco_person_keypoints")[2]
    np.testing.assert_allclose(points["outline", "right_ear"], TRUTH["points"][:, :2].ravel())
    check("Datumaro: voc", datumaro_shapes(OUT / "voc", "voc")[0])
    check("Datumaro: yolo data set", datumaro_shapes(OUT / "set-yolo", "yolo")[0])
    masks = datumaro_shapes(OUT / "class-masks", "voc_segmentation")[1]
    check("Datumaro: class-masks", masks=masks, exact=True)
    # Datumaro passes over CVAT's ellipses, even those that CVAT wrote.
    _, masks, points = datumaro_shapes(OUT / "default.xml", "cvat")
    assert (masks["mask", "ear"] == TRUTH["ring"]).all()
    assert (masks["outline", "ear"] == EXPECTED["outline", "right_ear"]).all()
    assert masks["outline", "covered_part"].sum() == 200
    np.testing.assert_allclose(points["outline", "tragus"], TRUTH["points"][0, :2])
    print("ok Datumaro: cvat")


def main():
    """Load everything."""
    coco, root = str(OUT / "annotations" / "instances_default.json"), OUT / "set-coco"
    splits = {x: f"{root}/annotations/instances_{x}.json" for x in ("train", "val")}
    load_pycocotools("coco", [coco])
    load_pycocotools("coco data set", splits.values())

    sets = supervision.DetectionDataset
    load_supervision("coco", [sets.from_coco(IMAGES, coco)], exact=True)
    parts = [sets.from_coco(f"{root}/images/{name}", file) for name, file in splits.items()]
    load_supervision("coco data set", parts, exact=True)
    load_supervision("voc", [sets.from_pascal_voc(IMAGES, f"{OUT}/voc/Annotations")], False)
    labelme = sets.from_labelme(IMAGES, f"{OUT}/labelme")
    load_supervision("labelme", [labelme])
    for name in ("yolo", "yolo-seg"):
        for title, folders in yolo_folders(name).items():
            load_supervision(title, [sets.from_yolo(*x) for x in folders], name == "yolo-seg")
    load_turned_boxes_and_keypoints()
    load_datumaro()


if __name__ == "__main__":
    main()
