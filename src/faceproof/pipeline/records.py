"""Assessments as the rows of a table."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from faceproof.arguments import OneOrMany, as_list
from faceproof.outputs import OutputKind
from faceproof.tables.dataframes import DataFrame, TableLibrary, rows_to_table
from faceproof.tables.read import open_table
from faceproof.types import Assessment, Family, Verification

SUMMARY_COLUMNS = ("path", "kind", "verdict", "reason")


def _per_family(*names: str) -> list[str]:
    return [f"{family}_{name}" for family in Family for name in names]


# Columns are only ever added at the end, for programs that read them by position.
RELEASED_COLUMNS = (*SUMMARY_COLUMNS, *_per_family("verdict", "score", "threshold"))
COLUMNS = (
    *RELEASED_COLUMNS, "code", *_per_family("code"), "sha256", "version", "models", "profile"
)  # fmt: skip
NUMBER_COLUMNS = _per_family("score", "threshold")


def to_table(
    results: OneOrMany[Assessment | Verification], library: TableLibrary | None = None
) -> DataFrame:
    """A table with one row a result, and the columns of `check -o`.

    Args:
        results: What `check`, `check_many` or `verify` returned. A verification has those
            columns twice, after `document_` and `capture_`, and its match's after `match_`.
        library: `pandas`, `polars` or `pyarrow`. By default, the first that is installed.

    Example:
        >>> faceproof.to_table(faceproof.check_many("gallery/"), "pandas").verdict.value_counts()
    """
    return rows_to_table(map(_row, as_list(results)), library)


def _row(result: Assessment | Verification) -> dict[str, Any]:
    fields = result.to_dict()
    if isinstance(result, Assessment):
        return flattened(fields)
    parts = {name: flattened(fields[name]) for name in ("document", "capture")}
    return {name: fields[name] for name in ("verdict", "code", "reason")} | {
        f"{part}_{name}": value
        for part, cells in {**parts, "match": fields["match"]}.items()
        for name, value in cells.items()
    }


def flattened(result: Mapping[str, Any]) -> dict[str, Any]:
    """The row for an assessment's JSON."""
    cells = {
        f"{family}_{name}": value
        for family, check in result["checks"].items()
        for name, value in check.items()
    }
    models = " ".join(f"{name}:{model}" for name, model in result["models"].items())
    cells |= {**result, "models": models}
    return {column: cells[column] for column in COLUMNS}


def _holds_verdicts(path: Path) -> bool:
    if path.suffix.lower() != ".jsonl":
        # One to which a user added a column, such as a label, is theirs now.
        return tuple(open_table(path, SUMMARY_COLUMNS).header) in (COLUMNS, RELEASED_COLUMNS)
    with path.open("rb") as file:
        first = json.loads(file.readline())
    return isinstance(first, dict) and first.keys() >= {"schema", "checks", *SUMMARY_COLUMNS}


VERDICTS_OUTPUT = OutputKind("a file of verdicts", _holds_verdicts, (".csv", ".parquet", ".jsonl"))
