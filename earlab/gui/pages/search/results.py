"""The right of the Search page: a headline, and the candidates or the reason for having none."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton, QStackedWidget, QWidget

from earlab.gui.gallery.enrolling import EnrolmentCommands
from earlab.gui.pages.search.cards import Cards
from earlab.gui.state.app_state import AppState
from earlab.gui.widgets.basic import (
    ElidedLabel,
    EmptyState,
    Heading,
    PlainLabel,
    button,
    column,
    counted,
    panel,
    row,
    tick_box,
)
from earlab.gui.widgets.theme import GAP, settings

if TYPE_CHECKING:
    from earlab.gui.pages.search.query import QueryResult

_VERDICTS = {
    True: ("The first candidate stands out", "Only a comparison can say if it is the same ear."),
    False: ("No candidate stands out", "Strangers score as high. The person may not be enrolled."),
    None: ("Candidates", "This method ranks people, but cannot say if any stands out."),
}


class Results(QWidget):
    """Shows a search's `result`, which is None unless it is up to date and has candidates."""

    def __init__(self, app_state: AppState, review: QPushButton) -> None:
        super().__init__()
        self.result: QueryResult | None = None
        self.verdict, self._detail, self.cards = Heading(""), ElidedLabel(tone="muted"), Cards()
        self.review, self.agreement = review, tick_box("Agreement", checked=True)
        tip = "Show no names, ranks or scores here, so that a review is truly blind"
        self.blind = tick_box("Hide until reviewed", settings().value("search") == "blind", tip)
        self._legend = panel(
            row(PlainLabel("● agrees", "accent"), PlainLabel("○ differs", "warning"))
        )
        self._size = ElidedLabel(tone="muted")
        self._size.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        enroller = EnrolmentCommands(self, app_state)
        self._notice, self._shown = EmptyState(), QStackedWidget()
        self.no_gallery = EmptyState(
            "The gallery is empty",
            "Enrol a folder that has a sub-folder for each person, or a manifest.",
            button("Enrol a folder…", enroller.ask_folder, primary=True),
            button("Enrol a manifest…", enroller.ask_manifest),
        )
        for widget in (self._notice, self.cards, self.no_gallery):
            self._shown.addWidget(widget)
        header = row(self.verdict, (self._detail, 1), review)
        footer = row(self.agreement, self._legend, (self._size, 1), self.blind, gap=2 * GAP)
        self.setLayout(column(header, (self._shown, 1), footer))
        self.agreement.toggled.connect(self.cards.show_agreement)
        self.blind.toggled.connect(self._set_blind)

    def outdate(self, words: str = "") -> None:
        """Leave the cards up until new ones come, but let nobody act on them."""
        self.result = None
        self.verdict.say(words, "muted")
        self._detail.clear()
        self.cards.setEnabled(False)
        self.review.setEnabled(False)

    def say(self, title: str = "", advice: str = "") -> None:
        """Show words in place of candidates."""
        self.outdate()
        self._size.clear()
        self._offer_agreement(False)
        self._notice.say(title, advice)
        self._shown.setCurrentWidget(self._notice)

    def show_result(self, result: "QueryResult | None") -> None:
        """Show a search's result; None stands for an empty gallery."""
        if not result:
            self.say()
            self._shown.setCurrentWidget(self.no_gallery)
            return
        ranking = result.ranking
        candidates, stands_out, size = ranking.candidates, ranking.stands_out, ranking.size
        if not candidates:
            self.say("Nobody to compare with", "The gallery holds only the probe itself.")
            return
        if self.blind.isChecked():
            ready = f"{counted(len(candidates), 'candidate')} to review"
            self.say(ready, "Choose Review blind to see them shuffled, without names or scores.")
        else:
            self.verdict.say(_VERDICTS[stands_out][0], "warning" if stands_out is False else "text")
            self._detail.setText(_VERDICTS[stands_out][1])
            self.cards.show_candidates(candidates, result.pictures)
            self.cards.show_agreement(self.agreement.isChecked())
            self.cards.setEnabled(True)
            self._shown.setCurrentWidget(self.cards)
            self._offer_agreement(False)
        self.result = result
        self.review.setEnabled(True)
        self._size.setText(f"Among {counted(size, 'ear')}")

    def _offer_agreement(self, offered: bool) -> None:
        self.agreement.setEnabled(offered)
        self._legend.setEnabled(offered)

    def _set_blind(self, blind: bool) -> None:
        settings().setValue("search", "blind" if blind else "open")
        if self.result:
            self.show_result(self.result)
        else:
            self.cards.show_candidates([], [])
