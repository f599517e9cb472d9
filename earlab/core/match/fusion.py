"""From scores for single ears to one score for each subject."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from earlab.core.arrays import Array


class Scores(NamedTuple):
    """Two arrays ``[probe, subject]``: scores, and the gallery row of the most alike image."""

    values: Array
    rows: Array


Fusion = Callable[[Array, Array], Scores]
"""Takes scores ``[probe, ear]``, and each ear's subject as a number from 0."""


def best_per_subject(alike: Array, labels: Array) -> Scores:
    """Reduce ``[probe, ear]`` scores to each subject's best. `labels` numbers subjects from 0."""
    order = np.argsort(labels, kind="stable")
    starts = np.searchsorted(labels[order], np.arange(labels.max() + 1))
    grouped = alike[:, order]
    best = np.maximum.reduceat(grouped, starts, axis=1)
    rows = np.where(grouped == best[:, labels[order]], order, len(order))
    return Scores(best.astype(float), np.minimum.reduceat(rows, starts, axis=1))


def soft_best_per_subject(alike: Array, labels: Array, temperature: float) -> Scores:
    """Reduce ``[probe, ear]`` scores to a soft maximum for each subject.

    Several good matches outweigh one lucky one, and a subject gains nothing by merely having more
    ears enrolled. With one ear, the result is that ear's score.

    Parameters
    ----------
    alike : array, [probe, ear]
    labels : int array, [ear]
        Each ear's subject, numbered from 0.
    temperature : float
        Ears that score within about this much of the subject's best count nearly as much.

    Examples
    --------
    >>> alike, labels = np.array([[4.0, 4, 5, 0]]), np.array([0, 0, 1, 1])
    >>> soft_best_per_subject(alike, labels, 2).values.round(1)
    array([[4. , 3.8]])
    """
    best, rows = best_per_subject(alike, labels)
    sums = np.zeros(best.shape[::-1])
    np.add.at(sums, labels, np.exp((alike - best[:, labels]) / temperature).T)
    return Scores(best + temperature * np.log(sums.T / np.bincount(labels)), rows)
