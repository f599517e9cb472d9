"""Methods that ran elsewhere, and whose features or scores are given."""

from abc import abstractmethod
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from earlab.core.arrays import Array, Image, unit
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear
from earlab.core.match import Template, VectorMatcher
from earlab.core.progress import Progress, silent
from earlab.core.sample import Sample


class Precomputed(VectorMatcher):
    """A matcher that looks samples up, and reads no image."""

    def __init__(self, name: str, samples: Sequence[Sample]) -> None:
        self._name, self._samples = name, samples
        self._places: Mapping[Hashable, int] = {
            _identity(sample): place for place, sample in enumerate(samples)
        }

    @property
    def id(self) -> str:
        return self._name

    def features(self, image: Image, ear: Ear | None) -> Array:
        raise EarLabError(f"{self.id} holds results for listed images, and cannot describe others")

    def look_up(self, sample: Sample) -> Template | None:
        """Return a sample's template, or None if the method gave nothing for it."""
        place = self._places.get(_identity(sample))
        return None if place is None else self._template_at(place)

    @abstractmethod
    def _template_at(self, place: int) -> Template | None: ...


class FeatureTable(Precomputed):
    """A feature vector for each sample. They are compared by their cosine.

    Parameters
    ----------
    samples : sequence of Sample
    vectors : array, [sample, value]
        A row that is all zero, or holds NaN, says that the method failed on that sample.
    name : str
        What to call the method in results.
    """

    def __init__(self, samples: Sequence[Sample], vectors: Array, name: str = "features") -> None:
        super().__init__(name, samples)
        self._vectors = np.asarray(vectors, np.float32)
        if self._vectors.ndim != 2 or len(self._vectors) != len(samples):
            raise EarLabError(
                f"the features have the shape {self._vectors.shape}, and not a row for each of "
                f"the {len(samples):,} samples"
            )

    def _template_at(self, place: int) -> Template | None:
        vector = self._vectors[place]
        return Template(unit(vector)) if np.isfinite(vector).all() and vector.any() else None


class ScoreMatrix(Precomputed):
    """A score for pairs of samples. A higher score is more alike.

    Parameters
    ----------
    samples : sequence of Sample
    scores : array, [probe, reference]
        NaN where a pair has none; the reverse pair's is then used. A sample with no score at all
        is one on which the method failed.
    name : str
        What to call the method in results.
    """

    def __init__(self, samples: Sequence[Sample], scores: Array, name: str = "scores") -> None:
        super().__init__(name, samples)
        given = np.asarray(scores, np.float64)
        if given.shape != (len(samples), len(samples)):
            raise EarLabError(
                f"the scores have the shape {given.shape}, and not a row and a column for each of "
                f"the {len(samples):,} samples"
            )
        self._scores = np.where(np.isfinite(given), given, given.T)
        self._scored: Array = np.asarray(np.isfinite(self._scores).any(axis=1))
        if not self._scored.any():
            raise EarLabError("there is no score at all")

    def score_matrix(
        self,
        probes: Sequence[Template],
        references: Sequence[Template],
        progress: Progress = silent,
    ) -> Array:
        """Return the given scores, as ``[probe, reference]``."""
        rows = np.array([probe.vector[0] for probe in probes], int)
        cols = np.array([reference.vector[0] for reference in references], int)
        scores: Array = self._scores[np.ix_(rows, cols)]
        missing = ~np.isfinite(scores) & (rows[:, None] != cols)
        if missing.any():
            row, col = np.argwhere(missing)[0]
            first, second = self._samples[rows[row]].image, self._samples[cols[col]].image
            raise EarLabError(f"{self.id} has no score for {first} against {second}")
        return scores

    def _template_at(self, place: int) -> Template | None:
        return Template(np.array([place])) if self._scored[place] else None


def _identity(sample: Sample) -> Hashable:
    return sample.image, sample.side, sample.ellipse, sample.hint
