"""The right of the Search page: a headline, and the candidates or the reason for having none."""

import math
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from earlab.core.likelihood.standing_out import FALSE_ALARM_RATE
from earlab.core.wording import counted
from earlab.gui.gallery.enrolling import EnrolmentCommands
from earlab.gui.pages.search.agreement import EarPicture
from earlab.gui.pages.search.candidate import CandidateView
from earlab.gui.pages.search.cards import CardFace, Cards
from earlab.gui.pages.search.saving import save_ranking
from earlab.gui.pages.search.spread import SpreadPlot
from earlab.gui.state.app_state import AppState
from earlab.gui.widgets.basic import (
    ElidedLabel,
    EmptyState,
    Heading,
    PlainLabel,
    button,
    column,
    panel,
    row,
    tick_box,
    tooltip,
)
from earlab.gui.widgets.theme import GAP, Tone, settings

if TYPE_CHECKING:
    from earlab.core.progress import Progress
    from earlab.gui.pages.search.query import QueryResult, ShownMatch
    from earlab.workspace.gallery import Candidate, Ranking

_BY_CHANCE = (
    f"About 1 in {1 / FALSE_ALARM_RATE:.0f} searches for someone who is not enrolled would stand "
    "out by chance. Only a comparison can say if it is the same ear."
)


def verdict_of(ranking: "Ranking") -> tuple[str, str, Tone]:
    """Return a ranking's headline, the sentence that follows it, and its tone."""
    if ranking.stands_out is None:
        return "Candidates", "This method ranks people, but cannot say if any stands out.", "text"
    if ranking.stands_out:
        chance = f"That happens by chance in about 1 search in {1 / FALSE_ALARM_RATE:.0f}."
        return "The first candidate stands out", chance, "text"
    if math.isinf(ranking.threshold):
        return "Candidates", "There are too few people to say if any stands out.", "text"
    return (
        "No candidate stands out",
        "They may not be enrolled, or the photo is too poor.",
        "warning",
    )


