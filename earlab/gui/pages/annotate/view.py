"""The Annotate page's widgets, and which of them each mode shows."""

from typing import Literal

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QStackedLayout, QWidget

from earlab.gui.pages.annotate.adjudication import AdjudicationPanel
from earlab.gui.pages.annotate.commands import LabelCommands
from earlab.gui.pages.annotate.label_editor import LabelEditor
from earlab.gui.pages.annotate.label_panel import LabelPanel
from earlab.gui.pages.annotate.model import AnnotationModel
from earlab.gui.pages.annotate.review import Review
from earlab.gui.pages.annotate.tiles import Preview
from earlab.gui.pages.annotate.worklist import ORDERS
from earlab.gui.shell.opening import no_images
from earlab.gui.widgets.basic import ElidedLabel, button, chooser, column, panel, row
from earlab.gui.widgets.canvas import Canvas
from earlab.gui.widgets.theme import GAP, MARGIN, settings

Mode = Literal["edit", "review", "settle"]
_SIDE_WIDTH = 250


class AnnotateView(QWidget):
    """The photo on the left; the normalised ear and its label on the right."""

    review_toggled = Signal()
    blind_finished = Signal()

    def __init__(self, model: AnnotationModel, commands: LabelCommands) -> None:
        super().__init__()
        self._model = model
        self.canvas, self.preview, self.progress = Canvas(), Preview(), ElidedLabel()
        self.editor, self.settling = (
            LabelEditor(self.canvas, model),
            AdjudicationPanel(model, self.canvas),
        )
        self.details, self.review = LabelPanel(model), Review(model)
        self.order = chooser("Order", ORDERS)
        self.follow = QCheckBox("Zoom to each ear")
        self.follow.setChecked(settings().value("follow") == "yes")
        self.follow.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.relink_button = button("Find missing images…", commands.relink)
        self.train_button = button(
            "Train on my labels",
            commands.train,
            "Retrain CPR on the checked ears, and refresh the unchecked suggestions",
        )
        self.blind_button = button("Finish blind labelling", self.blind_finished.emit)
        self.review_button = button(
            "Review", self.review_toggled.emit, "See all the labelled ears (Ctrl+R)"
        )
        self.review_button.setCheckable(True)

        tools = row(
            *((self.progress, 1), (self.review.summary, 1), self.relink_button, self.follow),
            *(self.order, self.review.sort, self.train_button),
            *(self.review_button, self.blind_button),
        )
        side = panel(column((self.preview, 100), (self.details, 1), (self.settling, 1), gap=MARGIN))
        side.setFixedWidth(_SIDE_WIDTH)
        self._editor = panel(row((self.canvas, 1), side, gap=MARGIN))
        whole = column(tools, (self._editor, 1), (self.review, 1))
        whole.setContentsMargins(MARGIN, GAP, MARGIN, MARGIN)
        self._stack = QStackedLayout(self)
        self._stack.addWidget(panel(whole))
        promise = "Open a folder, and EarLab suggests an ellipse for each ear. Enter accepts it."
        self._stack.addWidget(no_images(model.app_state, promise, folder=True))

        self.editor.previewed.connect(
            lambda ears: self.preview.show_ear(model.app_state.pixels, ears)
        )
        self.details.typed.connect(self.canvas.setFocus)
        self.follow.toggled.connect(self._set_following)

    def arrange(self, mode: Mode) -> None:
        """Show what belongs to a mode."""
        app_state, blind = self._model.app_state, self._model.blind
        self._stack.setCurrentIndex(int(app_state.images.is_empty))
        self.editor.visible, self.settling.layer.visible = mode != "settle", mode == "settle"
        groups: list[tuple[bool, list[QWidget]]] = [
            (mode != "review", [self._editor, self.progress]),
            (mode == "review", [self.review, self.review.summary, self.review.sort]),
            (mode == "edit", [self.details, self.follow]),
            (mode == "edit" and not blind, [self.order, self.train_button]),
            (mode == "settle", [self.settling]),
            (not blind, [self.review_button]),
            (blind, [self.blind_button]),
            (bool(app_state.problem), [self.relink_button]),
        ]
        for visible, widgets in sorted(groups, key=lambda group: group[0]):
            for widget in widgets:
                widget.setVisible(visible)
        self.review_button.setChecked(mode == "review")

    def _set_following(self, following: bool) -> None:
        settings().setValue("follow", "yes" if following else "no")
        if following:
            self.editor.zoom_to_ear()
        else:
            self.canvas.fit()
