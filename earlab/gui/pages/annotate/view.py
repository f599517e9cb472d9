"""The Annotate page's widgets, and which of them each mode shows."""

from functools import partial
from typing import Literal

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedLayout, QWidget

from earlab.core.wording import counted
from earlab.gui.pages.annotate.adjudication import AdjudicationPanel
from earlab.gui.pages.annotate.commands import LabelCommands
from earlab.gui.pages.annotate.diagram import PointsDiagram
from earlab.gui.pages.annotate.label_editor import LabelEditor
from earlab.gui.pages.annotate.label_panel import LabelPanel
from earlab.gui.pages.annotate.model import AnnotationModel
from earlab.gui.pages.annotate.review import Review
from earlab.gui.pages.annotate.team import TeamCommands
from earlab.gui.pages.annotate.tiles import Preview
from earlab.gui.pages.annotate.worklist import ORDERS, Worklist
from earlab.gui.state.opening import no_images
from earlab.gui.widgets.basic import (
    ElidedLabel,
    PlainLabel,
    button,
    chooser,
    column,
    panel,
    row,
    tick_box,
)
from earlab.gui.widgets.canvas import Canvas
from earlab.gui.widgets.theme import GAP, MARGIN, settings

Mode = Literal["edit", "review", "settle"]
_SIDE_WIDTH = 250
_CHANGED = (
    "This photo has changed since it was labelled, so its labels are not exported, enrolled or "
    "trained on. Correct them and keep them, or start again."
)


class AnnotateView(QWidget):
    """The photo on the left; the normalised ear and its label on the right."""

    review_toggled = Signal()
    blind_finished = Signal()

    def __init__(
        self,
        model: AnnotationModel,
        commands: LabelCommands,
        team: TeamCommands,
        worklist: Worklist,
    ) -> None:
        super().__init__()
        self._model, session = model, model.session
        self._mode: Mode = "edit"
        self.canvas, self.preview, self.progress = Canvas(), Preview(), ElidedLabel()
        self.editor = LabelEditor(self.canvas, model)
        self.tools, self.diagram = self.editor.tools, PointsDiagram()
        self.settling = AdjudicationPanel(self.canvas)
        self.details, self.review = LabelPanel(model, self.tools), Review(session, worklist)
        self.order = chooser("Order", ORDERS)
        self.follow = tick_box("Zoom to each ear", settings().value("follow") == "yes")
        self.relink_button = button("Find missing images…", commands.relink)
        self.train_button = button(
            "Train on my labels",
            commands.train,
            "Train a locator on the checked ears, and use it if it is better on held-out people",
        )
        self.return_button = button("Return this batch…", team.return_batch)
        self.blind_button = button("Finish blind labelling", self.blind_finished.emit)
        self.review_button = button(
            "Review", self.review_toggled.emit, "See all the labelled ears (Ctrl+R)"
        )
        self.review_button.setCheckable(True)
        self.trouble = PlainLabel(tone="warning", wrap=True)
        self.keep_button = button("Keep the labels", partial(model.accept_changed_photo, True))
        self.afresh_button = button("Label afresh", partial(model.accept_changed_photo, False))
        warning = PlainLabel(_CHANGED, "error", wrap=True)
        self.changed_photo = panel(row((warning, 1), self.keep_button, self.afresh_button))

        top = row(
            *((self.progress, 1), (self.review.summary, 1), self.relink_button, self.follow),
            *(self.order, self.review.sort, self.train_button, self.return_button),
            *(self.review_button, self.blind_button),
        )
        pictures = (self.preview, 3), (self.diagram, 3)
        side = panel(column(*pictures, (self.details, 4), (self.settling, 4), gap=GAP))
        side.setFixedWidth(_SIDE_WIDTH)
        self._editor = panel(row(column(self.changed_photo, (self.canvas, 1)), side, gap=MARGIN))
        whole = column(top, self.trouble, (self._editor, 1), (self.review, 1))
        whole.setContentsMargins(MARGIN, GAP, MARGIN, MARGIN)
        self._stack = QStackedLayout(self)
        self._stack.addWidget(panel(whole))
        promise = "Open a folder, and EarLab suggests an ellipse for each ear. Enter accepts it."
        self._stack.addWidget(no_images(model.app_state, promise, folder=True))

        self.editor.previewed.connect(lambda ears: self.preview.show_ears(self.canvas.image, ears))
        self.details.typed.connect(self.canvas.setFocus)
        self.diagram.picked.connect(self.tools.points.ask_for)
        self.follow.toggled.connect(self._set_following)
        self.tools.changed.connect(self._show_state)
        session.writer.trouble_changed.connect(self._show_state)

    def arrange(self, mode: Mode) -> None:
        """Show what belongs to a mode."""
        app_state, session = self._model.app_state, self._model.session
        self._mode, editing = mode, mode == "edit"
        self._stack.setCurrentIndex(int(app_state.images.is_empty))
        self.editor.visible = self.tools.enabled = mode != "settle"
        self.settling.layer.visible = mode == "settle"
        groups: list[tuple[bool, list[QWidget]]] = [
            (mode != "review", [self._editor, self.progress]),
            (mode == "review", [self.review, self.review.summary, self.review.sort]),
            (editing, [self.details, self.follow]),
            (editing and not session.blind, [self.order]),
            (editing and not (session.blind or session.batch), [self.train_button]),
            (editing and session.batch is not None, [self.return_button]),
            (mode == "settle", [self.settling]),
            (not session.second_round, [self.review_button]),
            (session.second_round, [self.blind_button]),
            (bool(app_state.problem), [self.relink_button]),
        ]
        for visible, widgets in sorted(groups, key=lambda group: group[0]):
            for widget in widgets:
                widget.setVisible(visible)
        self.review_button.setChecked(mode == "review")
        self._show_state()

    def _show_state(self) -> None:
        model, points = self._model, self.tools.points
        writer, placing = model.session.writer, self.tools.in_hand == "points"
        self.changed_photo.setVisible(model.photo_changed)
        self.trouble.setVisible(bool(writer.trouble))
        cause = writer.trouble.partition(": ")[0]  # Without its advice to try again.
        waiting = counted(len(writer.pending), "edit")
        self.trouble.setText(
            f"Waiting to store {waiting} ({cause}). Nothing is lost, even if you quit."
        )
        self.preview.setVisible(not placing)
        self.diagram.setVisible(placing)
        if placing:
            right = model.label.side == "right"
            self.diagram.show_points(
                model.session.scheme.points, points.points, points.wanted, right
            )

    def _set_following(self, following: bool) -> None:
        settings().setValue("follow", "yes" if following else "no")
        if following:
            self.editor.zoom_to_ear()
        else:
            self.canvas.fit()
