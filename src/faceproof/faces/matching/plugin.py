"""A user's matcher as a Python module, run in a process of its own so that it may crash or hang."""

import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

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
from faceproof.jobs.worker import IsolatedWorker, WorkerLost, WorkerTimeout
from faceproof.user_code import import_user_module

# Loading may fetch or compile a model, so it has a limit of its own.
LOAD_SECONDS = 600


class Plugin(Matcher):
    """`source`, a file or module, has `embed(rgb)` and perhaps `compare(reference, probe)`."""

    def __init__(self, source: str, timeout: float) -> None:
        is_file = source.endswith(".py")
        self.name = Path(source).stem if is_file else source
        located = str(Path(source).expanduser().resolve()) if is_file else source
        self._timeout = timeout
        self._worker = IsolatedWorker(
            partial(_load, located), load_timeout=max(LOAD_SECONDS, timeout)
        )
        self._checked = EmbeddingCheck()
        try:
            functions = self._call(None)
            if "embed" not in functions:
                raise SampleError("it has no function embed(rgb)")
        except SampleError as error:
            self.close()
            raise InputError(f"cannot load the plug-in {source}: {error}") from error
        self.metric = None if "compare" in functions else "cosine"

    def template(self, picture: ListedPicture) -> Any:
        template = self._call("embed", picture.pixels())
        return self._checked(template) if self.metric else template

    def compare(
        self, references: Sequence[Any], probes: Sequence[Any], wanted: Mask
    ) -> Comparisons:
        if self.metric:
            return super().compare(references, probes, wanted)
        return compare_each(partial(self._call, "compare"), references, probes, wanted)

    def close(self) -> None:
        self._worker.close()

    def _call(self, function: str | None, *arguments: Any) -> Any:
        try:
            if not self._worker.ready:
                self._worker.start()
            return self._worker.call(function, *arguments, timeout=self._timeout)
        except WorkerTimeout:
            raise SampleError(f"the plug-in gave no answer in {self._timeout:g} s") from None
        except WorkerLost:
            raise SampleError("the plug-in crashed") from None


def _run(functions: dict[str, Any], function: str | None, *arguments: Any) -> Any:
    """In the plug-in's process: call `function`, or with None list the functions."""
    if function is None:
        return list(functions)
    with _as_sample_error():
        # A template may be of the plug-in's own class, which only this process can unpack.
        if function == "compare":
            return float(functions["compare"](*map(pickle.loads, arguments)))
        template = functions["embed"](*arguments)
        if template is not None:
            return pickle.dumps(template) if "compare" in functions else np.asarray(template, float)
    raise SampleError("the plug-in found no face")


def _load(source: str) -> Callable[..., Any]:
    # Standard output carries the audit's result, so whatever the plug-in prints goes elsewhere.
    os.dup2(2, 1)
    with _as_sample_error():
        names = vars(import_user_module(source))
    return partial(_run, {n: names[n] for n in ("embed", "compare") if callable(names.get(n))})


@contextmanager
def _as_sample_error() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        raise SampleError(f"{type(error).__name__}: {error}") from None
