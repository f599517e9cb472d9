"""Comparisons whose truth is known, from labelled images, to fit and validate a calibration."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError
from earlab.core.imaging.load import load_image
from earlab.core.likelihood.evidence import EvidenceEar
from earlab.core.likelihood.normalisation import Normaliser, ScoreTable, cohort_table
from earlab.core.likelihood.observation import EarObservation, observe_ear
from earlab.core.likelihood.poorer_copies import poorer_copy
from earlab.core.likelihood.sets import (
    misfits,
    set_conditions,
    set_scores,
    shares_of,
    sound_members,
)
from earlab.core.locate import Locator
from earlab.core.locate.selection import select_ear
from earlab.core.match import WorkspaceMatcher
from earlab.core.names import name_key
from earlab.core.progress import Progress, Step, silent
from earlab.core.sample import Sample

SET_SIZES = ((1, 2), (1, 3), (1, 5), (1, 10), (2, 2), (2, 5), (5, 10))
"""The numbers of questioned and reference images that are tried, besides one against one."""

_HALVES_FROM = 50  # People. With fewer, three quarters stand in for the population.
_POPULATION_EARS = 160
_BLOCK_EARS = 240  # All pairs are scored within a block of people, so time grows linearly.
_EARS_EACH = 24
_DRAWS = 12  # Of each size of set, for each person.
_KEPT = 4000  # Of each kind of comparison, for each block and size of set.


class CalibrationSample(NamedTuple):
    """One image's ear as it is and, for some, as a poorer camera would have recorded it."""

    subject: str
    source: str
    occasion: str
    digest: bytes
    versions: list[EarObservation]


