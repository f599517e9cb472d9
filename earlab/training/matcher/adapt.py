"""Fitting a matcher's nuisance patterns to a lab's own cameras and people, without PyTorch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from earlab.core.arrays import Array
from earlab.core.match.patch.encoder import NetworkView
from earlab.core.match.patch.matcher import PatchMatcher
from earlab.core.match.patch.nuisance import energy, within_class_components
from earlab.core.parallel import in_threads
from earlab.core.progress import Progress, Step

CHANGES = 32  # The most patterns that are learnt. The middle one is taken out by half.


def adapt_patterns(
    matcher: PatchMatcher, views: Sequence[NetworkView], subjects: Sequence[str], progress: Progress
) -> PatchMatcher:
    """Add to a matcher's nuisance patterns what these ears share, and how one person's differ."""
    encoder, described = matcher.encoder, []
    for cells in in_threads(encoder.cells, views):
        described.append(cells)
        progress(Step("Describing ears", len(described), len(views)))
    grids, weights = np.array(described), np.mean([view.weights for view in views], axis=0)
    names, people = np.unique(subjects, return_inverse=True)
    groups = [grids[people == person] for person in range(len(names))]
    nuisance, count = encoder.nuisance, min(CHANGES, len(views) - len(names))
    # Features that no pattern touches are a new network's, and get patterns of their own.
    touched = nuisance.patterns.any(axis=(0, 1))
    for block in (touched, ~touched):
        if block.any():
            own = [group[..., block] for group in groups]
            changes = np.zeros((count, *grids.shape[1:]), np.float32)
            changes[..., block] = within_class_components(own, weights, count)
            nuisance = nuisance.extended(grids.mean(axis=0, keepdims=True) * block)
            nuisance = nuisance.extended(changes, ridge=energy(changes[count // 2], weights))
    vectors = [
        matcher.vector(nuisance.remove(cells, view.weights), view.weights)
        for cells, view in zip(grids, views, strict=True)
    ]
    whitening = within_whitening(np.array(vectors), people.tolist(), 0.5 + 200 / len(views))
    region = encoder.settings.region
    cohort = nuisance.remove_all(matcher.cohort, region.cell_weights(region.vignette))
    adapted = replace(
        matcher,
        encoder=replace(encoder, nuisance=nuisance),
        projection=matcher.projection @ whitening,
        cohort=cohort.round().clip(-127, 127),
    )
    return PatchMatcher.from_arrays(adapted.arrays())


def within_whitening(features: Array, people: Sequence[object], shrinkage: float) -> Array:
    """Return the matrix that evens out how ``[image, feature]`` varies within a person.

    `shrinkage` adds that many times the mean variance in all directions; more of it changes less.
    """
    _, person, counts = np.unique(np.array(people), return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), features.shape[1]))
    np.add.at(sums, person, features)
    deviations = features - (sums / counts[:, None])[person]
    variances, axes = np.linalg.eigh(deviations.T @ deviations)
    gains = (variances / (variances.mean() + 1e-12) + shrinkage) ** -0.5
    matrix: Array = (axes * gains / gains.mean()) @ axes.T
    return matrix
