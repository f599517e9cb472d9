"""The Search page's layout, and when it searches."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QSplitter, QStackedLayout, QStackedWidget

from earlab.core.imaging.kinds import CLIP_SUFFIXES
from earlab.core.progress import Progress
from earlab.core.wording import counted
from earlab.gui.pages.page import Page
from earlab.gui.pages.search.agreement import MatchedPart
from earlab.gui.pages.search.options import SearchOptions
from earlab.gui.pages.search.probe_panels import ClipPanel, PhotoPanel
from earlab.gui.pages.search.results import Results
from earlab.gui.state.app_state import AppState
from earlab.gui.state.case_requests import CandidateRequest, ReviewRequest
from earlab.gui.state.jobs import Job
from earlab.gui.state.messages import explain
from earlab.gui.state.opening import no_images
from earlab.gui.state.requests import PinRequest
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.actions import Action
from earlab.gui.widgets.basic import PlainLabel, button, column, panel, row
from earlab.gui.widgets.theme import GAP, MARGIN

if TYPE_CHECKING:
    from earlab.gui.pages.search.query import ProbeSet, QueryResult
    from earlab.workspace.gallery import EnrolledPhoto

MOST_PROBES = 100
_TOGETHER = "Select several photos of one person to search them together."


class SearchPage(Page):
    """Searches by itself whenever the probe, the gallery or a setting changes."""

    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state)
        self.photo, self.clip = PhotoPanel(app_state), ClipPanel(app_state)
        self.options, self.results = SearchOptions(), Results(app_state)
        self.probes = PlainLabel(_TOGETHER, "muted", wrap=True)
        self.open_clip = button("Clip…", self._ask_for_clip, "Search each track of a clip")
        self._job: Job | None = None
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._search)
        self._source = QStackedWidget()
        self._source.addWidget(self.photo)
        self._source.addWidget(self.clip)
        left = column((self._source, 1), self.options, row((self.probes, 1), self.open_clip))
        parts = QSplitter(handleWidth=1, childrenCollapsible=False)
        for side in (left, column(self.results)):
            side.setContentsMargins(MARGIN, GAP, MARGIN, MARGIN)
            parts.addWidget(panel(side))
        parts.setSizes([2900, 7100])
        self._stack = QStackedLayout(self)
        self._stack.addWidget(parts)
        self._stack.addWidget(
            no_images(app_state, "EarLab ranks the gallery's people by their ears.")
        )
        self.setFocusProxy(self.photo)

        for signal in (
            app_state.ears.changed,
            app_state.marked_changed,
            app_state.images.files_changed,
        ):
            signal.connect(self._photos_changed)
        for signal in (
            app_state.gallery_changed,
            app_state.models_changed,
            self.options.changed,
            self.photo.painted,
            self.clip.changed,
        ):
            signal.connect(self._invalidate)
        app_state.gallery_changed.connect(self._read_attributes)
        self.results.review_asked.connect(self._review)
        self.results.cards.pointed.connect(self._point_on_probe)
        self.results.opened.compare_asked.connect(self._compare)
        self.results.opened.inspect_asked.connect(self._inspect)

    def workspace_changed(self) -> None:
        self.photo.strokes.clear()
        self.clip.close_clip()
        self.app_state.jobs.start(lambda _: _method_names(), self.options.offer_methods)
        self._read_attributes()

    def image_changed(self) -> None:
        self.clip.close_clip()
        self.photo.image_changed()
        self.results.say()
        self._invalidate()

    def activated(self) -> None:
        self.photo.detect_cover()
        if not self.results.result:
            self._invalidate()

    def escape(self) -> bool:
        if self.photo.view.put_down() or self.results.close_candidate():
            return True
        had_clip = self.clip.path is not None
        self.clip.close_clip()
        return had_clip

    def take_drop(self, paths: list[Path]) -> bool:
        is_clip = len(paths) == 1 and paths[0].suffix.lower() in CLIP_SUFFIXES
        if is_clip:
            self.clip.open_clip(paths[0])
        return is_clip

    def action_table(self) -> list[Action]:
        results, opened, menu = self.results, self.results.opened, "Candidates"

        def focus_first() -> None:
            results.close_candidate()
            for card in results.cards.cards[:1]:
                card.setFocus()

        def can_compare() -> bool:
            return results.is_open and opened.compare.isEnabled()

        def can_inspect() -> bool:
            return results.is_open and opened.inspect.isEnabled()

        agreement, blind = results.agreement, results.blind
        return [
            *self.photo.view.action_table(),
            Action("Ear", "Take back the last stroke", "Backspace", self.photo.take_back_stroke),
            Action(menu, "Search a clip…", "", self._ask_for_clip),
            Action(menu, "Search again", "F5", self._invalidate),
            Action(menu, "Go to the first", "K", focus_first, results.save.isEnabled),
            Action(menu, "See all of a person's ears", "Click, or Enter"),
            Action(menu, "Compare", "Ctrl+Return", self._compare, can_compare),
            Action(menu, "Inspect beside the probe", "I", self._inspect, can_inspect),
            Action(menu, "Agreement maps", "M", agreement.toggle, None, agreement.isChecked),
            Action(menu, "Save the list…", "", results.ask_to_save, results.save.isEnabled),
            Action(menu, "Hide until reviewed", "", blind.toggle, None, blind.isChecked),
            Action(menu, "Review blind", "Ctrl+B", self._review, results.review.isEnabled),
        ]

    def _read_attributes(self) -> None:
        workspace = self.app_state.workspace
        self.app_state.jobs.start(
            lambda _: workspace.gallery.attributes(),
            self.options.offer_attributes,
            lane=self.options,
        )

    def _ask_for_clip(self) -> None:
        kind = dialogs.file_kind("Clips", CLIP_SUFFIXES)
        if path := dialogs.open_file(self, "Search a clip", kind):
            self.clip.open_clip(path)

    def _photos_changed(self) -> None:
        if not self.clip.path:
            self._invalidate()

    def _invalidate(self) -> None:
        self._job = None
        self.app_state.jobs.cancel(self)
        self.results.outdate()
        self._source.setCurrentWidget(self.clip if self.clip.path else self.photo)
        self._stack.setCurrentIndex(int(self.app_state.images.is_empty and not self.clip.path))
        if self.isVisible():
            self._soon.start()

    def _search(self) -> None:
        self.probes.say(_TOGETHER, "muted")
        if self.clip.path:
            self._search_track(self.clip.path)
        else:
            self._search_photos()

    def _search_track(self, path: Path) -> None:
        self.probes.say("Each track is searched with its frames together.", "muted")
        if track := self.clip.chosen:

            def read(progress: Progress) -> "ProbeSet":
                from earlab.gui.pages.search.query import track_probes

                return track_probes(path, track)

            self._start(read)
        elif self.clip.problem:
            self.results.say("This clip cannot be searched", self.clip.problem)
        else:
            self.results.say("Finding the clip's ears…")

    def _search_photos(self) -> None:
        app_state, ears, file = self.app_state, self.app_state.ears, self.app_state.current
        several = len(app_state.marked) > 1
        if len(app_state.marked) > MOST_PROBES:
            self.results.say("Too many probes", f"Select up to {MOST_PROBES} photos of one person.")
        elif not file or file.id != app_state.selected or ears.busy:
            self.results.say()
        elif several or ears.ear:
            workspace, files, strokes = (
                app_state.workspace,
                app_state.images.files,
                self.photo.strokes,
            )
            asked = [
                (files[x], ears.ear if x == file.id else ears.correction(x), strokes.get(x, []))
                for x in (app_state.marked if several else [file.id])
            ]

            def read(progress: Progress) -> "ProbeSet":
                from earlab.gui.pages.search.query import ProbeRequest, photo_probes

                requests = [ProbeRequest(*each) for each in asked]
                return photo_probes(workspace, app_state.cache, requests, progress)

            self._start(read)
        elif app_state.problem:
            self.results.say("This file cannot be read", app_state.problem)
        else:
            advice = "Click the ear in the photo, or draw its ellipse."
            self.results.say("No ear to search with", advice)

    def _start(self, read_probes: Callable[[Progress], "ProbeSet"]) -> None:
        workspace, options = self.app_state.workspace, self.options
        method, top, side = (x.currentData() for x in (options.method, options.top, options.side))
        attributes = dict(options.wanted)

        def work(progress: Progress) -> "QueryResult | None":
            from earlab.gui.pages.search.query import SearchSettings, run_search  # Slow to import.

            if not workspace.gallery.subjects(limit=1):
                return None
            settings = SearchSettings(method, top, side, attributes)
            return run_search(workspace, read_probes(progress), settings, progress)

        def failed(error: Exception) -> None:
            words = explain(error)
            self.results.say("The search cannot be made", f"{words[:1].upper()}{words[1:]}")

        def ended() -> None:
            if job is self._job and job.cancelled:  # By the user: nothing has taken its place.
                self.results.say("The search was cancelled", "Press F5 to search again.")

        self.results.outdate("Searching…")
        self._job = job = self.app_state.jobs.start(
            work, self._show, title="Searching", lane=self, failed=failed, ended=ended
        )

    def _show(self, result: "QueryResult | None") -> None:
        self.results.show_result(result)
        if result and not self.clip.path and (len(result.samples) > 1 or result.warnings):
            used = f"Searched with {counted(len(result.samples), 'photo')} together."
            words = " ".join([used, *result.warnings[:3]])
            self.probes.say(words, "warning" if result.warnings else "text")

    def _point_on_probe(self, place: int, part: MatchedPart | None) -> None:
        """Frame the matching part on the left, if the probe there is the one that was matched."""
        layer = self.clip.pointed if self.clip.path else self.photo.pointed
        corners = None
        if part and (result := self.results.result):
            ear = result.ranking.probes[result.ranking.candidates[place].probe].ear
            track = self.clip.chosen
            if ear and ear == (track.views[0].ear if track else self.app_state.ears.ear):
                corners = ear.to_image(part.there.corners())
        layer.show_corners(corners)

    def _compare(self) -> None:
        result, opened = self.results.result, self.results.opened
        if result and opened.candidate and opened.shown:
            probe = result.samples[opened.candidate.probe]
            self.app_state.send(CandidateRequest(probe, opened.shown.match.entry, result.ranking))

    def _inspect(self) -> None:
        if not (shown := self.results.opened.shown):
            return
        workspace, entry = self.app_state.workspace, shown.match.entry

        def done(photo: "EnrolledPhoto") -> None:
            caption = f"{entry.subject} (stored picture)" if photo.notice else entry.subject
            self.app_state.send(PinRequest(photo.pixels, photo.ear, caption))

        self.app_state.jobs.start(lambda _: workspace.gallery.photo(entry), done)

    def _review(self) -> None:
        if result := self.results.result:
            self.app_state.send(ReviewRequest(result.ranking, result.samples))


def _method_names() -> list[str]:
    from earlab.core.match import METHODS

    return list(METHODS)
