import numpy as np
import pytest

from earlab.core.arrays import unit
from earlab.core.match import index
from earlab.core.match.index import VectorIndex

RNG = np.random.default_rng(0)
VECTORS = unit(RNG.normal(size=(600, 32)))
IDS = RNG.permutation(5000)[:600]
INDEX = VectorIndex.of(IDS, VECTORS)
STORED = INDEX.vectors(slice(None))


def test_a_byte_a_value_keeps_products_to_a_hundredth():
    assert np.abs(STORED @ VECTORS.T - VECTORS @ VECTORS.T).max() < 0.01
    again = VectorIndex.from_bytes(INDEX.to_bytes(), len(INDEX))
    assert (again.vectors(slice(None)) == STORED).all() and (again.ids == IDS).all()


@pytest.mark.parametrize("count", [1, 30, 600, 900])
@pytest.mark.parametrize("allowed", [None, np.arange(0, 600, 7)])
def test_the_nearest_are_those_of_a_plain_product(count, allowed):
    rows = np.arange(600) if allowed is None else allowed
    expected = IDS[rows][np.argsort(-STORED[rows] @ VECTORS[5])[:count]]
    assert INDEX.nearest(VECTORS[5], count, allowed).tolist() == expected.tolist()


@pytest.mark.parametrize("people", [3, 40])
def test_each_stranger_is_found_once_by_their_nearest_row(monkeypatch, people):
    monkeypatch.setattr(index, "_BLOCK", 64)
    subjects, queries = RNG.integers(people, size=600), np.arange(0, 600, 9)
    found = INDEX.nearest_strangers(queries, subjects, 5).rows
    for query, rows in zip(queries, found.tolist(), strict=True):
        nearest = {subjects[query]: -1}
        for row in np.argsort(-STORED @ STORED[query]):
            nearest.setdefault(subjects[row], row)
        assert rows == [*list(nearest.values())[1:], -1, -1, -1][:5]


def test_cells_find_near_copies_without_comparing_all_pairs(monkeypatch):
    monkeypatch.setattr(index, "EXHAUSTIVE_PAIRS", 0)
    monkeypatch.setattr(index, "_CELLS_VISITED", 6)
    copies = unit(VECTORS + 0.05 * RNG.normal(size=VECTORS.shape))
    both, rows = VectorIndex.of(np.arange(1200), np.vstack([VECTORS, copies])), np.arange(1200)
    nearest = both.nearest_strangers(rows, rows, 3).rows[:, 0]
    assert np.mean(nearest == (rows + 600) % 1200) > 0.99
