"""The Annotate page's keys, and moving between editing, reviewing and settling."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from earlab.gui.pages.annotate.adjudication import CHOICES
from earlab.gui.pages.annotate.commands import LabelCommands
from earlab.gui.pages.annotate.contact_sheet import SheetTile
from earlab.gui.pages.annotate.model import AnnotationModel
from earlab.gui.pages.annotate.view import AnnotateView, Mode
from earlab.gui.pages.annotate.worklist import Worklist
from earlab.gui.pages.page import Page
from earlab.gui.state.app_state import AppState
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.actions import SEPARATOR, Action
from earlab.gui.widgets.basic import column
from earlab.gui.widgets.theme import settings
from earlab.workspace.formats.catalogue import LABEL_SUFFIXES
from earlab.workspace.labels import Choice


class AnnotatePage(Page):
    """`model` has the image's labels, `worklist` what comes next, and `view` the widgets."""

    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state)
        self.mode: Mode = "edit"
        self._from_review = self._framed = self._announcing = False
        self._wanted_label = 0
        self.model = model = AnnotationModel(app_state)
        self.worklist, self.commands = Worklist(model), LabelCommands(self, model)
        self.view = view = AnnotateView(model, self.commands)
        self.setLayout(column(view))

        view.details.accepted.connect(self._accept)
        view.details.no_ear.connect(self._mark_no_ear)
        view.settling.chosen.connect(self._settle)
        view.review_toggled.connect(self._toggle_review)
        view.blind_finished.connect(self._toggle_blind)
        view.review.sheet.opened.connect(self._open_tile)
        view.order.activated.connect(self._reorder)
        self.worklist.changed.connect(self._show_progress)
        model.changed.connect(self._follow_model)
        model.stored.connect(self._announce)
        app_state.labels_changed.connect(self._hear)
        app_state.selection_changed.connect(self._leave_review)
        app_state.models_changed.connect(self._restart)
        app_state.images.files_changed.connect(self._restart)

    def workspace_changed(self) -> None:
        self.model.sit()
        self.worklist.done.clear()
        self.view.review.sheet.set_tiles([], keep_place=False)
        self._enter("edit")

    def image_changed(self) -> None:
        self._framed = False
        self.view.canvas.placeholder = self.app_state.problem
        self.view.canvas.set_image(self.app_state.pixels)
        self.model.image_changed(self._wanted_label)
        self._wanted_label = 0
        self.worklist.look_ahead()
        self._show_mode()

    def activated(self) -> None:
        self.app_state.jobs.post(self._restart)  # By then the page is visible and laid out.

    def deactivated(self) -> None:
        self.worklist.stop()

    def escape(self) -> bool:
        if self.mode == "review":
            self._enter("edit")
        elif self._from_review and self.view.canvas.hasFocus():
            self._enter("review")
        else:
            return False
        return True

    def take_drop(self, paths: list[Path]) -> bool:
        if taken := len(paths) == 1 and paths[0].suffix.lower() in LABEL_SUFFIXES:
            self.commands.bring_in(paths[0])
        return taken

    def action_table(self) -> list[Action]:
        model, view = self.model, self.view

        def editing() -> bool:
            return self.mode == "edit" and model.ready

        def has_ear() -> bool:
            return editing() and model.label.ellipse is not None

        def sighted() -> bool:
            return not model.blind

        def next_ear() -> None:
            model.choose(model.index + 1)
            if view.canvas.view.zoom > 1:
                view.editor.zoom_to_ear()

        def once(
            menu: str,
            title: str,
            keys: str,
            run: Callable[[], object],
            enabled: Callable[[], bool] | None,
        ) -> Action:
            return Action(menu, title, keys, run, enabled, repeats=False)

        return [
            *self.commands.action_table(),
            Action("Edit", "Undo", "Ctrl+Z", model.reverse),
            Action("Edit", "Redo", "Ctrl+Shift+Z; Ctrl+Y", partial(model.reverse, redo=True)),
            Action("View", "Zoom to the ear", "Z", view.editor.zoom_to_ear, has_ear),
            Action(
                "View",
                "Zoom to each ear",
                "Shift+Z",
                view.follow.toggle,
                None,
                view.follow.isChecked,
            ),
            *view.canvas.action_table(),
            once("Ear", "Accept, and go on", "Return; Enter", self._accept, None),
            once(
                "Ear",
                "Accept only the chosen ear",
                "Shift+Return; Shift+Enter",
                partial(self._accept, True),
                editing,
            ),
            once("Ear", "No ear, and go on", "V", self._mark_no_ear, editing),
            Action(
                "Ear",
                "Skip to the next unchecked",
                "Space",
                self._go_on,
                lambda: self.mode == "edit",
            ),
            Action("Ear", SEPARATOR),
            Action("Ear", "Snap to the ear", "R", model.snap, has_ear),
            once("Ear", "Flip the side", "F", model.flip, has_ear),
            once("Ear", "Swap top and lobe", "T", model.turn_over, has_ear),
            Action("Ear", "Next ear in the image", "X", next_ear, editing),
            once("Ear", "Delete", "Del; Backspace", model.delete, editing),
            Action("Ear", "Type the subject", "I", self._type_subject, editing),
            *view.editor.action_table(),
            Action("Ellipse", "Add another ear", "Shift+drag"),
            Action("Labels", SEPARATOR),
            Action(
                "Labels",
                "Review",
                "Ctrl+R",
                self._toggle_review,
                sighted,
                lambda: self.mode == "review",
            ),
            Action("Labels", "Compare annotators", "", self._compare, sighted),
            *(
                once(
                    "Labels",
                    f"Settle: {title.lower()}",
                    str(key),
                    partial(self._settle, choice),
                    lambda: self.mode == "settle",
                )
                for key, (choice, title) in enumerate(CHOICES.items(), 1)
            ),
            Action("Labels", SEPARATOR),
            Action("Labels", "Label blind…", "", self._toggle_blind, None, lambda: model.blind),
            Action("Labels", "Annotator's name…", "", self._ask_name, sighted),
        ]

    def _enter(self, mode: Mode, from_review: bool = False, keep_place: bool = True) -> None:
        self.mode, self._from_review = mode, from_review
        if mode == "review":
            self.view.review.reload(keep_place)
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
        done, total = len(self.worklist.done), len(self.app_state.images.files)
        words = [f"{done:,} of {total:,} checked"]
        if self.model.blind:
            words.insert(0, f"{self.model.labels.author}, labelling blind")
        elif self._from_review:
            words.append("Esc returns to the sheet")
        elif self.worklist.to_suggest:
            words.append(f"{self.worklist.to_suggest:,} still to suggest")
        self.view.progress.say("  ·  ".join(words), "good" if done == total else "text")

    def _follow_model(self) -> None:
        ear = self.view.editor.ear
        if self.mode == "settle":
            outlines = self.view.settling.refresh()
            self.view.preview.show_ear(self.app_state.pixels, outlines)
            ear = next(iter(self.view.settling.layer.ears), None)
        # Only an ellipse that arrives with the image moves the view; a drawn one never does.
        following = self.view.follow.isChecked() and not self.model.others_suggested
        if ear and not self._framed and (following or self._from_review):
            self.view.editor.zoom_to_ear(ear)
        self._framed = self._framed or not self.model.waiting

    def _restart(self) -> None:
        self._show_mode()
        if self.isVisible():
            self.model.reload()
            self.worklist.refresh()
            self.worklist.arrange()
            self.worklist.start()
            if self.mode == "review":
                self.view.review.reload()

    def _announce(self) -> None:
        self._announcing = True
        self.app_state.labels_changed.emit()
        self._announcing = False
        if self.mode == "review":
            self.view.review.reload()

    def _hear(self) -> None:
        if not self._announcing and self.model.labels.workspace is self.app_state.workspace:
            self.model.reload()
            self.worklist.refresh()

    def _accept(self, only_chosen: bool = False) -> None:
        if self.mode == "review":
            self.view.review.sheet.open_current()
        elif self.mode == "edit" and (
            self.app_state.problem or (self.model.ready and self.model.accept(only_chosen))
        ):
            self._go_on()

    def _mark_no_ear(self) -> None:
        if self.model.mark_no_ear():
            self._go_on()

    def _go_on(self) -> None:
        if self._from_review:
            self._enter("review")
        elif (following := next(self.worklist.unchecked(), None)) is not None:
            self.app_state.select(following)
        elif self.app_state.selected in self.worklist.done:
            after = "" if self.model.blind else " Ctrl+R reviews them, and Ctrl+Shift+E exports."
            self.app_state.messages.info(f"Every image in the list is checked.{after}")

    def _settle(self, choice: Choice) -> None:
        model, file = self.model, self.app_state.current
        if not (
            file
            and model.ready
            and model.at_once(partial(model.labels.settle, file.id, choice), [file.id])
        ):
            return
        sheet = self.view.review.sheet
        for index in range(sheet.current + 1, len(sheet.tiles)):
            if (tile := sheet.tiles[index]).tone == "warning" and tile.image_id != file.id:
                sheet.current = index
                sheet.open_current()
                return
        self._enter("review", keep_place=False)

    def _open_tile(self, tile: SheetTile) -> None:
        self._enter("settle" if self.view.review.between_annotators else "edit", from_review=True)
        self._wanted_label = tile.label
        if (
            self.app_state.current
            and self.app_state.selected == self.app_state.current.id == tile.image_id
        ):
            self.image_changed()
        else:
            self.app_state.select(tile.image_id)

    def _leave_review(self) -> None:
        if self.mode == "review" and self.isVisible():
            self._enter("edit")

    def _toggle_review(self) -> None:
        self._enter("edit" if self.mode == "review" else "review")

    def _compare(self) -> None:
        self.view.review.sort.setCurrentIndex(self.view.review.sort.findData("annotators"))
        self._enter("review", keep_place=False)

    def _toggle_blind(self) -> None:
        name = None
        if not self.model.blind:
            question = "The second annotator's name. They will see neither labels nor suggestions."
            last = str(settings().value("second annotator", ""))
            if not (name := dialogs.ask_text(self, "Label blind", question, last)):
                return
            settings().setValue("second annotator", name)
        self.model.sit(name)
        self.worklist.done.clear()
        self.app_state.images.set_statuses({}, replace=True)
        self._enter("edit")
        self._restart()
        if name:
            self.worklist.arrange(go_to_first=True)
        else:
            self._compare()

    def _ask_name(self) -> None:
        question = "The name that your labels are stored under"
        if name := dialogs.ask_text(self, "Annotator's name", question, self.model.labels.author):
            settings().setValue("annotator", name)
            self.model.sit()
            self._restart()

    def _type_subject(self) -> None:
        self.view.details.subject.setFocus()
        self.view.details.subject.selectAll()

    def _reorder(self) -> None:
        self.worklist.order = self.view.order.currentData()
        self.worklist.arrange(go_to_first=True)
        self.view.canvas.setFocus()
