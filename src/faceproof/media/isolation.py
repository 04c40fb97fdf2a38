"""A reader in a process of its own. On a damaged file the RealSense SDK can spin for ever."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from typing import Any, TypeVar

from faceproof.errors import InputError
from faceproof.jobs.worker import IsolatedWorker, WorkerLost

Item = TypeVar("Item")

STALL_SECONDS = 30


def isolated(read: Callable[..., Iterator[Item]], *arguments: Any) -> Generator[Item, None, None]:
    """What `read(*arguments)` yields or raises. A stall or a crash becomes `InputError`."""
    worker = IsolatedWorker(lambda: read(*arguments).__next__, load_timeout=STALL_SECONDS)
    try:
        with closing(worker), suppress(StopIteration):
            worker.start()
            while True:
                yield worker.call(timeout=STALL_SECONDS)
    except WorkerLost:
        raise InputError("the recording is damaged: its reader stalled or crashed") from None
