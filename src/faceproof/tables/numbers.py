"""A column of numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from faceproof.errors import InputError
from faceproof.tables.cells import cell_text

# Typographic minus, and the spaces and apostrophes that group thousands.
TYPOGRAPHY = str.maketrans({"\u2212": "-"} | dict.fromkeys("\xa0\u202f\u2009'\u2019"))
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., ])\d{3}(\1\d{3})*(?!\1)[.,]\d+")
COMMA_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class NumberColumn:
    """Reads blocks of cells. An empty cell becomes NaN, and so does `nan` if `nan_is_empty`."""

    def __init__(self, path: Path, name: str, *, nan_is_empty: bool = False) -> None:
        self._path, self._name, self._nan_is_empty = path, name, nan_is_empty
        self._blocks: list[NDArray[np.float64]] = []
        self._first: dict[str, tuple[int, str]] = {}  # the first cell in each spelling

    def add(self, lines: Sequence[int], cells: Sequence[str]) -> None:
        with suppress(ValueError):
            values = np.array(cells, dtype=np.float64)
            if np.isfinite(values).all():
                pairs = zip(lines, cells, strict=True)
                dotted = next((pair for pair in pairs if "." in pair[1]), None)
                self._first.setdefault("." if dotted else "whole", dotted or (lines[0], cells[0]))
                return self._blocks.append(values)
        return self._blocks.append(np.array(list(map(self._parse, lines, cells))))

    def finish(self) -> NDArray[np.float64]:
        first = self._first
        comma = first.get(",") or first.get("unsure")
        if comma and "." in first:
            line, cell = first["."]
            raise self._fault(*comma, f"has a comma, but line {line} has a point ({cell}): use one")
        if "unsure" in first and "whole" in first and "," not in first:
            raise self._fault(*first["unsure"], "may be a decimal or thousands: remove the commas")
        return np.concatenate(self._blocks or [np.empty(0)])

    def _parse(self, line: int, cell: str) -> float:
        cell = cell_text(cell)
        if not cell or (self._nan_is_empty and cell.casefold() == "nan"):
            return np.nan
        text = normalize("NFKC", cell.translate(TYPOGRAPHY))
        scale = 100 if text.endswith("%") else 1
        text = text.removesuffix("%").strip()
        if grouped := GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        if not grouped and COMMA_OR_THOUSANDS.fullmatch(text):
            spelling = "unsure"
        else:
            spelling = next((mark for mark in ",." if mark in text), "whole")
        self._first.setdefault(spelling, (line, cell))
        with suppress(ValueError):
            if np.isfinite(value := float(text.replace(",", ".")) / scale):
                return value
        raise self._fault(line, cell, "is not a finite number; leave it empty if there is none")

    def _fault(self, line: int, cell: str, problem: str) -> InputError:
        return InputError(f"{self._path}, line {line}: {self._name} {cell[:60]!r} {problem}")
