"""Samples prepared once into arrays on disk, so that epochs decode and crop nothing."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from faceproof.datasets.manifest import Sample
from faceproof.errors import InputError
from faceproof.files import replacing
from faceproof.jobs import fingerprint, ordered_map
from faceproof.jobs.journal import Journal

log = logging.getLogger(__name__)

Arrays = dict[str, NDArray[Any]]
# A frozen dataclass, whose repr keys the cache. It returns arrays of fixed shapes, or raises
# InputError for a sample that it cannot use.
Preparer = Callable[[Sample], Arrays]

INDEX_FILE = "index.npy"


@dataclass
class CachedSet:
    """`rows` are the places in `folder`'s arrays of the samples that could be prepared."""

    folder: Path
    rows: NDArray[np.int64]
    labels: NDArray[np.float32]

    @cached_property
    def arrays(self) -> Arrays:
        files = sorted(path for path in self.folder.glob("*.npy") if path.name != INDEX_FILE)
        return {path.stem: np.load(path, mmap_mode="r") for path in files}

    def __len__(self) -> int:
        return len(self.rows)

    def __getitems__(self, indices: Sequence[int]) -> Arrays:
        rows = self.rows[list(indices)]
        batch = {name: np.asarray(array[rows]) for name, array in self.arrays.items()}
        return batch | {"label": self.labels[list(indices)]}

    def __getitem__(self, index: int) -> Arrays:
        return {name: array[0] for name, array in self.__getitems__([index]).items()}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "arrays"}


def cache_samples(
    samples: Sequence[Sample], prepare: Preparer, root: Path, workers: int | None
) -> CachedSet:
    folder = root / fingerprint([repr(prepare), [sample.identity for sample in samples]])
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        if not (folder / INDEX_FILE).exists():
            _fill(folder, samples, prepare, workers)
    rows = np.load(folder / INDEX_FILE)
    return CachedSet(folder, rows, np.array([samples[row].is_attack for row in rows], np.float32))


def _fill(folder: Path, samples: Sequence[Sample], prepare: Preparer, workers: int | None) -> None:
    """The journal holds, for each sample that is done, why it is unusable, or None."""
    journal, total = Journal(folder / ".prepared.jsonl"), len(samples)
    done = journal.resume(range(total))
    # A kill during the first usable sample can leave an array without its header.
    if all(journal.results(done)):
        for unfinished in folder.glob("*.npy"):
            unfinished.unlink()
    results = ordered_map(
        partial(_try_to_prepare, prepare),
        samples[done:],
        total=total - done,
        description="crops",
        workers=workers,
    )
    store = _RowWriter(folder, total)
    journal.extend(
        (fingerprint(row), store(row, result)) for row, result in enumerate(results, done)
    )
    outcomes = list(journal.results(total))
    rows = [row for row, failure in enumerate(outcomes) if failure is None]
    failures = [failure for failure in outcomes if failure is not None]
    if not rows:
        raise InputError(f"no sample can be used; the first: {failures[0]}")
    if failures:
        log.warning("Left out %d of %d samples, such as %s", len(failures), total, failures[0])
    with replacing(folder / INDEX_FILE) as temporary:
        np.save(temporary, np.array(rows, np.int64))
    journal.path.unlink()


class _RowWriter:
    def __init__(self, folder: Path, total: int) -> None:
        self._folder, self._total = folder, total
        self._arrays: dict[str, np.memmap[Any, Any]] = {}

    def __call__(self, row: int, prepared: Arrays | str) -> str | None:
        """Write a sample's arrays, or pass on why it has none."""
        if isinstance(prepared, str):
            return prepared
        for name, value in prepared.items():
            path = self._folder / f"{name}.npy"
            if name not in self._arrays:
                mode, shape = "r" if path.exists() else "w+", (self._total, *value.shape)
                self._arrays[name] = np.lib.format.open_memmap(path, mode, value.dtype, shape)
            array = self._arrays[name]
            # On a full disk, writing through the map would kill the process without a message.
            with path.open("r+b") as file:
                file.seek(array.offset + row * array.strides[0])
                file.write(np.asarray(value, array.dtype).reshape(array.shape[1:]).tobytes())
        return None


def _try_to_prepare(prepare: Preparer, sample: Sample) -> Arrays | str:
    try:
        return prepare(sample)
    except InputError as error:
        return f"{sample.path}: {error}"
