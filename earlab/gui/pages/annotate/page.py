"""The Annotate page: moving between images, and between editing, reviewing and settling."""

from functools import partial
from pathlib import Path

from PySide6.QtGui import QKeySequence, QShortcut

from earlab.core.geometry import Ear
from earlab.core.imaging.kinds import CLIP_SUFFIXES
from earlab.gui.pages.annotate.commands import LabelCommands
from earlab.gui.pages.annotate.contact_sheet import SheetTile
from earlab.gui.pages.annotate.exchange import ExchangeCommands
from earlab.gui.pages.annotate.keys import EditingKeys
from earlab.gui.pages.annotate.model import AnnotationModel
from earlab.gui.pages.annotate.session import Session
from earlab.gui.pages.annotate.team import TeamCommands
from earlab.gui.pages.annotate.view import AnnotateView, Mode
from earlab.gui.pages.annotate.worklist import Worklist
from earlab.gui.pages.page import Page
from earlab.gui.state.app_state import AppState
from earlab.gui.state.requests import BatchRequest, Request
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.actions import SEPARATOR, Action
from earlab.gui.widgets.basic import column
from earlab.gui.widgets.theme import settings
from earlab.workspace.batches.batch_file import SUFFIX
from earlab.workspace.formats import LABEL_SUFFIXES
from earlab.workspace.labels import Choice
from earlab.workspace.labels.scheme import KEYS


