"""The default matcher: two networks' features, compared as patches that may shift."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import ClassVar, Self

import numpy as np

from earlab.core.arrays import Array, Image, unit
from earlab.core.errors import EarLabError
from earlab.core.files import PathLike, shipped
from earlab.core.geometry import Ear
from earlab.core.imaging.load import as_image
from earlab.core.match.fusion import Scores, soft_best_per_subject
from earlab.core.match.patch.nuisance import NuisanceSubspace
from earlab.core.match.patch.patches import (
    SHIFT,
    SHIFT_COST,
    THIN,
    best_patches,
    best_shifts,
    patch_scores,
)
from earlab.core.match.patch.region import (
    CELLS,
    GRID,
    MARGIN,
    cell_weights,
    cut,
    network_input,
    vignette,
    visibility,
)
from earlab.core.match.protocol import Explanation, PairwiseRanker, Ranker
from earlab.core.match.template import Template
from earlab.core.modelfile import checked, fingerprint, model_bytes, read_model
from earlab.core.network import Network
from earlab.core.outputs import write_output
from earlab.core.parallel import in_threads
from earlab.core.progress import Progress, Step, silent

__all__ = ["MARGIN", "PatchMatcher", "Template", "load_matcher", "subject_scores"]

NEAREST = 30  # Of the cohort.
SPREAD = 0.04  # About the standard deviation of strangers' raw scores.
# The first network reads fine detail, so from 100 px down to 30 it counts less and less.
DETAIL = (30, 100), (0.3, 1)
_POOLING = 1.5  # A subject's ears that score within about this of the best count nearly as much.
_RIVALS, _SUPPOSED_RIVAL = 7, 2.0
_AGREEMENT = (0.05, 0.5)  # The patch cosines that are shown as none and as full agreement.


@dataclass(frozen=True)
class PatchMatcher:
    """Makes and compares templates. It learns nothing from a gallery, and threads may share it."""

    family: ClassVar[str] = "patch"
    learns_from_gallery: ClassVar[bool] = False

    networks: tuple[Network, ...]  # Each maps a region to [cell, feature]; these lie side by side.
    usual: NuisanceSubspace
    gains: Array  # How much each feature counts.
    projection: Array  # [value + 1, length]: `pooled` cells to the vector; the last row is a bias.
    cohort: Array  # int8 [stranger, cell, feature]: 127 times their `cells`.

    @cached_property
    def id(self) -> str:
        """A hash of all that decides a score. Templates compare only with those of the same id."""
        scoring = np.array([NEAREST, SPREAD, SHIFT, SHIFT_COST, THIN, *np.ravel(DETAIL)])
        return fingerprint({**self.arrays(), "scoring": scoring})

    def template(self, image: Array, ear: Ear | None, covered: Image | None = None) -> Template:
        """Describe an ear, or with None the whole image, leaving out where `covered` is nonzero."""
        image = as_image(image)
        if covered is not None and covered.shape != image.shape[:2]:
            raise EarLabError("the mask of covered parts must be the size of the image")
        visible = visibility(ear, covered)
        cells = self.cells(self.features(image, ear, visible), ear, visible)
        return self.from_cells(cells, visible, ear is not None and ear.side == "right")

    def features(self, image: Image, ear: Ear | None, visible: Array) -> list[Array]:
        """Return each network's output for the `visible` part of an ear."""
        return run_networks(self.networks, network_input(cut(image, ear), visible))

    def cells(self, parts: Sequence[Array], ear: Ear | None, visible: Array) -> Array:
        """Return ``[cell, feature]``: what is particular to an ear in its `features`."""
        cells = self.usual.remove(np.hstack(parts), cell_weights(visible))
        if ear:
            cells[:, : parts[0].shape[1]] *= np.interp(2 * ear.semi_major, *DETAIL)
        return cells

    def from_cells(self, cells: Array, visible: Array, mirrored: bool = False) -> Template:
        """Return the template of some `cells` and their `visibility`."""
        template = self.unnormalised(cells, visible, mirrored)
        # The nearest strangers are those of like quality and view, so they set the standard.
        strangers = np.sort(_raw_scores(template, *self._strangers))[-NEAREST:]
        # Rounded as they are stored, so that a stored template scores as a fresh one does.
        return replace(template, cohort_mean=float(np.float32(strangers.mean())))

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

    def _scorer(self, references: Sequence[Template]) -> Callable[[Template], Array]:
        if not references:
            return lambda _: np.empty(0)
        stacked = self._stack(references)
        means = np.array([other.cohort_mean for other in references])
        return lambda probe: (
            (_raw_scores(probe, *stacked) - (probe.cohort_mean + means) / 2) / SPREAD
        )

    def fuse(self, alike: Array, labels: Array) -> Scores:
        """Reduce ``[probe, ear]`` scores to a soft maximum for each subject."""
        return subject_scores(alike, labels)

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
        (first, second), (weights, other_weights) = self._stack([probe, reference])
        best, shifts = best_shifts(first, weights, second, other_weights)
        best[best == -1] = np.nan
        size = 2 * MARGIN / np.array(GRID)
        cells = np.stack(np.meshgrid(*map(np.arange, GRID)), axis=2)
        here, there = (
            ((places + 0.5) * size - MARGIN) * (-1 if template.mirrored else 1, 1)
            for places, template in ((cells, probe), (cells + shifts, reference))
        )
        return Explanation(here, there, tuple(size), 1 - best, np.interp(best, _AGREEMENT, (0, 1)))

    def agreement(self, probe: Template, reference: Template) -> Array:
        """Return a map from 0 to 1 over the reference's upright ear at `MARGIN`.

        Cells that did not count are NaN.
        """
        patches, weights = self._stack([reference])
        best = best_patches(probe.patches.copy(), _shares(probe.weights), patches, weights)[0, 1]
        counted = (best > -1) & (probe.weights > 0)
        shown = np.where(counted, np.interp(best, _AGREEMENT, (0, 1)), np.nan)
        return shown[:, ::-1] if reference.mirrored else shown

    def stands_out(self, score: float, gallery_size: int, runners_up: Sequence[float] = ()) -> bool:
        """Say whether a score is beyond what the best of that many strangers tends to reach.

        Photos from one camera all score higher against each other, so it must also lead its
        `runners_up`, the other people's scores for the same probe: by more, the higher they are.
        """
        nearest = sorted(runners_up, reverse=True)[:_RIVALS] or [_SUPPOSED_RIVAL]
        middle = float(np.median(nearest))
        lead = 1.7 + 0.4 * max(0, middle) + float(np.ptp(nearest)) / 2
        return score > max(middle + lead, 1 + 0.6 * math.sqrt(2 * math.log(max(2, gallery_size))))

    def to_bytes(self) -> bytes:
        """Return the whole model as the content of one file."""
        return model_bytes("matcher", self.arrays())

    def save(self, path: PathLike, force: bool = False) -> None:
        """Write the model's file. An existing file is replaced only with `force`."""
        write_output(path, self.to_bytes(), force)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Return the matcher that a model file stored."""
        cohort = checked(arrays, "cohort", None, CELLS, None)
        depth = cohort.shape[2]
        return cls(
            tuple(Network(arrays[f"network{n}"].tobytes()) for n in range(int(arrays["networks"]))),
            # Rounded as in a file, so that one id always means the same scores.
            NuisanceSubspace(
                checked(arrays, "usual", None, CELLS, depth).astype("f2").astype("f4")
            ),
            checked(arrays, "gains", depth),
            checked(arrays, "projection", CELLS // 4 * depth + 1, None).astype("f2").astype("f4"),
            cohort.astype(np.int8),
        )

    def arrays(self) -> dict[str, Array]:
        """Return what a model file stores."""
        graphs = [np.frombuffer(network.onnx, np.uint8) for network in self.networks]
        return {
            "networks": np.array(len(graphs), np.int32),
            **{f"network{number}": graph for number, graph in enumerate(graphs)},
            "usual": self.usual.patterns.astype(np.float16),
            "gains": self.gains.astype(np.float32),
            "projection": self.projection.astype(np.float16),
            "cohort": self.cohort.astype(np.int8),
        }

    @cached_property
    def _strangers(self) -> tuple[Array, Array]:
        patches, weights = self._quantised(self.cohort / np.float32(127), cell_weights(vignette()))
        return patches, _shares(np.array([weights] * len(patches)))

    def unnormalised(self, cells: Array, visible: Array, mirrored: bool = False) -> Template:
        """Return what `from_cells` does, without scoring it against the cohort."""
        weights = cell_weights(visible)
        counted = pooled(cells, weights)
        # einsum stays on this thread, where a BLAS product would wake others for little work.
        vector = np.einsum("i,ij->j", counted, self.projection[:-1]) + self.projection[-1]
        return Template(unit(vector), *self._quantised(cells, weights), mirrored)

    def _quantised(self, cells: Array, weights: Array) -> tuple[Array, Array]:
        """Return ``[..., cell, feature]`` and the cells' weights as a template holds them."""
        patches = np.rint(127 * unit(cells * self.gains)).astype(np.int8)
        grid = patches.reshape(*cells.shape[:-2], *weights.shape, -1)
        return grid, np.rint(255 * weights).astype(np.uint8)

    def _stack(self, templates: Sequence[Template]) -> tuple[Array, Array]:
        shape = (*GRID[::-1], len(self.gains))
        if any(template.patches.shape != shape for template in templates):
            raise EarLabError("a template was made by another matcher")
        return (
            np.array([template.patches for template in templates]),
            _shares(np.array([template.weights for template in templates])),
        )


