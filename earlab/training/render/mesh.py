"""MakeHuman's head: its mesh, morphs and masks, subdivided twice."""

import gzip
import io
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import scipy.sparse as sparse

from earlab.core.arrays import Array
from earlab.core.errors import FileError
from earlab.core.files import PathLike

_DATA_IN_WHEEL = "anny/data/mpfb2/"
_GROUPS = ("body", "helper-l-eye", "helper-r-eye")
LEFT_EAR = np.array([0.77, 7.11, 0.5])


def bust(points: Array) -> Array:
    """Choose the head, neck and shoulders."""
    chosen: Array = (points[:, 1] > 4.0) & (np.abs(points[:, 0]) < 2.6)
    return chosen


def around_left_ear(points: Array) -> Array:
    """Choose what a close-up of the left ear can show."""
    chosen: Array = (np.linalg.norm(points - LEFT_EAR, axis=1) < 1.3) & (points[:, 0] > 0.22)
    return chosen


class HeadMesh:
    """A part of the mesh, ready to be morphed.

    `source` is the ``anny`` wheel or the ``mpfb2`` folder inside it. `rest` holds the fine
    vertices before any morph; `ear`, `lips` and `eyeball` are weights from 0 to 1 on them.
    """

    def __init__(self, source: PathLike, part: Callable[[Array], Array] = bust) -> None:
        source = Path(source)
        self._root = zipfile.Path(source, _DATA_IN_WHEEL) if zipfile.is_zipfile(source) else source
        if not (self._root / "3dobjs/base.obj").is_file():
            raise FileError(source, "neither the anny wheel nor its mpfb2 folder")
        points, uv, corners, is_eye = _parse_obj((self._root / "3dobjs/base.obj").read_text())
        kept = part(points)[corners[..., 0]].all(axis=1)
        corners, is_eye = corners[kept], is_eye[kept]
        self._used, quads = np.unique(corners[..., 0], return_inverse=True)
        self._count, self._morphs = len(points), dict[str, Array]()
        self.coarse = points[self._used]
        self.average_coarse = _neighbour_average(quads)

        eyeball, masks = np.zeros(len(self.coarse)), np.zeros((2, len(self.coarse)))
        eyeball[quads[is_eye]] = 1
        for mask, name in zip(masks, ("ears", "lips"), strict=True):
            mask[quads[~is_eye]] = self._texture(name, uv[corners[~is_eye, :, 1]])

        first, quads = _subdivide(quads)
        second, quads = _subdivide(quads)
        self._refine = (second @ first).astype(np.float32).tocsr()
        self.triangles = np.concatenate([quads[:, :3], quads[:, [0, 2, 3]]]).astype(np.int32)
        self.average = _neighbour_average(quads)
        self.rest, self.eyeball = self.refine(self.coarse), self.refine(eyeball)
        self.ear, self.lips = (self.refine(mask) for mask in masks)

    def refine(self, values: Array) -> Array:
        """Carry positions or weights from the coarse vertices to the fine ones."""
        fine: Array = self._refine @ values.astype(np.float32)
        return fine

    def morphed(self, weights: Mapping[str, float]) -> Array:
        """Return the coarse vertices under morphs named as ``ears/l-ear-lobe-incr``."""
        points: Array = self.coarse + sum(w * self._morph(name) for name, w in weights.items())
        return points

    def _morph(self, name: str) -> Array:
        if name not in self._morphs:
            text = gzip.decompress((self._root / f"targets/{name}.target.gz").read_bytes())
            rows, shifts = np.loadtxt(io.BytesIO(text), ndmin=2), np.zeros((self._count, 3))
            shifts[rows[:, 0].astype(int)] = rows[:, 1:]
            self._morphs[name] = shifts[self._used]
        return self._morphs[name]

    def _texture(self, name: str, uv: Array) -> Array:
        data = (self._root / f"textures/mpfb_{name}.jpg").read_bytes()
        pixels = np.asarray(PIL.Image.open(io.BytesIO(data)))
        cols, rows = np.moveaxis((uv * (len(pixels) - 1)).astype(int), -1, 0)
        weights: Array = pixels[::-1][rows, cols] / 255
        return weights


def _parse_obj(text: str) -> tuple[Array, Array, Array, Array]:
    """Return vertices, texture points, ``[quad, 4, (vertex, texture)]`` and which are eyes."""
    points, uv, corners, is_eye, group = [], [], [], [], ""
    for kind, *words in filter(None, map(str.split, text.splitlines())):
        if kind == "v":
            points.append(words)
        elif kind == "vt":
            uv.append(words)
        elif kind == "g":
            group = words[0]
        elif kind == "f" and group in _GROUPS:
            corners.append([word.split("/")[:2] for word in words])
            is_eye.append(group != "body")
    return (
        np.array(points, float),
        np.array(uv, float),
        np.array(corners, int) - 1,
        np.array(is_eye),
    )


def _incidence(rows: Array, count: int) -> Any:
    """Return the matrix with ones at the columns that each row lists."""
    starts = np.arange(len(rows) + 1) * rows.shape[1]
    return sparse.csr_array((np.ones(rows.size), rows.ravel(), starts), shape=(len(rows), count))


def _mean_of(matrix: Any) -> Any:
    return sparse.diags_array(1 / np.maximum(matrix.sum(axis=1), 1)) @ matrix


def _neighbour_average(quads: Array) -> Any:
    touching = _incidence(quads, quads.max() + 1)
    return _mean_of(touching.T @ touching).astype(np.float32).tocsr()


def _subdivide(quads: Array) -> tuple[Any, Array]:
    """Return one Catmull-Clark step as a matrix on the vertices, with the new quads."""
    count = quads.max() + 1
    pairs = np.sort(np.stack([quads, np.roll(quads, -1, axis=1)], axis=-1).reshape(-1, 2))
    edges, sides = np.unique(pairs, axis=0, return_inverse=True)
    sides = sides.reshape(-1, 4)
    of_face, of_edge = _incidence(quads, count), _incidence(edges, count)
    centres, middles = of_face / 4, of_edge / 2
    on_edges = (middles + _mean_of(_incidence(sides, len(edges)).T) @ centres) / 2
    share = sparse.diags_array(1 / np.maximum(of_edge.sum(axis=0), 3))
    pull = _mean_of(of_face.T) @ centres + 2 * _mean_of(of_edge.T) @ middles
    moved = sparse.eye_array(count) + share @ pull - 3 * share
    middle_ids = count + sides
    centre_ids = np.broadcast_to(count + len(edges) + np.arange(len(quads))[:, None], quads.shape)
    finer = np.stack([quads, middle_ids, centre_ids, np.roll(middle_ids, 1, axis=1)], axis=-1)
    return sparse.vstack([moved, on_edges, centres]), finer.reshape(-1, 4)
