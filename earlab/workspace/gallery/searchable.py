"""The calls that search, which one gallery and a group of galleries share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike
from earlab.core.geometry import Ear
from earlab.core.imaging.kinds import is_clip
from earlab.core.match import DEFAULT, Method
from earlab.core.progress import Progress, Step, silent
from earlab.workspace.executors import in_order
from earlab.workspace.gallery.filters import EarFilter, Scope
from earlab.workspace.gallery.probes import FileProbes, Probe, photo_probe, read_probes
from earlab.workspace.gallery.ranking import Ranking
from earlab.workspace.gallery.search import Search
from earlab.workspace.images import digest_file

if TYPE_CHECKING:
    from earlab.core.locate import Locator


@dataclass(frozen=True, slots=True)
class SearchResult:
    """The ranking for a photo, or for one track of a clip. With no ear, it has no candidates.

    `ear`, `chosen_by`, `other_ears` and `track` say which ear was used, as in `FileProbes`.
    """

    ear: Ear | None
    ranking: Ranking
    chosen_by: str
    other_ears: tuple[Ear, ...]
    track: Mapping[str, object] | None


class Searchable(ABC):
    """Something that ranks enrolled people. Any thread may use it."""

    @abstractmethod
    def _locator(self) -> "Locator": ...

    @abstractmethod
    def _prepare(self, method: Method, scope: Scope, progress: Progress) -> Search: ...

    def search(
        self,
        probes: Array | Probe | Sequence[Probe],
        top: int = 10,
        method: Method = DEFAULT,
        leave_out: Iterable[PathLike] = (),
        progress: Progress = silent,
        among: EarFilter | None = None,
    ) -> Ranking:
        """Rank subjects by their likeness to one person.

        Parameters
        ----------
        probes : array, Probe or sequence of Probe
            An image, whose dominant ear is then located; or one or more ears of the same person.
        top : int
            How many subjects to return.
        method : str or callable
            ``default`` for the workspace's matcher, or whatever `find_matcher` takes.
        leave_out : iterable of path
            Files whose enrolled ears are not to be candidates, such as the probe's own.
        among : EarFilter, optional
            The side and the attributes that candidates must have.

        Returns
        -------
        Ranking
            It has no candidates if the image shows no ear.
        """
        search = self._prepare(method, _scope(top, leave_out, among), progress)
        if isinstance(probes, np.ndarray):
            probes = photo_probe(probes, self._locator()).probes
        probes = [probes] if isinstance(probes, Probe) else probes
        return search(probes, top) if probes else search.empty

    def search_files(
        self,
        paths: Iterable[PathLike],
        top: int = 10,
        method: Method = DEFAULT,
        whole: bool = False,
        progress: Progress = silent,
        among: EarFilter | None = None,
    ) -> Iterator[tuple[Path, SearchResult | EarLabError]]:
        """Search with each photo, and with each track of each clip, on all cores.

        Parameters
        ----------
        paths : iterable of path
        whole : bool
            Each image is already a normalised ear.
        top, method, among
            As for `search`.

        Yields
        ------
        path, result
            In order. The result is the error where a file cannot be used.
        """
        scope, files = _scope(top, (), among), list(map(Path, paths))
        locator = self._locator()
        with ThreadPoolExecutor(1, "earlab") as pool:
            # The locator's first use loads its kernels, which can go on while the index is read.
            if files and not is_clip(files[0]):
                pool.submit(read_probes, files[0], locator, whole)
            search = self._prepare(method, scope, progress)

        def search_file(path: Path) -> list[SearchResult]:
            results = []
            for probes, ear, chosen_by, others, track in read_probes(path, locator, whole):
                ranking = search(probes, top) if probes else search.empty
                results.append(SearchResult(ear, ranking, chosen_by, others, track))
            return results

        def results() -> Iterator[tuple[Path, SearchResult | EarLabError]]:
            with closing(in_order(search_file, files)) as outcomes:
                for done, (path, found) in enumerate(outcomes, 1):
                    if isinstance(found, EarLabError):
                        yield path, found
                    else:
                        yield from ((path, result) for result in found)
                    progress(Step("Searching", done, len(files)))

        return results()

    def read_probes(self, path: PathLike, whole: bool = False) -> list[FileProbes]:
        """Return what `search_files` searches with: a photo's ear, or each track of a clip."""
        return read_probes(path, self._locator(), whole)


def _scope(top: int, leave_out: Iterable[PathLike], among: EarFilter | None) -> Scope:
    if top < 1:
        raise EarLabError("a search must ask for at least one candidate")
    hashes = set()
    for path in leave_out:
        with suppress(FileError):
            hashes.add(digest_file(path).sha256)
    return Scope(among or EarFilter(), frozenset(hashes))
