"""Matchers that make one vector of an ear and compare by cosine, such as a user's own function."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from earlab.core.arrays import Array, Image, unit
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear
from earlab.core.imaging.load import as_image
from earlab.core.match.fusion import Scores, best_per_subject
from earlab.core.match.protocol import Explanation, PairwiseRanker, Ranker
from earlab.core.match.template import Template
from earlab.core.normalize import normalize
from earlab.core.progress import Progress, silent

RegionFunction = Callable[[Image], ArrayLike]
"""A user's method: it takes a normalised ear, and returns a vector."""


class VectorMatcher(ABC):
    """A `Matcher` that needs only an `id` and `features`. A subject's best ear gives its score."""

    @property
    @abstractmethod
    def id(self) -> str:
        """Names all that decides a score."""

    @property
    def learns_from_gallery(self) -> bool:
        """Whether `enrol` fits a classifier."""
        return False

    @abstractmethod
    def features(self, image: Image, ear: Ear | None) -> ArrayLike:
        """Return the vector of an ear or, with None, of an image that is one already."""

    def template(self, image: Array, ear: Ear | None, covered: Image | None = None) -> Template:
        """Describe an ear, or with None the whole image."""
        if covered is not None and covered.any():
            raise EarLabError("only the default method can leave out covered parts")
        features = self.features(as_image(image), ear)
        try:
            vector = np.asarray(features, np.float64).ravel()
        except (TypeError, ValueError) as error:
            raise EarLabError(f"the method {self.id} did not give an array of numbers") from error
        if not vector.size or not np.isfinite(vector).all():
            raise EarLabError(f"the method {self.id} gave no vector of finite numbers")
        return Template(unit(vector).astype(np.float32))

    def score_matrix(
        self,
        probes: Sequence[Template],
        references: Sequence[Template],
        progress: Progress = silent,
    ) -> Array:
        """Return each pair's cosine, as ``[probe, reference]``."""
        if not (probes and references):
            return np.empty((len(probes), len(references)))
        vectors = self.stack([*probes, *references])
        cosines: Array = vectors[: len(probes)] @ vectors[len(probes) :].T
        return cosines

    def scores(self, probe: Template, references: Sequence[Template]) -> Array:
        """Return one probe's cosine with each reference."""
        row: Array = self.score_matrix([probe], references)[0]
        return row

    def fuse(self, alike: Array, labels: Array) -> Scores:
        """Reduce ``[probe, ear]`` scores to each subject's best."""
        return best_per_subject(alike, labels)

    def check(self, subjects: Sequence[str]) -> None:  # noqa: B027
        """Accept any gallery."""

    def enrol(
        self, references: Sequence[Template], subjects: Sequence[str], progress: Progress = silent
    ) -> Ranker:
        """Prepare to rank subjects, given a gallery's templates and each one's subject."""
        return PairwiseRanker(self, references, subjects)

    def explain(self, probe: Template, reference: Template) -> Explanation | None:
        """Return None, since a vector's values have no places on the ear."""
        return None

    def stack(self, templates: Sequence[Template]) -> Array:
        """Return the templates' vectors as ``[template, value]``."""
        lengths = sorted({len(template.vector) for template in templates})
        if len(lengths) > 1:
            raise EarLabError(
                f"the method {self.id} gave vectors of {lengths[0]:,} and of {lengths[-1]:,} "
                "values. Regions differ in width, so resize them to one size first"
            )
        return np.array([template.vector for template in templates])


@dataclass(frozen=True)
class FunctionMatcher(VectorMatcher):
    """A Python function as a matcher.

    The function gets what `earlab.normalize` gives: an upright uint8 region, 200 pixels tall, in
    the photo's colours and not mirrored. Several threads may call it at once.

    Examples
    --------
    >>> matcher = FunctionMatcher(lambda region: region.mean(axis=1))
    >>> ramp = matcher.template(np.arange(200, dtype=np.uint8).reshape(20, 10), None)
    >>> matcher.scores(ramp, [ramp]).round(3)
    array([1.], dtype=float32)
    """

    function: RegionFunction

    @property
    def id(self) -> str:
        """The function's name."""
        return getattr(self.function, "__name__", type(self.function).__name__)

    def features(self, image: Image, ear: Ear | None) -> ArrayLike:
        """Return the function's vector for an ear or, with None, for the whole image."""
        return self.function(image if ear is None else normalize(image, ear))
