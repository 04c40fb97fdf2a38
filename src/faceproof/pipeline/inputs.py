"""From the files and folders that a user names to the inputs that get a verdict."""

import errno
import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from faceproof.arguments import OneOrMany, as_list
from faceproof.errors import InputError
from faceproof.media.readers import is_input_file
from faceproof.media.sources import ImageSource, path_of

log = logging.getLogger(__name__)

Paths = Iterable[str | os.PathLike[str]] | str | os.PathLike[str]
# macOS leaves these beside each file on foreign disks; they hold no picture.
RESOURCE_FORK = b"\x00\x05\x16\x07"


def as_sources(given: OneOrMany[ImageSource]) -> list[ImageSource]:
    """A buffer, an open file and an array of pixels can be iterated, but each is one picture."""
    is_pixels = isinstance(given, np.ndarray) and given.dtype.kind in "buif" and given.ndim < 4
    is_one = is_pixels or isinstance(given, bytearray | memoryview) or hasattr(given, "read")
    return as_list([given] if is_one else given)


def list_inputs(sources: list[ImageSource], annotate: Path | None = None) -> list[ImageSource]:
    """Each file or picture, and each picture or recording under each named folder, in name order.

    A folder that is unreadable or has nothing to check stays in the list, to be reported.
    """
    given = [os.fspath(each) if isinstance(each, os.PathLike) else each for each in sources]
    skipped: list[str] = []
    inputs: list[ImageSource] = []
    for source in given:
        inside = isinstance(source, str) and _is_folder(source) and _walk(source, skipped, set())
        inputs += list(inside or ()) or [source]
    if skipped:
        log.warning("Skipped %d files that are no pictures, such as %r", len(skipped), skipped[0])
    if annotate is None:
        return inputs
    drawn = _annotations([path for path in map(path_of, inputs) if path], annotate)
    if clash := drawn.intersection(map(path_of, given)):
        raise InputError(f"--annotate would overwrite the input {clash.pop()}: use another folder")
    return [source for source in inputs if path_of(source) not in drawn]


def annotation_folder(folder: Path | str) -> Path:
    """Make the folder, so that a wrong name is refused before any work. A full disk is not."""
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
    return Path(folder)


def folder_fault(path: ImageSource) -> str | None:
    """Why a folder is among the inputs; None for a file."""
    if not isinstance(path, str) or not _is_folder(path):
        return None
    try:
        os.scandir(path).close()
    except OSError as error:
        return f"cannot read the folder: {error.strerror}"
    return "the folder holds no pictures or recordings"


def _is_folder(path: str) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (Path's raises for some names, and takes "" for ".")


def _walk(folder: str, skipped: list[str], seen: set[Path]) -> Iterator[str]:
    real = Path(folder).resolve()
    if real in seen:
        return
    seen.add(real)
    try:
        paths = sorted(entry.path for entry in os.scandir(folder))
    except OSError:
        yield folder
        return
    for path in paths:
        if _is_folder(path):
            yield from _walk(path, skipped, seen)
        elif _is_input(Path(path)):
            yield path
        else:
            skipped.append(path)


def _is_input(path: Path) -> bool:
    try:
        if path.exists() and not path.is_file():
            return False  # reading a pipe or device could wait for ever
        if path.name.startswith("._"):
            with path.open("rb") as file:
                if file.read(len(RESOURCE_FORK)) == RESOURCE_FORK:
                    return False
    except OSError:
        return True
    return is_input_file(path)


def _annotations(inputs: list[str], folder: Path) -> set[str]:
    """What an earlier run drew for these inputs, which this run draws again."""
    from faceproof.pipeline.annotation import annotation_name

    folder = folder.resolve()
    inside = {real.name: path for path in inputs if (real := Path(path).resolve()).parent == folder}
    return {inside[name] for name in map(annotation_name, inputs) if name in inside}
