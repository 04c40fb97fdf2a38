"""A reader in a process of its own. On a damaged file the RealSense SDK can spin for ever."""

from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from joblib.externals.loky.backend import get_context

from faceproof.errors import InputError

Item = TypeVar("Item")

STALL_SECONDS = 30


def isolated(read: Callable[..., Iterator[Item]], *arguments: Any) -> Generator[Item, None, None]:
    """What `read(*arguments)` yields or raises. A stall or a crash becomes `InputError`."""
    context = get_context("loky")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_relay, args=(theirs, read, arguments), daemon=True)
    process.start()
    theirs.close()
    try:
        with suppress(EOFError):
            while ours.poll(STALL_SECONDS):
                item = ours.recv()
                if isinstance(item, StopIteration):
                    return
                if isinstance(item, Exception):
                    raise item
                yield item
        raise InputError("the recording is damaged: its reader stalled or crashed")
    finally:
        process.terminate()
        process.join()
        ours.close()


def _relay(connection: Connection, read: Callable[..., Iterator[Any]], arguments: Any) -> None:
    try:
        for item in read(*arguments):
            connection.send(item)
        connection.send(StopIteration())
    except Exception as error:
        connection.send(error)
