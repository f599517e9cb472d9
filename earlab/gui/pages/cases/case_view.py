"""Work on one case: its exhibits by person, the pictures or clip on view, and the tabs."""

from collections.abc import Callable
from functools import partial
from textwrap import shorten
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QStackedWidget, QTabWidget, QWidget

from earlab.core.align import Mark
from earlab.core.geometry import Ear
from earlab.core.progress import Progress
from earlab.gui.pages.cases import forms
from earlab.gui.pages.cases.enhance_tab import EnhanceTab
from earlab.gui.pages.cases.exhibit_commands import ExhibitCommands, people_choices, resolve_person
from earlab.gui.pages.cases.exhibit_tree import ExhibitTree
from earlab.gui.pages.cases.marks_panel import MarksPanel, pairing_on_view
from earlab.gui.pages.cases.opinion_panel import OpinionPanel
from earlab.gui.pages.cases.pictures import CasePictures
from earlab.gui.pages.cases.session import CaseSession
from earlab.gui.pages.cases.worksheet import WorksheetView
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.basic import (
    EmptyState,
    PlainLabel,
    button,
    chooser,
    column,
    panel,
    row,
    tooltip,
)
from earlab.gui.widgets.clip_player import ClipPlayer, FrameChoice, RangeChoice
from earlab.gui.widgets.pair import PairView, save_view
from earlab.gui.widgets.pair.view import SIDE_BY_SIDE
from earlab.gui.widgets.theme import GAP
from earlab.workspace.cases import Annotation, Case, Exhibit
from earlab.workspace.cases.views import Placement
from earlab.workspace.cases.worksheet import row_number

if TYPE_CHECKING:
    from earlab.core.imaging.video import Clip
    from earlab.core.locate.tracks import Track

_TREE_WIDTH, _TABS_WIDTH = 226, 450
_REQUEST_CHARACTERS = 130
_EMPTY = "Add the image or the clip in question. It is copied in unchanged, with its hash."


