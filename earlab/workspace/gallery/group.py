"""Several workspaces' galleries, searched as one: on this machine, or on a Dask cluster."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike
from earlab.core.match import Method, find_matcher, is_default
from earlab.core.parallel import in_threads
from earlab.core.progress import Progress, silent
from earlab.workspace.executors import Cluster
from earlab.workspace.gallery.filters import Scope
from earlab.workspace.gallery.search import FittedSearch, Search, TemplateSearch
from earlab.workspace.gallery.searchable import Searchable
from earlab.workspace.gallery.shard import Shard
from earlab.workspace.workspace import Workspace

if TYPE_CHECKING:
    from earlab.core.locate import Locator


class GalleryGroup(Searchable):
    """Gives one ranking from several galleries. A missing one is an error, never a shorter list.

    Parameters
    ----------
    folders : iterable of path
        Workspaces that use the same matcher. The first one's locator finds the probes' ears.
    cluster : str, optional
        The address of a Dask scheduler whose workers see the workspaces at the same paths. Each
        workspace is then searched by one worker, or by another if that one is lost.
    """

    def __init__(self, folders: Iterable[PathLike], cluster: str | None = None) -> None:
        self._folders = list(dict.fromkeys(Path(os.path.realpath(each)) for each in folders))
        if not self._folders:
            raise EarLabError("a search needs at least one workspace")
        with ExitStack() as stack:
            self._workspaces = [
                stack.enter_context(Workspace(folder, create=False))
                for folder in (self._folders[:1] if cluster else self._folders)
            ]
            self._cluster = stack.enter_context(Cluster(cluster)) if cluster else None
            self._opened = stack.pop_all()

    def close(self) -> None:
        """Let go of the workspaces and the cluster."""
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _locator(self) -> "Locator":
        return self._workspaces[0].locator()

    def _prepare(self, method: Method, scope: Scope, progress: Progress) -> Search:
        if not is_default(method):
            if self._cluster:
                raise EarLabError("a cluster searches with the default method only")
            return FittedSearch(self._workspaces, method, find_matcher(method), scope, progress)
        matcher, cluster = self._workspaces[0].gallery.matcher(), self._cluster
        shards = [] if cluster else [_shard(each, scope, progress) for each in self._workspaces]

        def ask(calls: Sequence[Callable[[Shard], Any]]) -> list[Any]:
            if cluster:
                tasks = zip(self._folders, [scope] * len(calls), calls, strict=True)
                return cluster.each_on_its_worker(_on_worker, tasks)
            return list(in_threads(lambda n: calls[n](shards[n]), range(len(shards))))

        return TemplateSearch(matcher, ask, len(self._folders), scope)


def _shard(workspace: Workspace, scope: Scope, progress: Progress) -> Shard:
    try:
        return workspace.gallery.shard(scope, progress)
    except FileError:
        raise
    except EarLabError as error:
        raise FileError(workspace.folder, str(error)) from error


def _on_worker(task: tuple[Path, Scope, Callable[[Shard], Any]]) -> Any:
    folder, scope, call = task
    with _kept_open(folder) as workspace:  # Closing lets go of the file, but not of the index.
        return call(_shard(workspace, scope, silent))


@cache
def _kept_open(folder: Path) -> Workspace:
    return Workspace(folder, create=False)
