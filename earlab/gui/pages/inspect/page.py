"""The Inspect page's layout, and what connects its parts."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QMenu, QPushButton, QSplitter, QStackedLayout, QTabWidget, QWidget

from earlab.core.arrays import Image
from earlab.core.geometry import Ear, Ellipse
from earlab.core.normalize import long_axis_ellipse
from earlab.core.progress import Progress
from earlab.gui.pages.ear_view import EarView
from earlab.gui.pages.inspect.code_panel import CodePanel
from earlab.gui.pages.inspect.maps import Maps
from earlab.gui.pages.inspect.replay import Player
from earlab.gui.pages.inspect.saving import Saver
from earlab.gui.pages.inspect.story import CoverMask, Story
from earlab.gui.pages.inspect.tiles import MapTile, ShownRegion
from earlab.gui.pages.page import Page
from earlab.gui.state.app_state import AppState
from earlab.gui.state.opening import no_images
from earlab.gui.state.requests import PinRequest, Request
from earlab.gui.widgets.actions import SEPARATOR, Action
from earlab.gui.widgets.basic import ElidedLabel, button, chooser, column, panel, row, tick_box
from earlab.gui.widgets.canvas import Layer, draw_line
from earlab.gui.widgets.theme import GAP, GREEN, MARGIN

if TYPE_CHECKING:
    from earlab.core.locate import Locator

_NORMALISING = {
    "By ellipse": (False, False),
    "By long axis": (True, False),
    "By ellipse, prepared": (False, True),
    "By long axis, prepared": (True, True),
}
_USES = "Searches and ratios use the matcher's view. The maps serve the papers' methods."
_MASK_PX = 96


class AxisLayer(Layer):
    """The outline's long axis, while it is in use."""

    axis: Ellipse | None = None

    def paint(self, painter: QPainter) -> None:
        if self.axis:
            draw_line(painter, self.canvas.to_screen(self.axis.outline(2)), GREEN, dashed=True)


