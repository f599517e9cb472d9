"""One examiner's work, in an order that keeps later knowledge out of earlier judgements."""

from collections.abc import Iterable, Sequence
from typing import Any

from earlab.core.align import Mark
from earlab.core.errors import EarLabError
from earlab.core.likelihood.result import LikelihoodRatio
from earlab.workspace.cases import scoring, standing
from earlab.workspace.cases.annotations import rounded_point
from earlab.workspace.cases.exhibits import ROLES
from earlab.workspace.cases.findings import Analysis, Comparison, Inputs, Pair, WorksheetRow
from earlab.workspace.cases.stored import StoredCase
from earlab.workspace.cases.views import MODES, View
from earlab.workspace.cases.worksheet import (
    CLOSED,
    FEATURES,
    IMAGING,
    OUTCOMES,
    Feature,
    conclusion_level,
    one_of,
)


class Examination:
    """Describe the questioned ear, `lock` that, compare, `conclude`, and only then `score`.

    It reads and writes the findings of the case's operator alone, so a second operator who
    examines the same pair is verifying it blind.
    """

    def __init__(self, case: StoredCase, questioned: str, reference: str | None) -> None:
        record = case.record
        for side, role in zip(filter(None, (questioned, reference)), ROLES, strict=False):
            if record.role_of(side) != role:
                raise EarLabError(f"{side} is not a {role} exhibit or person")
            if side in record.exhibits and record.exhibits[side].is_clip:
                raise EarLabError(f"{side} is a clip: take a frame from it first")
        self.case, self.questioned, self.reference = case, questioned, reference

    @property
    def pair(self) -> Pair:
        """The two sides."""
        if not self.reference:
            raise EarLabError("choose a reference to compare with")
        return self.questioned, self.reference

    @property
    def analysis(self) -> Analysis:
        """The description of the questioned ear."""
        return self.case.record.analysis(self.questioned, self.case.operator)

    @property
    def comparison(self) -> Comparison:
        """The findings on the pair."""
        pair = self.questioned, self.reference or ""
        return self.case.record.comparison(pair, self.case.operator)

    def describe(self, feature: str, text: str) -> None:
        """Describe one row of the questioned ear. After `lock`, the change is marked as late."""
        feature, text = _answer(feature, text, IMAGING + FEATURES)
        if text != self.analysis.notes.get(feature, ""):
            self.case.log("describe", questioned=self.questioned, feature=feature, text=text)

    def lock(self) -> None:
        """End the description, so that references may be seen."""
        if not self.analysis.locked:
            self.case.log("lock", questioned=self.questioned)

    def describe_reference(self, feature: str, text: str) -> None:
        """Describe one row of the reference: its pictures, or a part of the ear."""
        feature, text = _answer(feature, text, IMAGING + FEATURES)
        if feature not in (row.name for row in IMAGING):
            row = self.comparison.rows.get(feature, WorksheetRow())
            self.compare(feature, *row._replace(reference=text))
            return
        self._check_order()
        analysis = self.case.record.analysis(self.pair[1], self.case.operator)
        if text != analysis.notes.get(feature, ""):
            self.case.log("describe", reference=self.reference, feature=feature, text=text)

    def compare(
        self,
        feature: str,
        outcome: str,
        reference: str = "",
        note: str = "",
        exhibits: Iterable[str] = (),
    ) -> None:
        """Record a row: its outcome ("" for none), the reference's look, and where it is seen."""
        feature, _ = _answer(feature, "", FEATURES)
        outcome = outcome and one_of(outcome, OUTCOMES, "an outcome")
        before = self.comparison.rows.get(feature, WorksheetRow())
        row = WorksheetRow(outcome, reference, note, tuple(dict.fromkeys(exhibits)))
        self._inputs([label for label in row.exhibits if label not in before.exhibits])
        if row != before:
            cited = {"exhibits": row.exhibits} if row.exhibits else {}
            self._log(
                "compare", feature=feature, outcome=outcome, text=reference, note=note, **cited
            )

    def mark_up(self, marks: Sequence[Mark], pictures: Sequence[str] = ()) -> None:
        """Replace the paired marks on two `pictures`; by default, the first of each side."""
        rows = [
            [
                rounded_point(mark.questioned),
                rounded_point(mark.reference),
                mark.note,
                mark.feature and _answer(mark.feature, "", FEATURES)[0],
            ]
            for mark in marks
        ]
        self._log("mark up", pictures=self._two_pictures(pictures), marks=rows)

    def align(
        self, mirror: bool = False, by_marks: bool = False, pictures: Sequence[str] = ()
    ) -> None:
        """Choose whether a reference picture is shown mirrored, and aligned by the marks."""
        shown = self._two_pictures(pictures)
        self._log("align", pictures=shown, mirror=bool(mirror), by_marks=bool(by_marks))

    def add_figure(
        self, caption: str, view: View | None = None, pictures: Sequence[str] = ()
    ) -> int:
        """Add a view to the report, with the marks and the enhancement that it has now.

        Parameters
        ----------
        caption : str
        view : View, optional
            By default, the whole of the two ears side by side.
        pictures : pair of str
            The questioned picture and the reference. The view of all together takes every one.

        Returns
        -------
        int
            The figure's log entry, which `remove_figure` takes.
        """
        view = view or View()
        view = view._replace(mode=one_of(view.mode, MODES, "a view"))  # type: ignore[arg-type]
        if not caption.strip():
            raise EarLabError("a figure needs a caption")
        boxes = all(0 <= x.left < x.right <= 1 and 0 <= x.top < x.bottom <= 1 for x in view.crops)
        if not (boxes and 0 <= view.share <= 1):
            raise EarLabError("a view's share and crops are fractions from 0 to 1")
        shown = None if view.mode == "all together" else self._two_pictures(pictures)
        inputs = _to_json(self._inputs(shown))
        return self._log("figure", caption=caption, view=view._asdict(), inputs=inputs)

    def remove_figure(self, entry: int) -> None:
        """Take one of the operator's own figures out of the report."""
        figure = self.case.record.figures.get(entry)
        if not figure or (figure.pair, figure.examiner) != (self.pair, self.case.operator):
            raise EarLabError(f"log entry {entry} is not one of your figures of this pair")
        self._log("remove figure", figure=entry)

    def draft(self, reasons: str) -> None:
        """Keep reasons that are not yet part of a conclusion. No report prints them."""
        work = self.comparison
        recorded = work.conclusions[-1].reasons if work.conclusions else ""
        if reasons != (recorded if work.draft is None else work.draft):
            self._log("draft", reasons=reasons)

    def gaps(self, reasons: str) -> list[str]:
        """Return what the report would point out about an opinion with these reasons."""
        return standing.gaps(self.case.record, self.pair, self.case.operator, reasons)

    def conclude(self, level: str | int, reasons: str = "") -> None:
        """Record an opinion from -3 to +3, or "unsuitable". Earlier ones stay in the report."""
        inputs = _to_json(self._inputs())
        self._log("conclude", level=conclusion_level(level), reasons=reasons, inputs=inputs)

    def score(self) -> LikelihoodRatio:
        """Give all the pictures of the two sides one score, and a ratio where one is valid."""
        record, examiner = self.case.record, self.case.operator
        if not (self.reference and standing.may_score(record, self.pair, examiner)):
            raise EarLabError("record a conclusion before looking at the score")
        inputs, ratings = self._inputs(), record.ratings(self.pair, examiner)
        population = scoring.population_for(self.case)
        ratio = scoring.weigh(self.case, inputs, ratings, population)
        if bar := standing.bar_to_ratio(record, self.pair, examiner):
            ratio = ratio.withhold(bar)
        self._log(
            "score",
            inputs=_to_json(inputs),
            ratings=ratings,
            matcher=ratio.matcher_id,
            population=population,
            weight=ratio.to_json(),
            computer=scoring.computer(),
        )
        return ratio

    def reconcile(self, level: str | int | None, reasons: str) -> None:
        """Record the level that the examiners agreed on after differing, or None if they did not.

        Their own opinions stay as they are, and the report gives them too.
        """
        level = None if level is None else conclusion_level(level)
        if not reasons.strip():
            raise EarLabError("say how the difference was settled, or why it was not")
        with self.case.workspace.store.transaction():
            outcome = standing.outcome(self.case.record, self.pair)
            if self.case.operator not in outcome.opinions:
                raise EarLabError("only an examiner with a current opinion on it can reconcile it")
            # Even the refusal below tells the operator something of the other's opinion.
            self.case.reveal()
        if not outcome.differ:
            raise EarLabError("there are no differing opinions to reconcile")
        opinions = [opinion.entry for opinion in outcome.opinions.values()]
        self._log("reconcile", level=level, reasons=reasons, opinions=opinions)

    def _inputs(self, labels: Sequence[str] | None = None) -> Inputs:
        """Return the pair's pictures as they now are, or some of them."""
        record = self.case.record
        inputs = record.inputs(self.pair, self.case.operator)
        for side in self.pair:
            if not record.pictures(side):
                raise EarLabError(f"{side} has no picture that is still in use")
        for label in labels or ():
            if label not in inputs:
                raise EarLabError(f"{label} is not a picture of {' or '.join(self.pair)}")
        return inputs if labels is None else {label: inputs[label] for label in labels}

    def _two_pictures(self, pictures: Sequence[str]) -> list[str]:
        self._inputs(pictures)
        record = self.case.record
        chosen = list(pictures) or [record.pictures(side)[0].label for side in self.pair]
        if tuple(map(record.role_of, chosen)) != ROLES:
            raise EarLabError("name one questioned picture, and then one reference")
        return chosen

    def _check_order(self) -> None:
        if not self.analysis.locked:
            raise EarLabError(f"lock the description of {self.questioned} before comparing")

    def _log(self, action: str, **details: Any) -> int:
        questioned, reference = self.pair
        self._check_order()
        return self.case.log(action, questioned=questioned, reference=reference, **details)


def _answer(feature: str, text: str, rows: Iterable[Feature]) -> tuple[str, str]:
    """Return a row's name and its text, which in a closed row must be one of its choices."""
    feature = one_of(feature, (row.name for row in rows), "a row")
    if text and feature in CLOSED:
        text = one_of(text, CLOSED[feature], f"a choice for {feature}")
    return feature, text


def _to_json(inputs: Inputs) -> dict[str, Any]:
    return {label: picture.to_json() for label, picture in inputs.items()}
