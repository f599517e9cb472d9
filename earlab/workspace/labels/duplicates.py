"""Finding photos that are copies of each other: the same, resized, recompressed or mirrored."""

import json
from collections.abc import Sequence
from contextlib import suppress

import cv2
import numpy as np

from earlab.core.arrays import Array, Image, unit
from earlab.core.errors import FileError
from earlab.core.imaging.load import load_image
from earlab.core.progress import Progress, Step, silent
from earlab.workspace.images import Images
from earlab.workspace.store import Store

_SIZE = 48
_FREQUENCIES = 24
_ALIKE = 0.93
_BLOCK, _COMPONENTS = 128, 48
_CHUNK = 100
LENGTH = _FREQUENCIES**2


def near_duplicates(
    store: Store, images: Images, image_ids: Sequence[int], progress: Progress = silent
) -> list[list[int]]:
    """Return the groups of images that are copies of one photo. Unreadable files are in none.

    Each photo is decoded once, and its `signature` is then kept in the workspace.
    """
    found: dict[int, bytes] = {}
    for start in range(0, len(image_ids), _CHUNK):
        progress(Step("Comparing photos", start, len(image_ids)))
        found |= _signatures(store, images, image_ids[start : start + _CHUNK])
    ids = list(found)
    return [[ids[index] for index in group] for group in alike_groups(list(found.values()))]


def _signatures(store: Store, images: Images, image_ids: Sequence[int]) -> dict[int, bytes]:
    hashes = {key: value for key, value in images.current_sha256(image_ids).items() if value}
    query = "SELECT * FROM image_signatures WHERE sha256 IN (SELECT value FROM json_each(?))"
    known = dict(map(tuple, store.rows(query, [json.dumps(list(hashes.values()))])))
    new = {}
    for image_id, sha256 in hashes.items():
        if sha256 not in known:
            with suppress(FileError):
                known[sha256] = new[sha256] = signature(load_image(images.path(image_id)))
    if new:
        # This is only a cache, so a read-only or locked workspace does without it.
        with suppress(FileError), store.transaction() as db:
            db.executemany("REPLACE INTO image_signatures VALUES (?, ?)", new.items())
    return {image_id: known[sha256] for image_id, sha256 in hashes.items() if sha256 in known}


def signature(image: Image) -> bytes:
    """Return a picture's coarse structure, which outlasts resizing, compression and brightening.

    It is the lowest frequencies of the cosine transform. Each is weighted by its frequency, or the
    light and pose that all photos of one studio share would outweigh whose photo it is.
    """
    small = cv2.resize(image, (_SIZE, _SIZE), interpolation=cv2.INTER_AREA).astype(np.float32)
    grey = small.mean(axis=2) if small.ndim == 3 else small
    spectrum = cv2.dct(grey)[:_FREQUENCIES, :_FREQUENCIES]
    weighted = spectrum * np.hypot(*np.indices(spectrum.shape))
    largest = max(float(np.abs(weighted).max()), 1.0)
    return bytes(np.rint(127 * weighted / largest).astype(np.int8).tobytes())


def alike_groups(signatures: Sequence[bytes]) -> list[list[int]]:
    """Return the groups of two or more pictures that are alike, as indices of `signatures`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    distinct = {value: number for number, value in enumerate(dict.fromkeys(signatures))}
    spectra = np.frombuffer(b"".join(distinct), np.int8).reshape(-1, _FREQUENCIES, _FREQUENCIES)
    # Mirroring a picture only changes the sign of its odd horizontal frequencies.
    even = spectra[:, :, 0::2].reshape(len(spectra), LENGTH // 2)
    odd = spectra[:, :, 1::2].reshape(len(spectra), LENGTH // 2)
    first, second = _alike_pairs(unit(np.hstack([even, odd], dtype=np.float32)))
    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(len(distinct),) * 2)
    _, group_of = connected_components(links, directed=False)
    groups: dict[int, list[int]] = {}
    for index, value in enumerate(signatures):
        groups.setdefault(group_of[distinct[value]], []).append(index)
    return [group for group in groups.values() if len(group) > 1]


def _alike_pairs(vectors: Array) -> Array:
    """Return the indices ``[2, pair]`` of vectors whose correlation, as is or mirrored, is high.

    Such vectors are close in every projection, so a few principal components rule out most pairs.
    """
    even, odd = np.hsplit(vectors, 2)
    _, axes = np.linalg.eigh(even.T @ even)
    coarse = even @ axes[:, -_COMPONENTS:]
    half_squares = (coarse**2).sum(axis=1) / 2
    pairs = [np.empty((2, 0), int)]
    for start in range(0, len(vectors), _BLOCK):
        rows = np.arange(start, min(start + _BLOCK, len(vectors)))
        closeness = coarse[rows] @ coarse[start:].T
        closeness -= half_squares[rows, None]
        columns = start + np.flatnonzero(closeness.max(axis=0) > half_squares[start:] + _ALIKE - 1)
        correlation = even[rows] @ even[columns].T + np.abs(odd[rows] @ odd[columns].T)
        first, second = np.nonzero(correlation > _ALIKE)
        pairs.append(np.array([rows[first], columns[second]]))
    return np.hstack(pairs)
