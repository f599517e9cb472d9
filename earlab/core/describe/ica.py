"""Learning BSIF's filters. ``python -m earlab.core.describe.ica`` rebuilds the shipped ones."""

import math
import warnings
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earlab.core.arrays import Array, Image
from earlab.core.describe.bank import unit_filters
from earlab.core.errors import EarLabError
from earlab.core.files import shipped
from earlab.core.imaging.load import to_grey

PATCHES = 50_000
PHOTOS = ("astronaut", "brick", "camera", "chelsea", "coffee", "grass", "gravel", "rocket")


def natural_photos() -> list[Image]:
    """Return the public-domain and CC0 photos that are installed with scikit-image."""
    from skimage import data

    return [getattr(data, name)() for name in PHOTOS]


def learn_filters(images: Sequence[Image], size: int = 15, bits: int = 12, seed: int = 0) -> Array:
    """Learn ``[bit, row, col]`` filters whose responses are as independent as they can be."""
    return filters_of_patches(sample_patches(images, len(images), size, seed), bits, seed)


def sample_patches(images: Iterable[Image], count: int, size: int, seed: int = 0) -> Array:
    """Return about 50,000 grey patches ``[patch, row, col]``, equally from `count` images."""
    random, patches = np.random.default_rng(seed), []
    for image in images:
        if min(image.shape[:2]) >= size:
            windows = sliding_window_view(to_grey(image), (size, size))
            rows, cols = random.integers(windows.shape[:2], size=(math.ceil(PATCHES / count), 2)).T
            patches.append(windows[rows, cols])
    if not patches:
        raise EarLabError(f"there is no image of at least {size}x{size} pixels to learn from")
    return np.concatenate(patches)


def filters_of_patches(patches: Array, bits: int, seed: int = 0) -> Array:
    """Remove each patch's mean, whiten by PCA to `bits` dimensions, and unmix them by ICA."""
    from sklearn.decomposition import FastICA
    from sklearn.exceptions import ConvergenceWarning

    values = patches.reshape(len(patches), -1).astype(np.float32)
    values -= values.mean(axis=1, keepdims=True)
    values -= values.mean(axis=0)
    variances, axes = np.linalg.eigh((values.T @ values).astype(float) / len(values))
    if variances[-bits] < 1e-2:
        raise EarLabError(f"the images have too little texture to give {bits} filters")
    whiten = (axes[:, -bits:] / np.sqrt(variances[-bits:])).astype(np.float32)
    with warnings.catch_warnings():  # Filters that turn slowly among themselves serve as well.
        warnings.simplefilter("ignore", ConvergenceWarning)
        ica = FastICA(whiten=False, random_state=seed).fit(values @ whiten)
    filters = (ica.components_ @ whiten.T).astype(float).reshape(bits, *patches.shape[1:])
    centred: Array = filters - filters.mean(axis=(1, 2), keepdims=True)
    return centred


def _rebuild_shipped() -> None:
    photos, bank = natural_photos(), {}
    for size in range(3, 18, 2):
        patches = sample_patches(photos, len(photos), size)
        for bits in range(5, min(12, size * size - 1) + 1):
            bank[f"{size}x{bits}"] = unit_filters(filters_of_patches(patches, bits))
    np.savez(shipped("resources") / "models" / "bsif.npz", allow_pickle=False, **bank)


if __name__ == "__main__":
    _rebuild_shipped()
