"""Work in the background, with progress and Cancel."""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QWidget

from earlab.core.progress import Cancelled, Progress, Step
from earlab.gui.state.messages import Messages
from earlab.gui.widgets.basic import PlainLabel, button, row

Result = TypeVar("Result")
_REPORT_EVERY_S, _LONG_S = 0.05, 20
_SHOWN_AFTER_MS = 250  # A quicker job would only flicker.


@dataclass(eq=False)
class Job:
    """One piece of work. Once it is cancelled, only its `ended` is still called."""

    work: Callable[[Progress], Any]
    done: Callable[[Any], object] | None
    failed: Callable[[Exception], object]
    stepped: Callable[[Step], object] | None
    ended: Callable[[], object] | None
    title: str
    lane: Hashable
    began: float = field(default_factory=time.monotonic)
    step: Step | None = None
    cancelled: bool = False
    thread: threading.Thread | None = None

    @property
    def is_long(self) -> bool:
        """Whether the user can see that it is running, and would be sorry to lose it."""
        return bool(self.title) and not self.cancelled and time.monotonic() - self.began > _LONG_S

    def cancel(self) -> None:
        """Stop the work when it next reports progress."""
        self.cancelled = True


class Jobs(QObject):
    """Runs each job in a thread, and calls back in the window's thread."""

    changed = Signal()
    _posted = Signal(object)

    def __init__(self, messages: Messages) -> None:
        super().__init__()
        self.active: list[Job] = []
        self._messages, self._closed = messages, False
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def start(
        self,
        work: Callable[[Progress], Result],
        done: Callable[[Result], object] | None = None,
        *,
        title: str = "",
        lane: Hashable = None,
        failed: Callable[[Exception], object] | None = None,
        stepped: Callable[[Step], object] | None = None,
        ended: Callable[[], object] | None = None,
    ) -> Job:
        """Call ``work(progress)`` in the background, and then ``done(result)``.

        Parameters
        ----------
        title : str
            With a title, the job shows in the status bar, with Cancel.
        lane : hashable
            A job cancels the earlier ones in its lane, and starts when they have stopped.
            Only a job with no lane is sure to start, so a write must have none.
        failed : callable
            Takes the error; by default it goes to the banner.
        stepped : callable
            Takes every `Step`.
        ended : callable
            Called last, whether the job was done, failed or cancelled.
        """
        job = Job(work, done, failed or self._messages.error, stepped, ended, title, lane)
        if self._closed:
            return job
        self.cancel(lane)
        self.active.append(job)
        self._start_waiting()
        return job

    def post(self, call: Callable[[], object]) -> None:
        """From any thread, have `call` run in the window's thread."""
        self._posted.emit(call)

    def cancel(self, lane: Hashable) -> None:
        """Cancel the jobs of one lane."""
        for job in self.active:
            if lane is not None and job.lane == lane:
                job.cancel()

    def cancel_all(self) -> None:
        """Cancel every job."""
        for job in self.active:
            job.cancel()

    def close(self) -> None:
        """Cancel everything, wait for it to stop, and call nothing back."""
        self._closed = True
        self.cancel_all()
        for job in self.active:
            if job.thread:
                job.thread.join()
        self.active.clear()

    def _start_waiting(self) -> None:
        busy = {job.lane for job in self.active if job.thread} - {None}
        for job in self.active:
            if not job.thread and job.lane not in busy:
                job.thread = threading.Thread(target=self._run, args=[job], name="earlab job")
                job.thread.start()
                busy |= {job.lane} - {None}
        self.changed.emit()

    def _run(self, job: Job) -> None:
        reported = 0.0

        def progress(step: Step) -> None:
            nonlocal reported
            if job.cancelled:
                raise Cancelled
            job.step, now = step, time.monotonic()
            if job.stepped or (job.title and now - reported > _REPORT_EVERY_S):
                reported = now
                self.post(partial(self._report, job, step))

        call, outcome = job.done, None
        try:
            if job.lane is None or not job.cancelled:
                outcome = job.work(progress)
        except Cancelled:
            job.cancel()
        except Exception as error:
            call, outcome = job.failed, error
        self.post(partial(self._end, job, call, outcome))

    def _deliver(self, call: Callable[[], object]) -> None:
        if not self._closed:
            call()

    def _report(self, job: Job, step: Step) -> None:
        if job.stepped and not job.cancelled:
            job.stepped(step)
        self.changed.emit()

    def _end(self, job: Job, call: Callable[[Any], object] | None, outcome: object) -> None:
        if job.thread:
            job.thread.join()  # Posting this call was its last act, so it stops at once.
        self.active.remove(job)
        try:
            if call and not job.cancelled:
                call(outcome)
        finally:
            if job.ended:
                job.ended()
            self._start_waiting()


class JobBar(QWidget):
    """The newest titled job's progress, with Cancel."""

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs, self._words = jobs, PlainLabel(tone="muted")
        self._bar = QProgressBar(textVisible=False)
        self._bar.setFixedWidth(160)
        self.cancel_button = button("Cancel", self.cancel)
        self.cancel_button.setStyleSheet("padding: 1px 10px")
        self.setLayout(row(self._words, self._bar, self.cancel_button))
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.hide()
        self._patience = QTimer(self, singleShot=True, interval=_SHOWN_AFTER_MS)
        self._patience.timeout.connect(self.show)
        jobs.changed.connect(self._refresh)

    def cancel(self) -> None:
        """Cancel the job that is shown."""
        for job in self._titled()[-1:]:
            job.cancel()
        self._refresh()

    def _titled(self) -> list[Job]:
        return [job for job in self._jobs.active if job.title and not job.cancelled]

    def _refresh(self) -> None:
        titled = self._titled()
        if not titled:
            self._patience.stop()
            self.hide()
            return
        if self.isHidden() and not self._patience.isActive():
            self._patience.start()
        what, done, total, _ = titled[-1].step or Step(titled[-1].title, 0, 0)
        count = f": {done:,} of {total:,}" if total else f": {done:,}" if done else "…"
        others = f" (and {len(titled) - 1} more)" if titled[1:] else ""
        self._words.setText(f"{what}{count}{others}")
        self._bar.setRange(0, total)
        self._bar.setValue(done)
