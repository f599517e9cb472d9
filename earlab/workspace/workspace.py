"""What people did: images, labels, the gallery and cases, in one folder."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import platformdirs

from earlab.core.errors import FileError
from earlab.core.files import DATABASE, PathLike
from earlab.workspace.images import Images
from earlab.workspace.models import Models, load_once
from earlab.workspace.store import Store

if TYPE_CHECKING:
    from earlab.core.locate import Locator
    from earlab.core.match import WorkspaceMatcher
    from earlab.workspace.cases import Cases
    from earlab.workspace.gallery import Gallery
    from earlab.workspace.labels import Labels
    from earlab.workspace.populations import Populations


def user_folder() -> Path:
    """Return the folder for the user's settings and sample workspace: `EARLAB_HOME`, if set."""
    return Path(os.environ.get("EARLAB_HOME") or platformdirs.user_data_path("earlab"))


def is_workspace(path: PathLike) -> bool:
    """Say whether `path` is a workspace's folder or its database."""
    return (_folder_of(path) / DATABASE).is_file()


def _folder_of(path: PathLike) -> Path:
    path = Path(os.path.realpath(path))
    return path.parent if path.name == DATABASE else path


class Workspace:
    """A folder with one SQLite file. Each edit is stored as it is made, from any thread.

    Parameters
    ----------
    folder : path
        The folder, or the database in it.
    create : bool
        Whether to make the workspace if there is none.
    read_only : bool
        Whether to leave every byte of it as it is. Any change is then refused.
    """

    def __init__(self, folder: PathLike, create: bool = True, read_only: bool = False) -> None:
        create = create and not read_only
        try:
            self.folder = _folder_of(folder)
            if self.folder.is_file():
                raise FileError(folder, "a file, but a workspace is a folder")
            if not (create or is_workspace(folder)):
                raise FileError(folder, f"not a workspace: there is no {DATABASE} there")
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise FileError(folder, f"cannot be a workspace: {error.strerror}") from error
        self.store = Store(self.folder / DATABASE, create, read_only)
        self.images = Images(self.store)
        self.models = Models(self.store)

    @cached_property
    def labels(self) -> "Labels":
        """The ears that people have marked."""
        from earlab.workspace.labels import Labels

        return Labels(self)

    @cached_property
    def gallery(self) -> "Gallery":
        """The enrolled people, and searches among them."""
        from earlab.workspace.gallery import Gallery

        return Gallery(self)

    @cached_property
    def cases(self) -> "Cases":
        """Case work: exhibits, examinations and their log."""
        from earlab.workspace.cases import Cases

        return Cases(self)

    @cached_property
    def populations(self) -> "Populations":
        """The reference populations that likelihood ratios are weighed against."""
        from earlab.workspace.populations import Populations

        return Populations(self)

    def locator(self) -> "Locator":
        """Return the locator that this workspace has adopted, or the shipped one."""
        return self.models.locator()

    def matcher(self) -> "WorkspaceMatcher":
        """Return the matcher that this workspace has adopted, or the shipped one."""
        from earlab.core.match import load_matcher

        return load_once(load_matcher, self.models.path("matcher"))

    def close(self) -> None:
        """Let go of the files. There is never anything left to save."""
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Workspace({str(self.folder)!r})"
