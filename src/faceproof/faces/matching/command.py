"""A user's matcher as a command, which prints an embedding or the score of a pair."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from faceproof.errors import InputError
from faceproof.faces.matching.base import (
    Comparisons,
    EmbeddingCheck,
    ListedPicture,
    Mask,
    Matcher,
    SampleError,
    compare_each,
)
from faceproof.jobs.worker import kill_process_tree
from faceproof.media.images import write_image

PLACEHOLDER = re.compile(r"\{(image|reference|probe)\}")
MAX_CAUSE_LENGTH = 200


class Command(Matcher):
    """`line` has `{image}`, or `{reference}` and `{probe}`. No shell sees it or the paths."""

    def __init__(self, line: str, timeout: float) -> None:
        try:
            self._words = split_command(line)
        except ValueError as error:
            raise InputError(f"cannot read the command {line!r}: {error}") from error
        placeholders = set(PLACEHOLDER.findall(line))
        if placeholders not in ({"image"}, {"reference", "probe"}):
            raise InputError("a command needs {image}, or both {reference} and {probe}")
        self._words[0] = os.path.expanduser(self._words[0])  # noqa: PTH111 (keeps a leading ./)
        if not shutil.which(self._words[0]):
            raise InputError(f"{self._words[0]} is not a program that can be run")
        self.name = Path(self._words[0]).stem
        self.metric = "cosine" if "image" in placeholders else None
        self._timeout = timeout
        self._checked = EmbeddingCheck()
        self._cuts = TemporaryDirectory(prefix="faceproof-")

    def template(self, picture: ListedPicture) -> Any:
        path = picture.path
        if picture.box is not None:
            path = Path(self._cuts.name, f"{uuid4().hex}.png")
            write_image(path, picture.pixels(), compress_level=1)
        elif not path.is_file():
            raise SampleError("the picture does not exist")
        if not self.metric:
            return path
        return self._checked(re.sub(r"[][,]", " ", self._run(image=path)).split())

    def compare(
        self, references: Sequence[Any], probes: Sequence[Any], wanted: Mask
    ) -> Comparisons:
        if self.metric:
            return super().compare(references, probes, wanted)
        return compare_each(
            lambda r, p: self._run(reference=r, probe=p), references, probes, wanted
        )

    def close(self) -> None:
        self._cuts.cleanup()

    def _run(self, **paths: Path) -> str:
        # An absolute path cannot be taken for an option.
        words = [PLACEHOLDER.sub(lambda m: str(paths[m[1]].absolute()), w) for w in self._words]
        with subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                output, complaint = process.communicate(timeout=self._timeout)
            except subprocess.TimeoutExpired:
                raise SampleError(f"the command gave no answer in {self._timeout:g} s") from None
            finally:
                if process.returncode is None:
                    _stop(process)
        if process.returncode:
            last_line = complaint.strip().rpartition("\n")[2][:MAX_CAUSE_LENGTH]
            raise SampleError(f"the command exited with {process.returncode}: {last_line}")
        return output.strip()


def split_command(line: str, windows: bool = os.name == "nt") -> list[str]:
    """A command's words. On Windows a backslash belongs to a path, and only `"` quotes."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if windows:
        lexer.escape, lexer.quotes = "", '"'
    return list(lexer)


def _stop(process: subprocess.Popen[str]) -> None:
    """End a command and whatever it started. Only a process group also holds their orphans."""
    kill_process_tree(process.pid)
    with suppress(AttributeError, ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
