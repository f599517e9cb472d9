"""Running one function over many inputs: on this machine's cores, or on a Dask cluster.

The interface is the standard library's `Executor`, which both provide.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from itertools import cycle
from typing import Self, TypeVar

from earlab.core.errors import EarLabError
from earlab.core.parallel import Workers, threads

CONNECT_S = 20

Item = TypeVar("Item")
Result = TypeVar("Result")


class Cluster:
    """A connection to the Dask scheduler at an address. What a lost worker held is done again."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise EarLabError(
                "a cluster needs Dask: install EarLab with its cluster extra"
            ) from error
        try:
            self._client = Client(address, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise EarLabError(f"cannot reach a Dask scheduler at {address}: {error}") from error
        try:
            self._client.wait_for_workers(1, timeout=CONNECT_S)
        except TimeoutError as error:
            self._client.close()
            raise EarLabError(f"the cluster at {address} has no workers") from error
        self._threads: dict[str, int] = self._client.nthreads()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._client.close()

    @contextmanager
    def workers(self) -> Iterator[Workers]:
        """Lend all the workers, for tasks that any of them may do."""
        with _naming_failures():
            yield Workers(self._client.get_executor(pure=False), 8 * sum(self._threads.values()))

    def each_on_its_worker(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> list[Result]:
        """Map a function so that the n-th item always goes to the same worker, while that lives.

        A worker can then keep what it has loaded for that item.
        """
        tasks = [
            self._client.submit(
                function, item, workers=[worker], allow_other_workers=True, pure=False
            )
            for item, worker in zip(items, cycle(sorted(self._threads)))
        ]
        with _naming_failures():
            return [task.result() for task in tasks]


@contextmanager
def _naming_failures() -> Iterator[None]:
    from distributed import KilledWorker

    try:
        yield
    except (CancelledError, KilledWorker) as error:
        raise EarLabError(f"the cluster failed ({error!r}): run this again to go on") from error


@contextmanager
def _cluster_workers(address: str) -> Iterator[Workers]:
    with Cluster(address) as cluster, cluster.workers() as workers:
        yield workers


def in_order(
    function: Callable[[Item], Result], items: Iterable[Item], cluster: str | None = None
) -> Generator[tuple[Item, Result | EarLabError]]:
    """Yield each item with its result, or with the error that its input caused."""
    with threads() if cluster is None else _cluster_workers(cluster) as workers:
        yield from workers.outcomes(function, items)
