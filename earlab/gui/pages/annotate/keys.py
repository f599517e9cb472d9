"""What each key does, in the editor, on a selection, on the sheet and while settling."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from earlab.gui.pages.annotate import selection
from earlab.gui.pages.annotate.model import AnnotationModel
from earlab.gui.pages.annotate.tools import TOOLS, Tool
from earlab.gui.pages.annotate.view import AnnotateView, Mode
from earlab.gui.state.opening import FileCommands
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.actions import SEPARATOR, Action
from earlab.workspace.labels import edits
from earlab.workspace.labels.scheme import KEYS


class Navigation(Protocol):
    """What the keys need of the page."""

    mode: Mode

    def accept(self, only_chosen: bool = False) -> None: ...

    def go_on(self) -> None: ...


class EditingKeys:
    """The Edit, View, Ear and Mark menus."""

    def __init__(self, page: Navigation, model: AnnotationModel, view: AnnotateView) -> None:
        self._page, self._model, self._view = page, model, view

    def action_table(self) -> list[Action]:
        """Return their rows."""
        page, model, view, tools = self._page, self._model, self._view, self._view.tools
        once = partial(Action, repeats=False)

        def editing() -> bool:
            return page.mode == "edit" and model.ready

        def has_ear() -> bool:
            return editing() and model.label.ellipse is not None

        def has_target() -> bool:
            return editing() or bool(self._targets())

        def holding(tool: Tool) -> Callable[[], bool]:
            return lambda: page.mode == "edit" and tools.tool == tool

        def either(title: str, edit: selection.LabelEdit) -> Callable[[], None]:
            return lambda: self._edit(title, edit, partial(model.apply, title, edit))

        accept_one = partial(page.accept, True)
        return [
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
            once("Ear", "Accept, and go on", "Return; Enter", page.accept),
            once(
                "Ear",
                "Accept only the chosen ear",
                "Shift+Return; Shift+Enter",
                accept_one,
                editing,
            ),
            once("Ear", "No ear, and go on", "V", self.mark_no_ear, has_target),
            Action("Ear", "Skip to the next", "Space", page.go_on, lambda: page.mode != "review"),
            Action("Ear", SEPARATOR),
            Action("Ear", "Snap to the ear", "R", model.snap, has_ear),
            once("Ear", "Flip the side", "F", either("Flip the side", edits.flip), has_target),
            once("Ear", "Swap top and lobe", "T", either("Turn over", edits.turn_over), has_target),
            Action("Ear", "Next ear in the image", "X", self._next_ear, editing),
            once("Ear", "Delete", "Del; Backspace", self._delete, has_target),
            Action("Ear", "Type the subject", "I", self._type_subject, has_target),
            Action("Ear", "Own fields; settling", "1 to 9"),
            *view.editor.action_table(),
            Action("Ellipse", "Add another ear", "Shift+drag"),
            *(
                once("Mark", title, key, partial(self._take_tool, tool), editing, holding(tool))
                for tool, (title, key) in TOOLS.items()
            ),
            Action("Mark", SEPARATOR),
            Action("Mark", "One outline point", "Ctrl+drag"),
            Action("Mark", "Add or remove one", "Shift+click"),
            Action("Mark", "A hidden point", "Shift+click"),
            Action("Mark", "Skip this point", "N", tools.points.skip, holding("points")),
            Action("Mark", "Erase", "Shift+drag"),
            Action(
                "Mark",
                "Larger brush",
                "]",
                partial(tools.mask.resize_brush, 1.3),
                holding("covered"),
            ),
            Action(
                "Mark",
                "Smaller brush",
                "[",
                partial(tools.mask.resize_brush, 1 / 1.3),
                holding("covered"),
            ),
        ]

    def mark_no_ear(self) -> None:
        """Record that the image, or each selected one, shows no ear."""

        def alone() -> None:
            if self._model.mark_no_ear():
                self._page.go_on()

        self._edit("Mark no ear", selection.no_ear, alone)

    def press_digit(self, key: str) -> None:
        """Choose an annotator's label while settling, and otherwise set an own field."""
        settling, session = self._view.settling, self._model.session
        if self._page.mode == "settle":
            for choice in settling.choices[KEYS.index(key) :][:1]:
                settling.chosen.emit(choice)
            return
        for field in session.scheme.fields:
            if key in field.keys and (targets := self._targets()):
                selection.set_field(session, targets, field.name, field.keys[key])
            elif key in field.keys and self._page.mode == "edit":
                self._model.set_field(field.name, field.keys[key])

    def _targets(self) -> selection.Targets:
        """Return what is selected, unless the keys are for the editor's one label."""
        if self._page.mode == "review":
            return {} if self._view.review.showing == "annotators" else self._view.review.targets()
        return self._view.details.selected if self._page.mode == "edit" else {}

    def _edit(self, title: str, edit: selection.LabelEdit, alone: Callable[[], object]) -> None:
        if targets := self._targets():
            selection.edit_selection(self._model.session, targets, title, edit)
        elif self._page.mode == "edit":
            alone()

    def _delete(self) -> None:
        app_state = self._model.app_state
        if self._page.mode == "review" and self._view.review.showing == "duplicates":
            marked = app_state.marked
            app_state.mark(list(self._targets()))
            FileCommands(self._view, app_state).remove()
            app_state.mark(marked)
        else:
            self._edit("Delete", edits.delete, self._view.tools.delete)

    def _type_subject(self) -> None:
        if self._page.mode == "edit":
            self._view.details.subject.setFocus()
            self._view.details.subject.selectAll()
        elif name := dialogs.ask_text(self._view, "Subject", "The subject of the selected ears"):
            selection.set_field(self._model.session, self._targets(), "subject", name)

    def _next_ear(self) -> None:
        self._model.choose(self._model.index + 1)
        if self._view.canvas.view.zoom > 1:
            self._view.editor.zoom_to_ear()

    def _take_tool(self, tool: Tool) -> None:
        """Take up a tool, or put it down if it is in hand."""
        tools = self._view.tools
        tools.choose("ellipse" if tools.tool == tool else tool)
