"""The papers' methods by name: a descriptor, a hyphen and a classifier, as in ``bsif-svm``."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earlab.core.arrays import Array, Image, unit
from earlab.core.describe.recipe import Recipe, parse_recipe
from earlab.core.describe.registry import DESCRIPTORS
from earlab.core.geometry import Ellipse
from earlab.core.match.fusion import Scores
from earlab.core.match.papers.classifiers import CLASSIFIERS, Classifier, check_gallery
from earlab.core.match.protocol import Explanation, Ranker
from earlab.core.match.template import Template
from earlab.core.match.vectors import VectorMatcher
from earlab.core.normalize import normalize
from earlab.core.progress import Progress, silent

NAMES = tuple(f"{first}-{second}" for first in DESCRIPTORS for second in CLASSIFIERS)
USAGE = (
    f"a descriptor ({', '.join(DESCRIPTORS)}), a hyphen and a classifier "
    f"({', '.join(CLASSIFIERS)}), as in bsif-svm"
)

MARGIN = 1.2
"""The papers' ellipse encloses the ear. Ours has the ear's moments, and cuts through its rim."""


@dataclass(frozen=True)
class DescriptorMatcher(VectorMatcher):
    """A recipe for vectors, and the kind of classifier that ranks subjects by them."""

    name: str
    recipe: Recipe
    classifier: str

    @property
    def key(self) -> str:
        """The tag for stored features: methods with the same key share them."""
        return f"{self.recipe.key} {MARGIN}"

    @property
    def id(self) -> str:
        """The settings of the features, and the classifier."""
        return f"{self.key} {self.classifier}"

    @property
    def learns_from_gallery(self) -> bool:
        """Whether `enrol` fits a classifier, as it does for all but nearest neighbour."""
        return self.classifier != "nn"

    def features(self, image: Image, ear: Ellipse | None) -> Array:
        """Return the float32 vector of an ear or, with None, of an image that is one already.

        Nothing is mirrored, as in the papers. Histograms are square-rooted, which makes their
        cosine the Hellinger kernel.
        """
        region = image if ear is None else normalize(image, ear, margin=MARGIN)
        return np.sqrt(self.recipe.vector(region))

    def check(self, subjects: Sequence[str]) -> None:
        """Refuse, before any work, a gallery that `fit` would, given each image's subject."""
        check_gallery(self.classifier, subjects)

    def fit(
        self, features: Array, subjects: Sequence[str], progress: Progress = silent
    ) -> Classifier:
        """Learn from a gallery's features ``[image, value]`` and each image's subject."""
        return Classifier(self.classifier, features, subjects, progress)

    def enrol(
        self, references: Sequence[Template], subjects: Sequence[str], progress: Progress = silent
    ) -> Ranker:
        """Fit the classifier to a gallery's templates and each one's subject."""
        return _FittedRanker(self.fit(self.stack(references), subjects, progress))

    def explain(self, probe: Template, reference: Template) -> Explanation:
        """Compare each window's histogram, or each of HOG's blocks, with the one in its place."""
        corners = 2 * MARGIN * (_windows(self.recipe) / np.tile(self.recipe.size, 2) - 0.5)
        centres = (corners[..., :2] + corners[..., 2:]) / 2
        width, height = corners[0, 0, 2:] - corners[0, 0, :2]
        first, second = unit(self.stack([probe, reference]).reshape(2, *centres.shape[:2], -1))
        distances = (1 - (first * second).sum(axis=-1)).clip(0)
        # Two histograms always overlap somewhat, so agreement is measured from the overlap of
        # windows in unrelated places. With one window, there are none.
        chance = 1.0
        if distances.size > 1:
            crossed = np.einsum("abf,cdf->", first, second) - (1 - distances).sum()
            chance = max(1 - crossed / (distances.size * (distances.size - 1)), 1e-6)
        agreement = (1 - distances / chance).clip(0, 1)
        return Explanation(centres, centres, (width, height), distances, agreement)


@dataclass(frozen=True, slots=True)
class _FittedRanker:
    classifier: Classifier

    def scores(self, probes: Sequence[Template], alike: Array | None = None) -> Scores:
        return self.classifier.scores(np.array([probe.vector for probe in probes]))


def _windows(recipe: Recipe) -> Array:
    """Return ``[row, col, (left, top, right, bottom)]`` in pixels of the recipe's size."""
    counts = np.array(recipe.windows(np.zeros(recipe.size[::-1], np.uint8)).shape[1::-1])
    inner = np.array(recipe.size) - 2 * recipe.border
    if recipe.window:
        window, step = np.array(recipe.window), np.array(recipe.step or recipe.window)
    else:  # The descriptor's own blocks, which overlap by half, or one window for the whole region.
        step = inner / (counts + 1)
        window = 2 * step
    corners = recipe.border + step * np.stack(np.meshgrid(*map(np.arange, counts)), axis=2)
    return np.concatenate([corners, corners + window], axis=2)


def from_name(name: str) -> DescriptorMatcher | None:
    """Read a name such as ``hog-lda`` or, with the descriptor's settings, ``lbp:8,2-svm``.

    The SVMs take the layout of the paper that uses them, LDA and kernel PCA that of the other, and
    nearest neighbour the descriptor's own. A name that ends in no classifier gives None.
    """
    descriptor, _, classifier = name.strip().rpartition("-")
    classifier = classifier.lower()
    if not descriptor or classifier not in CLASSIFIERS:
        return None
    if classifier == "nn":
        return DescriptorMatcher(name, parse_recipe(descriptor), classifier)
    if classifier in ("svm", "rbf"):
        return DescriptorMatcher(name, parse_recipe(descriptor, "strip"), classifier)
    return DescriptorMatcher(name, parse_recipe(descriptor, "square"), classifier)
