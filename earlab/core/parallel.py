"""Running one function over many inputs, on this machine's cores."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import NamedTuple, TypeVar

from earlab.core.errors import EarLabError

MAX_THREADS = 16

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count() -> int:
    """Return how many cores this process may use."""
    usable = getattr(os, "sched_getaffinity", None)
    return min(MAX_THREADS, len(usable(0)) if usable else os.cpu_count() or 1)


class Workers(NamedTuple):
    """An executor, and how many tasks keep it busy."""

    executor: Executor
    width: int

    def submit_all(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Generator[tuple[Item, Future[Result]]]:
        """Yield each item with its task, in order. Closing this drops work that has not begun.

        Only a few tasks run ahead of the reader, so memory does not grow with the number of items.
        """
        running: deque[tuple[Item, Future[Result]]] = deque()
        try:
            for item in items:
                running.append((item, self.executor.submit(function, item)))
                if len(running) >= self.width:
                    yield running.popleft()
            while running:
                yield running.popleft()
        finally:
            for _, future in running:
                future.cancel()

    def outcomes(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Generator[tuple[Item, Result | EarLabError]]:
        """Yield each item with its result, or with the error that its input caused."""
        with closing(self.submit_all(function, items)) as tasks:
            for item, task in tasks:
                yield item, _outcome(task)


@contextmanager
def threads() -> Iterator[Workers]:
    """Start a thread for each core."""
    with ThreadPoolExecutor(thread_count(), "earlab") as pool:
        yield Workers(pool, 3 * thread_count())


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield the results in order. Any error ends it."""
    with threads() as workers, closing(workers.submit_all(function, items)) as tasks:
        for _, task in tasks:
            yield task.result()


def _outcome(task: Future[Result]) -> Result | EarLabError:
    try:
        return task.result()
    except EarLabError as error:
        # A traceback would keep the task's pixels alive for as long as the error is kept.
        error.__cause__ = error.__context__ = None
        return error.with_traceback(None)
