"""Long jobs write each result as it comes, so that a killed one resumes where it stopped."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from faceproof import __version__
from faceproof.errors import InputError
from faceproof.files import replacing
from faceproof.jobs.fingerprints import fingerprint
from faceproof.jobs.pool import ordered_map

log = logging.getLogger(__name__)

Item = TypeVar("Item")


@dataclass(frozen=True)
class Journal:
    """A line for each finished item, in their order: its fingerprint and its result, as JSON."""

    path: Path

    def resume(self, identities: Iterable[Any]) -> int:
        """Count the leading items that are done, and cut at a line that is torn or another's."""
        done = length = 0
        with self.path.open("a+b") as file:
            file.seek(0)
            for line, identity in zip(file, identities, strict=False):
                whole = line.endswith(b"]\n") and b"\0" not in line
                if not (whole and line.startswith(f'["{fingerprint(identity)}"'.encode())):
                    file.truncate(length)
                    break
                done, length = done + 1, length + len(line)
        return done

    def extend(self, entries: Iterable[tuple[str, Any]]) -> None:
        with self.path.open("ab") as file:
            for entry in entries:
                file.write(json.dumps(entry).encode() + b"\n")
                file.flush()

    def results(self, count: int) -> Iterator[Any]:
        with self.path.open("rb") as file:
            for line in islice(file, count):
                yield json.loads(line)[1]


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

    Results are JSON values; `settings` and `identify(item)` are what `fingerprint` takes. Other
    settings get a journal of their own; a journal counts up to the first item that has changed.
    """
    name = f"{output.name}.{fingerprint([__version__, settings])}.partial"
    journal = Journal(output.with_name(name))
    with sole_writer(output, output.with_name(f".{output.name}.lock")):
        if done := journal.resume(map(identify, items)):
            log.warning("Resuming after %d of %d", done, len(items))
        # The fingerprint is taken first, so that a file that changes meanwhile is done again.
        entries = ordered_map(
            lambda item: (fingerprint(identify(item)), function(item)),
            islice(items, done, None),
            total=len(items) - done,
            description=description,
            workers=workers,
            on_crash=lambda item: (fingerprint(identify(item)), on_crash(item)),
        )
        journal.extend(entries)
        yield journal.results(len(items))
        journal.path.unlink()


@contextmanager
def sole_writer(output: Path, lock_file: Path) -> Iterator[None]:
    """Refuse to go on while another run writes `output`."""
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(lock_file).acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"another run is writing {output}") from error
    with lock:
        try:
            yield
        finally:
            with suppress(OSError):
                lock_file.unlink()


def claim_folder(folder: Path, results: str, settings: Any) -> None:
    """Stamp `folder` with `settings`, unless files that match `results` were made with others."""
    stamp, expected = folder / ".stamp", fingerprint(settings)
    if any(folder.glob(results)) and not (stamp.exists() and stamp.read_text() == expected):
        raise InputError(f"{folder} is from other data or settings: delete it, or use a new -o")
    with replacing(stamp) as temporary:
        temporary.write_text(expected)
