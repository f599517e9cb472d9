"""The shortlist's index: ears' vectors, at one byte a value, and their nearest neighbours."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from earlab.core.arrays import Array, unit
from earlab.core.jit import kernel
from earlab.core.parallel import in_threads
from earlab.core.progress import Progress, Step, silent

EXHAUSTIVE_PAIRS = 3 * 10**9
"""Up to this many pairs, `VectorIndex.nearest_strangers` compares them all."""

_BLOCK = 2048
_QUERY_BATCH = 32_768
_CELLS_VISITED = 24


class Neighbours(NamedTuple):
    """Two arrays ``[query, rank]``, the nearest first. Where there are too few, `rows` has -1."""

    rows: Array
    products: Array


@dataclass(frozen=True, slots=True, eq=False)
class VectorIndex:
    """Unit vectors, each stored as ``scale * codes``. A search scans them all.

    Attributes
    ----------
    ids : int64 array, [row]
    scales : float32 array, [row]
    codes : int8 array, [row, value]

    Examples
    --------
    >>> index = VectorIndex.of(np.array([7, 8, 9]), np.array([[1, 0], [0, 1], [0.6, 0.8]]))
    >>> index.nearest(np.array([0.0, 1.0]), 2)
    array([8, 9])
    """

    ids: Array
    scales: Array
    codes: Array

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def of(cls, ids: Array, vectors: Array) -> Self:
        """Quantise unit vectors ``[row, value]``."""
        vectors = np.asarray(vectors, np.float32)
        scales = np.abs(vectors).max(axis=1).clip(1e-12) / np.float32(127)
        codes = np.rint(vectors / scales[:, None]).astype(np.int8)
        return cls(np.asarray(ids, np.int64), scales, codes)

    def to_bytes(self) -> bytes:
        """Return the stored form."""
        arrays = self.ids.astype("<i8"), self.scales.astype("<f4"), self.codes
        return b"".join(array.tobytes() for array in arrays)

    @classmethod
    def from_bytes(cls, data: bytes, rows: int) -> Self:
        """Undo `to_bytes`, given the number of rows."""
        ids = np.frombuffer(data, "<i8", rows)
        scales = np.frombuffer(data, "<f4", rows, ids.nbytes)
        codes = np.frombuffer(data, np.int8, offset=ids.nbytes + scales.nbytes)
        return cls(ids, scales, codes.reshape(rows, -1))

    def vectors(self, rows: Array | slice) -> Array:
        """Return some rows as float32 ``[row, value]``."""
        vectors: Array = self.codes[rows] * self.scales[rows, None]
        return vectors

    def nearest(self, query: Array, count: int, allowed: Array | None = None) -> Array:
        """Return the ids of the `count` vectors with the largest inner product, the nearest first.

        Parameters
        ----------
        query : array, [value]
        count : int
        allowed : int array, optional
            The rows to choose from, in place of all.
        """
        if len(query) != self.codes.shape[1]:
            raise ValueError(f"the index has {self.codes.shape[1]} values, not {len(query)}")
        distances = _products(self.codes, self.scales, -np.asarray(query, np.float32))
        ids = self.ids
        if allowed is not None:
            distances, ids = distances[allowed], ids[allowed]
        rows = np.argpartition(distances, count)[:count] if count < len(ids) else slice(None)
        found: Array = ids[rows][np.argsort(distances[rows], kind="stable")]
        return found

    def nearest_strangers(
        self, queries: Array, subjects: Array, count: int, progress: Progress = silent
    ) -> Neighbours:
        """For some of the rows, find the nearest row of each of the nearest other subjects.

        Past `EXHAUSTIVE_PAIRS`, k-means divides the vectors into cells, and a query visits only
        its nearest cells. The work then grows with the 1.5th power of the size, not its square.

        Parameters
        ----------
        queries : int array, [query]
            Rows of the index.
        subjects : int64 array, [row]
            Equal for the rows of one subject.
        count : int
            How many subjects to find for each query.
        """
        cells = _Cells(self) if len(queries) * len(self) > EXHAUSTIVE_PAIRS else None

        def search(batch: Array) -> Neighbours:
            vectors, own = self.vectors(batch), subjects[batch]
            rows = np.full((len(batch), count), -1)
            products = np.full((len(batch), count), -np.inf, np.float32)
            for visitors, members in cells.visits(vectors) if cells else self._blocks(len(batch)):
                block = vectors[visitors] @ self.vectors(members).T
                _keep_nearest(block, visitors, members, own, subjects, rows, products)
            return Neighbours(rows, products)

        size = _QUERY_BATCH if cells else _BLOCK // 4
        batches = np.split(queries, range(size, len(queries), size))
        found = []
        for neighbours in in_threads(search, batches):
            found.append(neighbours)
            progress(Step("Finding each ear's neighbours", len(found), len(batches)))
        return Neighbours(*map(np.concatenate, zip(*found, strict=True)))

    def _blocks(self, queries: int) -> Iterator[tuple[Array, Array]]:
        for start in range(0, len(self), _BLOCK):
            yield np.arange(queries), np.arange(start, min(len(self), start + _BLOCK))


class _Cells:
    """An inverted file: the rows of an index, grouped by their nearest k-means centre."""

    def __init__(self, index: VectorIndex) -> None:
        from sklearn.cluster import KMeans

        count = round(1.5 * math.sqrt(len(index)))
        sample = index.vectors(slice(None, None, max(1, len(index) // (30 * count))))
        means = KMeans(count, init="random", n_init=1, max_iter=6, random_state=0).fit(sample)
        self._centres = unit(means.cluster_centers_)
        homes = [
            (index.vectors(slice(start, start + _BLOCK)) @ self._centres.T).argmax(axis=1)
            for start in range(0, len(index), _BLOCK)
        ]
        self._members = self._by_cell(np.concatenate(homes)[:, None])

    def visits(self, vectors: Array) -> Iterator[tuple[Array, Array]]:
        """Yield the queries that visit a cell, with its rows."""
        visited = min(_CELLS_VISITED, len(self._centres))
        nearest = [
            np.argpartition(block @ self._centres.T, -visited, axis=1)[:, -visited:].copy()
            for block in np.split(vectors, range(_BLOCK, len(vectors), _BLOCK))
        ]
        for visitors, members in zip(self._by_cell(np.vstack(nearest)), self._members, strict=True):
            for start in range(0, len(members), _BLOCK):
                yield visitors, members[start : start + _BLOCK]

    def _by_cell(self, cells: Array) -> list[Array]:
        """Turn ``[row, some cells]`` into each cell's rows."""
        order = np.argsort(cells.ravel(), kind="stable")
        starts = np.searchsorted(cells.ravel()[order], np.arange(1, len(self._centres)))
        return np.split(order // cells.shape[1], starts)


@kernel
def _products(codes: Array, scales: Array, query: Array) -> Array:
    products = np.empty(len(codes), np.float32)
    for row in range(len(codes)):
        total = np.float32(0)
        for value in range(codes.shape[1]):
            total += np.float32(codes[row, value]) * query[value]
        products[row] = total * scales[row]
    return products


@kernel
def _keep_nearest(
    block: Array,
    visitors: Array,
    members: Array,
    own: Array,
    subjects: Array,
    rows: Array,
    products: Array,
) -> None:
    """Merge a `block` of products ``[visitor, member]`` into the sorted `rows` and `products`."""
    last = rows.shape[1] - 1
    for place, query in enumerate(visitors):
        least = products[query, last]
        for column in range(len(members)):
            product = block[place, column]
            if product <= least:
                continue
            subject = subjects[members[column]]
            if subject == own[query]:
                continue
            # It takes the place of the same subject's row, an empty place, or else the last one.
            rank = 0
            while rank < last and rows[query, rank] >= 0 and subjects[rows[query, rank]] != subject:
                rank += 1
            if product <= products[query, rank]:
                continue
            while rank > 0 and products[query, rank - 1] < product:
                rows[query, rank] = rows[query, rank - 1]
                products[query, rank] = products[query, rank - 1]
                rank -= 1
            rows[query, rank], products[query, rank] = members[column], product
            least = products[query, last]
