import numpy as np
import pytest
from scipy import signal
from scipy.io import savemat

from earlab.core.describe import Bsif, describe
from earlab.core.describe.ica import filters_of_patches, learn_filters
from earlab.core.errors import EarLabError, FileError

RANDOM = np.random.default_rng(0)
IMAGE = RANDOM.integers(0, 256, (40, 30), np.uint8)


def test_learning_recovers_independent_sources():
    random = np.random.default_rng(1)
    sources = random.laplace(size=(20_000, 4))
    patches = (sources @ random.normal(0, 10, (4, 25))).reshape(-1, 5, 5)
    responses = np.tensordot(
        patches, Bsif(filters_of_patches(patches, 4)).filters, ((1, 2), (1, 2))
    )
    assert (abs(np.corrcoef(sources.T, responses.T)[:4, 4:]).max(axis=1) > 0.99).all()


def test_a_size_that_is_not_shipped_is_learnt():
    bsif = Bsif.standard(5, 3)
    assert bsif.filters.shape == (3, 5, 5)
    assert bsif.code_map(IMAGE).histogram().min() > 0


def test_flat_or_tiny_images_are_refused():
    with pytest.raises(EarLabError, match="too little texture"):
        learn_filters([np.zeros((20, 20), np.uint8)], 5, 4)
    with pytest.raises(EarLabError, match="at least 15x15"):
        learn_filters([IMAGE[:9]])


def test_the_authors_last_filter_is_the_lowest_bit(tmp_path):
    stack = np.random.default_rng(2).normal(size=(5, 5, 6))
    savemat(tmp_path / "their-filters.mat", {"ICAtextureFilters": stack})
    signs = [signal.correlate2d(IMAGE, stack[..., i], "same", "wrap") > 0 for i in range(6)]
    expected = sum(sign * 2 ** (5 - i) for i, sign in enumerate(signs))
    assert (Bsif.load(tmp_path / "their-filters.mat").code_map(IMAGE).codes == expected).all()
    assert describe(IMAGE, f"bsif:{tmp_path / 'their-filters.mat'}").shape == (64,)


def test_saved_filters_give_the_same_codes(tmp_path):
    Bsif.standard(9, 8).save(tmp_path / "own.npz")
    assert (describe(IMAGE, f"bsif:{tmp_path / 'own.npz'}") == describe(IMAGE, "bsif:9,8")).all()


def test_other_files_are_refused_by_name(tmp_path):
    (tmp_path / "text.mat").write_text("not filters")
    savemat(tmp_path / "other.mat", {"x": np.eye(3)})
    np.savez(tmp_path / "even.npz", version=1, filters=np.ones((2, 4, 4)))
    np.savez(tmp_path / "objects.npz", version=1, filters=np.array([{}]))
    np.savez_compressed(tmp_path / "huge.npz", version=1, filters=np.zeros(10**6))
    causes = {
        "text.mat": "not a .npz or .mat",
        "other.mat": "no variable",
        "even.npz": "must be odd",
        "objects.npz": "not a .npz or .mat",
        "huge.npz": "over the limit",
        "absent.npz": "(No such file|not found|cannot find)",
    }
    for name, cause in causes.items():
        with pytest.raises(FileError, match=f"{name}.*{cause}"):
            Bsif.load(tmp_path / name)