class Results(QWidget):
    """Shows a search's `result`, which is None unless it is up to date and has candidates."""

    review_asked = Signal()

    def __init__(self, app_state: AppState) -> None:
        super().__init__()
        self._app_state = app_state
        self.result: QueryResult | None = None
        self.verdict, self._detail = Heading(""), ElidedLabel(tone="muted")
        self.spread, self.cards, self.opened = SpreadPlot(), Cards(5, 2), CandidateView()
        self.spread.setToolTip(tooltip(_BY_CHANCE))
        self.review = button("Review blind", self.review_asked.emit, "Shuffled, with no names")
        self.save = button("Save…", self.ask_to_save, "The list, as CSV or a picture")
        self.agreement = tick_box("Agreement", checked=True)
        tip = "Show no names, ranks or scores here, so that a review is truly blind"
        self.blind = tick_box("Hide until reviewed", settings().value("search") == "blind", tip)
        self._legend = panel(
            row(PlainLabel("■ agrees", "accent"), PlainLabel("■ differs", "warning"))
        )
        self.size_label = ElidedLabel(tone="muted")
        self.size_label.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        enroller = EnrolmentCommands(self, app_state)
        self.notice, self._stack = EmptyState(), QStackedWidget()
        self.no_gallery = EmptyState(
            "The gallery is empty",
            "Enrol a folder that has a sub-folder for each person, or a manifest.",
            button("Enrol a folder…", enroller.ask_folder, primary=True),
            button("Enrol a manifest…", enroller.ask_manifest),
        )
        self._list = panel(column(self.spread, (self.cards, 1)))
        for widget in (self.notice, self._list, self.opened, self.no_gallery):
            self._stack.addWidget(widget)
        header = row(self.verdict, (self._detail, 1), self.save, self.review)
        footer = row(self.agreement, self._legend, (self.size_label, 1), self.blind, gap=2 * GAP)
        self.setLayout(column(header, (self._stack, 1), footer))
        self.agreement.toggled.connect(self.cards.show_agreement)
        self.agreement.toggled.connect(self.opened.show_agreement)
        self.blind.toggled.connect(self._set_blind)
        self.cards.picked.connect(self._open)
        self.cards.pointed.connect(lambda place, part: self.spread.light(place if part else None))
        self.opened.closed.connect(self.close_candidate)

    @property
    def is_open(self) -> bool:
        """Whether one candidate is shown in place of the list."""
        return self._stack.currentWidget() is self.opened

    def outdate(self, words: str = "") -> None:
        """Leave the cards up until new ones come, but let nobody act on them."""
        self.result = None
        self._app_state.jobs.cancel(self)
        self.verdict.say(words, "muted")
        self._detail.clear()
        for widget in (self._list, self.opened, self.review, self.save):
            widget.setEnabled(False)

    def say(self, title: str = "", advice: str = "") -> None:
        """Show words in place of candidates."""
        self.outdate()
        self.size_label.clear()
        self._offer_agreement(False)
        self.notice.say(title, advice)
        self._stack.setCurrentWidget(self.notice)

    def show_result(self, result: "QueryResult | None") -> None:
        """Show a search's result; None stands for an empty gallery."""
        if not result:
            self.say()
            self._stack.setCurrentWidget(self.no_gallery)
            return
        ranking = result.ranking
        if not ranking.candidates:
            why = f"has no ears with: {ranking.among}" if ranking.among else "holds only the probe"
            self.say("Nobody to compare with", f"The gallery {why}.")
            return
        if self.blind.isChecked():
            ready = f"{counted(len(ranking.candidates), 'candidate')} to review"
            self.say(ready, "Choose Review blind to see them shuffled, without names or scores.")
        else:
            self._show_list(result)
        self.result = result
        self.review.setEnabled(True)
        among = f"{counted(ranking.size, 'ear')} of {counted(ranking.people, 'person', 'people')}"
        self.size_label.setText(f"Among {among}: {ranking.among}".removesuffix(": "))

    def close_candidate(self) -> bool:
        """Go back to the list, and say whether a candidate was open."""
        if was_open := self.is_open:
            self._stack.setCurrentWidget(self._list)
            candidates = self.result.ranking.candidates if self.result else []
            if self.opened.candidate in candidates:
                self.cards.cards[candidates.index(self.opened.candidate)].setFocus()
        return was_open

    def ask_to_save(self) -> None:
        """Save the list as a table, or as the picture that it makes."""
        if self.result and self.save.isEnabled():
            names = [sample.image.name for sample in self.result.samples]
            words = verdict_of(self.result.ranking)[0], self.size_label.text()
            parts = [self.opened] if self.is_open else [self.spread, self.cards.sheet]
            save_ranking(self, self._app_state, self.result.ranking, names, words, parts)

    def _show_list(self, result: "QueryResult") -> None:
        ranking = result.ranking
        headline, detail, tone = verdict_of(ranking)
        self.verdict.say(headline, tone)
        self._detail.setText(detail)
        self.spread.show_ranking(ranking)
        pairs = enumerate(zip(ranking.candidates, result.pictures, strict=True), 1)
        self.cards.show_faces([_face(rank, *pair) for rank, pair in pairs])
        for widget in (self._list, self.save):
            widget.setEnabled(True)
        self._stack.setCurrentWidget(self._list)
        self._offer_agreement(result.pictures[0].coloured is not None)

    def _open(self, place: int) -> None:
        if not (result := self.result):
            return
        workspace, ranking = self._app_state.workspace, result.ranking
        candidate = ranking.candidates[place]

        def work(progress: "Progress") -> "tuple[EarPicture, list[ShownMatch]]":
            from earlab.gui.pages.search.query import open_candidate  # It loads the matcher.

            return open_candidate(workspace, ranking, candidate, progress)

        def done(found: "tuple[EarPicture, list[ShownMatch]]") -> None:
            if found[1]:  # Or else they have been deleted meanwhile.
                is_photo = "frame" not in result.samples[candidate.probe].attributes
                self.opened.can_compare = is_photo
                self.opened.inspect.setEnabled(is_photo)
                self.opened.reference.numbered = ranking.stands_out is None
                self.opened.show_candidate(place + 1, candidate, *found)
                self.opened.setEnabled(True)
                self._stack.setCurrentWidget(self.opened)
                self.opened.back.setFocus()

        self._app_state.jobs.start(work, done, lane=self)

    def _offer_agreement(self, offered: bool) -> None:
        self.agreement.setEnabled(offered)
        self._legend.setEnabled(offered)

    def _set_blind(self, blind: bool) -> None:
        settings().setValue("search", "blind" if blind else "open")
        if self.result:
            self.show_result(self.result)
        else:
            self.say()


def _face(rank: int, candidate: "Candidate", picture: EarPicture) -> CardFace:
    side = "\nThe opposite ear, mirrored for scoring only" if candidate.opposite else ""
    ears = counted(len(candidate.ear_scores), "ear")
    tip = f"{candidate.subject}\n{candidate.image}{side}\nClick to see their {ears}"
    caption = "Opposite ear" if candidate.opposite else ""
    return CardFace(picture, f"{rank}. ", candidate.subject, candidate.score, caption, tip)
