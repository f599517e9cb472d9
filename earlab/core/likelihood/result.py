"""The result of a comparison, which holds all that its sentences and its plots need."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from earlab.core.arrays import Array
from earlab.core.geometry import Ear
from earlab.core.likelihood.banded import read_band
from earlab.core.likelihood.curve import Curve, Validation
from earlab.core.likelihood.ratios import LogisticCalibration, as_fraction, in_words
from earlab.core.locate import is_doubtful

Role = Literal["questioned", "reference"]


@dataclass(frozen=True, slots=True)
class EarUsed:
    """One ear of a comparison, as it was measured.

    Attributes
    ----------
    role : "questioned" or "reference"
    name : str
        Its picture.
    ear : Ear or None
        None if no ear could be chosen in the picture.
    size_px : float
        Its height in recorded pixels, less what blur has taken.
    visible : float
        The share of it that shows.
    share : float
        How much of its side's evidence it makes up; 0 if it was left out.
    problem : str
        Why it cannot support a ratio, if it cannot.
    """

    role: Role
    name: str
    ear: Ear | None
    size_px: float = 0.0
    visible: float = 0.0
    share: float = 0.0
    problem: str = ""

    @property
    def doubtful(self) -> bool:
        """Whether the locator expects its ellipse to fit badly."""
        return self.ear is not None and is_doubtful(self.ear)

    def __str__(self) -> str:
        if self.ear is None:
            return f"{self.name}: left out, as {self.problem}"
        ear = self.ear
        text = (
            f"{self.name}: the {ear.side or 'marked'} ear at ({ear.cx:.0f}, {ear.cy:.0f}), "
            f"{2 * ear.semi_major:.0f} px tall"
        )
        if self.doubtful:
            text += "; its ellipse is doubtful, so check it"
        if self.problem and not self.share:
            text += f"; left out, as {self.problem}"
        return text


class ScoreDensities(NamedTuple):
    """Smoothed curves over `scores`, for the plot that shows why."""

    scores: Array
    strangers: Array | None
    true_pairs: Array | None


@dataclass(frozen=True, slots=True)
class LikelihoodRatio:
    """What a comparison found: a ratio with what it rests on, or why there is none.

    Attributes
    ----------
    score : float or None
        How alike the two sides are; None if a side has no ear. By itself it is not evidence.
    log10_lr : float or None
        Above 0 it supports the same person, and below 0 different people.
    withheld : str or None
        The reason, when there is no ratio.
    clipped : bool
        Whether the ratio stands at a bound of its validation.
    population : str or None
        Who the different people are.
    population_id : str or None
        The SHA-256 of the reference population; None if the matcher's own cohort stood in.
    left_out : tuple of int
        The places, among the population's subjects, of the parties who were left out.
    matcher_id, calibration_id : str or None
    calibrated_on : str or None
        The people on whom the calibration was fitted and validated.
    ears : tuple of EarUsed
        Every picture that was given, the questioned ones first.
    opposite : bool
        Whether the two sides have no ear of the same side of the head.
    fallback : bool
        Whether the ratio is the cautious one that is given without a reference population.
    discounted : bool
        Whether it was weakened, as an examiner found an ear limited or partly occluded.
    curve : Curve or None
    validation : Validation or None
        That of the condition most like this comparison's.
    strangers : tuple of float
        The questioned side's scores against the population's ears, in order.
    true_pairs : tuple of float
        The scores of true pairs of like quality, at `PERCENTILES`.
    """

    score: float | None
    log10_lr: float | None = None
    withheld: str | None = None
    clipped: bool = False
    population: str | None = None
    population_id: str | None = None
    left_out: tuple[int, ...] = ()
    matcher_id: str | None = None
    calibration_id: str | None = None
    calibrated_on: str | None = None
    ears: tuple[EarUsed, ...] = ()
    opposite: bool = False
    fallback: bool = False
    discounted: bool = False
    curve: Curve | None = None
    validation: Validation | None = None
    strangers: tuple[float, ...] = ()
    true_pairs: tuple[float, ...] = ()

    def withhold(self, reason: str) -> Self:
        """Return the same score without its ratio. `reason` is a phrase with no full stop."""
        return replace(
            self,
            log10_lr=None,
            withheld=reason,
            clipped=False,
            curve=None,
            validation=None,
            strangers=(),
            true_pairs=(),
        )

    def title(self) -> str:
        """Return a heading, such as "Likelihood ratio 1/30"."""
        if self.log10_lr is None:
            return "Ratio withheld"
        return f"Likelihood ratio {as_fraction(self.log10_lr)}"

    def sentence(self) -> str:
        """Return the finding in one plain sentence."""
        if self.log10_lr is None:
            return f"No likelihood ratio is given: {self.withheld}."
        return in_words(self.log10_lr)

    def sentences(self) -> list[str]:
        """Return the finding, then what must go with it. A ratio never lacks its population."""
        if self.log10_lr is None:
            return [self.sentence(), "This is not a ratio of 1: the score's weight is unknown."]
        lines = [self.sentence()]
        if self.clipped and self.curve:
            low, high = map(as_fraction, self.curve.bounds)
            lines.append(f"The ratio is clipped: validation supports only {low} to {high}.")
        if self.opposite:
            lines.append("It rests on opposite ears, which say less than ears of the same side.")
        if self.discounted:
            lines.append("It was weakened, as an ear was judged limited or partly occluded.")
        if self.fallback:
            lines.append("There is no reference population, so a cautious calibration was used.")
        lines.append(f"Population: {self.population}")
        return lines

    def validation_lines(self) -> list[str]:
        """Return the validation's figures as sentences, or none if there is no ratio."""
        if not (self.validation and self.curve):
            return []
        figures = self.validation
        low, high = map(as_fraction, self.curve.bounds)
        lines = [
            f"Nearest validated condition: {figures.condition}.",
            f"Validated on {figures.people:,} people, each left out of the fit, in "
            f"{figures.genuine_pairs:,} comparisons of one person and {figures.impostor_pairs:,} "
            "of different people.",
            f"Cllr is {figures.cllr:.2f}, where 0 is perfect and 1 says nothing; "
            f"Cllr-min is {figures.cllr_min:.2f}.",
        ]
        if figures.sources > 1:
            lines.append(
                "Each source of images counts equally, and the hardest has a Cllr of "
                f"{figures.worst_cllr:.2f}."
            )
        lines += [
            f"The ratio pointed the wrong way in {figures.misleading_genuine:.1%} of comparisons "
            f"of one person, and {figures.misleading_impostor:.1%} of different people.",
            f"Ratios are kept between {low} and {high}.",
        ]
        if self.curve.line.penalised:
            lines.append("The scores did not overlap, so the fit was penalised.")
        if self.calibrated_on:
            lines.append(f"Calibrated on: {self.calibrated_on}")
        return lines

    def densities(self) -> ScoreDensities | None:
        """Return how strangers and true pairs score, or None if the result holds neither."""
        if self.score is None or not (self.strangers or self.true_pairs):
            return None
        known = [self.score, *self.strangers, *self.true_pairs]
        margin = 0.06 * np.ptp(known)
        scores = np.linspace(min(known) - margin, max(known) + margin, 200)
        return ScoreDensities(
            scores, _density(self.strangers, scores), _density(self.true_pairs, scores)
        )

    def to_json(self) -> dict[str, Any]:
        """Return the values that `from_json` takes, ready for `json.dumps`."""
        return asdict(self)

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        """Return the result that `to_json` stored, or that a case log of format 1 holds."""
        values = dict(values)
        if cell := values.pop("cell", None):
            band = read_band(cell)
            return cls(**values, curve=Curve(band.line, band.bounds), validation=band.validation)
        if values.get("curve"):
            line, (low, high), *bend = values["curve"]
            values["curve"] = Curve(LogisticCalibration(*line), (low, high), *bend)
        if values.get("validation"):
            values["validation"] = Validation.from_json(values["validation"])
        for name in ("left_out", "strangers", "true_pairs"):
            values[name] = tuple(values.get(name, ()))
        values["ears"] = tuple(
            EarUsed(**used | {"ear": used["ear"] and Ear(**used["ear"])})
            for used in values.get("ears", ())
        )
        return cls(**values)


def _density(values: tuple[float, ...], at: Array) -> Array | None:
    """Return a Gaussian kernel density, whose kernels are wide where the values are sparse."""
    if not values:
        return None
    centres = np.array(values)
    distances = np.sort(np.abs(centres[:, None] - centres))
    widths = distances[:, min(round(len(values) ** 0.5), len(values) - 1)]
    widths = widths.clip(max(0.2 * centres.std(), 1e-6), max(0.6 * centres.std(), 1e-6))
    kernels = np.exp(-(((at[:, None] - centres) / widths) ** 2) / 2) / widths
    density: Array = kernels.mean(axis=1) / np.sqrt(2 * np.pi)
    return density
