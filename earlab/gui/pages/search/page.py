"""The Search page's layout, and when it searches."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QLayout, QSplitter, QStackedLayout

from earlab.core.geometry import Ear
from earlab.core.progress import Progress
from earlab.core.sample import Sample
from earlab.gui.pages.ear_view import EarView
from earlab.gui.pages.page import Page
from earlab.gui.pages.search.cover import Brush, Paint, Stroke
from earlab.gui.pages.search.results import Results
from earlab.gui.shell.opening import no_images
from earlab.gui.state.app_state import AppState
from earlab.gui.state.jobs import Job
from earlab.gui.state.messages import explain
from earlab.gui.widgets.actions import Action
from earlab.gui.widgets.basic import (
    PlainLabel,
    button,
    chooser,
    column,
    counted,
    method_title,
    panel,
    row,
)
from earlab.gui.widgets.theme import GAP, MARGIN

if TYPE_CHECKING:
    from earlab.gui.pages.search.query import QueryResult
    from earlab.workspace.gallery import Candidate

MOST_PROBES = 100
_TOGETHER = "To search several photos of one person together, select them in the list."


class SearchPage(Page):
    """Searches by itself whenever the probe, the gallery or a setting changes."""

    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state)
        review = button("Review blind", self._review, "Shuffled, without names or scores")
        self.results = Results(app_state, review)
        self._job: Job | None = None
        self._strokes: dict[int, list[Stroke]] = {}
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._search)
        parts = QSplitter(handleWidth=1, childrenCollapsible=False)
        for side in (self._probe_side(), column(self.results)):
            side.setContentsMargins(MARGIN, GAP, MARGIN, MARGIN)
            parts.addWidget(panel(side))
        parts.setSizes([2900, 7100])
        self._stack = QStackedLayout(self)
        self._stack.addWidget(parts)
        self._stack.addWidget(
            no_images(app_state, "EarLab ranks the gallery's people by their ears.")
        )
        self.setFocusProxy(self.view)

        for signal in (
            *(app_state.ears.changed, app_state.marked_changed, app_state.images.files_changed),
            *(
                app_state.gallery_changed,
                self.method.currentIndexChanged,
                self.top.currentIndexChanged,
            ),
        ):
            signal.connect(self._invalidate)
        self.brush.painted.connect(self._keep_paint)
        self.results.cards.picked.connect(self._compare)

    def workspace_changed(self) -> None:
        self._strokes.clear()
        self.app_state.jobs.start(lambda _: _method_names(), self._offer_methods)

    def image_changed(self) -> None:
        self.view.image_changed()
        file = self.app_state.current
        self.paint.strokes = self._strokes.get(file.id, []) if file else []
        self.results.cards.show_candidates([], [])
        self._invalidate()

    def activated(self) -> None:
        if not self.results.result:
            self._invalidate()

    def escape(self) -> bool:
        return self.view.put_down()

    def action_table(self) -> list[Action]:
        def focus_first() -> None:
            for card in self.results.cards.cards[:1]:
                card.setFocus()

        agreement, blind = self.results.agreement, self.results.blind
        return [
            *self.view.action_table(),
            Action("Ear", "Take back the last stroke", "Backspace", self._unpaint),
            Action("Candidates", "Search again", "F5", self._invalidate),
            Action(
                "Candidates", "Go to the first", "K", focus_first, self.results.review.isEnabled
            ),
            Action("Candidates", "Compare", "Click, or Enter"),
            Action(
                "Candidates", "Agreement maps", "M", agreement.toggle, None, agreement.isChecked
            ),
            Action("Candidates", "Hide until reviewed", "", blind.toggle, None, blind.isChecked),
            Action(
                "Candidates", "Review blind", "Ctrl+B", self._review, self.results.review.isEnabled
            ),
        ]

    def _probe_side(self) -> QLayout:
        self.view = view = EarView(self.app_state, margin=1.5)
        self.paint = Paint(view.canvas)
        self.brush = Brush(view.canvas, self.paint)
        view.add_tool("Cover", "P", self.brush, "Paint over hair or an earring")
        self.unpaint = button("Erase", self._unpaint, "Take back the last stroke (Backspace)")
        self.method = chooser("Method", {"Default": "default"})
        self.top = chooser("Candidates to show", {f"Top {each}": each for each in (10, 20, 50)})
        self.probes = PlainLabel(_TOGETHER, "muted", wrap=True)
        view.summary.setMinimumHeight(self.unpaint.sizeHint().height())
        return column(
            *(
                row((view.summary, 1), view.next_ear),
                (view, 1),
                row(*view.buttons.values(), self.unpaint, gap=4),
            ),
            *(row(PlainLabel("Method"), (self.method, 1), self.top), self.probes),
        )

    def _offer_methods(self, names: list[str]) -> None:
        for name in names[self.method.count() :]:
            self.method.addItem(method_title(name), name)

    def _invalidate(self) -> None:
        self._job = None
        self.app_state.jobs.cancel(self)
        self.results.outdate()
        self.unpaint.setEnabled(bool(self.paint.strokes))
        self._stack.setCurrentIndex(int(self.app_state.images.is_empty))
        if self.isVisible():
            self._soon.start()

    def _search(self) -> None:
        app_state, ears, file = self.app_state, self.app_state.ears, self.app_state.current
        several = len(app_state.marked) > 1
        self.probes.say(_TOGETHER, "muted")
        if len(app_state.marked) > MOST_PROBES:
            self.results.say("Too many probes", f"Select up to {MOST_PROBES} photos of one person.")
        elif not file or file.id != app_state.selected or ears.busy:
            self.results.say()
        elif several or ears.ear:
            ids = app_state.marked if several else [file.id]
            self._start([(each, ears.ear if each == file.id else None) for each in ids])
        elif app_state.problem:
            self.results.say("This file cannot be read", app_state.problem)
        else:
            self.results.say(
                "No ear to search with", "Click the ear in the photo, or draw its ellipse."
            )

    def _start(self, chosen: list[tuple[int, Ear | None]]) -> None:
        app_state, method, top = self.app_state, self.method.currentData(), self.top.currentData()
        workspace, files, strokes = app_state.workspace, app_state.images.files, self._strokes
        wishes = [
            (files[each], ear or app_state.ears.correction(each), strokes.get(each, []))
            for each, ear in chosen
        ]

        def work(progress: Progress) -> "QueryResult | None":
            from earlab.gui.pages.search.query import (  # It loads the matcher.
                ProbeRequest,
                run_search,
            )

            if not workspace.gallery.subjects(limit=1):
                return None
            asked = [ProbeRequest(*wish) for wish in wishes]
            return run_search(workspace, app_state.cache, asked, method, top, progress)

        def failed(error: Exception) -> None:
            words = explain(error)
            self.results.say("The search cannot be made", f"{words[:1].upper()}{words[1:]}")

        def ended() -> None:
            if job is self._job and job.cancelled:  # By the user: nothing has taken its place.
                self.results.say("The search was cancelled", "Press F5 to search again.")

        self.results.outdate("Searching…")
        self._job = job = app_state.jobs.start(
            work, self._show, title="Searching", lane=self, failed=failed, ended=ended
        )

    def _show(self, result: "QueryResult | None") -> None:
        self.results.show_result(result)
        if result and (len(result.probes) > 1 or result.passed_over):
            used = f"Searched with {counted(len(result.probes), 'photo')} together."
            left = [f"Left out {why}." for why in result.passed_over[:3]]
            self.probes.say(" ".join([used, *left]), "warning" if left else "text")

    def _keep_paint(self) -> None:
        if self.app_state.current:
            self._strokes[self.app_state.current.id] = list(self.paint.strokes)
            self._invalidate()

    def _unpaint(self) -> None:
        self.brush.abandon()
        self._keep_paint()

    def _questioned(self) -> Sample | None:
        """Return the probe to compare: the one in view, if it was among those searched."""
        probes = self.results.result.probes if self.results.result else []
        return (
            self.app_state.ears.sample
            if self.app_state.ears.sample in probes
            else next(iter(probes), None)
        )

    def _compare(self, candidate: "Candidate") -> None:
        if probe := self._questioned():
            self.app_state.open_page("Compare").compare(probe, candidate.entry.sample)

    def _review(self) -> None:
        if self.results.result and (probe := self._questioned()):
            samples = [each.entry.sample for each in self.results.result.ranking.candidates]
            self.app_state.open_page("Compare").review_blind(probe, samples)


def _method_names() -> list[str]:
    from earlab.core.match.papers.descriptor_matcher import METHODS

    return list(METHODS)
