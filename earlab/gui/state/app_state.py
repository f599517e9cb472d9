"""What the pages share: the workspace, its images and the one being looked at."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from earlab.core.arrays import Image
from earlab.core.errors import FileError
from earlab.core.imaging.find import find_images
from earlab.core.imaging.load import image_size
from earlab.core.outputs import write_output
from earlab.core.progress import Progress, Step
from earlab.gui.state.ear_selection import EarSelectionModel
from earlab.gui.state.image_list import ImageListModel
from earlab.gui.state.jobs import Jobs
from earlab.gui.state.messages import Messages, explain
from earlab.gui.state.pixel_cache import PixelCache
from earlab.gui.state.requests import Request
from earlab.workspace import Workspace
from earlab.workspace.images import ImageFile


class AppState(QObject):
    """The window's state.

    Attributes
    ----------
    selected : int or None
        The id of the image that the user asked for. It becomes `current` once it is decoded.
    current, pixels
        The image being looked at; the two change together. If the file cannot be read, `pixels`
        is None and `problem` says why.
    marked : list of int
        The ids of all the rows that are selected in the list.
    open_page : callable
        Brings the page of that name to the front.
    """

    workspace_closing = Signal()
    workspace_changed = Signal()
    selection_changed = Signal()
    marked_changed = Signal()
    image_changed = Signal()
    list_hidden = Signal(bool)
    """A page emits it to hide the image list, whose names would spoil a blind review."""
    requested = Signal(object)
    # Whoever makes one of these changes emits its signal.
    labels_changed = Signal()
    gallery_changed = Signal()
    models_changed = Signal()

    def __init__(self, workspace: Workspace, open_page: Callable[[str], object]) -> None:
        super().__init__()
        self.workspace, self.open_page = workspace, open_page
        self.messages = Messages()
        self.jobs = Jobs(self.messages)
        self.images, self.cache = ImageListModel(), PixelCache()
        self.selected: int | None = None
        self.marked: list[int] = []
        self.current: ImageFile | None = None
        self.pixels: Image | None = None
        self.problem = ""
        self._to_select: int | None = None
        self.ears = EarSelectionModel(self)

    def send(self, request: Request) -> None:
        """Bring a request's page to the front, and hand it the request."""
        self.open_page(request.page)
        self.requested.emit(request)

    def set_workspace(self, workspace: Workspace) -> None:
        """Leave the workspace, and its jobs, for another."""
        self.workspace_closing.emit()
        self.jobs.cancel_all()
        self.workspace.close()
        self.workspace, self._to_select = workspace, None
        self.selected, self.current, self.pixels, self.problem = None, None, None, ""
        self.images.set_statuses({}, replace=True)
        self.images.set_order()
        self.images.set_files(None)
        self.workspace_changed.emit()
        self.image_changed.emit()
        self.reload_images()

    def add_images(self, paths: Sequence[Path]) -> None:
        """Add images, and folders' images, to the workspace, and show the first of them."""
        workspace = self.workspace

        def reload(select: int | None = None) -> None:
            if workspace is self.workspace:
                self.reload_images(select)

        def work(progress: Progress) -> None:
            files, folders = list[Path](), list[Path]()
            for count, path in enumerate(paths):
                progress(Step("Opening", count, len(paths)))
                with self.messages.reporting():
                    first = _first_image(path)
                    if not (files or folders):  # Work can begin while the rest is being listed.
                        self.jobs.post(partial(reload, *workspace.images.add([first])))
                    (files if first == path else folders).append(path)
            for batch in (files, *([folder] for folder in folders)):
                with self.messages.reporting():
                    workspace.images.add(batch, progress)

        self.jobs.start(work, title="Listing images", ended=reload)

    def reload_images(self, select: int | None = None) -> None:
        """Read the workspace's list again, after images were added, removed or relinked."""
        workspace, self._to_select = self.workspace, select or self._to_select

        def done(files: dict[int, ImageFile]) -> None:
            self.images.set_files(files)
            choices, self._to_select = (self._to_select, self.selected, *self.images.ids[:1]), None
            self.select(next((each for each in choices if each in files), None))

        self.jobs.start(lambda _: {file.id: file for file in workspace.images}, done, lane="list")

    def select(self, image_id: int | None) -> None:
        """Go to an image: at once if it was read ahead, and otherwise when it is decoded."""
        if image_id is not None and image_id not in self.images.files:
            self.reload_images(image_id)  # A job, or another program, has added it.
            return
        file = None if image_id is None else self.images.files[image_id]
        if image_id == self.selected and file == self.current and not self.problem:
            return
        self.selected = image_id
        self.selection_changed.emit()
        self.jobs.cancel("image")
        if file is None:
            self._show(None, None)
            return
        ready = self.cache.ready(file.path)

        def loaded(pixels: Image) -> None:
            if pixels is not ready:  # It was not read ahead, or the file has changed since.
                self._show(file, pixels)

        self.jobs.start(
            lambda _: self.cache.load(file.path),
            loaded,
            failed=lambda error: self._show(file, None, explain(error)),
            lane="image",
        )
        if ready is not None:
            self._show(file, ready)

    def mark(self, image_ids: list[int]) -> None:
        """Note which rows of the list are selected."""
        if image_ids != self.marked:
            self.marked = image_ids
            self.marked_changed.emit()

    def step(self, rows: int) -> None:
        """Go down the list, or up."""
        if ids := self.images.ids:
            row = None if self.selected is None else self.images.row_of(self.selected)
            self.select(ids[0 if row is None else min(max(row + rows, 0), len(ids) - 1)])

    def read_ahead(self, image_ids: Sequence[int]) -> None:
        """Decode these images now, in place of the next one in the list."""
        paths = [self.images.files[each].path for each in image_ids]

        def work(progress: Progress) -> None:
            for count, path in enumerate(paths):
                progress(Step("Reading ahead", count, len(paths)))
                with suppress(FileError):  # It is reported when the user gets there.
                    self.cache.load(path)

        self.jobs.start(work, lane="read ahead")

    def save_output(self, path: Path, make: Callable[[Progress], bytes]) -> None:
        """Write a file that the user chose in a save dialog, but never over a listed image."""
        listed = list(self.images.files.values())

        def work(progress: Progress) -> None:
            write_output(path, make(progress), True, (file.location for file in listed))

        self.jobs.start(work, lambda _: self.messages.info(f"Saved {path}."), title="Saving")

    def close(self) -> None:
        """Stop all work, and let go of the workspace."""
        self.workspace_closing.emit()
        self.jobs.close()
        self.workspace.close()

    def _show(self, file: ImageFile | None, pixels: Image | None, problem: str = "") -> None:
        if file and (row := self.images.row_of(file.id)) is not None:
            above = self.images.ids[max(row - 1, 0) : row]
            below = self.images.ids[row + 1 : row + 2]
            self.read_ahead(above if self.current and [self.current.id] == below else below)
        self.current, self.pixels, self.problem = file, pixels, problem
        self.image_changed.emit()


def _first_image(path: Path) -> Path:
    """Return a file whose header is an image's, or a folder's first image."""
    if not path.is_dir():
        image_size(path)
    for first in find_images([path]):
        return first
    raise FileError(path, "there are no images in this folder")
