"""Result tables, streamed to CSV or Parquet."""

import csv
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from faceproof.files import replacing
from faceproof.tables.cells import escape_formula

PARQUET_BATCH_ROWS = 2048


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Stream `rows` to a CSV file that appears only once it is whole."""
    with replacing(path) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(map(escape_formula, row) for row in chain([header], rows))


def write_table(
    path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]], numbers: Collection[str]
) -> None:
    """Write the format that the suffix names. Columns not among `numbers` hold text."""
    valid = ([_valid_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    if path.suffix.lower() != ".parquet":
        write_csv(path, header, valid)
        return
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema((name, pa.float64() if name in numbers else pa.string()) for name in header)
    with replacing(path) as temporary, pq.ParquetWriter(temporary, schema) as writer:
        while block := list(islice(valid, PARQUET_BATCH_ROWS)):
            writer.write_batch(pa.record_batch(list(zip(*block, strict=True)), schema=schema))


def _valid_text(text: str) -> str:
    """The bytes of a file name that are not UTF-8 appear as `\\xff`."""
    return text.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