class AnnotatePage(Page):
    """`model` has the image's labels, `worklist` what comes next, and `view` the widgets."""

    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state)
        self.mode: Mode = "edit"
        self._tile: SheetTile | None = None  # The tile that the editor was opened from.
        self._framed = self._announcing = self._to_first = self._to_sheet = False
        self._tool = "ellipse"
        self.session = session = Session(app_state)
        self.model = model = AnnotationModel(session)
        self.worklist = Worklist(model)
        self.commands = LabelCommands(self, session)
        self.exchange = ExchangeCommands(self, session)
        self.team = TeamCommands(self, session, self.worklist, self._show_differences)
        self.view = view = AnnotateView(model, self.commands, self.team, self.worklist)
        self.keys = EditingKeys(self, model, view)
        self.setLayout(column(view))
        for key in KEYS:
            shortcut = QShortcut(QKeySequence(key), self, partial(self.keys.press_digit, key))
            shortcut.setAutoRepeat(False)

        view.details.accepted.connect(self.accept)
        view.details.no_ear.connect(self.keys.mark_no_ear)
        view.settling.chosen.connect(self._settle)
        view.review_toggled.connect(self._toggle_review)
        view.blind_finished.connect(self._toggle_blind)
        view.review.sheet.opened.connect(self._open_tile)
        view.order.activated.connect(self._reorder)
        self.worklist.changed.connect(self._show_progress)
        model.changed.connect(self._frame_ear)
        model.went_back.connect(self._go_back)
        session.opened.connect(self._start_session)
        session.changed.connect(self._show_progress)
        session.writer.stored.connect(self._announce)
        session.labels_changed.connect(self._announce)
        session.labels_changed.connect(self._refresh)
        app_state.labels_changed.connect(self._hear)
        app_state.selection_changed.connect(self._follow_selection)
        app_state.models_changed.connect(self._restart)
        app_state.images.files_changed.connect(self._restart)
        app_state.images.modelReset.connect(self._reload_sheet)

    def workspace_changed(self) -> None:
        self.session.take_up_workspace()
        self.worklist.done.clear()
        self.view.review.sheet.set_tiles([], keep_place=False)
        self._enter("edit")

    def image_changed(self) -> None:
        self._framed = False
        self.view.canvas.placeholder = self.app_state.problem
        self.view.canvas.set_image(self.app_state.pixels)
        self.view.tools.image_changed()
        self.model.image_changed(self._tile.label if self._tile else 0)
        self.worklist.look_ahead()
        self._show_mode()

    def activated(self) -> None:
        self.app_state.jobs.post(self._restart)  # By then the page is visible and laid out.

    def deactivated(self) -> None:
        self.worklist.stop()

    def escape(self) -> bool:
        if self.mode == "review":
            self._enter("edit")
        elif not self.view.canvas.hasFocus():
            return False
        elif self._tile:
            self._enter("review")
        elif self.view.tools.tool != "ellipse":
            self.view.tools.choose("ellipse")
        else:
            return False
        return True

    def take_drop(self, paths: list[Path]) -> bool:
        suffixes = {path.suffix.lower() for path in paths}
        if suffixes == {SUFFIX}:
            self.team.take(paths)
        elif suffixes and suffixes <= set(CLIP_SUFFIXES):
            self.commands.add_clips(paths)
        elif len(paths) == 1 and suffixes <= set(LABEL_SUFFIXES):
            self.exchange.import_labels(paths[0])
        else:
            return False
        return True

    def take_request(self, request: Request) -> None:
        if isinstance(request, BatchRequest):
            self.team.take(request.paths)

    def action_table(self) -> list[Action]:
        session = self.session

        def sighted() -> bool:
            return not session.second_round

        def own_work() -> bool:
            return sighted() and not session.batch

        return [
            *self.exchange.action_table(),
            *self.keys.action_table(),
            *self.commands.action_table(),
            Action("Labels", SEPARATOR),
            Action(
                "Labels",
                "Review",
                "Ctrl+R",
                self._toggle_review,
                sighted,
                lambda: self.mode == "review",
            ),
            Action("Labels", "Select several tiles", "Shift, Ctrl+A"),
            Action("Labels", SEPARATOR),
            Action("Labels", "Label blind…", "", self._toggle_blind, None, lambda: not sighted()),
            Action("Labels", "Annotator's name…", "", self._ask_name, own_work),
            *self.team.action_table(),
        ]

    def accept(self, only_chosen: bool = False) -> None:
        """Do what Enter does in the present mode."""
        tools = self.view.tools
        if self.mode == "review":
            self.view.review.sheet.open_current()
        elif self.mode == "settle":
            self._settle("keep")
        elif self.app_state.problem:
            self.go_on()
        elif tools.looking:
            self.app_state.messages.info("Still looking at the ear…")
        elif self.model.ready:
            rechecking = self.app_state.selected in self.worklist.done
            if self.model.accept(tools.all_offered(), only_chosen):
                self.go_on(rechecking)

    def go_on(self, rechecking: bool = False) -> None:
        """Go to the next image that needs work, or back to the sheet.

        With a further tool in hand, or when `rechecking` a finished list, that is simply the next.
        """
        unchecked = next(self.worklist.unchecked(), None)
        every_image = self.view.tools.tool != "ellipse" or (rechecking and unchecked is None)
        if self.mode == "settle":
            self._open_next_difference()
        elif self._tile:
            self._enter("review")
        elif every_image and self.app_state.images.ids[-1:] != [self.app_state.selected]:
            self.app_state.step(1)
        elif unchecked is not None:
            self.app_state.select(unchecked)
        elif self.app_state.selected in self.worklist.done:
            after = " Ctrl+R reviews them, and Ctrl+Shift+E exports."
            if self.session.batch or self.session.second_round:
                after = " You can return the batch now." if self.session.batch else ""
            self.app_state.messages.info(f"Every image in the list is checked.{after}")

    def _enter(self, mode: Mode, tile: SheetTile | None = None, keep_place: bool = True) -> None:
        self.mode, self._tile = mode, tile
        self._reload_sheet(keep_place)
        self._show_mode()
        self.model.changed.emit()
        if self.isVisible():
            self.setFocus()

    def _show_mode(self) -> None:
        self.view.arrange(self.mode)
        keys_to = self.view.review if self.mode == "review" else self.view.canvas
        if self.focusProxy() is not keys_to:
            self.setFocusProxy(keys_to)
        self._show_progress()

    def _show_progress(self) -> None:
        session = self.session
        done, total = len(self.worklist.done), len(self.app_state.images.files)
        words = [f"{done:,} of {total:,} checked"]
        if session.blind or session.batch:
            words.insert(0, session.author + (", labelling blind" if session.blind else "'s batch"))
        if self._tile:
            words.append("Esc returns to the sheet")
        elif not session.blind:
            words.append("own locator" if session.own_locator else "shipped locator")
            if self.worklist.to_suggest:
                words.append(f"{self.worklist.to_suggest:,} still to suggest")
        self.view.progress.say("  ·  ".join(words), "good" if done == total else "text")

    def _frame_ear(self) -> None:
        """Zoom to an ear that arrives with its image, or for a new tool. A drawn one never does."""
        view, tile, current = self.view, self._tile, self.app_state.current
        ear, tool = view.editor.ear, view.tools.tool
        if self.mode == "settle" and tile and current and current.id == tile.image_id:
            view.preview.show_ears(self.app_state.pixels, [tile.outlines] if tile.outlines else [])
            ear = Ear(*tile.outlines[0][0].values()) if tile.outlines else None
        if tool != self._tool:
            self._tool, self._framed = tool, tool == "ellipse"
        following = view.follow.isChecked() and not self.model.others_suggested
        if ear and not self._framed and (following or tile or tool != "ellipse"):
            view.editor.zoom_to_ear(ear)
        self._framed = self._framed or (self.model.loaded and not self.model.waiting)

    def _start_session(self) -> None:
        self._restart()
        if self._to_first:
            self.worklist.arrange(go_to_first=True)
        elif self._to_sheet:
            self._show_differences()
        self._to_first = self._to_sheet = False

    def _restart(self) -> None:
        self._show_mode()
        if self.isVisible() and self.session.open:
            self.model.reload()
            self._refresh(every_photo=True)
            self.worklist.arrange()
            self.worklist.start()

    def _refresh(self, every_photo: bool = False) -> None:
        """Read again all that depends on any image's labels."""
        if not self.session.busy:
            self.session.refresh()
            self.worklist.refresh(every_photo)
            self._reload_sheet()

    def _reload_sheet(self, keep_place: bool = True) -> None:
        if self.mode == "review" and self.session.open:
            self.view.review.reload(keep_place)

    def _announce(self) -> None:
        self._announcing = True
        self.app_state.labels_changed.emit()
        self._announcing = False

    def _hear(self) -> None:
        if not self._announcing and self.isVisible() and self.session.open:
            self.model.reload()
            self._refresh()

    def _go_back(self, image_id: int) -> None:
        if self.mode == "settle":
            self._enter("review", keep_place=False)
        elif self.mode == "edit":
            self.app_state.select(image_id)

    def _settle(self, choice: Choice) -> None:
        tile, current, sheet = self._tile, self.app_state.current, self.view.review.sheet
        if not (tile and tile.agreement and current and current.id == tile.image_id):
            return
        settle = partial(self.session.labels.settle, tile.image_id, choice, tile.agreement.place)
        self.session.command("Settling", lambda _: settle())
        sheet.tiles[sheet.current] = tile._replace(remark="Settled", tone="muted")
        self._open_next_difference()

    def _open_next_difference(self) -> None:
        sheet = self.view.review.sheet
        for index in range(sheet.current + 1, len(sheet.tiles)):
            if sheet.tiles[index].tone == "warning":
                sheet.go_to(index)
                sheet.open_current()
                return
        self._enter("review", keep_place=False)

    def _open_tile(self, tile: SheetTile) -> None:
        self.app_state.jobs.cancel(self.view.review)  # The tiles stay as they are meanwhile.
        if tile.agreement:
            left = sum(each.tone == "warning" for each in self.view.review.sheet.tiles)
            self.view.settling.show_ear(tile.agreement, left)
        self._enter("settle" if tile.agreement else "edit", tile)
        current = self.app_state.current
        if current and self.app_state.selected == current.id == tile.image_id:
            self.image_changed()
        else:
            self.app_state.select(tile.image_id)

    def _follow_selection(self) -> None:
        """Go to the editor when the user picks another image in the list."""
        elsewhere = self._tile and self._tile.image_id != self.app_state.selected
        if (self.mode == "review" or elsewhere) and self.isVisible():
            self._enter("edit")

    def _toggle_review(self) -> None:
        self._enter("edit" if self.mode == "review" else "review")

    def _show_differences(self) -> None:
        self.view.review.sort.setCurrentIndex(self.view.review.sort.findData("annotators"))
        self._enter("review", keep_place=False)

    def _toggle_blind(self) -> None:
        name = None
        if not self.session.second_round:
            question = "The annotator's name. They will see neither others' labels nor suggestions."
            last = str(settings().value("second annotator", ""))
            if not (name := dialogs.ask_text(self, "Label blind", question, last)):
                return
            settings().setValue("second annotator", name)
        self._to_first, self._to_sheet = bool(name), not name
        self.worklist.stop()
        self.session.set_annotator(name)
        self.worklist.done.clear()
        self.app_state.images.set_statuses({}, replace=True)
        self._enter("edit")

    def _ask_name(self) -> None:
        question = "The name that your labels are stored under"
        if name := dialogs.ask_text(self, "Annotator's name", question, self.session.author):
            settings().setValue("annotator", name)
            self.session.set_annotator()

    def _reorder(self) -> None:
        self.worklist.order = self.view.order.currentData()
        self.worklist.arrange(go_to_first=True)
        self.view.canvas.setFocus()
