"""The side panel while editing: where the chosen label came from, its fields, and the tools."""

from functools import partial

from PySide6.QtCore import QStringListModel, Qt, Signal
from PySide6.QtWidgets import QComboBox, QCompleter, QFormLayout, QLineEdit, QScrollArea, QWidget

from earlab.gui.pages.annotate import selection
from earlab.gui.pages.annotate.model import AnnotationModel
from earlab.gui.pages.annotate.tools import TOOLS, Tools
from earlab.gui.pages.annotate.wording import origin_words
from earlab.gui.widgets.basic import (
    ElidedLabel,
    Heading,
    PlainLabel,
    button,
    chooser,
    column,
    panel,
    row,
    tick_box,
)
from earlab.gui.widgets.theme import GAP
from earlab.workspace.labels import Field, edits

_SIDES = {"Unknown": "", "Left": "left", "Right": "right"}
_OCCLUSIONS = {"Not recorded": "", "None": "none", "Partial": "partial", "Heavy": "heavy"}


class LabelPanel(QWidget):
    """Each keystroke in a field is stored. With several images selected, a field sets them all."""

    accepted = Signal()
    no_ear = Signal()
    typed = Signal()
    """The user has finished with a field, and the keys can go back to the image."""

    def __init__(self, model: AnnotationModel, tools: Tools) -> None:
        super().__init__()
        self._model, self._tools = model, tools
        self.title, self.origin = Heading(""), ElidedLabel()
        self.subject, self.note = QLineEdit(), QLineEdit()
        self.side, self.occlusion = chooser("Side", _SIDES), chooser("Occlusion", _OCCLUSIONS)
        self._subjects = QStringListModel(self)
        completer = QCompleter(self._subjects, self)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        completer.activated.connect(partial(self._type, "subject"))
        completer.highlighted.connect(partial(self._type, "subject"))
        self.subject.setCompleter(completer)
        self.subject.editingFinished.connect(self._respell_subject)
        self.fields: dict[str, QLineEdit | QComboBox] = {}
        self._own_fields: tuple[Field, ...] = ()
        self._known_subjects: list[str] = []
        self._form = QFormLayout(verticalSpacing=GAP - 2)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._add_field("subject", self.subject)
        self._add_field("side", self.side)
        self._add_field("occlusion", self.occlusion)
        self._add_field("note", self.note)
        self._standard = list(self.fields)
        scroller = QScrollArea(widgetResizable=True)
        scroller.setFrameShape(QScrollArea.Shape.NoFrame)
        scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroller.setWidget(panel(self._form))

        titles = {f"{title} ({key})" if key else title: x for x, (title, key) in TOOLS.items()}
        self.tool = chooser("What to mark", titles)
        self.tool.activated.connect(lambda: tools.choose(self.tool.currentData()))
        self.tool.activated.connect(self.typed)
        self.next_point = PlainLabel(wrap=True)
        self.follows = tick_box("The ellipse follows the outline")
        self.follows.clicked.connect(self._set_following)
        self.accept_button = button(
            "Accept (Enter)", self.accepted.emit, "Accept, and go to the next unchecked image", True
        )
        self.snap_button = button("Snap (R)", model.snap, "Let CPR fit the ellipse to the ear")
        self.no_ear_button = button(
            "No ear (V)", self.no_ear.emit, "Record that this image shows no ear"
        )
        self.setLayout(
            column(
                self.next_point,
                column(self.title, self.origin, gap=2),
                (scroller, 1),
                self.follows,
                row(PlainLabel("Mark"), (self.tool, 1)),
                row(self.snap_button, self.no_ear_button),
                self.accept_button,
            )
        )
        tools.changed.connect(self._refresh)
        model.app_state.marked_changed.connect(self._refresh)

    @property
    def selected(self) -> selection.Targets:
        """The images that are selected in the list, if there are several."""
        marked = self._model.app_state.marked
        return dict.fromkeys(marked) if len(marked) > 1 else {}

    def set_field(self, name: str, text: str) -> None:
        """Set a field of the chosen label, or of every selected image."""
        if targets := self.selected:
            selection.set_field(self._model.session, targets, name, text)
        else:
            self._model.set_field(name, text)

    def _add_field(self, name: str, field: QLineEdit | QComboBox) -> None:
        self.fields[name] = field
        title = name[:1].upper() + name[1:]
        self._form.addRow(PlainLabel(title if len(title) < 13 else f"{title[:11]}…"), field)
        field.setAccessibleName(title)
        field.setMinimumWidth(60)
        if isinstance(field, QLineEdit):
            field.textEdited.connect(partial(self._type, name))
            field.returnPressed.connect(partial(self._finish_typing, name, field))
        else:
            field.activated.connect(partial(self._choose, name, field))

    def _show_own_fields(self, own: tuple[Field, ...]) -> None:
        self._own_fields = own
        for name in [name for name in self.fields if name not in self._standard]:
            self._form.removeRow(self.fields.pop(name))
        for field in own:
            keys = {choice: f" ({key})" for key, choice in field.keys.items()}
            choices = {choice + keys.get(choice, ""): choice for choice in field.choices}
            editor = (
                chooser(field.name, {"Not recorded": "", **choices}) if choices else QLineEdit()
            )
            self._add_field(field.name, editor)

    def _type(self, name: str, text: str) -> None:
        if len(self._model.app_state.marked) < 2:
            self._model.set_field(name, text.strip())

    def _finish_typing(self, name: str, field: QLineEdit) -> None:
        if self.selected:
            self.set_field(name, field.text().strip())
        self.typed.emit()

    def _respell_subject(self) -> None:
        """Give a name that is already in use the spelling that it has."""
        model, typed = self._model, self.subject.text().strip()
        if typed and model.ready and not self.selected:
            name = model.session.spellings.resolve(typed)
            if name != model.label.subject and self.subject.isModified():
                model.set_field("subject", name)

    def _choose(self, name: str, field: QComboBox, index: int) -> None:
        self.set_field(name, field.itemData(index))
        self.typed.emit()

    def _set_following(self, follows: bool) -> None:
        self._model.apply("Tie the ellipse", partial(edits.fix_ellipse, fixed=not follows))

    def _refresh(self) -> None:
        model, label, session = self._model, self._model.label, self._model.session
        if tuple(session.scheme.fields) != self._own_fields:
            self._show_own_fields(tuple(session.scheme.fields))
        if session.subjects is not self._known_subjects:
            self._known_subjects = session.subjects
            self._subjects.setStringList([] if session.blind else session.subjects)
        self.setEnabled(model.app_state.pixels is not None)
        self.snap_button.setEnabled(label.ellipse is not None)
        if (count := len(model.app_state.marked)) > 1:
            self.title.setText(f"{count:,} images selected")
            self.origin.say("Fields, V, F, T and Del apply to all", "warning")
        else:
            self.title.setText(_title(model))
            self.origin.say(*origin_words(label))
        values = {**label.attributes, "subject": label.subject, "side": label.side}
        for name, field in self.fields.items():
            text = values.get(name) or ""
            if isinstance(field, QComboBox):
                _show_choice(field, text)
            elif field.text().split() != text.split():  # Or the cursor would jump while typing.
                field.setText(text)
                field.setCursorPosition(len(text) if field.hasFocus() else 0)
        self._show_tool()

    def _show_tool(self) -> None:
        tools, label = self._tools, self._model.label
        self.tool.setCurrentIndex(self.tool.findData(tools.tool))
        self.follows.setVisible(bool(label.outline))
        self.follows.setChecked(not label.ellipse_fixed)
        self.next_point.setVisible(tools.in_hand == "points")
        points = list(self._model.session.scheme.points)
        for number, point in enumerate(points, 1):
            if point.name == tools.points.wanted:
                words = f"{number} of {len(points)}: {point.name}\n{point.description}"
                self.next_point.say(words.strip(), "accent")
                return
        self.next_point.say("No point is left to place. Drag one to move it.", "muted")


def _show_choice(field: QComboBox, value: str) -> None:
    """Show a value, also one that came from another tool."""
    if field.findData(value) < 0:
        field.addItem(value[:24], value)
    field.setCurrentIndex(field.findData(value))


def _title(model: AnnotationModel) -> str:
    label = model.label
    if not label.ellipse:
        return "No ear" if label.no_ear else "No ellipse yet"
    place = f" ({model.index + 1} of {len(model.shown)})" if model.shown[1:] else ""
    guess = ", at a guess" if label.side_guessed else ""
    return f"{label.side or ''} ear{guess}{place}".strip().capitalize()
