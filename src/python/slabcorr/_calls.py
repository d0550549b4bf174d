"""Runs jobs on one thread of the package's own.

So the caller's thread stays free for Ctrl-C, progress and warnings, and keeps its CUDA device.
OpenMP also starts its threads only once.
"""

import inspect
import os
import queue
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

from . import _library
from ._library import Handle
from ._result import Result

Progress = Callable[[int, int], object] | Callable[[int], object]


class Runner:
    """A ThreadPoolExecutor would refuse other threads' work once the main thread has ended."""

    def __init__(self) -> None:
        self.reset()
        os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        self.session: Handle | None = None
        self.tasks: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self.unstarted = threading.Lock()

    def submit(self, work: Callable[[], Any]) -> Future[Any]:
        if self.unstarted.acquire(blocking=False):
            threading.Thread(target=self.serve, name="slabcorr", daemon=True).start()
        future: Future[Any] = Future()
        self.tasks.put((work, future))
        return future

    def serve(self) -> None:
        while True:
            self.do(*self.tasks.get())

    @staticmethod
    def do(work: Callable[[], Any], future: Future[Any]) -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error.with_traceback(None))

    def run(self, job: Handle) -> Result:
        self.session = self.session or Handle(_library.session_new, _library.session_free)
        return Result(Handle(_library.run, _library.result_free, self.session, job))


runner = Runner()


def release() -> None:
    """Frees the memory that calls keep on the GPUs and the host, to be quick the next time."""
    runner.submit(lambda: setattr(runner, "session", None)).result()


class Meter:
    """Counts on from pass to pass, so that a bar never goes back."""

    def __init__(self, progress: Callable[..., object]) -> None:
        self.progress = progress
        self.number = self.earlier = self.done = 0
        try:
            inspect.signature(progress).bind(0, 0)
            self.takes_steps = False
        except TypeError:
            self.takes_steps = True
        except ValueError:  # a built-in that has no signature
            self.takes_steps = False

    def note(self, number: int, done: int, total: int) -> None:
        if number != self.number:
            self.number, self.earlier = number, self.done
        step = max(self.earlier + done - self.done, 0)
        self.done += step
        if step and self.takes_steps:
            self.progress(step)
        elif step:
            self.progress(self.done, self.earlier + total)


def call(job: Handle, arrays: list[object], progress: Progress | None) -> Result:
    events: queue.SimpleQueue[tuple[int, ...] | bytes | None] = queue.SimpleQueue()
    meter = Meter(progress) if progress is not None else None

    def note_progress(_: object, *counts: int) -> int:
        events.put(counts)
        return 0

    callbacks = (
        _library.Progress(note_progress) if meter else _library.Progress(),
        _library.Notice(lambda _, text: events.put(text)),
    )
    _library.job_watch(job, *callbacks, None)

    # The work holds all that the job uses, in case a second Ctrl-C ends the wait for it.
    def work(_: object = (arrays, callbacks)) -> Result:
        return runner.run(job)

    future: Future[Result] = runner.submit(work)
    try:
        future.add_done_callback(lambda _: events.put(None))
        for event in iter(events.get, None):
            if isinstance(event, bytes):
                warnings.warn(os.fsdecode(event), stacklevel=3)
            elif meter:
                meter.note(*event)
    except BaseException:
        _library.job_cancel(job)
        if not future.cancel():
            wait([future])
        raise
    try:
        return future.result()
    finally:
        # Its exception leads back to this frame, and the cycle would keep the arrays.
        del future