class InspectPage(Page):
    """How the ear was found on the left; the normalised ear and its maps on the right."""

    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state)
        self.pinned: PinRequest | None = None
        self._locator: Locator | None = None
        self._pinned_for: tuple[object, ...] = ()
        self.view = EarView(app_state, margin=2.4)
        self.player, self.axis = Player(self.view.canvas), AxisLayer(self.view.canvas)
        self.maps, self.code_panel = Maps(app_state.jobs), CodePanel()
        self.photo_side = self._photo_side()
        self.saver = Saver(self, app_state, self.player, self.photo_side)
        self._parts = QSplitter(handleWidth=1, childrenCollapsible=False)
        self._parts.addWidget(self.photo_side)
        self._parts.addWidget(self._map_side())
        self._parts.setSizes([5000, 5000])
        self._stack = QStackedLayout(self)
        self._stack.addWidget(self._parts)
        promise = "EarLab finds the ear, and shows its texture maps."
        self._stack.addWidget(no_images(app_state, promise))
        self.setFocusProxy(self.view)
        self.code_panel.show_tile(self.maps.maps["BSIF"])

        app_state.ears.changed.connect(self._show_ears)
        app_state.ears.moving.connect(self._follow_drag)
        app_state.images.files_changed.connect(self._choose_state)
        app_state.models_changed.connect(self._load_models)
        self.unaided.toggled.connect(lambda: self._tell_story(play=True))
        self.normalising.currentIndexChanged.connect(self._show_ears)
        self.details.currentChanged.connect(self._show_codes)
        self.maps.pixel_picked.connect(self._explain_pixel)
        for tile in self.maps.maps.values():
            tile.changed.connect(self._show_codes)

    def workspace_changed(self) -> None:
        self.maps.prepare()
        self.pin(None)
        self._load_models()

    def image_changed(self) -> None:
        self.view.image_changed()
        self.maps.ear.canvas.fit()
        self.maps.pick_in(None)

    def activated(self) -> None:
        self._choose_state()
        self._show_ears()

    def deactivated(self) -> None:
        self.saver.abandon()
        self.player.finish()

    def escape(self) -> bool:
        picked = [tile.histogram for tile in self.maps.maps.values() if tile.histogram.picked]
        for histogram in picked:
            histogram.pick(None)
        return bool(picked) or self.view.put_down()

    def take_request(self, request: Request) -> None:
        if isinstance(request, PinRequest):
            self.pin(request)

    def action_table(self) -> list[Action]:
        def has_ear() -> bool:
            return self.app_state.ears.ear is not None

        pin, unaided = self.pin_button, self.unaided
        return [
            Action(
                "File", "Save a figure or the replay…", "Ctrl+Shift+S", self.save.showMenu, has_ear
            ),
            *self.view.action_table(),
            Action("Ear", "Pin this ear, or unpin", "P", pin.click, pin.isEnabled, pin.isChecked),
            Action("Replay", "Play or pause", "Space", self.player.toggle),
            Action("Replay", "One stage or step back", ",", partial(self.player.advance, -1)),
            Action("Replay", "One stage or step on", ".", partial(self.player.advance, 1)),
            Action("Replay", "The result", "End", self.player.finish),
            Action("Replay", SEPARATOR),
            Action("Replay", unaided.text(), "U", unaided.click, has_ear, unaided.isChecked),
            Action("View", "How a pixel's code arises", "Click in a map"),
            Action("View", "The pixels of one code", "Click in a histogram"),
        ]

    def pin(self, pinned: PinRequest | None) -> None:
        """Show a second ear beside the current one, or with None stop doing so."""
        self.pinned = pinned
        self.pin_button.setChecked(pinned is not None)
        self.pin_button.setText("Unpin" if pinned else "Pin")
        self._parts.setSizes([4200, 5800] if pinned else [5000, 5000])
        self._show_ears()

    def _photo_side(self) -> QWidget:
        view = self.view
        self.unaided = tick_box(
            "CPR alone", tip="Watch CPR search from wide random starts, with no network's help (U)"
        )
        self.details = QTabWidget()
        self.details.addTab(self.player, "How it was found")
        self.details.addTab(self.code_panel, "How a code arises")
        self.details.setCornerWidget(self.unaided)
        self.details.setFixedHeight(self.details.sizeHint().height())
        tools = row((view.summary, 1), view.next_ear, *view.buttons.values())
        layout = column(tools, (view, 1), self.details, gap=4)
        layout.setContentsMargins(MARGIN, GAP, MARGIN, MARGIN)
        return panel(layout)

    def _map_side(self) -> QWidget:
        self.normalising = chooser("Normalising", _NORMALISING)
        self.normalising.setToolTip("Prepared: grey, median filtered, with its contrast stretched")
        self.pin_button = button("Pin", self._toggle_pin, "Keep this ear beside the next ones (P)")
        self.pin_button.setCheckable(True)
        self.save = QPushButton("Save")
        self.save.setMenu(self._save_menu())
        open_search = partial(self.app_state.open_page, "Search")
        self.search_button = button("Search", open_search, primary=True)
        self.caption = ElidedLabel(_USES, "muted")
        tools = row(self.normalising, None, self.pin_button, self.save, self.search_button)
        layout = column(tools, (self.maps, 1), self.caption)
        layout.setContentsMargins(MARGIN, GAP, MARGIN, GAP)
        return panel(layout)

    def _save_menu(self) -> QMenu:
        views: dict[str, QWidget] = {"Photo": self.view.canvas, "All maps": self.maps}
        views |= {tile.title: tile for tile in self.maps.tiles}
        views |= {"Curve": self.player.timeline, "Code": self.code_panel}
        menu = QMenu(self)
        for title, view in views.items():
            menu.addAction(f"{title}…", partial(self._save_figure, view, title))
        menu.addSeparator()
        menu.addAction("Replay, as a video…", self._save_replay)
        return menu

    def _save_figure(self, view: QWidget, title: str) -> None:
        for tab in (self.player, self.code_panel):
            if tab.isAncestorOf(view):
                self.details.setCurrentWidget(tab)
        self.saver.save_figure(view, title.lower().replace(" ", "-"))

    def _save_replay(self) -> None:
        self.details.setCurrentWidget(self.player)
        self.saver.save_replay()

    def _toggle_pin(self) -> None:
        file, pixels, ear = self.app_state.current, self.app_state.pixels, self.app_state.ears.ear
        if self.pinned or not file or pixels is None or not ear:
            self.pin(None)
        else:
            self.pin(PinRequest(pixels, ear, file.path.name))
            self.app_state.messages.info("Pinned. Choose another image to see the two together.")

    def _choose_state(self) -> None:
        self._stack.setCurrentIndex(int(self.app_state.images.is_empty))

    def _load_models(self) -> None:
        workspace, self._locator = self.app_state.workspace, None

        def work(progress: Progress) -> "Locator":
            locator = workspace.locator()
            locator.outline(np.zeros((32, 32), np.uint8), Ear(16, 16, 8, 5, 0, "left"))  # Loads it.
            return locator

        def done(locator: "Locator") -> None:
            self._locator = locator
            self._show_ears()

        self.app_state.jobs.start(work, done, lane=self.axis)
        self.maps.matcher.load(workspace)

    def _show_ears(self) -> None:
        if not self.isVisible():
            return
        ear = self.app_state.ears.ear
        for widget in (self.search_button, self.save, self.unaided):
            widget.setEnabled(ear is not None)
        self.pin_button.setEnabled(bool(ear or self.pinned))
        self._tell_story()
        self._show_maps(ear)

    def _tell_story(self, play: bool = False) -> None:
        """Show the chosen ear's run. Its outline and mask, and a run of CPR alone, are a job."""
        chosen, pixels, locator = self.app_state.ears.chosen, self.app_state.pixels, self._locator
        self.saver.abandon()
        self.app_state.jobs.cancel(self.player)
        self.player.layer.visible = True
        if not (chosen and chosen.trace and pixels is not None):
            self.player.show_story(None)
            return
        story = Story(chosen.trace, chosen.ear, is_given=chosen.origin != "located")
        unaided = self.unaided.isChecked()
        self.player.show_story(None if unaided else story)
        if locator:
            self.app_state.jobs.start(
                lambda _: _complete(story, locator, pixels, unaided),
                lambda whole: self.player.show_story(whole, play),
                lane=self.player,
            )

    def _follow_drag(self, ear: Ear) -> None:
        if self.isVisible():
            self.player.layer.visible = False
            self._show_maps(ear, moving=True)

    def _show_maps(self, ear: Ear | None, moving: bool = False) -> None:
        pixels, prepared = self.app_state.pixels, self.normalising.currentData()[1]
        self._show_pinned(ear)
        self.axis.axis = region = None
        if ear and pixels is not None:
            cut = self._cut(pixels, ear)
            self.axis.axis = None if cut is ear else cut
            region = ShownRegion.cut(pixels, cut)
        self.maps.show_region(region, prepared)
        self.maps.matcher.show_ears(pixels, ear, self.pinned, moving)
        self._show_codes()
        self.view.canvas.update()

    def _show_pinned(self, ear: Ear | None) -> None:
        """Normalise the pinned ear again, if anything that decides its region has changed."""
        pinned, (_, prepared) = self.pinned, self.normalising.currentData()
        mirrored = bool(pinned and pinned.ear and ear and pinned.ear.side != ear.side)
        state = id(pinned), mirrored, self.normalising.currentIndex(), id(self._locator)
        if state == self._pinned_for:
            return
        self._pinned_for = state
        if not pinned:
            self.maps.pin_region(None, prepared)
            self.caption.say(_USES, "muted")
            return
        if pinned.ear:
            region = ShownRegion.cut(pinned.image, self._cut(pinned.image, pinned.ear))
        else:
            region = ShownRegion(pinned.image)
        self.maps.pin_region(region.mirrored() if mirrored else region, prepared)
        note = ", MIRRORED, as it is the other side's ear" if mirrored else ""
        self.caption.say(f"Pinned, in the middle: {pinned.caption}{note}")

    def _cut(self, pixels: Image, ear: Ear) -> Ellipse:
        by_long_axis = self.normalising.currentData()[0]
        if by_long_axis and self._locator:
            return long_axis_ellipse(self._locator.outline(pixels, ear), ear)
        return ear

    def _explain_pixel(self, tile: MapTile) -> None:
        self.code_panel.show_tile(tile)
        self.details.setCurrentWidget(self.code_panel)

    def _show_codes(self) -> None:
        if self.code_panel.isVisible():
            self.code_panel.show_tile(self.code_panel.tile)


def _complete(story: Story, locator: "Locator", pixels: Image, unaided: bool) -> Story:
    """Add the outline and the mask to a story and, if asked, swap its run for one of CPR alone."""
    ear = story.ear
    box = ear.box()
    steps = np.array([box.right - box.left, box.bottom - box.top]) / _MASK_PX
    to_image = np.column_stack([np.diag(steps), [box.left, box.top]])
    hidden = locator.cover_mask(pixels, ear, to_image, _MASK_PX, _MASK_PX)
    story = story._replace(outline=locator.outline(pixels, ear), mask=CoverMask(box, hidden))
    if unaided:
        return story._replace(trace=locator.search_unaided(pixels, story.trace.ear), unaided=True)
    return story
