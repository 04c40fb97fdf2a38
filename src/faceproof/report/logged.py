"""Warnings for the terminal, kept so that a report can repeat them."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _WarningRecorder(logging.Handler):
    def __init__(self, fallback: logging.Handler | None) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []
        self._fallback, self._thread = fallback, threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.messages.append(record.getMessage())
        if self._fallback:
            self._fallback.handle(record)


@contextmanager
def logged_warnings() -> Iterator[list[str]]:
    """A list that collects the warnings which faceproof logs in this thread, inside the block."""
    logger = logging.getLogger("faceproof")
    # Python prints warnings by itself only while there is no handler at all.
    recorder = _WarningRecorder(None if logger.hasHandlers() else logging.lastResort)
    logger.addHandler(recorder)
    try:
        yield recorder.messages
    finally:
        logger.removeHandler(recorder)
