"""Pairs of views of one ear, for teaching the matcher what stays the same."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import cv2
import numpy as np

from earlab.core.arrays import Array
from earlab.core.geometry import SIDES
from earlab.training.degrade import any_of
from earlab.training.matcher.design import REGION
from earlab.training.matcher.views import (
    AS_FRAMED,
    WHOLE_EAR,
    Cutout,
    SharedWarp,
    photograph,
    redraw,
    strip_framing,
)

REAL, RENDERED = 19, 13  # People in a batch.


@dataclass(frozen=True, slots=True)
class TrainingSubject:
    """Someone's ears, seen from the side and, less clearly, from the front."""

    views: list[Cutout] = field(default_factory=list)
    frontal: list[Cutout] = field(default_factory=list)

    def two_views(self, rng: np.random.Generator) -> tuple[Cutout, Cutout]:
        """Return two photos, most often of one ear and from the side."""
        views, side = self.views, any_of(self.views, rng).side
        if rng.random() < 0.7:
            views = [view for view in views if view.side == side]
        if rng.random() < 0.07 and self.frontal:
            frontal = [view for view in self.frontal if view.side == side] or self.frontal
            views = [any_of(views, rng), any_of(frontal, rng)]
        first, second = rng.choice(len(views), 2, replace=len(views) < 2).tolist()
        return views[first], views[second]

    def turns(self, rng: np.random.Generator) -> list[Array]:
        """Return, for each ear that was seen from several sides, the inputs of all its views."""
        shape = SharedWarp.random(rng, 0.03, WHOLE_EAR)
        ears = ([view for view in self.views if view.side == side] for side in SIDES)
        return [np.array([_sharp(x, shape) for x in views]) for views in ears if len(views) > 1]


@dataclass(frozen=True, slots=True)
class PairSampler:
    """Those whom the matcher learns from."""

    real: Sequence[TrainingSubject]
    rendered: Sequence[TrainingSubject]

    def batch(self, size: tuple[int, int], poor: float, rng: np.random.Generator) -> tuple[Array]:
        """Return a first view of each of some people, and then a second view of each.

        About the share `poor` of the second views are small. Now and then all are strips.
        """
        framing = WHOLE_EAR
        if rng.random() < 0.16:
            framing, poor = strip_framing(rng), 0.1
        pairs = []
        for group, count in ((self.real, REAL), (self.rendered, RENDERED)):
            for number in rng.permutation(len(group))[:count]:
                shape, ears = SharedWarp.random(rng, 0.07, framing), group[number].two_views(rng)
                pairs.append(
                    [
                        self._view(ear, shape, rng.random() < share, size, rng)
                        for ear, share in zip(ears, (0.1, poor), strict=True)
                    ]
                )
        return (np.concatenate(np.swapaxes(pairs, 0, 1))[:, None],)

    def strip(self, rng: np.random.Generator) -> Array:
        """Return a network's input for a sharp strip of a new ear."""
        ear = any_of(any_of(self.real, rng).views, rng)
        return _sharp(ear, SharedWarp.random(rng, 0.05, strip_framing(rng)))

    def stranger(self, rng: np.random.Generator) -> Array:
        """Return a network's input for a new ear, in any view, framing and quality."""
        person = any_of(self.rendered if rng.random() < 0.2 else self.real, rng)
        ear = any_of((rng.random() < 0.12 and person.frontal) or person.views, rng)
        strip, quality = rng.random() < 0.15, rng.random()
        shape = SharedWarp.random(rng, 0.05, strip_framing(rng) if strip else WHOLE_EAR)
        if quality < 0.6:
            return self._view(ear, shape, quality < 0.2 and not strip, REGION.size, rng)
        return _sharp(ear, shape)

    def _view(
        self,
        ear: Cutout,
        shape: SharedWarp,
        poor: bool,
        size: tuple[int, int],
        rng: np.random.Generator,
    ) -> Array:
        """Return a network's input for a new photo of an ear."""
        if rng.random() < 0.5:
            ear = ear.among(any_of(any_of(self.real, rng).views, rng), rng)
        visible = vignette(size).copy()
        if shape.is_strip or rng.random() < 0.03:  # As when the whole image is the ear.
            visible.fill(1)
        if rng.random() < 0.04:  # As when a part is painted over.
            centre = (rng.random(2) * size).astype(int).tolist()
            cv2.circle(visible, centre, int(size[0] * rng.uniform(0.1, 0.35)), (0,), -1)
        return REGION.network_input(photograph(ear, shape, poor, size, rng), visible)


@dataclass(frozen=True, slots=True)
class LabSampler:
    """A lab's own people. Their photos differ already, so fewer of them are made poor.

    Parameters
    ----------
    people : sequence of TrainingSubject
    partners : sequence of int arrays, [view, partner]
        For each person, the views that each view may be paired with.
    whole : bool
        The images are normalised ears, and are not faded at their edges.
    """

    people: Sequence[TrainingSubject]
    partners: Sequence[Array]
    whole: bool

    def batch(self, size: tuple[int, int], rng: np.random.Generator) -> tuple[Array]:
        """Return a first view of each of some people, and then a second view of each."""
        visible = np.ones(size[::-1], np.float32) if self.whole else vignette(size)
        pairs = []
        for number in rng.permutation(len(self.people))[: REAL + RENDERED]:
            shape = SharedWarp.random(rng, 0.06, AS_FRAMED if self.whole else WHOLE_EAR)
            views = self.people[number].views
            first = rng.integers(len(views))
            ears = views[first], views[rng.choice(self.partners[number][first])]
            photos = [
                photograph(ear, shape, rng.random() < 0.15, size, rng)
                if rng.random() < 0.5
                else redraw(ear, shape, size)
                for ear in ears
            ]
            pairs.append([REGION.network_input(photo, visible) for photo in photos])
        return (np.concatenate(np.swapaxes(pairs, 0, 1))[:, None],)


def _sharp(ear: Cutout, shape: SharedWarp) -> Array:
    """Return a network's input for an ear in a new shape, as sharp as it was photographed."""
    visible = np.ones_like(REGION.vignette) if shape.is_strip else REGION.vignette
    return REGION.network_input(redraw(ear, shape, REGION.size), visible)


@cache
def vignette(size: tuple[int, int]) -> Array:
    """Return the region's vignette at another size."""
    return cv2.resize(REGION.vignette, size, interpolation=cv2.INTER_AREA)
