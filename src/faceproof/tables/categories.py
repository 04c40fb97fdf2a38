"""A column of repeated text, held as one small number a row."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from faceproof.tables.cells import cell_text

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Categories:
    """Row i holds `names[codes[i]]`."""

    codes: NDArray[np.int32]
    names: Sequence[str]

    @classmethod
    def constant(cls, name: str, rows: int) -> "Categories":
        return cls(np.broadcast_to(np.int32(0), rows), [name])

    def __getitem__(self, row: int) -> str:
        return self.names[self.codes[row]]

    def take(self, rows: Indices) -> "Categories":
        return Categories(self.codes[rows], self.names)

    def where(self, test: Callable[[str], object]) -> NDArray[np.bool_]:
        return np.array([bool(test(name)) for name in self.names])[self.codes]

    def present(self) -> list[str]:
        return [self.names[code] for code in np.flatnonzero(np.bincount(self.codes)).tolist()]

    def groups(self) -> dict[str, Indices]:
        """The rows that hold each name."""
        order = np.argsort(self.codes, kind="stable")
        sizes = np.bincount(self.codes)
        ends = sizes.cumsum()
        parts = zip(self.names, ends - sizes, ends, strict=False)
        return {name: order[start:end] for name, start, end in parts if end > start}

    def caseless(self) -> "Categories":
        """Names that differ only in case or Unicode form become their most frequent spelling."""
        keys = [normalize("NFKC", name).casefold() for name in self.names]
        spelling: dict[str, int] = {}
        for code in np.argsort(-np.bincount(self.codes, minlength=len(self.names)), kind="stable"):
            spelling.setdefault(keys[code], int(code))
        merged = np.array([spelling[key] for key in keys], dtype=np.int32)
        return Categories(merged[self.codes], self.names)

    def codes_in(self, names: Sequence[str]) -> NDArray[np.int32]:
        """Each row's index in `names`, which holds all of this column's."""
        index = {name: code for code, name in enumerate(names)}
        return np.array([index[name] for name in self.names], dtype=np.int32)[self.codes]


class CategoryColumn:
    """Reads blocks of cells."""

    def __init__(self) -> None:
        self._codes: defaultdict[str, int] = defaultdict(count().__next__)
        self._blocks: list[NDArray[np.int32]] = []

    def add(self, cells: Sequence[str]) -> None:
        self._blocks.append(np.fromiter(map(self._codes.__getitem__, cells), np.int32, len(cells)))

    def finish(self) -> Categories:
        """The column, with its names sorted so that the order of rows changes no result."""
        raw = Categories(np.concatenate(self._blocks), list(map(cell_text, self._codes)))
        names = sorted(set(raw.names))
        return Categories(raw.codes_in(names), names)
