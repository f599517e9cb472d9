"""Any number of strangers for a large gallery, spliced from real ears. None is from EarVN."""

from dataclasses import replace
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


class Distractors:
    """The real ears, and then ears with the top, the middle and the lobe of three of them.

    The real ones are those of CFP, the web photos and London: each as it is, and also small and
    compressed. `every` takes only some of the photos.
    """

    def __init__(self, data: Path, count: int, every: int = 1) -> None:
        paths = [row.image for row in read_set(data, "cfp") + read_set(data, "london")[::3]]
        paths += [path for path, _ in wild_boxes(data)]
        pool = [donor for found in each(_donors_in, enumerate(paths[::every])) for donor in found]
        self.real = [donor.template for donor in pool]
        self._shares = np.array([donor.shares for donor in pool], np.float32)
        self._patches = np.array([template.patches for template in self.real])
        self._weights = np.array([template.weights for template in self.real])
        self._means = np.array([template.cohort_mean for template in self.real])
        self._donors = np.random.default_rng(0).integers(len(pool), size=(count, BANDS))
        self._donors[: len(pool)] = np.arange(len(pool))[:, None]

    def vectors(self, numbers: Array) -> Array:
        """Return these strangers' vectors."""
        return unit(self._shares[self._donors[numbers], np.arange(BANDS)].sum(axis=1))

    def templates(self, numbers: Array) -> list[Template]:
        """Return these strangers' templates."""
        donors, rows = self._donors[numbers], np.arange(self._patches.shape[1])
        cells = donors[:, rows * BANDS // len(rows)], rows
        means = self._means[donors].mean(axis=1).tolist()
        parts = self.vectors(numbers), self._patches[cells], self._weights[cells], means
        return [
            replace(self.real[0], vector=vector, patches=patches, weights=weights, cohort_mean=mean)
            for vector, patches, weights, mean in zip(*parts, strict=True)
        ]

    def fill(self, workspace: Workspace, size: int) -> None:
        """Enrol strangers as a person each, with no photo, until the gallery has `size` ears."""
        model, store = workspace.matcher().id, workspace.store
        insert = "INSERT INTO gallery (id, subject, source, sha256, time) VALUES (?, ?, '', ?, '')"
        for have in range(len(workspace.gallery), size, _BATCH):
            ids = np.arange(have, min(size, have + _BATCH))
            with store.transaction() as db:
                db.executemany(insert, ((n + 1, f"S{n:07}", f"{n:064x}") for n in ids.tolist()))
                for part in np.array_split(ids, 40):
                    templates = zip((part + 1).tolist(), self.templates(part), strict=True)
                    store_templates(store, model, templates)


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
