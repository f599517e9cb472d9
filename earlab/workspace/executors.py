"""Running one function over many inputs: on this machine's cores, or on a Dask cluster.

The interface is the standard library's `Executor`, which both provide.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import closing, contextmanager
from typing import TypeVar

from earlab.core.errors import EarLabError
from earlab.core.parallel import Workers, threads

CONNECT_S = 20

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def _cluster(cluster: str) -> Iterator[Workers]:
    """Connect to the Dask scheduler at an address."""
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise EarLabError("a cluster needs Dask: install earlab[cluster]") from error
    try:
        client = Client(cluster, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EarLabError(f"cannot reach a Dask scheduler at {cluster}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_S)
        except TimeoutError as error:
            raise EarLabError(f"the cluster at {cluster} has no workers") from error
        try:
            yield Workers(client.get_executor(pure=False), 8 * sum(client.nthreads().values()))
        except (CancelledError, KilledWorker) as error:
            raise EarLabError(f"the cluster failed ({error!r}): run this again to go on") from error


def in_order(
    function: Callable[[Item], Result], items: Iterable[Item], cluster: str | None = None
) -> Generator[tuple[Item, Result | EarLabError]]:
    """Yield each item with its result, or with the error that its input caused."""
    with (
        threads() if cluster is None else _cluster(cluster) as workers,
        closing(workers.submit_all(function, items)) as tasks,
    ):
        for item, task in tasks:
            yield item, _outcome(task)


def _outcome(task: Future[Result]) -> Result | EarLabError:
    try:
        return task.result()
    except EarLabError as error:
        # A traceback would keep the task's pixels alive for as long as the error is kept.
        error.__cause__ = error.__context__ = None
        return error.with_traceback(None)
