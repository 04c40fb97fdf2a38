"""Arguments that take one value or many."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

Value = TypeVar("Value")

OneOrMany: TypeAlias = Value | Iterable[Value]
File: TypeAlias = str | os.PathLike[str]


def as_list(values: OneOrMany[Any]) -> list[Any]:
    """One name, path, number or other single value stands for a list of one."""
    if isinstance(values, Iterable) and not isinstance(values, str | bytes | os.PathLike):
        return list(values)
    return [values]


def as_paths(files: OneOrMany[File]) -> list[Path]:
    return [Path(file) for file in as_list(files)]
