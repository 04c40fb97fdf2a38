"""Manifests: tables that list labelled pictures."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from faceproof.datasets.labels import ATTACK, BONAFIDE, LABELS, SPLITS, label_key
from faceproof.errors import InputError
from faceproof.tables.cells import cell_text, column_key
from faceproof.tables.read import TableSource, TextTable, open_table
from faceproof.tables.write import write_csv

__all__ = ["ATTACK", "BONAFIDE", "Sample", "read_manifest", "write_manifest"]

PATH_NAMES = ("path", "image_path", "file_path", "filename", "file")
FILE_COLUMNS = ("path", "depth", "reference")
STANDARD_COLUMNS = (
    *FILE_COLUMNS, "label", "species", "subject", "subject2", "split", "target", "scenario",
    "depth_near", "depth_unit", "fx", "fy", "cx", "cy",
    "detector", "model", "mode", "score", "status",
)  # fmt: skip


@dataclass(frozen=True)
class Sample:
    """One row. `columns` holds every cell as text, with `label` and `split` in standard form."""

    folder: Path
    columns: Mapping[str, str]

    @property
    def path(self) -> Path:
        return _located(self.folder, self.columns["path"])

    @property
    def is_attack(self) -> bool:
        return self.columns["label"] == ATTACK

    def get(self, column: str) -> str:
        return self.columns.get(column, "")

    def file(self, column: str) -> Path | None:
        """The file that `column` names, such as `depth` or `reference`, if it names one."""
        return _located(self.folder, self.columns[column]) if self.get(column) else None

    @property
    def identity(self) -> list[object]:
        """What to `fingerprint` to learn whether the row or any of its files has changed."""
        return [dict(self.columns), [self.file(column) for column in FILE_COLUMNS]]


def read_manifest(source: TableSource) -> list[Sample]:
    """Every row, of which there is at least one. All have the same columns.

    Files are relative to the manifest's folder or, for a table in memory, to the current one.
    """
    table = open_table(source, [*PATH_NAMES, *STANDARD_COLUMNS])
    needed = max(table.require(*PATH_NAMES), table.require("label")) + 1
    names = _column_names(table)
    lines: list[int] = []
    cells: list[list[str]] = [[] for _ in names]
    for block_lines, block in table.blocks(len(names), needed):
        lines += block_lines
        for column, raw in zip(cells, block, strict=True):
            column += map(cell_text, raw)
    if not lines:
        raise InputError(f"{table.path} lists no samples")
    columns = {
        name: column
        for name, given, column in zip(names, table.header, cells, strict=True)
        if given or any(column)
    }
    folder, samples = table.path.parent, []
    is_guessed = not table.encoding.lower().startswith(("utf", "ascii"))
    for line, *row in zip(lines, *columns.values(), strict=True):
        try:
            samples.append(Sample(folder, _standardised(dict(zip(columns, row, strict=True)))))
            if is_guessed:
                _require_named_files(samples[-1], table.encoding)
        except InputError as error:
            raise InputError(f"{table.path}, line {line}: {error}") from None
    return samples


def write_manifest(
    path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]
) -> None:
    """Stream `rows` to a CSV file that appears only once it is whole."""
    write_csv(path, columns, ([row.get(name) for name in columns] for row in rows))


def portable_path(text: str) -> str:
    return text.replace("\\", "/")


def _located(folder: Path, name: str) -> Path:
    """macOS stores an accent apart from its letter, so a table and a file may spell it two ways."""
    if not name.isascii():
        for spelling in (name, normalize("NFC", name), normalize("NFD", name)):
            with suppress(OSError):
                if (folder / spelling).exists():
                    return folder / spelling
    return folder / name


def _column_names(table: TextTable) -> list[str]:
    names = [name or f"column_{index + 1}" for index, name in enumerate(table.header)]
    for standard in STANDARD_COLUMNS:
        if (index := table.find(standard)) is not None:
            names[index] = standard
    names[table.require(*PATH_NAMES)] = "path"
    if len(set(names)) < len(names):
        raise InputError(
            f"{table.path} has more than one column named {max(names, key=names.count)!r}"
        )
    return names


def _require_named_files(sample: Sample, encoding: str) -> None:
    """A code page can only be guessed, and a wrong guess shows as a file that is not there."""
    for name in map(sample.get, FILE_COLUMNS):
        if not name.isascii() and not _located(sample.folder, name).exists():
            raise InputError(
                f"there is no file {name!r}. The manifest's encoding is the likely cause: it is "
                f"not UTF-8, and was taken for {encoding}. Save it as CSV UTF-8"
            )


def _standardised(row: dict[str, str]) -> dict[str, str]:
    if not row["path"]:
        raise InputError("the path is empty")
    label = LABELS.get(label_key(row["label"]))
    if label not in (BONAFIDE, ATTACK):
        raise InputError(f"the label must be bonafide or attack, got {row['label']!r}")
    row["label"] = label
    if "split" in row:
        if (split := SPLITS.get(column_key(row["split"]))) is None:
            raise InputError(f"the split must be train, val, test or empty, got {row['split']!r}")
        row["split"] = split
    return row | {name: portable_path(row[name]) for name in FILE_COLUMNS if name in row}
