"""`--workers`: tasks in processes of their own.

`ProcessPoolExecutor` fails every task when one worker dies, and cannot stop the tasks that are running.
"""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from multiprocessing.connection import wait
from typing import Any

from fraccore import _runtime
from fraccore.data import FraccoreError
from fraccore.jobs import attempt


def in_processes(
    work: Callable[..., Any], tasks: Sequence[tuple[Any, ...]], most: int, device: str | None = None
) -> Generator[Any, None, None]:
    """Yield the value or the error of `work(*task)` for each task, in order. Closing this stops the workers."""
    _runtime.share_device_memory()
    waiting, finished = list(enumerate(tasks))[::-1], dict[int, Any]()
    processes, busy = dict[Any, Any](), dict[Any, int]()  # each by the pipe to its worker
    try:
        with _handling(signal.SIGTERM, lambda number, _: sys.exit(128 + number)):
            for wanted in range(len(tasks)):
                while True:
                    while waiting and len(busy) < most:
                        idle = (pipe for pipe, process in processes.items() if pipe not in busy and process.is_alive())
                        pipe = next(idle, None) or _start(processes, device)
                        busy[pipe], task = waiting.pop()
                        with contextlib.suppress(OSError):  # A death shows when the answer is awaited.
                            pipe.send((work, task))
                    if wanted in finished:
                        break
                    for pipe in wait(list(busy)):
                        finished[busy.pop(pipe)] = _answer(pipe, processes)
                yield finished.pop(wanted)
    finally:
        for process in processes.values():
            process.kill()
            process.join()


def _start(processes: dict[Any, Any], device: str | None) -> Any:
    context = multiprocessing.get_context("spawn")  # JAX does not survive a fork.
    near, far = context.Pipe()
    process = context.Process(target=_serve, args=(far, device), daemon=True)
    with _handling(signal.SIGINT, signal.SIG_IGN), far:  # It inherits this, so Ctrl+C is the parent's to answer.
        process.start()
    processes[near] = process
    return near


def _answer(pipe: Any, processes: dict[Any, Any]) -> Any:
    try:
        return pipe.recv()
    except (EOFError, OSError):
        processes.pop(pipe).join()
        return FraccoreError(
            "The process that was fitting this file died, perhaps for lack of memory: try it with fewer workers."
        )


def _serve(pipe: Any, device: str | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows passes no handler on.
    threading.Thread(target=_follow_the_parent, daemon=True).start()
    _runtime.freeze_imports()
    _runtime.log_details_on_request()
    _runtime.keep_compiled_programs()
    with contextlib.suppress(EOFError, OSError):
        while True:
            work, task = pipe.recv()
            pipe.send(attempt(_runtime.on_device(device)(work), *task))


def _follow_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextlib.contextmanager
def _handling(number: int, handler: Any) -> Iterator[None]:
    earlier = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, earlier)
