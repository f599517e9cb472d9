"""Any number of strangers for a large gallery, spliced from real ears. None is from EarVN."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.sets import each, read_set, wild_boxes
from earlab.core.arrays import Array, Image, unit
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear
from earlab.core.imaging.load import load_image
from earlab.core.locate import load_locator
from earlab.core.match import Template
from earlab.core.match.registry import default_matcher
from earlab.workspace import Workspace
from earlab.workspace.gallery.templates import store_templates

BANDS = 3
_SMALL_EAR_PX = (24, 70)  # As in web crops.
_BATCH = 10_000


class Donor(NamedTuple):
    """A real ear, and each band's share ``[band, value]`` of its vector."""

    template: Template
    shares: Array


def donors(data: Path) -> list[Donor]:
    """Return the ears of CFP, the web photos and London, each as it is and small and compressed."""
    paths = [row.image for row in read_set(data, "cfp") + read_set(data, "london")[::3]]
    paths += [path for path, _ in wild_boxes(data)]
    return [donor for found in each(_donors_in, enumerate(paths)) for donor in found]


def spliced(pool: list[Donor]) -> Iterator[Template]:
    """Yield the real ears, and then without end ears with the top, middle and lobe of three."""
    yield from (donor.template for donor in pool)
    rng, first = np.random.default_rng(0), pool[0].template
    band_of_row = np.arange(len(first.patches)) * BANDS // len(first.patches)
    patches = np.array([donor.template.patches for donor in pool])
    weights = np.array([donor.template.weights for donor in pool])
    means = np.array([donor.template.cohort_mean for donor in pool])
    shares = np.array([donor.shares for donor in pool], np.float32)
    while True:
        drawn = rng.integers(len(pool), size=(500, BANDS))
        rows = drawn[:, band_of_row], np.arange(len(band_of_row))
        vectors = unit(shares[drawn, np.arange(BANDS)].sum(axis=1))
        parts = vectors, patches[rows], weights[rows], means[drawn].mean(axis=1).tolist()
        for vector, cells, counted, mean in zip(*parts, strict=True):
            yield replace(first, vector=vector, patches=cells, weights=counted, cohort_mean=mean)


def add_strangers(workspace: Workspace, templates: Iterator[Template], size: int) -> None:
    """Enrol templates as a person each, with no photo, until the gallery has `size` ears."""
    model, store = workspace.matcher().id, workspace.store
    insert = "INSERT INTO gallery (id, subject, source, sha256, time) VALUES (?, ?, '', ?, '')"
    for have in range(len(workspace.gallery), size, _BATCH):
        first = store.value("SELECT ifnull(max(id), 0) + 1 FROM gallery")
        ids = range(first, first + min(_BATCH, size - have))
        with store.transaction() as db:
            db.executemany(insert, ((n, f"stranger {n:07}", f"{n:064x}") for n in ids))
            store_templates(store, model, zip(ids, islice(templates, len(ids)), strict=True))


def _donors_in(numbered: tuple[int, Path]) -> list[Donor]:
    seed, path = numbered
    image, found = load_image(path), []
    for ear in load_locator().locate(image)[:1]:
        scale = min(1, np.random.default_rng(seed).uniform(*_SMALL_EAR_PX) / (2 * ear.semi_major))
        small = cv2.resize(image, None, None, scale, scale, cv2.INTER_AREA)
        jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 70])[1]
        small = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_UNCHANGED))
        try:
            found.append(_donor(image, ear))
            found.append(_donor(small, ear.transformed(np.diag([scale, scale, 1]))))
        except EarLabError:  # Too little of the ear is in the photo.
            break
    return found


def _donor(image: Image, ear: Ear) -> Donor:
    matcher = default_matcher()
    view = matcher.encoder.view(image, ear)
    cells = matcher.encoder.cells(view)
    template = matcher.from_cells(cells, view)
    # But for its length, a vector is a sum over the cells plus a constant. So the vectors of the
    # bands alone, and of nothing, add up to the whole one with the right factors.
    band_of_row = np.arange(len(view.weights))[:, None] * BANDS // len(view.weights)
    alone = np.array(
        [matcher.vector(cells, view.weights * (band_of_row == n)) for n in range(BANDS + 1)]
    )
    terms = alone * np.linalg.lstsq(alone.T, template.vector, rcond=1e-4)[0][:, None]
    return Donor(template, terms[:BANDS] + terms[BANDS] / BANDS)
