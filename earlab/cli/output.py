"""What commands print: results on standard output, progress and messages on standard error."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TypeVar

from cyclopts import Parameter

from earlab.core.errors import EarLabError, FileError
from earlab.core.progress import Progress, Step

_LOG_EVERY_S = 10
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

Result = TypeVar("Result")

Subjects = Annotated[
    str | None,
    Parameter(
        help="In a folder, what names an image's subject: top (the first folder), folder (its own "
        "folder), prefix or number (of its name), or a regular expression."
    ),
]
Force = Annotated[
    bool,
    Parameter(help="Replace an existing output, but never a workspace's own file or an input."),
]


class UsageError(EarLabError):
    """Arguments that cannot be right, whatever the files hold. The exit status is 2."""


@contextmanager
def usage() -> Iterator[None]:
    """Treat an error in reading arguments, unless it is a file's, as wrong usage."""
    try:
        yield
    except FileError:
        raise
    except EarLabError as error:
        raise UsageError(str(error)) from error


def say(text: object) -> None:
    """Print a result."""
    print(_printable(text), flush=True)


def note(text: object) -> None:
    """Print a message."""
    print(_printable(text), file=sys.stderr, flush=True)


def warn(problem: object) -> None:
    """Print a problem."""
    note(f"earlab: {problem}")


def say_json(record: Mapping[str, object]) -> None:
    """Print a result as one line of JSON. Paths become text."""
    print(json.dumps(record, default=str, allow_nan=False), flush=True)


def say_failure(image: str | Path, error: EarLabError, as_json: bool) -> None:
    """Report an image that cannot be used, so that the run can go on."""
    cause = error.cause if isinstance(error, FileError) else str(error)
    warn(f"{image}: {cause}")
    if as_json:
        say_json({"image": image, "error": cause})


def print_each(
    images: Sequence[str],
    results: Iterable[tuple[object, Result | EarLabError]],
    show: Callable[[str, Result], None],
    what: str,
    as_json: bool,
) -> int:
    """Show each image's result or failure as it comes, and return the exit status."""
    failed = False
    with progress_bar() as progress:
        for done, (path, (_, result)) in enumerate(zip(images, results, strict=True), 1):
            if isinstance(result, EarLabError):
                failed = True
                say_failure(path, result, as_json)
            else:
                show(path, result)
            progress(Step(what, done, len(images)))
    return int(failed)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Show progress as a bar on a terminal, and as a line every few seconds in a log."""
    if not sys.stderr.isatty():
        yield _progress_lines()
        return
    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        tasks: dict[str, bars.TaskID] = {}

        def show(step: Step) -> None:
            if step.what not in tasks:
                if tasks:
                    bar.remove_task(tasks.popitem()[1])
                tasks[step.what] = bar.add_task(step.what, total=step.total or None)
            bar.update(tasks[step.what], completed=step.done, description=_describe(step))

        yield show


def _progress_lines() -> Progress:
    last = time.monotonic()

    def show(step: Step) -> None:
        nonlocal last
        if time.monotonic() - last > _LOG_EVERY_S:
            last = time.monotonic()
            note(f"{_describe(step)}: {step.done:,}" + (f" of {step.total:,}" * bool(step.total)))

    return show


def _describe(step: Step) -> str:
    return step.what if step.error is None else f"{step.what} (error {step.error:.4f})"


def _printable(text: object) -> str:
    """Keep a name from a file from steering the terminal."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))