def run_networks(networks: Sequence[Network], pixels: Array) -> list[Array]:
    """Return each one's ``[cell, feature]`` output for one `network_input`."""
    return [network(pixels[None, None])[0] for network in networks]


def subject_scores(alike: Array, labels: Array) -> Scores:
    """Reduce ``[probe, ear]`` scores to one for each subject. `labels` numbers subjects from 0.

    It is a soft maximum: several good matches outweigh one lucky one, and a subject gains nothing
    by merely having more ears enrolled. With one ear, it is that ear's score.
    """
    return soft_best_per_subject(alike, labels, _POOLING)


def pooled(cells: Array, weights: Array) -> Array:
    """Return the weighted sums of blocks of 2x2 cells, as one row."""
    blocks = (cells * weights.reshape(-1, 1)).reshape(GRID[1] // 2, 2, GRID[0] // 2, 2, -1)
    row: Array = blocks.sum(axis=(1, 3)).ravel()
    return row


def load_matcher(path: PathLike | None = None) -> PatchMatcher:
    """Read a matcher's file, or return the shipped one."""
    return _shipped() if path is None else read_model(path, "matcher", PatchMatcher.from_arrays)


@cache
def _shipped() -> PatchMatcher:
    return load_matcher(shipped("resources") / "models" / "matcher.npz")


def _shares(weights: Array) -> Array:
    return weights / np.float32(255)


def _raw_scores(probe: Template, patches: Array, weights: Array) -> Array:
    if probe.patches.shape != patches.shape[1:]:
        raise EarLabError("a template was made by another matcher")
    # A copy, since Numba would compile again for the read-only arrays of a stored template.
    return patch_scores(probe.patches.copy(), _shares(probe.weights), patches, weights)