@dataclass(frozen=True, slots=True)
class CalibrationTrials:
    """Comparisons, one to a row.

    Attributes
    ----------
    scores : ndarray
    conditions : ndarray, [trial, condition]
    first, second : ndarray
        The numbers of the questioned and the reference person.
    source : ndarray
        The name of the source of their images.
    images : ndarray, [trial, 2]
        How many images each side had.
    degraded : ndarray
        Whether a questioned image was made poorer on purpose.
    usable : ndarray
        Whether both sides had an ear that can support a ratio, and the population fitted.
    """

    scores: Array
    conditions: Array
    first: Array
    second: Array
    source: Array
    images: Array
    degraded: Array
    usable: Array

    @property
    def genuine(self) -> Array:
        """Whether each is of one person."""
        same: Array = self.first == self.second
        return same

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: Array) -> Self:
        return type(self)(*(getattr(self, item.name)[chosen] for item in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Return the rows of all the parts."""
        return cls(
            *(np.concatenate([getattr(x, item.name) for x in parts]) for item in fields(cls))
        )


class TrialSets(NamedTuple):
    """The same comparisons, scored with a population and with only the matcher's cohort."""

    with_population: CalibrationTrials
    with_cohort: CalibrationTrials


def prepare_sample(
    sample: Sample, matcher: WorkspaceMatcher, locator: Locator
) -> CalibrationSample:
    """Describe a sample's ear. Some get a poorer copy too."""
    if sample.subject is None:
        raise EarLabError("it has no subject")
    image = load_image(sample.image)
    selection = select_ear(sample, image, locator)
    if not (ear := selection.ear):
        raise EarLabError(selection.problem)
    versions = [observe_ear(matcher, EvidenceEar(image, ear))]
    digest = hashlib.sha256(image[::3].tobytes() + str(ear.side).encode()).digest()
    rng = np.random.default_rng(list(digest))
    if copy := poorer_copy(EvidenceEar(image, ear), versions[0].size_px, locator, rng):
        versions.append(observe_ear(matcher, copy))
    occasion = sample.attributes.get("occasion", "").strip() or digest.hex()
    source = sample.attributes.get("source", "").strip()
    return CalibrationSample(name_key(sample.subject), source, occasion, digest, versions)


def make_trials(
    samples: Sequence[CalibrationSample], matcher: WorkspaceMatcher, progress: Progress = silent
) -> TrialSets:
    """Compare people with themselves on other occasions, and with strangers.

    Comparisons stay within a source, or its camera and not the ear would tell people apart. Each
    fold of a source's people is compared with the other folds as its reference population.
    """
    _, people = np.unique([sample.subject for sample in samples], return_inverse=True)
    sources = np.array([sample.source for sample in samples])
    parts: list[list[CalibrationTrials]] = [[], []]
    done = 0
    for source in np.unique(sources):
        rng, among = np.random.default_rng(0), sources == source
        everyone = np.unique(people[among])
        folds = 2 if len(everyone) >= _HALVES_FROM else 4
        if len(everyone) < 2 * folds:
            continue
        for fold in range(folds):
            tested = everyone[fold::folds]
            others = rng.permutation(np.flatnonzero(among & ~np.isin(people, tested)))
            others = others[:_POPULATION_EARS]
            ears = [samples[row].versions[0] for row in others]
            appearances = np.array([ear.appearance for ear in ears])
            normaliser = Normaliser(
                matcher, [x.template for x in ears], people[others], appearances
            )
            rows = [np.flatnonzero(among & (people == x))[:_EARS_EACH] for x in tested]
            count = sum(len(samples[row].versions) for own in rows for row in own)
            blocks = min(-(-count // _BLOCK_EARS), len(tested) // 2)
            for start in range(blocks):
                chosen = np.concatenate(rows[start::blocks])
                block = _Block([samples[row] for row in chosen], people[chosen])
                tables = normaliser.table(block.ears), cohort_table(matcher, block.ears)
                for part, table in zip(parts, tables, strict=True):
                    part += block.trials(table, str(source), np.random.default_rng(done))
                done += len(chosen)
                progress(Step("Scoring comparisons", done, len(samples)))
    if not done:
        raise EarLabError("no source has the ears of enough people to compare")
    return TrialSets(*map(CalibrationTrials.joined, parts))


class _Block:
    """Some people's ears, which are all scored against each other."""

    def __init__(self, samples: Sequence[CalibrationSample], people: Array) -> None:
        counts = [len(sample.versions) for sample in samples]
        self.ears = [ear for sample in samples for ear in sample.versions]
        self._people = people.repeat(counts)
        self._degraded = np.concatenate([np.arange(count) > 0 for count in counts])
        self._sound = np.array([not ear.problem for ear in self.ears])
        occasions = np.array([sample.occasion for sample in samples]).repeat(counts)
        self._same_occasion = np.equal.outer(occasions, occasions) & np.equal.outer(
            self._people, self._people
        )

    def trials(
        self, table: ScoreTable, source: str, rng: np.random.Generator
    ) -> list[CalibrationTrials]:
        """Return comparisons of single ears, and of sets of each size that the people allow."""
        singles = np.eye(len(self.ears), dtype=bool)
        sides = [(singles, singles[~self._degraded])]
        sides += [self._draw(sizes, rng) for sizes in SET_SIZES]
        return [self._compare(table, *each, source, rng) for each in sides if len(each[0])]

    def _draw(self, sizes: tuple[int, int], rng: np.random.Generator) -> tuple[Array, Array]:
        """Return the members ``[set, ear]`` of questioned sets and of reference sets."""
        questioned, reference, places = [], [], np.arange(len(self.ears))
        has_copy = np.append(self._degraded[1:], False)
        for person in np.unique(self._people):
            own = np.flatnonzero((self._people == person) & ~self._degraded)
            for draw in range(min(_DRAWS, len(own))):
                first, rest = np.split(rng.permutation(own), [sizes[0]])
                second = rest[~self._same_occasion[first][:, rest].any(axis=0)][: sizes[1]]
                if len(second) == sizes[1]:
                    if draw % 3 == 2:
                        first = first + has_copy[first]
                    questioned.append(np.isin(places, first))
                    reference.append(np.isin(places, second))
        return np.array(questioned), np.array(reference)

    def _compare(
        self, table: ScoreTable, first: Array, second: Array, source: str, rng: np.random.Generator
    ) -> CalibrationTrials:
        usable = [(members & self._sound).any(axis=1) for members in (first, second)]
        questioned, reference = (shares_of(table, sound_members(table, x)) for x in (first, second))
        people = [self._people[members.argmax(axis=1)] for members in (first, second)]
        genuine = np.equal.outer(*people)
        separate = first.astype(float) @ self._same_occasion @ second.T == 0
        kept = [
            rng.permutation(np.argwhere(kind))[:_KEPT] for kind in (genuine & separate, ~genuine)
        ]
        rows, columns = np.concatenate(kept).T
        fits = ~misfits(table, questioned, reference)[rows, columns]
        return CalibrationTrials(
            set_scores(table, questioned, reference)[rows, columns],
            set_conditions(table, questioned, reference)[rows, columns],
            people[0][rows],
            people[1][columns],
            np.full(len(rows), source),
            np.column_stack([first.sum(axis=1)[rows], second.sum(axis=1)[columns]]),
            (first & self._degraded).any(axis=1)[rows],
            usable[0][rows] & usable[1][columns] & fits,
        )
