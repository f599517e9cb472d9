"""Any number of new ears, each from several sides, for training a matcher."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from earlab.core.arrays import Array
from earlab.core.files import PathLike
from earlab.core.imaging.load import to_grey
from earlab.training.render.camera import Camera, ear_in_view, ear_vertices, photograph
from earlab.training.render.light import random_light
from earlab.training.render.mesh import HeadMesh, around_left_ear
from earlab.training.render.person import make_person
from earlab.training.render.raster import vertex_normals

SIZE, EAR_HEIGHT, LANDMARKS = 160, 90, 64


class EarViews(NamedTuple):
    """One rendered left ear. Each array's first axis is the view."""

    images: Array  # [view, SIZE, SIZE], grey
    ellipses: Array  # [view, 5], as `Ellipse.values`
    points: Array  # [view, LANDMARKS, 2]: the same vertices in every view of every ear
    visible: Array  # [view, LANDMARKS]
    yaw: Array  # degrees from the front; 90 is the profile


def training_ears(source: PathLike, seeds: Iterable[int], views: int = 8) -> Iterator[EarViews]:
    """Yield the ear of each seed, with yaw spread from 20 to 115 degrees and new light each view.

    `source` is the ``anny`` wheel or its ``mpfb2`` folder.
    """
    mesh = HeadMesh(source, around_left_ear)
    landmarks = _spread_landmarks(mesh)
    for seed in seeds:
        rng = np.random.default_rng([seed, 1])
        person = make_person(mesh, seed, warp=rng.uniform(0.9, 1.3), strands=1500)
        x, y, z = person.points[ear_vertices(person, "left")].mean(axis=0)
        rows = []
        for yaw in 20 + 95 * (np.arange(views) + rng.random(views)) / views:
            pitch = float(np.clip(rng.normal(0, 14), -30, 30))
            view = Camera(yaw, pitch, rng.normal(0, 5), 100, (x, y, z), (0, 0))
            ear = ear_in_view(person, view)
            zoom = EAR_HEIGHT / 2 / ear.semi_major
            at = SIZE / 2 - zoom * ear.cx, SIZE / 2 - zoom * ear.cy
            view = replace(view, pixels_per_dm=100 * zoom, at=at)
            blotches = rng.normal(rng.uniform(30, 220), 25, (4, 4, 3)).clip(0, 255).astype(np.uint8)
            photo = photograph(person, view, random_light(rng), cv2.resize(blotches, (SIZE, SIZE)))
            labels = photo.points[landmarks], photo.visible[landmarks], yaw
            grey = to_grey(photo.image)
            grey = cv2.convertScaleAbs(
                grey, alpha=rng.uniform(150, 235) / np.percentile(grey[50:110, 60:100], 98)
            )
            rows.append((grey, ear_in_view(person, view).values(), *labels))
        yield EarViews(*map(np.array, zip(*rows, strict=True)))


def _spread_landmarks(mesh: HeadMesh) -> Array:
    """Choose vertices on the ear's outer face, each as far as can be from those before it."""
    normals = vertex_normals(mesh.rest, mesh.triangles)
    face = np.flatnonzero((mesh.ear > 0.9) & (normals @ (0.9, 0, 0.43) > 0.35))
    chosen, gaps = [], np.full(len(face), np.inf)
    for _ in range(LANDMARKS):
        chosen.append(face[gaps.argmax()])
        gaps = np.minimum(gaps, np.linalg.norm(mesh.rest[face] - mesh.rest[chosen[-1]], axis=1))
    return np.array(chosen)
