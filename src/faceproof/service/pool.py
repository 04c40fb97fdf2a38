"""Worker processes. A decoder that crashes or hangs takes down one request, not the service."""

import logging
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from loky import cpu_count

from faceproof.errors import FaceproofError
from faceproof.jobs.worker import IsolatedWorker, WorkerTimeout
from faceproof.service.messages import Answer, Job, unavailable
from faceproof.service.worker import WorkerSettings, load_checker

log = logging.getLogger(__name__)

WATCH_SECONDS = 0.5
RESTART_SECONDS = 5


class ServicePool:
    """Entering it loads the models. One thread a worker feeds it, and replaces it if it stops."""

    def __init__(self, settings: WorkerSettings, size: int, timeout: float) -> None:
        self.timeout = timeout
        share = max(1, cpu_count() // size)
        self._workers = [
            IsolatedWorker(partial(load_checker, settings), threads=share) for _ in range(size)
        ]
        self._jobs: SimpleQueue[tuple[Job, Future[Answer]]] = SimpleQueue()
        self._closed = threading.Event()

    def __enter__(self) -> "ServicePool":
        with ThreadPoolExecutor(len(self._workers)) as starters:
            try:
                list(starters.map(IsolatedWorker.start, self._workers))
            except BaseException:
                self.__exit__()
                raise
        for worker in self._workers:
            threading.Thread(target=self._feed, args=(worker,), daemon=True).start()
        return self

    def __exit__(self, *_: Any) -> None:
        self._closed.set()
        for worker in self._workers:
            worker.close()

    @property
    def ready_workers(self) -> int:
        return sum(worker.ready for worker in self._workers)

    def submit(self, job: Job) -> Future[Answer]:
        future: Future[Answer] = Future()
        self._jobs.put((job, future))
        return future

    def _feed(self, worker: IsolatedWorker) -> None:
        while not self._closed.is_set():
            if worker.ready:
                self._pass_next_job(worker)
                continue
            try:
                worker.start()
            except (FaceproofError, OSError) as error:
                log.error("cannot start a worker: %s", error)
                self._closed.wait(RESTART_SECONDS)

    def _pass_next_job(self, worker: IsolatedWorker) -> None:
        with suppress(Empty):
            job, future = self._jobs.get(timeout=WATCH_SECONDS)
            if future.set_running_or_notify_cancel():
                future.set_result(self._answer(worker, job))

    def _answer(self, worker: IsolatedWorker, job: Job) -> Answer:
        try:
            return worker.call(job, timeout=self.timeout)
        except WorkerTimeout:
            cause = f"the check took over {self.timeout:g} s"
        except Exception:
            cause = "the worker stopped during the check"
        log.error("%s; starting another worker", cause)
        return unavailable(cause).answer
