import threading

from fraccore import FraccoreError, Progress
from fraccore.ui.runs import Queue


def endless(started):
    def work(monitor):
        started.release()
        while True:
            monitor(Progress(0.5, "Working"))
            threading.Event().wait(0.01)

    return work


def test_work_queues_behind_the_workers_and_a_cancel_makes_room():
    queue, started = Queue(most_seconds=None), threading.Semaphore(0)
    busy = [queue.submit(endless(started), None) for _ in range(2)]
    assert started.acquire(timeout=30) and started.acquire(timeout=30)
    waiting = queue.submit(lambda monitor: 42, None)
    assert waiting.began is None and queue.ahead_of(waiting) == 2
    for run in busy:
        run.cancelled.set()
    assert waiting.finished.wait(30) and waiting.outcome == 42


def test_a_shared_server_stops_long_work():
    run = Queue(most_seconds=0.05).submit(endless(threading.Semaphore(0)), None)
    assert run.finished.wait(30) and "stops a fit after" in str(run.outcome)


def test_a_crash_becomes_a_sentence_without_its_details():
    run = Queue(most_seconds=None).submit(lambda monitor: {}["secret"], None)
    assert run.finished.wait(30) and isinstance(run.outcome, FraccoreError) and "secret" not in str(run.outcome)
