"""The Inspect page's layout, and what connects its parts."""

from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QSplitter, QStackedLayout

from earlab.core.arrays import Image, Points
from earlab.core.geometry import Ear, Ellipse
from earlab.core.normalize import long_axis_ellipse, normalize
from earlab.gui.pages.ear_view import EarView
from earlab.gui.pages.inspect.maps import Maps
from earlab.gui.pages.inspect.replay import Player
from earlab.gui.pages.page import Page
from earlab.gui.state.app_state import AppState
from earlab.gui.state.opening import no_images
from earlab.gui.widgets.actions import Action
from earlab.gui.widgets.basic import Heading, button, chooser, column, panel, row, tick_box
from earlab.gui.widgets.canvas import Layer, draw_dots, draw_line
from earlab.gui.widgets.theme import GAP, GREEN, MARGIN


class OutlineLayer(Layer):
    """The landmarks of the ear's outline, and the long axis if it is in use."""

    points: Points | None = None
    axis: Ellipse | None = None

    def paint(self, painter: QPainter) -> None:
        if self.axis:
            ends = self.canvas.to_screen(self.axis.outline(2))
            draw_line(painter, ends, GREEN, dashed=True)
        if self.points is not None:
            draw_dots(painter, self.canvas.to_screen(self.points), GREEN, 2.5)


class InspectPage(Page):
    """The photo with CPR's run on the left; the normalised ear and its maps on the right."""

    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state)
        self.view = view = EarView(app_state, margin=2.4)
        self.player, self.outline = Player(view.canvas), OutlineLayer(view.canvas)
        self._can_trace = False
        self.show_restarts = tick_box("CPR restarts", checked=True)
        self.show_outline = tick_box("Outline points")
        self.normalising = chooser("Normalising", {"By ellipse": False, "By long axis": True})
        self.search_button = button("Search", lambda: app_state.open_page("Search"), primary=True)
        options = column(
            *(Heading("Normalise"), self.normalising),
            *(Heading("Show"), self.show_restarts, self.show_outline),
            *(None, self.search_button),
        )
        self.maps = Maps(app_state.jobs, panel(options))

        tools = row((view.summary, 1), view.next_ear, *view.buttons.values())
        photo = column(tools, (view, 1), self.player)
        photo.setContentsMargins(MARGIN, GAP, MARGIN, MARGIN)
        self._parts = QSplitter(handleWidth=1, childrenCollapsible=False)
        self._parts.addWidget(panel(photo))
        self._parts.addWidget(self.maps)
        self._parts.setSizes([5400, 4600])
        self._stack = QStackedLayout(self)
        self._stack.addWidget(self._parts)
        self._stack.addWidget(
            no_images(app_state, "EarLab finds the ear, and shows its texture maps.")
        )
        self.setFocusProxy(view)

        app_state.ears.changed.connect(self._show_ears)
        app_state.ears.moving.connect(self._follow_drag)
        app_state.images.files_changed.connect(self._choose_state)
        self.show_restarts.toggled.connect(self._show_ears)
        self.show_outline.toggled.connect(self._show_ears)
        self.normalising.currentIndexChanged.connect(self._show_ears)
        self.maps.look.currentIndexChanged.connect(self._show_ears)

    def workspace_changed(self) -> None:
        self.maps.prepare()

    def image_changed(self) -> None:
        self.view.image_changed()
        self.maps.ear.canvas.fit()

    def activated(self) -> None:
        self._choose_state()
        self._show_ears()

    def deactivated(self) -> None:
        self.player.finish()

    def escape(self) -> bool:
        return self.view.put_down()

    def action_table(self) -> list[Action]:
        return [
            *self.view.action_table(),
            Action("Replay", "Play or pause", "Space", self.player.toggle),
            Action("Replay", "One stage back", ",", lambda: self.player.step(-1)),
            Action("Replay", "One stage on", ".", lambda: self.player.step(1)),
            Action("Replay", "Last stage", "End", self.player.finish),
        ]

    def _choose_state(self) -> None:
        self._stack.setCurrentIndex(int(self.app_state.images.is_empty))

    def _show_ears(self) -> None:
        if not self.isVisible():
            return
        found = self.app_state.ears.chosen
        if found:
            self.player.show_fit(found.fit, None if found.origin == "located" else found.ear)
        else:
            self.player.show_fit(None)
        self.player.restarts.visible = self.show_restarts.isChecked()
        self.search_button.setEnabled(found is not None)
        self._show_maps(self.app_state.ears.ear)

    def _follow_drag(self, ear: Ear) -> None:
        if self.isVisible():
            self.player.finish()
            self.player.restarts.visible = False
            self._show_maps(ear)

    def _show_maps(self, ear: Ear | None) -> None:
        pixels, by_axis = self.app_state.pixels, self.normalising.currentData()
        self.outline.points = self.outline.axis = None
        self.view.canvas.update()
        if ear is None or pixels is None:
            self.maps.show_region(None)
            return
        if by_axis or self.show_outline.isChecked():
            self._trace(pixels, ear, by_axis)
        self.maps.show_region(normalize(pixels, self.outline.axis or ear))

    def _trace(self, pixels: Image, ear: Ear, by_axis: bool) -> None:
        def trace() -> Points:
            return workspace.locator().outline(pixels, ear)

        def loaded() -> None:
            self._can_trace = True
            self._show_ears()

        workspace = self.app_state.workspace
        if self._can_trace:
            self.outline.points = points = trace()
            self.outline.axis = long_axis_ellipse(points, ear) if by_axis else None
        else:  # The first call reads the model.
            self.app_state.jobs.start(lambda _: trace(), lambda _: loaded(), lane=self.outline)
