"""A calibration: the fitted numbers that turn one matcher's scores into ratios, and its file."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cache, lru_cache
from pathlib import Path

from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike, shipped
from earlab.core.likelihood.banded import BandedCalibration, read_band
from earlab.core.likelihood.fitting import WIDEST, Bounds, fit_model
from earlab.core.likelihood.model import ScoreModel
from earlab.core.likelihood.trials import TrialSets
from earlab.core.likelihood.validation import ConditionRecord, record_conditions
from earlab.core.outputs import write_output

FORMAT = 2
_MAX_FILE_BYTES = 1_000_000
_COLUMNS = "{:<34}{:>7}{:>8}{:>11}{:>7}{:>15}{:>10}{:>15}"


@dataclass(frozen=True, slots=True, repr=False)
class Calibration:
    """Fitted numbers that turn one matcher's scores into ratios, with their validation.

    Attributes
    ----------
    matcher : str
        The id of the matcher.
    population : str
        The people on whom it was fitted and validated.
    with_population : ScoreModel
        For scores that were normalised against a reference population.
    with_cohort : ScoreModel
        For the matcher's own scores, where there is no reference population.
    record, cohort_record : tuple of ConditionRecord
        How each of the two did on people who were left out of the fit.
    """

    matcher: str
    population: str
    with_population: ScoreModel
    with_cohort: ScoreModel
    record: tuple[ConditionRecord, ...]
    cohort_record: tuple[ConditionRecord, ...]

    def __repr__(self) -> str:
        return f"<Calibration {calibration_id(self)} of matcher {self.matcher}>"

    def table(self) -> list[str]:
        """Return the validation of each condition, as lines of text."""
        head = ("people", "same", "different", "Cllr", "95% interval", "Cllr-min", "misleading")
        lines = []
        for title, rows in (("With", self.record), ("Without", self.cohort_record)):
            lines.append(_COLUMNS.format(f"{title} a reference population", *head))
            lines += [*map(_table_row, rows), ""]
        return lines[:-1]

    def to_json(self) -> str:
        """Return the stored form."""
        return json.dumps({"format": FORMAT, **asdict(self)}) + "\n"

    def save(self, path: PathLike, force: bool = False) -> None:
        """Write the calibration as JSON. An existing file is replaced only with `force`."""
        write_output(path, self.to_json().encode(), force)


AnyCalibration = Calibration | BandedCalibration


def fit_calibration(
    trials: TrialSets, matcher_id: str, population: str, cohort_bounds: Bounds = WIDEST
) -> Calibration:
    """Fit and validate both models. Without a population, ratios keep within `cohort_bounds`."""
    with_population, ratios = fit_model(trials.with_population)
    with_cohort, cohort_ratios = fit_model(trials.with_cohort, cohort_bounds)
    return Calibration(
        matcher_id,
        population,
        with_population,
        with_cohort,
        record_conditions(trials.with_population, ratios),
        record_conditions(trials.with_cohort, cohort_ratios),
    )


@lru_cache(4)
def calibration_id(calibration: AnyCalibration) -> str:
    """Return the start of the SHA-256 of a calibration's file."""
    return hashlib.sha256(calibration.to_json().encode()).hexdigest()[:16]


@lru_cache(4)
def read_calibration(text: str | bytes) -> AnyCalibration:
    """Return the calibration, of either format, that `to_json` stored."""
    try:
        values = json.loads(text)
        if values["format"] > FORMAT:
            raise EarLabError("a calibration from a newer EarLab: upgrade")
        matcher, population = str(values["matcher"]), str(values["population"])
        if values["format"] < FORMAT:
            cells = tuple(map(read_band, values["cells"]))
            return BandedCalibration(matcher, population, cells, json.dumps(values) + "\n")
        return Calibration(
            matcher,
            population,
            ScoreModel.from_json(values["with_population"]),
            ScoreModel.from_json(values["with_cohort"]),
            tuple(map(ConditionRecord.from_json, values["record"])),
            tuple(map(ConditionRecord.from_json, values["cohort_record"])),
        )
    except _DAMAGE as error:
        raise EarLabError(f"not a calibration, or a damaged one ({error})") from error


_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


def load_calibration(path: PathLike | None = None) -> AnyCalibration:
    """Read a calibration's file, or return the shipped one."""
    if path is None:
        return _shipped()
    try:
        with Path(path).open("rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
        if len(data) > _MAX_FILE_BYTES:
            raise EarLabError(f"over the limit of {_MAX_FILE_BYTES:,} bytes for a calibration")
        return read_calibration(data)
    except OSError as error:
        raise FileError(path, error.strerror or "cannot be read") from error
    except EarLabError as error:
        raise FileError(path, str(error)) from error


@cache
def _shipped() -> AnyCalibration:
    return load_calibration(shipped("resources") / "models" / "calibration.json")


def _table_row(row: ConditionRecord) -> str:
    figures = row.validation
    return _COLUMNS.format(
        figures.condition,
        figures.people,
        figures.genuine_pairs,
        figures.impostor_pairs,
        f"{figures.cllr:.3f}",
        "{:.3f} {:.3f}".format(*row.cllr_interval),
        f"{figures.cllr_min:.3f}",
        f"{figures.misleading_genuine:.1%} {figures.misleading_impostor:5.1%}",
    )
