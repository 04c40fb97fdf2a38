"""Tables as spreadsheets and scripts save them, read as text; and CSV that is safe to open."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, tee
from pathlib import Path
from unicodedata import normalize

from charset_normalizer import from_bytes

from faceproof.errors import InputError, require_extra
from faceproof.files import replacing

Row = tuple[int, list[str]]  # the line where the row ends, and its cells

DELIMITERS = (",", ";", "\t", "|", " ")
HEADER_SEARCH_LINES = 50
# Small enough that a block's rows stay in the processor's cache.
BLOCK_ROWS = 2048
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
PARQUET_SIGNATURE = b"PAR1"
FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
PLAIN_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")


@dataclass(frozen=True)
class TextTable:
    """A table that is read once, row by row. `header` is empty if the file has none."""

    path: Path
    header: list[str]
    rows: Iterator[Row]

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


def open_table(path: Path | str, known_columns: Collection[str]) -> TextTable:
    """Open delimited text or Parquet. The header is the early row with most `known_columns`."""
    path = Path(path)
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if data.startswith(PARQUET_SIGNATURE):
        header, rows = _parquet_rows(path, data)
        return TextTable(path, header, rows)
    if data.startswith(WORKBOOK_SIGNATURES):
        raise InputError(f"{path} is a workbook or an archive: save the table as CSV")
    lines = io.TextIOWrapper(io.BytesIO(data), text_encoding(path, data), newline="")
    early = list(islice(lines, HEADER_SEARCH_LINES))
    if not "".join(early).strip():
        raise InputError(f"{path} is empty")
    start, delimiter = _find_header(early, {column_key(name) for name in known_columns})
    if delimiter is None:
        return TextTable(path, [], _bare_rows(chain(early, lines)))
    rows = _delimited_rows(path, chain(early[start:], lines), delimiter, start)
    return TextTable(path, [cell_text(name) for name in next(rows)[1]], rows)


def text_encoding(path: Path | str, data: bytes) -> str:
    # Our own files are UTF-8 and must never depend on a guess.
    try:
        data.isascii() or data.decode("utf-8")
    except UnicodeDecodeError:
        if match := from_bytes(data).best():
            return match.encoding
        raise InputError(f"{path} is not text: save it as UTF-8") from None
    return "utf-8-sig"


def column_key(name: str) -> str:
    """`Attack Type`, `attack-type` and `attack_type` are one column."""
    return re.sub(r"[\W_]+", "", normalize("NFKC", name).casefold()) or name


def cell_text(cell: str) -> str:
    """A raw cell without its padding, or without the guard that `inert` gave it."""
    return cell[1:] if cell.startswith("'") and _needs_guard(cell) else cell.strip()


def inert(value: object) -> str:
    """A cell that no spreadsheet runs as a formula, and that `cell_text` restores."""
    text = "" if value is None else str(value)
    return f"'{text}" if _needs_guard(text) else text


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Stream `rows` to a CSV file that appears only once it is whole."""
    with replacing(path) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(map(inert, row) for row in chain([header], rows))


def _needs_guard(text: str) -> bool:
    core = text.lstrip("'")
    is_formula = core.startswith(FORMULA_STARTS) and not PLAIN_NUMBER.fullmatch(core)
    return is_formula or core != core.strip()


def _find_header(lines: list[str], known: set[str]) -> tuple[int, str | None]:
    best: tuple[int, str | None] = (0, None)
    most = (0, 0)
    for index, line in enumerate(lines):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True))
            hits = len(known.intersection(map(column_key, cells)))
            # Words of a title, such as "Score by label", must not outrank a real header.
            if delimiter == " " and (hits < 2 or most[0] >= 2 or line.startswith("#")):
                continue
            rank = (min(hits, 2) if delimiter == " " else hits, len(cells) * (delimiter != " "))
            if hits and len(cells) > 1 and rank > most:
                best, most = (index, delimiter), rank
    return best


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


def _parquet_rows(path: Path, data: bytes) -> tuple[list[str], Iterator[Row]]:
    require_extra("parquet", "pyarrow")
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        table = pq.read_table(pa.BufferReader(data))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is a damaged Parquet file: {error}") from error

    def rows() -> Iterator[list[str]]:
        for batch in table.to_batches(BLOCK_ROWS):
            columns = [column.to_pylist() for column in batch.columns]
            for values in zip(*columns, strict=True):
                yield list(map(inert, values))

    return table.column_names, enumerate(rows(), start=1)
