"""A function in a process of its own, where it may crash or hang without harming its caller."""

import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
from loky.backend.process import LokyProcess

from faceproof.errors import FaceproofError

THREAD_VARIABLES = (
    "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM",
)  # fmt: skip
PARENT_WATCH_SECONDS = 0.5


class WorkerLost(FaceproofError):
    """The worker's process crashed or was killed."""


class WorkerTimeout(WorkerLost):
    """The worker gave no answer in time, and was killed."""


class IsolatedWorker:
    """Runs `load()` in a new process, then passes each `call` to the function that it returned.

    `start` it first, and again once it is lost. One thread calls at a time; any may `close`.
    `threads` is the process's share of the cores, unless the user's environment gives one.
    """

    def __init__(
        self,
        load: Callable[[], Callable[..., Any]],
        *,
        threads: int | None = None,
        load_timeout: float | None = None,
    ) -> None:
        self._load, self._load_timeout = load, load_timeout
        self._environment = {
            name: os.environ.get(name, str(threads)) for name in THREAD_VARIABLES if threads
        }
        self._process: LokyProcess | None = None
        self._loaded = self._closed = False
        self._lock = threading.Lock()

    @property
    def ready(self) -> bool:
        process = self._process
        return self._loaded and process is not None and process.is_alive()

    def start(self) -> None:
        """Wait until a new process has loaded, and raise what `load` raises."""
        self._kill()
        with self._lock:
            if self._closed:
                raise WorkerLost("the worker is closed")
            self._connection, theirs = multiprocessing.Pipe()
            # Unlike multiprocessing's own processes, loky's do not run the caller's script again.
            process = LokyProcess(
                target=_serve, args=(theirs, os.getpid()), env=self._environment, daemon=True
            )
            with theirs:
                process.start()
            self._process = process
        try:
            self._exchange(self._load, self._load_timeout)
        except BaseException:
            self._kill()
            raise
        self._loaded = True

    def call(self, *arguments: Any, timeout: float | None = None) -> Any:
        """Return or raise as the function does, or raise `WorkerLost`."""
        return self._exchange(arguments, timeout)

    def close(self) -> None:
        self._closed = True
        self._kill()

    def _exchange(self, request: Any, timeout: float | None) -> Any:
        message = cloudpickle.dumps(request)
        try:
            self._connection.send_bytes(message)
            if not self._connection.poll(timeout):
                raise WorkerTimeout(f"the worker gave no answer in {timeout:g} s")
            reply = self._connection.recv_bytes()
        except BaseException as error:
            # Also after Ctrl-C, or this answer would be taken for the next call's.
            self._kill()
            if isinstance(error, EOFError | OSError):
                raise WorkerLost("the worker's process stopped") from None
            raise
        result, failure = cloudpickle.loads(reply)
        if failure is not None:
            raise failure
        return result

    def _kill(self) -> None:
        with self._lock:
            process, self._process, self._loaded = self._process, None, False
            if process is not None and process.is_alive():
                kill_process_tree(process.pid)
                process.join()


def kill_process_tree(pid: int) -> None:
    """Kill one of our processes, and whatever it has started."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                process.kill()


def _serve(connection: Connection, parent: int) -> None:
    # Ctrl-C reaches every process; the parent decides when its workers stop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The parent does not wait for a daemon at its exit, but a daemon may not have workers itself.
    multiprocessing.current_process().daemon = False
    if os.name == "posix":
        threading.Thread(target=_end_with_parent, args=(parent,), daemon=True).start()
    function = None
    with suppress(EOFError, ConnectionError):
        while True:
            message = connection.recv_bytes()
            try:
                request = cloudpickle.loads(message)
                if function is None:
                    function, result = request(), None
                else:
                    result = function(*request)
                reply = cloudpickle.dumps((result, None))
            except Exception as error:
                reply = cloudpickle.dumps((None, _portable(error)))
            connection.send_bytes(reply)


def _portable(error: Exception) -> Exception:
    """`error` with its traceback as a note or, if it does not survive pickling, its text."""
    trace = "".join(traceback.format_exception(error))
    try:
        copy = cloudpickle.loads(cloudpickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    if not isinstance(copy, FaceproofError):
        copy.add_note(f"In the worker:\n{trace}")
    return copy


def _end_with_parent(parent: int) -> None:
    """A killed job's busy workers would otherwise stay, and keep its pipes open."""
    while os.getppid() == parent:
        time.sleep(PARENT_WATCH_SECONDS)
    os._exit(1)
