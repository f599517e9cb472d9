"""The descriptors as a scikit-learn transformer. Importing this imports scikit-learn."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from earlab.core.arrays import Array
from earlab.core.describe.base import Paper
from earlab.core.describe.recipe import parse_recipe
from earlab.core.parallel import in_threads


class DescriptorTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns normalised ears into feature vectors, as the first step of a pipeline.

    Parameters
    ----------
    descriptor : str
        A name as `describe` takes it, such as ``lpq`` or ``bsif:11,8``.
    layout : "square" or "strip", optional
        One paper's layout. By default the descriptor has its own paper's.

    Examples
    --------
    >>> import numpy as np
    >>> DescriptorTransformer("ulbp").fit_transform(np.zeros((2, 200, 120), np.uint8)).shape
    (2, 3776)
    """

    def __init__(self, descriptor: str = "lpq", layout: Paper | None = None) -> None:
        self.descriptor = descriptor
        self.layout = layout

    def fit(self, X: Iterable[Array], y: object = None) -> Self:
        """Check the settings. A descriptor learns nothing."""
        parse_recipe(self.descriptor, self.layout)
        return self

    def transform(self, X: Iterable[Array]) -> Array:
        """Return float32 ``[region, value]`` for grey or RGB regions of any sizes."""
        recipe = parse_recipe(self.descriptor, self.layout)
        return np.array(list(in_threads(recipe.vector, X)), np.float32)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags
