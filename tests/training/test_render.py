import os
from pathlib import Path

import cv2
import numpy as np
import pytest

from earlab.core.errors import FileError
from earlab.core.files import shipped
from earlab.training.render.camera import Camera
from earlab.training.render.mesh import HeadMesh, _subdivide
from earlab.training.render.raster import FAR, draw_triangles, in_front
from earlab.training.render.training import training_ears
from earlab.workspace.formats.manifest import read_manifest

CUBE = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], float)
SIDES = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]


def test_subdividing_a_cube_gives_catmull_and_clarks_points():
    matrix, quads = _subdivide(np.array(SIDES))
    points = np.sort(np.abs(matrix @ CUBE), axis=1)
    assert quads.shape == (24, 4)
    assert points[:8] == pytest.approx(5 / 9)
    assert np.allclose(points[8:20], [0, 0.75, 0.75]) and np.allclose(points[20:], [0, 0, 1])


def test_a_triangle_covers_the_pixel_centres_inside_it_and_hides_what_is_behind():
    points = np.array([[3.23, 2.17, 5], [8.4, 27.7, 5], [29.3, 9.6, 5]], np.float32)
    depth, picture = np.full((32, 32), FAR, np.float32), np.zeros((32, 32, 3), np.float32)
    draw_triangles(points, np.array([[0, 1, 2]], np.int32), points, depth, picture)
    outline = points[:, :2].copy()
    inside = [
        [cv2.pointPolygonTest(outline, (x + 0.5, y + 0.5), False) > 0 for x in range(32)]
        for y in range(32)
    ]
    assert ((depth > 0) == inside).all()
    assert picture[12, 10] == pytest.approx([10.5, 12.5, 5], abs=1e-4)
    probes = np.array([[10, 12, 0], [10, 12, 9], [30, 30, 0]], np.float32)
    assert in_front(probes, depth, 0).tolist() == [0, 1, 1]


def test_the_left_profile_has_the_face_on_the_left_and_roll_is_clockwise():
    nose, crown = np.array([[0, 0, 1], [0, 1, 0]], np.float32)
    assert Camera(90, 0, 0, 10, (0, 0, 0), (50, 50)).project(nose) == pytest.approx(
        [40, 50, 0], abs=1e-4
    )
    assert Camera(90, 0, 90, 10, (0, 0, 0), (50, 50)).project(crown)[:2] == pytest.approx([60, 50])


def test_a_folder_without_the_mesh_is_named(tmp_path):
    with pytest.raises(FileError, match="neither the anny wheel"):
        HeadMesh(tmp_path)


def test_the_sample_data_is_complete_and_small():
    folder = shipped("sample_data")
    rows = read_manifest(folder / "manifest.csv")
    assert len({(row.subject, row.side) for row in rows}) == 48
    assert all(row.image.is_file() and 100 < 2 * row.ear.semi_major < 220 for row in rows)
    assert sum(file.stat().st_size for file in folder.rglob("*")) < 8e6


@pytest.mark.skipif("EARLAB_ANNY" not in os.environ, reason="set EARLAB_ANNY to the anny wheel")
def test_training_ears_are_seeded_and_their_landmarks_lie_on_the_ear():
    first, other, again = training_ears(Path(os.environ["EARLAB_ANNY"]), [1, 2, 1], views=2)
    assert (first.images == again.images).all() and (first.images != other.images).any()
    assert first.ellipses[:, :3] == pytest.approx(np.array([[80, 80, 45]] * 2), abs=0.01)
    assert np.hypot(*(first.points - 80).T).max() < 55 and first.visible.mean() > 0.5
