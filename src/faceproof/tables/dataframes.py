"""pandas, Polars and Arrow tables, in and out, through Narwhals. None of them is required."""

from collections.abc import Iterable, Iterator, Mapping
from importlib.util import find_spec
from typing import Any, Literal, get_args

from faceproof.errors import InputError, MissingExtraError
from faceproof.tables.cells import escape_formula

DataFrame = Any
TableLibrary = Literal["pandas", "polars", "pyarrow"]
BATCH_ROWS = 16_384


def is_table(value: object) -> bool:
    """Whether `value` is a pandas, Polars or Arrow table, and not a path or a list of them."""
    return any(hasattr(type(value), name) for name in ("columns", "column_names"))


def text_rows(table: DataFrame) -> tuple[list[str], Iterator[list[str]]]:
    """The column names, and each row as a CSV file would hold it."""
    import narwhals

    try:
        frame = narwhals.from_native(table).lazy().collect()
    except (TypeError, narwhals.exceptions.NarwhalsError) as error:
        raise InputError(f"cannot read the table: {error}") from error

    def cells(column: Any) -> list[str]:
        spell = str if column.dtype.is_numeric() else escape_formula
        pairs = zip(column.to_list(), column.is_null().to_list(), strict=True)
        return ["" if missing else spell(value) for value, missing in pairs]

    def rows() -> Iterator[list[str]]:
        for start in range(0, len(frame), BATCH_ROWS):
            columns = frame[start : start + BATCH_ROWS].iter_columns()
            yield from map(list, zip(*map(cells, columns), strict=True))

    return [str(name) for name in frame.columns], rows()


def rows_to_table(
    rows: Iterable[Mapping[str, Any]], library: TableLibrary | None = None
) -> DataFrame:
    """Turn flat records into a table, with a column for every key that any of them has.

    Args:
        rows: Mappings from column names to numbers, text or None.
        library: Whose table to make. By default, the first of the three that is installed.

    Example:
        >>> rows_to_table([{"path": "a.jpg", "score": 0.2}], "polars")
    """
    import narwhals

    known = get_args(TableLibrary)
    if library not in (None, *known):
        raise InputError(f"library must be one of {', '.join(known)}; got {library!r}")
    wanted = [library] if library else known
    backend = next(filter(find_spec, wanted), None)
    if backend is None:
        raise MissingExtraError(f"a table needs {' or '.join(wanted)}: pip install {wanted[0]}")
    records = list(rows)
    names = {name: None for record in records for name in record}
    # Polars would make a type of its own for each enumeration.
    columns = {
        name: [str(v) if isinstance(v := record.get(name), str) else v for record in records]
        for name in names
    }
    return narwhals.from_dict(columns, backend=backend).to_native()
