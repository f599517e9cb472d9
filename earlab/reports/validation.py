"""A calibration's validation record, as a PDF that a lab can file."""

from collections.abc import Sequence
from datetime import UTC, datetime

from PySide6.QtGui import QImage

from earlab import __version__
from earlab.core.likelihood.calibration import Calibration, calibration_id
from earlab.core.likelihood.model import KNEE, TEMPER, ScoreModel
from earlab.core.likelihood.plots import ece_png, tippett_png
from earlab.core.likelihood.ratios import as_fraction
from earlab.core.likelihood.sets import CONDITIONS
from earlab.core.likelihood.validation import ConditionRecord, Interval
from earlab.core.progress import Progress, silent
from earlab.reports.pdf import WIDTH, Html, Pages, fonts, section, table, tag

_METHOD = (
    "Each person's images were compared with their own from other occasions, and with other "
    "people's from the same source: one against one, and in sets. Some ears were also shrunk and "
    "compressed, or cut by the frame. The reference population was made of people outside the "
    "comparison's fold.",
    "Every ratio below comes from a fit that had neither of its two people. The bounds were then "
    "set on those same ratios, so they are a little optimistic. A withheld ratio counts as 1. "
    "Sources count equally, and so do single images and sets.",
    "Intervals hold 95% of 1,000 draws of the people, with replacement. Where no ratio misled, the "
    "upper limit is 3 over the number of people.",
)
_CLLR = (
    "Cllr is 0 for perfect ratios, and 1 for always answering 1. Cllr-min is what the best "
    "calibration of the same scores would reach. A ratio misleads if it is under 1 for one person, "
    "or over 1 for different people."
)


def validation_pdf(
    calibration: Calibration, facts: Sequence[tuple[str, str]] = (), progress: Progress = silent
) -> bytes:
    """Return the record. `facts` are further rows for its first table, such as its images."""
    made = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC, by EarLab {__version__}"
    about = [
        ("People", calibration.population),
        *facts,
        ("Calibration", calibration_id(calibration)),
        ("Matcher", calibration.matcher),
        ("Written", made),
    ]
    with fonts():
        pages = Pages()
        pages.add(
            tag("p class=title", "Validation of likelihood ratios"), table((20, 80), (), about)
        )
        pages.add(section("Method"), *(tag("p", paragraph) for paragraph in _METHOD))
        for title, plot in (
            ("Tippett plots", tippett_png(calibration)),
            ("Empirical cross-entropy (ECE)", ece_png(calibration)),
        ):
            pages.add(section(title), pages.picture(QImage.fromData(plot), WIDTH))
        for title, model, rows in (
            ("With a reference population", calibration.with_population, calibration.record),
            ("Without a reference population", calibration.with_cohort, calibration.cohort_record),
        ):
            pages.new_page()
            pages.add(tag("p class=part", title), tag("p class=muted", _CLLR))
            pages.add(section("Cllr by condition"), _costs(rows))
            pages.add(section("Misleading evidence"), _misleading(rows))
            pages.add(section("The fitted numbers"), *_fitted(model))
        footer = f"Validation of calibration {calibration_id(calibration)}"
        return pages.to_pdf("Validation of likelihood ratios", footer, progress)


def _costs(rows: Sequence[ConditionRecord]) -> Html:
    head = ("Condition", "People", "Same", "Different", "Cllr (95%)", "Cllr-min", "Withheld")
    cells = (
        (
            row.validation.condition,
            f"{row.validation.people:,}",
            f"{row.validation.genuine_pairs:,}",
            f"{row.validation.impostor_pairs:,}",
            "{:.2f} ({:.2f} to {:.2f})".format(row.validation.cllr, *row.cllr_interval),
            f"{row.validation.cllr_min:.2f}",
            f"{row.withheld:.1%}",
        )
        for row in rows
    )
    return table((32, 9, 9, 11, 19, 10, 10), head, cells, "small")


def _misleading(rows: Sequence[ConditionRecord]) -> Html:
    def rate(share: float, interval: Interval) -> str:
        return "{:.1%} ({:.1%} to {:.1%})".format(share, *interval)

    head = ("Condition", "Same, under 1", "Under 1/100", "Different, over 1", "Over 100")
    cells = (
        (
            row.validation.condition,
            rate(row.validation.misleading_genuine, row.misleading_genuine_interval),
            f"{row.genuine_under_hundredth:.2%}",
            rate(row.validation.misleading_impostor, row.misleading_impostor_interval),
            f"{row.impostor_over_hundred:.2%}",
        )
        for row in rows
    )
    return table((32, 23, 12, 23, 10), head, cells, "small")


def _fitted(model: ScoreModel) -> list[Html]:
    weights = ", ".join(
        f"{name} {x:.2f}" for name, x in zip(CONDITIONS, model.weights, strict=True)
    )
    formula = (
        f"ln LR = {model.slope:.3g} exp(-d) (score - ({model.centre:.3g}) - {model.midpoint:.3g} "
        f"exp(-{model.drift:.3g} d)). Beyond a ratio of {10**KNEE:g}, it rises only {TEMPER} "
        f"times as fast. The difficulty d is a weighted sum of the conditions: {weights}. Ratios "
        "are kept within bounds, which are interpolated between these grades."
    )
    grades = (
        (grade.validation.condition, f"{grade.difficulty:.2f}", *map(as_fraction, grade.bounds))
        for grade in (*model.grades, *model.set_grades)
    )
    head = ("Grade", "d", "Lowest ratio", "Highest ratio")
    return [tag("p", formula), table((55, 11, 17, 17), head, grades, "small")]