class CaseView(QWidget):
    """Shows the session's case, and turns what the examiner does into its steps."""

    def __init__(self, session: CaseSession) -> None:
        super().__init__()
        self.session, self.pictures = session, CasePictures(session)
        self.tree = ExhibitTree(session, self.pictures)
        self.commands = ExhibitCommands(session, self.tree)
        self.pair, self.player = PairView(for_a_case=True), ClipPlayer(session.app_state.jobs)
        self.request = PlainLabel(tone="muted", wrap=True)
        self.shows = chooser("Whom the frame shows", {})
        self.shows.setMinimumWidth(100)
        self.worksheet, self.marks = WorksheetView(session), MarksPanel(session, self.add_figure)
        self.enhance, self.opinion = EnhanceTab(session, self.pictures), OpinionPanel(session)
        self._showing: object = None
        self._lay_out()
        self._connect()

    def save_view(self) -> None:
        """Write what is on view as a picture."""
        save_view(self.pair, self.session.app_state)

    def add_figure(self) -> None:
        """Ask for a caption, and add what is on view to the report."""
        self.session.leaving.emit()
        view, pictures = self.pair.view(), list(filter(None, self.session.on_view))
        fields = {"caption": forms.Question("Caption", lines=3, required=True)}
        advice = "The report gets this view with its marks and enhancement as they are now."
        if given := forms.ask(self, "Add a figure", "Add", fields, advice):
            self.session.examine(
                lambda examination: examination.add_figure(given["caption"], view, pictures),
                lambda _: self.session.app_state.messages.info("The figure is in the report."),
            )

    def _lay_out(self) -> None:
        self.tabs = QTabWidget(usesScrollButtons=False)
        self.tabs.addTab(self.worksheet, "Worksheet")
        self.tabs.addTab(self.marks, "Marks")
        self.tabs.addTab(self.enhance, "Enhance")
        self.tabs.addTab(self.opinion, "Opinion")
        self.figure_button = button("Figure…", self.add_figure, "Add this view to the report")
        self.pair.bar.addWidget(self.figure_button)
        self.pair.bar.addWidget(button("Save…", self.save_view, "Save this view as a picture"))
        self.player.add_option("Shows", self.shows)
        self._examining = QSplitter(handleWidth=1, childrenCollapsible=False)
        self._examining.addWidget(self.pair)
        self._examining.addWidget(self.tabs)
        self._examining.setStretchFactor(0, 1)
        self._examining.setSizes([600, _TABS_WIDTH])
        first = button(
            "Add a questioned exhibit…", partial(self.commands.add, "questioned"), "", True
        )
        self.stack, self._empty = QStackedWidget(), EmptyState("This case is empty", _EMPTY, first)
        for widget in (self._empty, self.player, self._examining):
            self.stack.addWidget(widget)
        left = panel(column(self.request, (self.tree, 1), self.commands.buttons(), margin=GAP))
        left.setFixedWidth(_TREE_WIDTH)
        self.setLayout(row(left, (self.stack, 1), gap=0))

    def _connect(self) -> None:
        self.session.changed.connect(self._refresh)
        self.pictures.changed.connect(self._show_pictures)
        self.tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.tree.customContextMenuRequested.connect(self.commands.show_menu)
        self.tabs.currentChanged.connect(self.session.leaving)
        self.enhance.panel.true_pixels_toggled.connect(self.pair.set_true_pixels)
        self.worksheet.finished.connect(self._to_the_opinion)
        self.pair.ear_edited.connect(self._edit_ear)
        self.pair.ear_chosen.connect(self._choose_ear)
        self.pair.marks_edited.connect(self._mark_up)
        self.pair.alignment_edited.connect(self._align)
        self.pair.annotated.connect(self._annotate)
        self.pair.picked.connect(self._pick)
        self.player.frame_chosen.connect(self._take_frame)
        self.player.range_chosen.connect(self._average)

    def _to_the_opinion(self) -> None:
        self.tabs.setCurrentWidget(self.opinion)
        self.opinion.setFocus()

    def _refresh(self) -> None:
        session = self.session
        self.pictures.load()
        self._show_request()
        self._show_clip()
        front = self._examining if session.sides[0] else self._empty
        self.stack.setCurrentWidget(self.player if session.clip else front)
        self.setFocusProxy(self.player if session.clip else self.tree)
        for part in (self.worksheet, self.marks, self.enhance, self.opinion):
            part.refresh()
        if not session.pair and self.tabs.currentWidget() is self.opinion:
            self.tabs.setCurrentWidget(self.worksheet)
        self.tabs.setTabEnabled(self.tabs.indexOf(self.opinion), session.pair is not None)
        self.figure_button.setEnabled(session.pair is not None)
        for editor in self.pair.editors:
            editor.editable = editor.can_draw = not session.record.is_blind_copy
        self._show_pictures()

    def _show_request(self) -> None:
        """Show what was asked, but not to a verifier, whom its wording could sway."""
        record = self.session.record
        verifying = next(iter(record.last_finding), self.session.examiner) != self.session.examiner
        request = "" if verifying else record.about.get("request", "")
        self.request.setText(shorten(request, _REQUEST_CHARACTERS, placeholder="…"))
        self.request.setToolTip(tooltip(request))
        self.request.setVisible(bool(request))

    def _show_pictures(self) -> None:
        session, record = self.session, self.session.record
        self.tree.refresh()
        sides = [self.pictures.shown(label) for label in session.on_view]
        showing = session.key, [side and side.name for side in sides]
        pairing = pairing_on_view(session)
        if session.busy and showing == self._showing:  # The record is behind the examiner's edits.
            pairing, drawn = self.pair.pairing, [editor.ear for editor in self.pair.editors]
            sides = [x and x._replace(ear=ear) for x, ear in zip(sides, drawn, strict=True)]
        self._showing = showing
        sets = []
        for side, shown, choices in zip(session.sides, sides, self.pair.choices, strict=True):
            exhibits = record.pictures(side) if side and shown else []
            sets.append(list(filter(None, (self.pictures.shown(x.label) for x in exhibits))))
            choices.ears = record.exhibit(shown.name).ears_found if shown and not shown.ear else ()
        hidden = "The references stay hidden until you lock your description."
        waiting = "" if session.sides[1] else "Add a suspect's photos, or search the gallery."
        self.pair.canvases[1].placeholder = waiting if session.locked else hidden
        self.pair.show_pair(sides, pairing, sets)

    def _show_clip(self) -> None:
        session, record = self.session, self.session.record
        case, label = session.case, session.clip
        if not (case and label):
            self.player.close_clip()
            return

        def open_stream(stream: int | None, progress: Progress) -> "Clip":
            return case.clip(label, progress, stream)

        def scan(clip: "Clip", aspect: float, progress: Progress) -> list["Track"]:
            return case.tracks(label, aspect, progress, clip.stream)

        self.player.open_clip(open_stream, scan, (case, label))
        clip = record.exhibit(label)
        other = session.pictures[1 if clip.role == "questioned" else 0]  # Only its aspect is used.
        self.player.set_reference(record.exhibit(other).ear if other else None)
        choices, chosen = people_choices(record, clip.role), self.shows.currentData()
        if list(choices) != [self.shows.itemText(n) for n in range(self.shows.count())]:
            self.shows.clear()
            for words, value in choices.items():
                self.shows.addItem(words, value)
            kept = clip.person or (chosen if chosen in record.people else None)
            self.shows.setCurrentIndex(max(0, self.shows.findData(kept)))

    def _take_frame(self, chosen: FrameChoice) -> None:
        def take(case: Case, label: str, person: str | None, _: Progress) -> Exhibit:
            place = chosen.index, chosen.field, chosen.pixel_aspect, chosen.ear
            return case.take_frame(
                label, *place, stream=chosen.stream, track=chosen.track, person=person
            )

        self._derive(take, chosen.track, "Taking the frame")

    def _average(self, chosen: RangeChoice) -> None:
        def average(case: Case, label: str, person: str | None, progress: Progress) -> Exhibit:
            return case.average(label, *chosen, person, progress)

        self._derive(average, chosen.track.number, "Averaging frames")

    def _derive(
        self,
        make: Callable[[Case, str, str | None, Progress], Exhibit],
        track: int | None,
        title: str,
    ) -> None:
        """Make an exhibit of the clip, and stay in it, since a person has more than one frame."""
        label, whom = self.session.clip or "", self.shows.currentData()
        if not self._is_one_person(label, whom, track):
            return

        def work(case: Case, progress: Progress) -> Exhibit:
            return make(
                case, label, resolve_person(case, whom, case.record.role_of(label)), progress
            )

        def done(exhibit: Exhibit) -> None:
            self.session.choose(exhibit.label, *filter(None, [self.session.clip]))
            self.shows.setCurrentIndex(max(0, self.shows.findData(exhibit.person)))
            self.session.app_state.messages.info(f"{exhibit.name} is now exhibit {exhibit.label}.")

        self.session.take(work, done, title)

    def _is_one_person(self, clip: str, whom: str, track: int | None) -> bool:
        """Ask before a person's frames come from a second track, which may be a bystander's."""
        record = self.session.record
        sources = (x.source for x in record.pictures(whom) if x.source and x.parent == clip)
        earlier = {source["track"] for source in sources if source.get("track")}
        if track is None or not earlier or track in earlier:
            return True
        question = f"Is track {track} the same person as track {min(earlier)}?"
        detail = f"Both would be filed as {record.title(whom)}. If not, choose another under Shows."
        return dialogs.confirm(self, question, "The same person", detail)

    def _edit_ear(self, which: int, ear: Ear) -> None:
        if label := self.session.on_view[which]:
            self.session.take(lambda case, _: case.mark_ear(label, ear))

    def _choose_ear(self, which: int, number: int) -> None:
        if label := self.session.on_view[which]:
            self.session.take(lambda case, _: case.choose_ear(label, number))

    def _row(self) -> str:
        """Return the worksheet row that a new mark is tied to."""
        name, in_mind = self.worksheet.feature.name, (self.worksheet, self.marks)
        return name if row_number(name) and self.tabs.currentWidget() in in_mind else ""

    def _mark_up(self, marks: tuple[Mark, ...]) -> None:
        if len(marks) > len(self.pair.pairing.marks):
            marks = (*marks[:-1], marks[-1]._replace(feature=self._row()))
        pictures = list(filter(None, self.session.on_view))
        self.session.examine(lambda examination: examination.mark_up(marks, pictures))
        self.pair.set_pairing(self.pair.pairing._replace(marks=marks))

    def _align(self, mirror: bool, by_marks: bool) -> None:
        pictures = list(filter(None, self.session.on_view))
        self.session.examine(lambda examination: examination.align(mirror, by_marks, pictures))
        self.pair.set_pairing(self.pair.pairing._replace(mirror=mirror, by_marks=by_marks))

    def _annotate(self, tile: Placement, drawn: Annotation) -> None:
        label = tile.shown.name
        new = drawn if drawn.kind == "cover" else drawn._replace(feature=self._row())
        self.session.take(lambda case, _: case.add_annotation(label, new))

    def _pick(self, tile: Placement) -> None:
        self.session.choose(tile.shown.name)
        self.pair.modes.setCurrentIndex(SIDE_BY_SIDE)
