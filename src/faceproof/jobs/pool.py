"""Runs one function over many items, on all cores or on Ray, in order and in bounded memory."""

import logging
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import islice
from pathlib import Path
from queue import LifoQueue
from typing import Any, Protocol, TypeVar

from loky import cpu_count

from faceproof.errors import FaceproofError, InputError, require_extra
from faceproof.jobs.worker import IsolatedWorker, WorkerLost

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")

# Starting a worker costs about as much as this many pictures.
ITEMS_PER_WORKER = 16
LARGEST_BATCH = 8
BATCHES_AHEAD_PER_WORKER = 4
SECONDS_BETWEEN_LOG_LINES = 10
WORKER_DIED = "the worker process died on this input; it may have run out of memory"

_on_cluster = ContextVar("on_cluster", default=False)


def ordered_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    total: int,
    description: str,
    workers: int | None = None,
    on_crash: Callable[[Item], Result] | None = None,
) -> Iterator[Result]:
    """Yield `function(item)` for each item, and show progress on standard error.

    What a dead worker held is run again. An item that also kills a worker on its own yields
    `on_crash(item)`, or else stops the job.
    """
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, got {workers}")
    local = min(workers or min(cpu_count(), total // ITEMS_PER_WORKER), total)
    if local <= 1 and not _on_cluster.get():
        yield from _with_progress(map(function, items), total, description)
        return
    pool = _RayPool(function, workers) if _on_cluster.get() else _LocalPool(function, local)
    with closing(pool):
        yield from _with_progress(_in_order(pool, items, total, on_crash), total, description)


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Run the jobs inside on a Ray cluster.

    Args:
        address: A running cluster's `HOST:PORT`, or `auto`. With None they run on this machine.

    Example:
        >>> with faceproof.jobs.cluster("127.0.0.1:6379"):
        ...     faceproof.score("manifest.csv", "scores.csv")
    """
    if address is None:
        yield
        return
    require_extra("ray", "ray")
    if address in ("", "local"):
        raise InputError("give a running Ray cluster's HOST:PORT, or auto")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray
    from ray._private import ray_constants

    # Under `uv run`, Ray would upload the working folder, photos included. It read the variable
    # of this name when it was imported, which may have been before now.
    ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = False
    try:
        connection = ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"cannot reach a Ray cluster at {address}: {error}") from error
    token = _on_cluster.set(True)
    try:
        with connection:
            yield
    finally:
        _on_cluster.reset(token)


class _BatchExecutor(Protocol):
    workers: int

    def submit(self, batch: list[Any]) -> Any: ...

    def result(self, task: Any) -> list[Any] | None:
        """The batch's results, or None if its worker died."""

    def close(self) -> None: ...


def _in_order(
    pool: _BatchExecutor,
    items: Iterable[Item],
    total: int,
    on_crash: Callable[[Item], Result] | None,
) -> Iterator[Result]:
    size = max(1, min(LARGEST_BATCH, total // (ITEMS_PER_WORKER * pool.workers)))
    source = iter(items)
    batches = iter(lambda: list(islice(source, size)), [])
    window: deque[tuple[list[Item], Any]] = deque()
    while True:
        room = BATCHES_AHEAD_PER_WORKER * pool.workers - len(window)
        window.extend((batch, pool.submit(batch)) for batch in islice(batches, room))
        if not window:
            return
        batch, task = window.popleft()
        if (results := pool.result(task)) is not None:
            yield from results
            continue
        log.warning("A worker died; running its items again")
        # With nothing else running, so that an item is not blamed for its neighbours' memory.
        settled = [(batch, None), *((later, pool.result(task)) for later, task in window)]
        window.clear()
        for batch, results in settled:
            yield from results or (_alone(pool, item, on_crash) for item in batch)


def _alone(pool: _BatchExecutor, item: Item, on_crash: Callable[[Item], Result] | None) -> Result:
    if results := pool.result(pool.submit([item])):
        return results[0]
    if on_crash is None:
        raise FaceproofError(f"{item}: {WORKER_DIED}")
    return on_crash(item)


class _LocalPool:
    """A thread for each worker, which hands it a batch and waits for the results."""

    def __init__(self, function: Callable[[Any], Any], workers: int) -> None:
        self.workers = workers
        share = max(1, cpu_count() // workers)
        self._all = [
            IsolatedWorker(lambda: partial(_apply, function), threads=share) for _ in range(workers)
        ]
        self._idle: LifoQueue[IsolatedWorker] = LifoQueue()
        for worker in self._all:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(workers)

    def submit(self, batch: list[Any]) -> Future[list[Any] | None]:
        return self._threads.submit(self._run, batch)

    def result(self, task: Future[list[Any] | None]) -> list[Any] | None:
        return task.result()

    def close(self) -> None:
        for worker in self._all:
            worker.close()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _run(self, batch: list[Any]) -> list[Any] | None:
        worker = self._idle.get()
        try:
            if not worker.ready:
                worker.start()
            return worker.call(batch)
        except WorkerLost:
            return None
        finally:
            self._idle.put(worker)


class _RayPool:
    """Ray itself moves the tasks of a worker or node that is lost."""

    def __init__(self, function: Callable[[Any], Any], workers: int | None) -> None:
        import ray

        self._ray = ray
        self.workers = workers or max(1, int(ray.cluster_resources().get("CPU", 1)))
        self._function = ray.put(partial(_apply_in, Path.cwd(), function))
        self._task = ray.remote(lambda function, batch: function(batch))
        self._unfinished: set[Any] = set()

    def submit(self, batch: list[Any]) -> Any:
        task = self._task.remote(self._function, batch)
        self._unfinished.add(task)
        return task

    def result(self, task: Any) -> list[Any] | None:
        self._unfinished.discard(task)
        errors = self._ray.exceptions
        try:
            return self._ray.get(task)
        except errors.RayTaskError as error:
            raise error.cause from error
        except (
            errors.WorkerCrashedError,
            errors.OutOfMemoryError,
            errors.NodeDiedError,
            errors.ObjectLostError,
        ):
            return None

    def close(self) -> None:
        while self._unfinished:
            self._ray.cancel(self._unfinished.pop())


def _apply(function: Callable[[Item], Result], batch: list[Item]) -> list[Result]:
    return [function(item) for item in batch]


def _apply_in(folder: Path, function: Callable[[Item], Result], batch: list[Item]) -> list[Result]:
    if not folder.is_dir():
        raise InputError(f"a Ray node has no {folder}: work in a folder that all nodes share")
    os.chdir(folder)
    return _apply(function, batch)


def _with_progress(results: Iterator[Result], total: int, description: str) -> Iterator[Result]:
    """A bar on a terminal; elsewhere a log line now and then."""
    if total > 1 and sys.stderr and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        with Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=Console(stderr=True, soft_wrap=True),
            transient=True,
            # Results go above the bar only if they were bound for the terminal anyway.
            redirect_stdout=sys.stdout.isatty(),
        ) as progress:
            yield from progress.track(results, total, description=description)
        return
    last = time.monotonic()
    for done, result in enumerate(results, start=1):
        yield result
        if time.monotonic() - last > SECONDS_BETWEEN_LOG_LINES:
            log.info("%s: %d of %d", description, done, total)
            last = time.monotonic()
