"""An examiner's opinion on the chosen pair, the ratio after it, and then the other's opinion."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea

from earlab.gui.pages.cases import forms
from earlab.gui.pages.cases.session import CaseSession
from earlab.gui.pages.cases.worksheet import NoteField
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.basic import Heading, PlainLabel, button, chooser, column, panel, row
from earlab.gui.widgets.ratio_view import RatioView
from earlab.gui.widgets.theme import MARGIN
from earlab.workspace.cases import Examination, standing
from earlab.workspace.cases.findings import Pair, Scoring
from earlab.workspace.cases.worksheet import CONCLUSIONS


class OpinionPanel(QScrollArea):
    """Shows another examiner's opinion only once the log says that it was revealed."""

    def __init__(self, session: CaseSession) -> None:
        super().__init__(widgetResizable=True)
        self._session = session
        self._key: object = None
        self._loaded = ""
        self._scoring: Scoring | None = None
        self.title, self.level = Heading(""), chooser("Opinion", {})
        self.title.setWordWrap(True)
        self.level.setMinimumWidth(100)
        self.reasons = NoteField("Reasons", "Your reasons")
        self.reasons.setMinimumHeight(90)
        self.status, self.others = PlainLabel(wrap=True), PlainLabel(wrap=True)
        self.ratio, self.ratio_status = RatioView(), PlainLabel(tone="warning", wrap=True)
        self.conclude_button = button("Record the opinion", self._conclude, primary=True)
        self.score_button = button("Work out the ratio", self.score)
        self.reconcile_button = button("Reconcile…", self.reconcile)
        parts = (
            *(self.title, self.level, (self.reasons, 1), self.status),
            row(self.conclude_button, self.score_button),
            *(self.others, self.reconcile_button, self.ratio_status, self.ratio),
        )
        self.setWidget(panel(column(*parts, margin=MARGIN)))
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusProxy(self.level)
        self.level.currentIndexChanged.connect(self._show_status)
        self.reasons.textChanged.connect(self._show_status)
        self.reasons.left.connect(self.flush)
        session.leaving.connect(self.flush)

    def refresh(self) -> None:
        """Show the examiner's opinion as it stands."""
        session, pair = self._session, self._session.pair
        if self._key != (key := (session.case, pair, session.template)):
            self._key = key
            self._load(pair)
        self._show_status()
        self._show_ratio(pair)
        self._show_others(pair)

    def flush(self) -> None:
        """Keep reasons that are not yet recorded, as a draft."""
        if self._session.pair and (reasons := self.reasons.toPlainText()) != self._loaded:
            self._loaded = reasons
            self._session.examine(lambda examination: examination.draft(reasons))

    def score(self) -> None:
        """Work out the ratio, after asking if an opinion on another suspect is still to come."""
        session = self._session
        pairs = (pair for pair in session.record.pairs() if all(map(session.record.pictures, pair)))
        waiting = [
            x for x in pairs if not session.record.comparison(x, session.examiner).conclusions
        ]
        question = "See this ratio now? You have not yet given your opinion on every suspect."
        if not waiting or dialogs.confirm(self, question, "See it", "A ratio could sway the rest."):
            session.examine(Examination.score, title="Working out the ratio")

    def reconcile(self) -> None:
        """Ask what came of the examiners' talk, and record it."""
        levels = self._levels() | {"No agreement: the report gives both opinions": "none"}
        fields = {
            "level": forms.Question("Agreed opinion", choices={"": ""} | levels, required=True),
            "reasons": forms.Question("Reasons", lines=5, required=True),
        }
        advice = "Both opinions stay in the report, beside what you record here."
        if given := forms.ask(self, "Reconcile", "Record", fields, advice):
            level = None if given["level"] == "none" else given["level"]
            self._session.examine(
                lambda examination: examination.reconcile(level, given["reasons"])
            )

    def _levels(self) -> dict[str, str]:
        return {self._session.template.level(level): level for level in CONCLUSIONS}

    def _load(self, pair: Pair | None) -> None:
        record = self._session.record
        work = record.comparison(pair or ("", ""), self._session.examiner)
        last = work.conclusions[-1] if work.conclusions else None
        self._loaded = (last.reasons if last else "") if work.draft is None else work.draft
        self.reasons.setPlainText(self._loaded)
        self.level.clear()
        for words, level in ({"Choose your opinion": None} | self._levels()).items():
            self.level.addItem(words, level)
        self.level.setCurrentIndex(self.level.findData(last.level) if last else 0)

    def _show_status(self) -> None:
        session, record = self._session, self._session.record
        if not (pair := session.pair):
            return
        self.title.setText(f"Your opinion on {pair[0]} and {record.title(pair[1])}")
        conclusions = record.comparison(pair, session.examiner).conclusions
        entered = self.level.currentData(), self.reasons.toPlainText()
        why = conclusions and standing.superseded(record, pair, session.examiner, conclusions[-1])
        recorded = bool(conclusions) and conclusions[-1][:2] == entered
        if why:
            self.status.say(f"Superseded, as {why}. Look again, and record it again.", "warning")
        elif recorded:
            self.status.say(f"Recorded: {session.template.level(entered[0])}.", "good")
        elif conclusions:
            kept = session.template.level(conclusions[-1].level)
            self.status.say(f"Draft, not recorded. The report still gives: {kept}.", "warning")
        elif any(entered):
            self.status.say("Draft, not recorded. No report prints it.", "warning")
        else:
            self.status.say(
                "It covers every picture of the two. The ratio comes after it.", "muted"
            )
        self.conclude_button.setEnabled(entered[0] is not None and bool(why or not recorded))
        scoring = not record.is_blind_copy and standing.may_score(record, pair, session.examiner)
        self.score_button.setEnabled(scoring)

    def _show_ratio(self, pair: Pair | None) -> None:
        record, examiner = self._session.record, self._session.examiner
        current = standing.current_scoring(record, pair, examiner) if pair else None
        if (current and current.ratio) is not (self._scoring and self._scoring.ratio):
            self._scoring = current
            self.ratio.show_result(current.ratio if current else None)
        self.ratio_status.hide()
        if pair and not current and (scorings := record.comparison(pair, examiner).scorings):
            why = standing.superseded(record, pair, examiner, scorings[-1])
            self.ratio_status.setText(f"The ratio is superseded, as {why}. Work it out again.")
            self.ratio_status.show()

    def _show_others(self, pair: Pair | None) -> None:
        session, lines, differ = self._session, [], False
        if pair:
            outcome = standing.outcome(session.record, pair)
            seen_to = session.record.last_reveal.get(session.examiner, 0)
            others = {x: y for x, y in outcome.opinions.items() if x != session.examiner}
            if others and all(opinion.entry < seen_to for opinion in others.values()):
                for name, opinion in others.items():
                    lines.append(
                        f"{name}: {session.template.level(opinion.level)}. {opinion.reasons}"
                    )
                if talk := outcome.reconciliation:
                    agreed = session.template.level(talk.level) if talk.level else "no agreement"
                    lines.append(f"Reconciled: {agreed}.")
                differ = outcome.differ and session.examiner in outcome.opinions
        self.others.setText("\n".join(lines))
        self.others.setVisible(bool(lines))
        self.reconcile_button.setVisible(differ)

    def _conclude(self) -> None:
        level, reasons, key = self.level.currentData(), self.reasons.toPlainText(), self._key

        def record(gaps: list[str]) -> None:
            question = "Record this opinion? The report will point out:"
            if key == self._key and (
                not gaps or dialogs.confirm(self, question, "Record", "\n".join(gaps))
            ):
                self._loaded = reasons
                self._session.examine(lambda examination: examination.conclude(level, reasons))

        self._session.examine(lambda examination: examination.gaps(reasons), record)
