"""The papers' methods by name: a descriptor, a hyphen and a classifier, as in ``bsif-svm``."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.describe.recipe import (
    DESCRIPTORS,
    Recipe,
    parse_descriptor,
    parse_recipe,
    square_recipe,
    strip_recipe,
)
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ellipse
from earlab.core.match.papers.classifiers import CLASSIFIERS, Classifier, check_gallery
from earlab.core.normalize import normalize
from earlab.core.progress import Progress, silent

DEFAULT = "default"
METHODS = (DEFAULT, *(f"{first}-{second}" for first in DESCRIPTORS for second in CLASSIFIERS))
"""The names to offer. `DEFAULT` is EarLab's own matcher; `parse_method` reads the others."""

MARGIN = 1.1
"""The papers' ellipse encloses the ear. Ours has the ear's moments, and cuts through its rim."""


@dataclass(frozen=True, slots=True)
class DescriptorMatcher:
    """A recipe for vectors, and the kind of classifier that ranks subjects by them."""

    name: str
    recipe: Recipe
    classifier: str

    @property
    def key(self) -> str:
        """The tag for stored features: methods with the same key share them."""
        return f"{self.recipe.key} {MARGIN}"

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


def parse_method(name: str) -> DescriptorMatcher:
    """Read a name such as ``hog-lda`` or, with the descriptor's settings, ``lbp:8,2-svm``.

    The SVMs take the layout of the paper that uses them, LDA and kernel PCA that of the other, and
    nearest neighbour the descriptor's own.
    """
    descriptor, _, classifier = name.strip().rpartition("-")
    classifier = classifier.lower()
    if not descriptor or classifier not in CLASSIFIERS:
        raise EarLabError(
            f"there is no method {name!r}: use {DEFAULT}, or a descriptor "
            f"({', '.join(DESCRIPTORS)}), a hyphen and a classifier ({', '.join(CLASSIFIERS)}), "
            "as in bsif-svm"
        )
    if classifier == "nn":
        return DescriptorMatcher(name, parse_recipe(descriptor), classifier)
    layout = strip_recipe if classifier in ("svm", "rbf") else square_recipe
    return DescriptorMatcher(name, layout(parse_descriptor(descriptor)), classifier)
