"""Tables as spreadsheets and scripts save them, or as Python holds them, read as text."""

import csv
import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, tee
from pathlib import Path

from faceproof.errors import InputError, require_extra
from faceproof.tables.cells import cell_text, column_key
from faceproof.tables.dataframes import DataFrame, is_table, text_rows
from faceproof.tables.text import as_text, read_bytes

TableSource = Path | str | DataFrame
Row = tuple[int, list[str]]  # the line where the row ends, and its cells

# What messages call a table that is in memory. Paths in it are relative to the current folder.
IN_MEMORY = Path("table")
DELIMITERS = ",;\t|"
HEADER_SEARCH_LINES = 50
MAX_HEADER_CHARACTERS = 100_000
# Small enough that a block's rows stay in the processor's cache.
BLOCK_ROWS = 2048
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
PARQUET_SIGNATURE = b"PAR1"


@dataclass(frozen=True)
class TextTable:
    """A table that is read once, row by row. `header` is empty if the file has none."""

    path: Path
    header: list[str]
    rows: Iterator[Row]
    encoding: str = "utf-8"

    def find(self, *names: str) -> int | None:
        """The first of these columns that the table has, in any case and spacing."""
        keys = [column_key(name) for name in self.header]
        for key in map(column_key, names):
            if keys.count(key) > 1:
                raise InputError(f"{self.path} has more than one column named {key!r}")
            if key in keys:
                return keys.index(key)
        return None

    def require(self, *names: str, hint: str = "") -> int:
        index = self.find(*names)
        if index is None:
            found = ", ".join(filter(None, self.header))[:300]
            columns = f"its columns are: {found}" if found else "no header row was found"
            raise InputError(f"{self.path} has no column {names[0]!r}{hint}; {columns}")
        return index

    def blocks(self, width: int, needed: int) -> Iterator[tuple[list[int], list[tuple[str, ...]]]]:
        """Line numbers and `width` raw columns. A row may end early after `needed` cells."""
        while block := list(islice(self.rows, BLOCK_ROWS)):
            rows = [
                cells if len(cells) == width else self._fit(line, cells, width, needed)
                for line, cells in block
            ]
            yield [line for line, _ in block], list(zip(*rows, strict=True))

    def _fit(self, line: int, cells: list[str], width: int, needed: int) -> list[str]:
        if len(cells) < needed or "".join(cells[width:]).strip():
            hint = "; quote cells that hold a comma or other separator" * (len(cells) > width)
            raise InputError(
                f"{self.path}, line {line}: expected {width} cells, found {len(cells)}{hint}"
            )
        return (cells + [""] * width)[:width]


def open_table(source: TableSource, known_columns: Collection[str]) -> TextTable:
    """Open delimited text, Parquet, or a pandas, Polars or Arrow table.

    In text, the header is the early row with most `known_columns`.
    """
    if is_table(source):
        return _from_dataframe(IN_MEMORY, source)
    if not isinstance(source, str | os.PathLike):
        kind = type(source).__name__
        raise InputError(f"expected a path, or a pandas, Polars or Arrow table; got {kind}")
    path = Path(source)
    data = read_bytes(path)
    if data.startswith(PARQUET_SIGNATURE):
        return _from_dataframe(path, _read_parquet(path, data))
    if data.startswith(WORKBOOK_SIGNATURES):
        raise InputError(f"{path} is a workbook or an archive: save the table as CSV")
    lines = as_text(path, data)
    early = list(islice(lines, HEADER_SEARCH_LINES))
    if not "".join(early).strip():
        raise InputError(f"{path} is empty")
    start = _find_header(early, {column_key(name) for name in known_columns})
    if start is None:
        return TextTable(path, [], _bare_rows(chain(early, lines)), lines.encoding)
    rows = _delimited_rows(path, chain(early[start:], lines), _delimiter(early[start]), start)
    return TextTable(path, [cell_text(name) for name in next(rows)[1]], rows, lines.encoding)


def _find_header(lines: list[str], known: set[str]) -> int | None:
    def rank(index: int) -> tuple[float, int]:
        line = lines[index][:MAX_HEADER_CHARACTERS]
        cells = re.split(f"[{DELIMITERS}]", line)
        if len(cells) > 1:
            return len(known.intersection(map(column_key, cells))), len(cells)
        # Words of a title, such as "Score by label", must not outrank a real header.
        is_header = len(known.intersection(map(column_key, line.split()))) > 1
        return 1.5 * (is_header and not line.startswith("#")), 0

    best = max(range(len(lines)), key=rank)
    return best if rank(best)[0] else None


def _delimiter(header: str) -> str:
    """From the header alone: in the rows, decimal commas would compete."""
    present = [mark for mark in DELIMITERS if mark in header]
    if len(present) < 2:
        return present[0] if present else " "
    from clevercsv import Detector  # slow to import

    dialect = Detector().detect(header[:MAX_HEADER_CHARACTERS], delimiters=present)
    return (dialect and dialect.delimiter) or present[0]


def _delimited_rows(path: Path, lines: Iterable[str], delimiter: str, start: int) -> Iterator[Row]:
    """The header, then each row that is not blank, a comment or the header again."""
    lines, again = tee(lines)
    parse = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    reader, header, read = parse(lines), None, 0
    try:
        for cells in reader:
            first = next(again)
            if reader.line_num > read + 1:
                # An unclosed quote swallows the rows after it; only a strict reader objects.
                next(parse([first, *islice(again, reader.line_num - read - 1)], strict=True))
            read = reader.line_num
            text = "".join(cells).strip(" \t\xa0\x1a")
            if text and cells != header and not (len(cells) == 1 and text.startswith("#")):
                header = header or cells
                yield start + read, cells
    except csv.Error as error:
        line = start + read + 1
        raise InputError(f"{path}, line {line}: a quote is not closed ({error})") from error


def _bare_rows(lines: Iterable[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, start=1):
        cells = line.replace(";", " ").replace("\x1a", "").split()
        if cells and not cells[0].startswith("#"):
            yield number, cells


def _from_dataframe(path: Path, table: DataFrame) -> TextTable:
    header, rows = text_rows(table)
    return TextTable(path, header, enumerate(rows, start=1))


def _read_parquet(path: Path, data: bytes) -> DataFrame:
    require_extra("parquet", "pyarrow")
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        return pq.read_table(pa.BufferReader(data))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is a damaged Parquet file: {error}") from error
