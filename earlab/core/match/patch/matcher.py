"""The default matcher: networks' features, compared as patches that may shift."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from earlab.core.arrays import Array, unit
from earlab.core.errors import EarLabError
from earlab.core.files import PathLike
from earlab.core.geometry import Ear
from earlab.core.match.fusion import Scores, soft_best_per_subject
from earlab.core.match.patch.encoder import CellEncoder, NetworkView
from earlab.core.match.patch.patches import Grids, PatchSearch
from earlab.core.match.patch.settings import PatchSettings
from earlab.core.match.protocol import Explanation, PairwiseRanker, Ranker
from earlab.core.match.template import Template
from earlab.core.modelfile import checked, fingerprint, model_bytes
from earlab.core.outputs import write_output
from earlab.core.parallel import in_threads
from earlab.core.progress import Progress, Step, silent


@dataclass(frozen=True)
class PatchMatcher:
    """Makes and compares templates. It learns nothing from a gallery, and threads may share it.

    Parameters
    ----------
    encoder : CellEncoder
    gains : array, [feature]
        How much each feature counts.
    projection : array, [value + 1, length]
        From `pooled` cells to the shortlist's vector. The last row is a bias.
    cohort : int8 array, [stranger, cell, feature]
        127 times the cells of some fixed strangers, for cohort normalisation.
    """

    family: ClassVar[str] = "patch"
    learns_from_gallery: ClassVar[bool] = False

    encoder: CellEncoder
    gains: Array
    projection: Array
    cohort: Array

    @property
    def settings(self) -> PatchSettings:
        """Every number, other than weights, that decides a score."""
        return self.encoder.settings

    @cached_property
    def id(self) -> str:
        """A hash of the weights and settings. Templates compare only with those of the same id."""
        return fingerprint({**self.arrays(), **self.settings.hashed()})

    def template(self, image: Array, ear: Ear | None, covered: Array | None = None) -> Template:
        """Describe an ear, leaving out what is covered or outside the photo.

        Parameters
        ----------
        image : array, [row, col] or [row, col, 3]
            A grey or RGB photo.
        ear : Ear or None
            None says that the whole image is a normalised ear.
        covered : array, [row, col], optional
            Nonzero where the ear is hidden, and the size of the image. It takes the place of the
            cover that the matcher would find by itself.
        """
        view = self.encoder.view(image, ear, covered)
        return self.from_cells(self.encoder.cells(view), view)

    def from_cells(self, cells: Array, view: NetworkView) -> Template:
        """Return the template of the encoder's `cells` for a `view`."""
        mirrored = view.ear is not None and view.ear.side == "right"
        weights = np.rint(255 * view.weights).astype(np.uint8)
        patches = self._quantised(cells).reshape(*weights.shape, -1)
        vector = self.vector(cells, view.weights)
        template = Template(vector, patches, weights, mirrored, alignment=view.alignment)
        # The nearest strangers are those of like quality and view, so they set the standard.
        strangers = self._search(template).scores(self._stack([template]), self._cohort_grids)
        nearest = np.sort(strangers)[-self.settings.nearest :]
        # Rounded as it is stored, so that a stored template scores as a fresh one does.
        return replace(template, cohort_mean=float(np.float32(nearest.mean())))

    def vector(self, cells: Array, weights: Array) -> Array:
        """Return the shortlist's unit vector for the encoder's `cells`."""
        # einsum stays on this thread, where a BLAS product would wake others for little work.
        projected = np.einsum("i,ij->j", pooled(cells, weights), self.projection[:-1])
        return unit(projected + self.projection[-1])

    def scores(self, probe: Template, references: Sequence[Template]) -> Array:
        """Return how far each pair scores above strangers, in their standard deviations.

        A score is the same in both directions, and depends on no other reference.
        """
        return self._scorer(references)(probe)

    def score_matrix(
        self,
        probes: Sequence[Template],
        references: Sequence[Template],
        progress: Progress = silent,
    ) -> Array:
        """Return `scores` as ``[probe, reference]``, using every core."""
        alike = np.empty((len(probes), len(references)))
        for row, scores in enumerate(in_threads(self._scorer(references), probes)):
            alike[row] = scores
            progress(Step("Comparing", row + 1, len(probes)))
        return alike

    def fuse(self, alike: Array, labels: Array) -> Scores:
        """Reduce ``[probe, ear]`` scores to a soft maximum for each subject."""
        return soft_best_per_subject(alike, labels, self.settings.temperature)

    def check(self, subjects: Sequence[str]) -> None:
        """Accept any gallery."""

    def enrol(
        self, references: Sequence[Template], subjects: Sequence[str], progress: Progress = silent
    ) -> Ranker:
        """Prepare to rank subjects, given a gallery's templates and each one's subject."""
        return PairwiseRanker(self, references, subjects)

    def mean_features(self, templates: Sequence[Template]) -> Array:
        """Return ``[row, col, feature]``: each cell's mean over the ears in which it counts."""
        patches, weights = self._stack(templates)
        total = np.einsum("nrcf,nrc->rcf", patches, weights)
        mean: Array = total / (weights.sum(axis=0)[..., None] + 1)
        return mean

    def centred(self, template: Template, mean: Array) -> Template:
        """Return a template less a population's mean, which then stands in for the cohort."""
        patches = np.rint(127 * unit(template.patches - mean)).astype(np.int8)
        return replace(template, patches=patches, cohort_mean=0.0)

    def explain(self, probe: Template, reference: Template) -> Explanation:
        """Say where each of the probe's patches found its best match, and how good that was."""
        region, search = self.settings.region, self._search(probe, reference)
        cosines, shifts = search.correspondence(self._stack([probe]), self._stack([reference]))
        cosines[cosines == -1] = np.nan
        return Explanation(
            probe_points=region.cell_centres(probe),
            reference_points=region.cell_centres(reference, shifts),
            part_size=region.cell_size,
            distances=1 - cosines,
            agreement=np.interp(cosines, self.settings.agreement_range, (0, 1)),
        )

    def to_bytes(self) -> bytes:
        """Return the whole model as the content of one file."""
        return model_bytes("matcher", self.arrays())

    def save(self, path: PathLike, force: bool = False) -> None:
        """Write the model's file. An existing file is replaced only with `force`."""
        write_output(path, self.to_bytes(), force)

    def arrays(self) -> dict[str, Array]:
        """Return what a model file stores."""
        return {
            **self.encoder.arrays(),
            "gains": self.gains.astype(np.float32),
            "projection": self.projection.astype(np.float16),
            "cohort": self.cohort.astype(np.int8),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Return the matcher that a model file stored."""
        gains = checked(arrays, "gains", None)
        encoder = CellEncoder.from_arrays(arrays, len(gains))
        cell_count = encoder.settings.region.cell_count
        projection = checked(arrays, "projection", cell_count // 4 * len(gains) + 1, None)
        return cls(
            encoder,
            gains,
            # Rounded as in a file, so that one id always means the same scores.
            projection.astype(np.float16).astype(np.float32),
            checked(arrays, "cohort", None, cell_count, len(gains)).astype(np.int8),
        )

    def _search(self, *templates: Template) -> PatchSearch:
        aligned = all(template.alignment is not None for template in templates)
        return self.settings.aligned_search if aligned else self.settings.search

    def _scorer(self, references: Sequence[Template]) -> Callable[[Template], Array]:
        """Stack the references once, and return the function that scores a probe against them."""
        cohort_means = np.array([reference.cohort_mean for reference in references])
        aligned = np.array([reference.alignment is not None for reference in references])
        groups = [np.flatnonzero(aligned == kind) for kind in np.unique(aligned)]
        stacks = [self._stack([references[row] for row in rows.tolist()]) for rows in groups]

        def scores(probe: Template) -> Array:
            raw, grid = np.empty(len(references)), self._stack([probe])
            for rows, stack in zip(groups, stacks, strict=True):
                raw[rows] = self._search(probe, references[rows[0]]).scores(grid, stack)
            usual = (probe.cohort_mean + cohort_means) / 2
            normalised: Array = (raw - usual) / self.settings.spread
            return normalised

        return scores

    @cached_property
    def _cohort_grids(self) -> Grids:
        region, count = self.settings.region, len(self.cohort)
        weights = np.rint(255 * region.cell_weights(region.vignette)) / np.float32(255)
        patches = self._quantised(self.cohort / np.float32(127))
        return Grids(patches.reshape(count, *weights.shape, -1), np.array([weights] * count))

    def _quantised(self, cells: Array) -> Array:
        patches: Array = np.rint(127 * unit(cells * self.gains)).astype(np.int8)
        return patches

    def _stack(self, templates: Sequence[Template]) -> Grids:
        shape = (*self.settings.region.grid[::-1], len(self.gains))
        if any(template.patches.shape != shape for template in templates):
            raise EarLabError("a template was made by another matcher")
        weights = np.array([template.weights for template in templates]) / np.float32(255)
        return Grids(np.array([template.patches for template in templates]), weights)


def pooled(cells: Array, weights: Array) -> Array:
    """Return the weighted sums of blocks of 2x2 cells, as one row. `weights` is ``[row, col]``."""
    rows, cols = weights.shape
    blocks = (cells * weights.reshape(-1, 1)).reshape(rows // 2, 2, cols // 2, 2, -1)
    row: Array = blocks.sum(axis=(1, 3)).ravel()
    return row
