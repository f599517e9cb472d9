"""One examiner's work, in an order that keeps later knowledge out of earlier judgements."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from earlab.core.errors import EarLabError
from earlab.core.likelihood.calibration import LikelihoodRatio, observe_ear
from earlab.workspace.cases.record import Analysis, Comparison, Mark, WorksheetRow
from earlab.workspace.cases.worksheet import CONCLUSIONS, FEATURES, IMAGING, OUTCOMES

if TYPE_CHECKING:
    from earlab.workspace.cases.case import Case


class Examination:
    """Describe the questioned ear, `lock` that, compare, `conclude`, and only then `score`.

    It reads and writes the findings of the case's operator alone, so a second operator who
    examines the same pair is verifying it blind.
    """

    def __init__(self, case: "Case", questioned: str, reference: str | None) -> None:
        for label, role in ((questioned, "questioned"), (reference, "reference")):
            exhibit = case.record.exhibit(label) if label else None
            if exhibit and exhibit.role != role:
                raise EarLabError(f"{label} is not a {role} exhibit")
            if exhibit and exhibit.is_clip:
                raise EarLabError(f"{label} is a clip: take a frame from it first")
        self.case, self.questioned, self.reference = case, questioned, reference

    @property
    def analysis(self) -> Analysis:
        """The description of the questioned ear."""
        return self.case.record.analyses.get((self.questioned, self.case.operator), Analysis())

    @property
    def comparison(self) -> Comparison:
        """The findings on the pair."""
        key = self.questioned, self.reference or "", self.case.operator
        return self.case.record.comparisons.get(key, Comparison())

    def describe(self, feature: str, text: str) -> None:
        """Describe one row of the questioned ear. After `lock`, the change is marked as late."""
        _one_of(feature, (row.name for row in IMAGING + FEATURES), "a row")
        if text != self.analysis.notes.get(feature, ""):
            self.case.log("describe", questioned=self.questioned, feature=feature, text=text)

    def lock(self) -> None:
        """End the description, so that references may be seen."""
        if not self.analysis.locked:
            self.case.log("lock", questioned=self.questioned)

    def compare(self, feature: str, outcome: str, reference: str = "", note: str = "") -> None:
        """Record a row's outcome ("" for none), how the reference looks, and a note."""
        _one_of(feature, (row.name for row in FEATURES), "a row")
        _one_of(outcome or OUTCOMES[0], OUTCOMES, "an outcome")
        if WorksheetRow(outcome, reference, note) != self.comparison.rows.get(
            feature, WorksheetRow()
        ):
            self._log("compare", feature=feature, outcome=outcome, text=reference, note=note)

    def mark_up(self, marks: Sequence[Mark]) -> None:
        """Replace the paired marks."""
        rows = [[*([round(float(v), 2) for v in (x, y)] for x, y in m[:2]), m.note] for m in marks]
        self._log("mark up", marks=rows)

    def align(self, mirror: bool = False, by_marks: bool = False) -> None:
        """Choose whether the reference is shown mirrored, and aligned by the marks."""
        self._log("align", mirror=bool(mirror), by_marks=bool(by_marks))

    def draft(self, reasons: str) -> None:
        """Keep reasons that are not yet part of a conclusion."""
        if reasons != self.comparison.reasons:
            self._log("draft", reasons=reasons)

    def conclude(self, level: str | int, reasons: str = "") -> None:
        """Record an opinion from -3 to +3, or "unsuitable". Earlier ones stay in the report."""
        level = f"{level:+}".replace("+0", "0") if isinstance(level, int) else level
        _one_of(level, CONCLUSIONS, "a conclusion")
        self._log("conclude", level=level, reasons=reasons)

    def score(self) -> LikelihoodRatio:
        """Score the pair, with a ratio where one is valid, and keep the result as it is."""
        case = self.case
        if not (self.reference and self.comparison.conclusions):
            raise EarLabError("record a conclusion before looking at the score")
        matcher, labels = case.workspace.matcher(), (self.questioned, self.reference)
        ears = [case.ear(label) for label in labels]
        seen = (
            observe_ear(matcher, case.image(label), ear, case.record.exhibit(label).enlarged)
            for label, ear in zip(labels, ears, strict=True)
        )
        weight = case.workspace.cases.calibration().weigh(matcher, *seen)
        if "heavy" in self.analysis.notes.get("Occlusion", "").casefold():
            weight = LikelihoodRatio(
                weight.score, withheld="the questioned ear is heavily occluded"
            )
        self._log("score", ears=[*map(asdict, ears)], matcher=matcher.id, weight=asdict(weight))
        return weight

    def _log(self, action: str, **details: Any) -> None:
        if not self.reference:
            raise EarLabError("choose a reference to compare with")
        if not self.analysis.locked:
            raise EarLabError(f"lock the description of {self.questioned} before comparing")
        self.case.log(action, questioned=self.questioned, reference=self.reference, **details)


def _one_of(value: str, choices: Iterable[str], kind: str) -> None:
    if value not in (choices := list(choices)):
        raise EarLabError(f"{value!r} is not {kind}: choose from {', '.join(choices)}")
