"""Normalising scores against a reference population, so that strangers score alike everywhere.

What the population's ears have in common is taken out of every template. A pair's score is then
the mean of its two z-scores, one from each ear's scores against the population (S-norm).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError
from earlab.core.likelihood.observation import EarObservation
from earlab.core.likelihood.population import Population, PopulationEar
from earlab.core.match import Template, WorkspaceMatcher
from earlab.core.parallel import in_threads
from earlab.core.progress import Progress, Step, silent
from earlab.core.quality import appearance

_SAMPLE = 48  # Of each half's ears, to learn how the population's own ears score.
_REMEMBERED = 3  # Sets of parties.
_TOP_FIFTH = 1.4  # The mean of a normal distribution's top fifth, in standard deviations.


@dataclass(frozen=True, slots=True, eq=False)
class ScoreTable:
    """The scores of some ears against each other, and against a population.

    Attributes
    ----------
    ears : sequence of EarObservation
    pairs : ndarray, [ear, ear]
    strangers : ndarray, [ear, population ear], optional
        On the same scale. None where the matcher's own cohort stood in for a population.
    people : ndarray, optional
        The person in each column of `strangers`.
    deviations : ndarray, [ear, measure], optional
        How unlike the population's pictures each one is, in standard deviations.
    """

    ears: Sequence[EarObservation]
    pairs: Array
    strangers: Array | None = None
    people: Array | None = None
    deviations: Array | None = None


def cohort_table(matcher: WorkspaceMatcher, ears: Sequence[EarObservation]) -> ScoreTable:
    """Return the matcher's own scores."""
    templates = [ear.template for ear in ears]
    return ScoreTable(ears, matcher.score_matrix(templates, templates))


class Normaliser:
    """A population as one matcher sees it.

    Its people are split in two halves, and the two ears of any pair lose the means of different
    halves. With one mean, the error in that mean would be common to both ears, and the strangers
    of a small population would look alike.

    Parameters
    ----------
    matcher : WorkspaceMatcher
    templates : sequence of Template
    people : ndarray
        The number of each template's person.
    appearances : ndarray, [ear, measure]
    """

    def __init__(
        self,
        matcher: WorkspaceMatcher,
        templates: Sequence[Template],
        people: Array,
        appearances: Array,
    ) -> None:
        self._matcher = matcher
        in_second = np.unique(people, return_inverse=True)[1] % 2 == 1
        halves = [list(compress(templates, chosen)) for chosen in (~in_second, in_second)]
        self._people = np.concatenate([people[~in_second], people[in_second]])
        self._means = [matcher.mean_features(half) for half in halves]
        self._halves = [self._centred(half, which) for which, half in enumerate(halves)]

        first, second = (half[:: -(-len(half) // _SAMPLE)] for half in self._halves)
        own = matcher.score_matrix(first, second)
        means = np.concatenate([own.mean(axis=1), own.mean(axis=0)])
        spreads = np.concatenate([own.std(axis=1, ddof=1), own.std(axis=0, ddof=1)])
        self._least_mean = np.median(means)
        self._least_spread = max(float(np.median(spreads)), 1e-9)
        affinities = means + _TOP_FIFTH * spreads
        self._usual = np.append(appearances.mean(axis=0), affinities.mean())
        self._variation = np.append(
            np.hypot(appearances.std(axis=0), 1), max(affinities.std(), 1e-9)
        )

    def table(self, ears: Sequence[EarObservation]) -> ScoreTable:
        """Return the ears' normalised scores."""
        matcher, templates = self._matcher, [ear.template for ear in ears]
        first, second = self._centred(templates, 0), self._centred(templates, 1)
        raw = matcher.score_matrix(first, second)
        strangers = np.hstack(
            [
                matcher.score_matrix(second, self._halves[0]),
                matcher.score_matrix(first, self._halves[1]),
            ]
        )
        mean, spread = strangers.mean(axis=1), strangers.std(axis=1, ddof=1)
        # An ear that fits the population scores well against some of it.
        measures = np.column_stack([[ear.appearance for ear in ears], mean + _TOP_FIFTH * spread])
        deviations = (measures - self._usual) / self._variation
        deviations[:, -1] = deviations[:, -1].clip(max=0)

        # An outsider scores low and evenly against everybody, which must not raise its z-scores.
        mean = np.maximum(mean, self._least_mean)[:, None]
        spread = np.maximum(spread, self._least_spread)[:, None] * self._uncertainty()
        z_scores = ((raw + raw.T) / 2 - mean) / spread
        return ScoreTable(
            ears, (z_scores + z_scores.T) / 2, (strangers - mean) / spread, self._people, deviations
        )

    def _uncertainty(self) -> float:
        """Return the spread of a new draw, over that measured in this many (Student's t)."""
        count = len(self._people)
        return float(np.sqrt((1 + 1 / count) * (count - 1) / max(count - 3, 1)))

    def _centred(self, templates: Sequence[Template], half: int) -> list[Template]:
        return [self._matcher.centred(template, self._means[half]) for template in templates]


class DescribedPopulation:
    """A frozen population, with one matcher's templates of its ears.

    Attributes
    ----------
    frozen : Population
    templates : sequence of Template
    appearances : ndarray, [ear, measure]
    """

    def __init__(
        self,
        matcher: WorkspaceMatcher,
        frozen: Population,
        templates: Sequence[Template],
        appearances: Array,
    ) -> None:
        self._matcher, self.frozen = matcher, frozen
        self.templates, self.appearances = templates, appearances
        self._recent: dict[frozenset[int], Normaliser] = {}

    @classmethod
    def describe(
        cls, matcher: WorkspaceMatcher, frozen: Population, progress: Progress = silent
    ) -> Self:
        """Describe a population's pictures on all cores."""

        def measure(member: PopulationEar) -> tuple[Template, Array]:
            image, ear = member.image(), member.ear
            try:
                return matcher.template(image, ear), appearance(image, ear, member.height_px)
            except EarLabError as error:
                raise EarLabError(f"the population's ear of {member.subject}: {error}") from error

        templates, appearances = [], []
        for template, measures in in_threads(measure, frozen.ears):
            templates.append(template)
            appearances.append(measures)
            progress(Step("Describing the population", len(templates), len(frozen.ears)))
        return cls(matcher, frozen, templates, np.array(appearances, np.float32))

    def normaliser(self, left_out: frozenset[int]) -> Normaliser:
        """Return the population without the people at these places among its subjects."""
        if found := self._recent.get(left_out):
            return found
        places = {subject: place for place, subject in enumerate(self.frozen.subjects)}
        people = np.array([places[ear.subject] for ear in self.frozen.ears])
        kept = ~np.isin(people, list(left_out))
        templates = list(compress(self.templates, kept))
        made = Normaliser(self._matcher, templates, people[kept], self.appearances[kept])
        # Replaced in one step, since other threads may be reading it.
        self._recent = dict([*self._recent.items(), (left_out, made)][-_REMEMBERED:])
        return made
