"""Long jobs write each result as it comes, so that a killed one resumes where it stopped."""

import json
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeVar

from filelock import FileLock, Timeout

from faceproof import __version__
from faceproof.errors import InputError, require_extra
from faceproof.files import require_writable
from faceproof.jobs import fingerprint, ordered_map

log = logging.getLogger(__name__)

Item = TypeVar("Item")


def require_output(output: Path, suffixes: Sequence[str]) -> None:
    """Refuse, before any work is done, an output that could not be written at the end."""
    require_writable(output)
    if output.suffix.lower() not in suffixes:
        raise InputError(f"the output must be a {' or '.join(suffixes)} file, got {output}")
    if output.suffix.lower() == ".parquet":
        require_extra("parquet", "pyarrow")


@contextmanager
def journalled(
    output: Path,
    function: Callable[[Item], Any],
    items: Sequence[Item],
    *,
    settings: Any,
    identify: Callable[[Item], Any],
    on_crash: Callable[[Item], Any],
    description: str,
    workers: int | None,
) -> Iterator[Iterator[Any]]:
    """Finish every item, then give their results in order, from which to write `output`.

    Results, `settings` and `identify(item)` are JSON values. Other settings get a journal of their
    own; a journal counts only up to the first item whose identity has changed.
    """
    journal = output.with_name(f"{output.name}.{fingerprint([__version__, settings])}.partial")
    with _claimed(output):
        with journal.open("a+b") as file:
            done = _keep_matching(file, (fingerprint(identify(item)) for item in items))
            if done:
                log.warning("Resuming after %d of %d", done, len(items))
            # Identified before it is read, so that a file that changes meanwhile is done again.
            keyed = ((fingerprint(identify(item)), item) for item in islice(items, done, None))
            for entry in ordered_map(
                lambda pair: (pair[0], function(pair[1])),
                keyed,
                total=len(items) - done,
                description=description,
                workers=workers,
                on_crash=lambda pair: (pair[0], on_crash(pair[1])),
            ):
                file.write(json.dumps(entry).encode() + b"\n")
                file.flush()
            file.seek(0)
            yield (json.loads(line)[1] for line in file)
        journal.unlink()


@contextmanager
def _claimed(output: Path) -> Iterator[None]:
    output.parent.mkdir(parents=True, exist_ok=True)
    path = output.with_name(f".{output.name}.lock")
    try:
        lock = FileLock(path).acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"another run is writing {output}") from error
    with lock:
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()


def _keep_matching(file: IO[bytes], keys: Iterable[str]) -> int:
    """Cut the journal after its last whole line that is this job's, and count what is left."""
    file.seek(0)
    count = length = 0
    for line, key in zip(file, keys, strict=False):
        if not (line.startswith(f'["{key}"'.encode()) and line.endswith(b"]\n")) or b"\0" in line:
            break
        count, length = count + 1, length + len(line)
    file.truncate(length)
    file.seek(0, os.SEEK_END)
    return count
