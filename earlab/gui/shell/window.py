"""The shell: the image list, the pages, and the status bar."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path

from PySide6.QtCore import QByteArray, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QFrame,
    QMainWindow,
    QSizePolicy,
    QSplitter,
    QStackedWidget,
    QTabBar,
    QWidget,
)

from earlab.core.errors import EarLabError
from earlab.core.progress import Progress, Step
from earlab.gui.gallery.enrolling import EnrolmentCommands
from earlab.gui.pages.page import Page
from earlab.gui.population import population_action
from earlab.gui.shell.manual import ManualWindow
from earlab.gui.shell.sidebar import Sidebar
from earlab.gui.shell.welcome import Welcome
from earlab.gui.state.app_state import AppState
from earlab.gui.state.jobs import JobBar
from earlab.gui.state.messages import Banner
from earlab.gui.state.opening import FileCommands
from earlab.gui.widgets.actions import SEPARATOR, Action, HelpSheet, Menus
from earlab.gui.widgets.basic import ElidedLabel, column, panel, row
from earlab.gui.widgets.theme import GAP, Scheme, apply_theme, settings
from earlab.workspace import Workspace

PAGE_SECTIONS = {
    "Annotate": "annotating.md",
    "Inspect": "examining.md#the-inspect-page",
    "Search": "galleries.md",
    "Compare": "ratios.md",
    "Cases": "casework.md",
    "Train": "evaluating.md#the-train-page",
}
"""The pages in order, each with its place in the manual. Page X is `pages.x.XPage`."""
PAGES = tuple(PAGE_SECTIONS)
_SCHEMES: dict[Scheme, str] = {"system": "Follow the system", "light": "Light", "dark": "Dark"}
_CHANGES = ("workspace_changed", "image_changed", "activated")  # Methods of a page, in order.
_SIZE, _MESSAGE_MS = QSize(1500, 920), 8000


class MainWindow(QMainWindow):
    """EarLab's one window, on a workspace and with the page of that name in front."""

    def __init__(self, workspace: Workspace, page: str = "Inspect") -> None:
        super().__init__()
        apply_theme()
        self.app_state = app_state = AppState(workspace, self.open_page)
        self.opener, self.menus = FileCommands(self, app_state), Menus(self)
        self.sidebar, self.banner = Sidebar(app_state), Banner(app_state.messages)
        self.job_bar, self.tabs = JobBar(app_state.jobs), QTabBar(expanding=False, drawBase=False)
        self.tabs.setAccessibleName("Pages")
        self._holders = QStackedWidget()
        self.pages: dict[str, Page] = {}
        self._front: Page | None = None
        self._missed: dict[Page, set[str]] = {}
        for name in PAGES:
            self.tabs.addTab(name)
            self._holders.addWidget(panel(column()))
        self._splitter = QSplitter(handleWidth=1, childrenCollapsible=False)
        self._splitter.addWidget(self.sidebar)
        self._splitter.addWidget(panel(column((self._holders, 1), self.banner, gap=0)))
        self._splitter.setStretchFactor(1, 1)
        self._splitter.setSizes([220, 1100])
        self.welcome = Welcome(
            {
                "Examine a photo…": self._begin_examining,
                "Work a case": partial(self.open_page, "Cases"),
                "Label ears": partial(self.open_page, "Annotate"),
            }
        )
        self.manual: ManualWindow | None = None
        # The tabs lie above the list, so that they stay in place when a page hides it.
        tab_strip = QFrame()
        tab_strip.setObjectName("pages")
        tab_strip.setLayout(row(self.tabs, None))
        self.setCentralWidget(panel(column(self.welcome, tab_strip, (self._splitter, 1), gap=0)))
        self._place = ElidedLabel(tone="muted")
        self._place.setContentsMargins(GAP // 2, 0, 0, 0)
        self.statusBar().addWidget(self._place, 1)
        self.statusBar().addPermanentWidget(self.job_bar)
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().setMinimumHeight(28)
        self.setAcceptDrops(True)
        self.resize(self.screen().availableSize().boundedTo(_SIZE))
        if isinstance(geometry := settings().value("geometry"), QByteArray):
            self.restoreGeometry(geometry)
        elif self.size() != _SIZE:  # On a small screen, the frame needs room too.
            self.setWindowState(Qt.WindowState.WindowMaximized)

        app_state.messages.informed.connect(self._inform)
        app_state.list_hidden.connect(self.sidebar.setHidden)
        app_state.workspace_closing.connect(self._leave)
        app_state.workspace_changed.connect(self._enter_workspace)
        app_state.image_changed.connect(lambda: self._tell("image_changed"))
        app_state.requested.connect(lambda sent: self.pages[sent.page].take_request(sent))
        self._name_window()
        self.open_page(page)
        self.tabs.currentChanged.connect(lambda index: self.open_page(PAGES[index]))
        app_state.reload_images()

    def open_page(self, name: str) -> Page:
        """Bring a page to the front, building it the first time."""
        if name not in self.pages:
            self.pages[name] = _page_class(name)(self.app_state)
            self._missed[self.pages[name]] = set(_CHANGES)
            holder = self._holders.widget(PAGES.index(name))
            if holder and (layout := holder.layout()):
                layout.addWidget(self.pages[name])
            self.pages[name].show()
        page = self.pages[name]
        if page is not self._front:
            self._leave()
            self._front = page
            self.tabs.setCurrentIndex(PAGES.index(name))
            # A page that is out of sight must not set the window's least size.
            for index, each in enumerate(PAGES):
                policy = (
                    QSizePolicy.Policy.Preferred if each == name else QSizePolicy.Policy.Ignored
                )
                if holder := self._holders.widget(index):
                    holder.setSizePolicy(policy, policy)
            self._holders.setCurrentIndex(PAGES.index(name))
            self.menus.fill(self._action_table(page))
            self._tell("activated")
            if not self.tabs.hasFocus():
                page.setFocus()
        return page

    def preload_pages(self) -> None:
        """Import the pages in the background, so that a first visit does not wait for that."""

        def work(progress: Progress) -> None:
            for count, name in enumerate(PAGES):
                progress(Step("Loading pages", count, len(PAGES)))
                _page_class(name)

        self.app_state.jobs.start(work)

    def show_manual(self) -> None:
        """Open the manual at the current page's section."""
        self.manual = self.manual or ManualWindow(self)
        self.manual.open_at(PAGE_SECTIONS[PAGES[self.tabs.currentIndex()]])

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Tab to the next control. Qt would jump from a page to its focus proxy, past others."""
        step = QWidget.nextInFocusChain if forward else QWidget.previousInFocusChain
        start = self.focusWidget() or self
        widget = step(start)
        while widget and widget is not start:
            usable = widget.isVisible() and widget.isEnabled() and widget.window() is self
            if (
                usable
                and widget.focusPolicy() & Qt.FocusPolicy.TabFocus
                and not widget.focusProxy()
            ):
                reason = Qt.FocusReason
                widget.setFocus(reason.TabFocusReason if forward else reason.BacktabFocusReason)
                return True
            widget = step(widget)
        return False

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.setDropAction(Qt.DropAction.CopyAction)  # After a move, the source deletes them.
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        if not (self._front and self._front.take_drop(paths)):
            self.opener.open(paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.opener.may_stop_jobs("Quit"):
            event.ignore()
            return
        settings().setValue("geometry", self.saveGeometry())
        settings().setValue("page", PAGES[self.tabs.currentIndex()])
        if self.manual:
            self.manual.close()
        self.hide()
        self.app_state.close()
        self._front = None

    def _action_table(self, page: Page) -> Sequence[Action]:
        def scheme_is(scheme: Scheme) -> bool:
            return bool(settings().value("scheme", "system") == scheme)

        own = page.action_table()
        return [
            *self.opener.action_table(),
            Action("File", SEPARATOR),
            *own,
            *EnrolmentCommands(self, self.app_state).action_table(),
            population_action(self, self.app_state),
            Action("File", SEPARATOR),
            Action("File", "Quit", "Ctrl+Q", self.close),
            Action("View", SEPARATOR),
            *(
                Action(
                    "View", title, "", partial(apply_theme, each), None, partial(scheme_is, each)
                )
                for each, title in _SCHEMES.items()
            ),
            *(
                Action("Go", name, f"Ctrl+{number}", partial(self.open_page, name))
                for number, name in enumerate(PAGES, 1)
            ),
            Action("Go", SEPARATOR),
            Action("Go", "Next image", "PgDown", partial(self.app_state.step, 1)),
            Action("Go", "Previous image", "PgUp", partial(self.app_state.step, -1)),
            Action("Go", "Filter the list", "Ctrl+F", self.sidebar.filter.setFocus),
            Action("Go", "Image list", "F6", self.sidebar.table.setFocus),
            Action("Go", "Back to the page, or dismiss", "Esc", self._escape),
            Action("Go", "Cancel the running job", "Ctrl+.", self.job_bar.cancel),
            Action("Help", "The manual for this page", "Shift+F1", self.show_manual),
            Action("Help", "Keys and gestures", "F1; ?", self._show_keys),
            Action("Help", "Where to begin", "", self.welcome.show),
            Action("Help", "About EarLab", "", self._show_about),
        ]

    def _begin_examining(self) -> None:
        self.open_page("Inspect")
        self.opener.ask_images()

    def _escape(self) -> None:
        before = self.focusWidget()
        if not self._front or self._front.escape():
            return
        self._front.setFocus()
        if self.focusWidget() is before:
            self.banner.dismiss()

    def _show_keys(self) -> None:
        title = f"Keys and gestures: {PAGES[self.tabs.currentIndex()]}"
        HelpSheet(self, title, self.menus.table).show()

    def _show_about(self) -> None:
        from earlab.gui.shell.about import AboutBox

        AboutBox(self, self.app_state).show()

    def _inform(self, text: str) -> None:
        self.statusBar().showMessage(text, _MESSAGE_MS)

    def _name_window(self) -> None:
        # Qt reads a lone "[*]" in a title as its own marker.
        name = self.app_state.workspace.folder.name.replace("[*]", "[*][*]")
        self.setWindowTitle(f"{name} – EarLab")
        sample = "The sample workspace: these people are rendered, so take no figures from them."
        place = sample if self.opener.in_sample else f"Workspace: {self.app_state.workspace.folder}"
        self._place.setText(f"{place}   F1 lists the keys, and Shift+F1 opens the manual.")

    def _leave(self) -> None:
        if self._front:
            self._front.deactivated()

    def _enter_workspace(self) -> None:
        self._name_window()
        self._tell("workspace_changed", "activated")

    def _tell(self, *changes: str) -> None:
        for missed in self._missed.values():
            missed.update(changes)
        self._catch_up()

    def _catch_up(self) -> None:
        """Tell the front page what it missed. If the workspace is locked, it is told later."""
        for change in _CHANGES:
            if (page := self._front) and change in self._missed[page]:
                self._missed[page].remove(change)
                try:
                    getattr(page, change)()
                except EarLabError as error:
                    self._missed[page].add(change)
                    self.app_state.messages.error(error)
                    return


def _page_class(name: str) -> type[Page]:
    found: type[Page] = getattr(import_module(f"earlab.gui.pages.{name.lower()}"), f"{name}Page")
    return found
