import threading
from types import SimpleNamespace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from earlab.core.errors import FileError
from earlab.core.progress import Step
from earlab.gui.state.jobs import JobBar, Jobs
from earlab.gui.state.messages import Banner, Messages


@pytest.fixture
def app_state(no_leaks):
    messages = Messages()
    yield (app_state := SimpleNamespace(messages=messages, jobs=Jobs(messages)))
    app_state.jobs.close()


def endless(progress):
    while True:
        progress(Step("Counting", 3, 10))
        threading.Event().wait(0.001)


def test_work_runs_elsewhere_and_reports_in_the_window_thread(app_state, settle):
    threads = []
    app_state.jobs.start(
        lambda _: threads.append(threading.current_thread()),
        lambda _: threads.append(threading.current_thread()),
    )
    settle(app_state)
    assert [thread is threading.main_thread() for thread in threads] == [False, True]


def test_a_job_has_ended_only_when_its_thread_has(app_state, settle, monkeypatch):
    post, alive = app_state.jobs.post, []

    def post_and_linger(call):
        post(call)
        threading.Event().wait(0.1)  # As a thread does that loses the processor just then.

    monkeypatch.setattr(app_state.jobs, "post", post_and_linger)
    job = app_state.jobs.start(lambda _: None, lambda _: alive.append(job.thread.is_alive()))
    settle(app_state)
    assert alive == [False]


def test_only_the_newest_job_of_a_lane_reports(app_state, settle):
    results = []
    app_state.jobs.start(endless, results.append, lane="a")
    for number in range(3):
        app_state.jobs.start(lambda _, number=number: number, results.append, lane="a")
    settle(app_state)
    assert results == [2]


def test_cancel_stops_a_job_which_then_only_ends(qtbot, app_state, settle):
    bar, calls = JobBar(app_state.jobs), []
    app_state.jobs.start(endless, calls.append, title="Count", ended=lambda: calls.append("ended"))
    qtbot.waitUntil(bar.isVisible)
    QTest.mouseClick(bar.cancel_button, Qt.LeftButton)
    settle(app_state)
    assert calls == ["ended"]
    assert not bar.isVisible()


def test_a_failure_reaches_the_banner_with_its_cause(app_state, settle):
    def fail(progress):
        raise FileError("<b>a.jpg", "the file is empty")

    banner = Banner(app_state.messages)
    app_state.jobs.start(fail)
    settle(app_state)
    assert banner.problems == ["<b>a.jpg: the file is empty"]
    banner.dismiss()


def test_a_write_that_was_just_started_survives_closing(app_state):
    written = []
    for number in range(20):
        app_state.jobs.start(lambda _, number=number: written.append(number))
    app_state.jobs.close()
    assert sorted(written) == list(range(20))
