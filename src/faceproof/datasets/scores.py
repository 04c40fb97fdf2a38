"""Score files, ours and other tools', read into one form in which a high score means attack."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from faceproof.datasets.labels import ATTACK, BONAFIDE, IMPOSTOR, label_key
from faceproof.datasets.score_formats import KNOWN_COLUMNS, Format, HighIs, Layout, find_layout
from faceproof.errors import InputError
from faceproof.tables.categories import Categories, CategoryColumn, Indices
from faceproof.tables.numbers import NumberColumn
from faceproof.tables.read import TableSource, TextTable, open_table

CLASSES = (BONAFIDE, ATTACK, IMPOSTOR)
# These tools write NaN where they could not score a sample.
BOB_FORMATS = (Format.BOB_MEASURE, Format.BOB_PAD, Format.BOB_BIO)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reading:
    """What a file cannot say of itself, and which of its columns and rows are wanted."""

    format: Format | None = None
    high_is: HighIs | None = None
    label_column: str | None = None
    score_column: str | None = None
    bonafide_label: str | None = None
    where: Mapping[str, str] = field(default_factory=dict)
    columns: Sequence[str] = ()
    paths: bool = False


@dataclass(frozen=True, eq=False)
class ScoreSet:
    """One detector's rows. `scores` are the file's times `sign`; NaN is a non-response."""

    file: Path
    format: str
    high_is: HighIs
    scores: NDArray[np.float64]
    labels: Categories
    lines: NDArray[np.int32]
    columns: Mapping[str, Categories]
    detector: str = ""
    model: str = ""

    @property
    def sign(self) -> int:
        return 1 if self.high_is is HighIs.ATTACK else -1

    @property
    def name(self) -> str:
        return f"{self.file}, detector {self.detector}" if self.detector else str(self.file)

    def column(self, name: str) -> Categories:
        """A column that was read; all empty if the file lacks it."""
        return self.columns.get(name) or Categories.constant("", self.scores.size)

    def has_label(self, label: str) -> NDArray[np.bool_]:
        return self.labels.codes == CLASSES.index(label)

    def take(self, rows: Indices) -> "ScoreSet":
        if rows.size == self.scores.size:
            return self
        return replace(
            self,
            scores=self.scores[rows],
            labels=self.labels.take(rows),
            lines=self.lines[rows],
            columns={name: column.take(rows) for name, column in self.columns.items()},
        )

    def split(self, column: str) -> dict[str, "ScoreSet"]:
        groups = self.column(column).caseless().groups()
        return {name: self.take(rows) for name, rows in groups.items()}


def read_scores(source: TableSource, reading: Reading | None = None) -> list[ScoreSet]:
    """One set for each detector and model in a file, or in a pandas, Polars or Arrow table."""
    reading = reading or Reading()
    named = [name for name in (reading.label_column, reading.score_column) if name]
    table, layout = find_layout(
        open_table(source, [*KNOWN_COLUMNS, *named]),
        reading.format,
        reading.label_column,
        reading.score_column,
    )
    scores, lines, columns = _read_columns(table, layout, reading)
    if "label" in columns:
        labels = _classes_by_label(table.path, columns["label"], lines, layout, reading)
        if reading.bonafide_label and len(columns["label"].caseless().present()) > 2:
            columns.setdefault("species", columns["label"])
    else:
        labels = _classes_by_subject(columns, layout)
        if not (table.header or reading.format) and IMPOSTOR in labels.present():
            log.warning(
                "%s: rows whose two ids differ are read as impostors; if they are attacks, "
                "use --format bob-pad", table.path,
            )  # fmt: skip
    is_plain = layout.format is Format.TABLE and IMPOSTOR not in labels.present()
    high_is = HighIs(reading.high_is or (HighIs.ATTACK if is_plain else HighIs.BONAFIDE))
    whole = ScoreSet(table.path, layout.format, high_is, scores, labels, lines, columns)
    scores *= whole.sign
    for name, value in reading.where.items():
        whole = _rows_with(whole, name, value)
    return [
        replace(part, detector=detector, model=model)
        for detector, rows in whole.split("detector").items()
        for model, part in _by_model(rows).items()
    ]


def read_score_lists(
    genuine: Path | str, impostor: Path | str, high_is: HighIs | None = None
) -> ScoreSet:
    """pyeer's pair of files, each with the score last on every line."""
    values, lines = [], []
    for path in (genuine, impostor):
        table = open_table(path, ["score"])
        position = table.require("score") if table.header else -1
        last = TextTable(table.path, [], ((line, row[position:][:1]) for line, row in table.rows))
        layout = Layout(Format.TABLE, 1, {"score": 0})
        scores, numbers, _ = _read_columns(last, layout, Reading())
        values.append(scores)
        lines.append(numbers)
    codes = np.array([CLASSES.index(BONAFIDE), CLASSES.index(IMPOSTOR)], dtype=np.int32)
    labels = Categories(codes.repeat([part.size for part in values]), CLASSES)
    high_is = HighIs(high_is or HighIs.BONAFIDE)
    whole = ScoreSet(
        Path(genuine), "pyeer", high_is, np.concatenate(values), labels, np.concatenate(lines), {}
    )
    return replace(whole, scores=whole.scores * whole.sign)


def _read_columns(
    table: TextTable, layout: Layout, reading: Reading
) -> tuple[NDArray[np.float64], NDArray[np.int32], dict[str, Categories]]:
    positions = {n: i for n, i in layout.columns.items() if n != "path" or reading.paths}
    score = positions.pop("score")
    for name in (*reading.columns, *reading.where):
        positions[name] = layout.columns[name] if name in layout.columns else table.require(name)
    numbers = NumberColumn(table.path, "score", nan_is_empty=layout.format in BOB_FORMATS)
    texts = {name: CategoryColumn() for name in positions}
    lines = []
    for block_lines, block in table.blocks(layout.width, max(score, positions.get("label", 0)) + 1):
        lines.append(np.array(block_lines, dtype=np.int32))
        numbers.add(block_lines, block[score])
        for name, column in texts.items():
            column.add(block[positions[name]])
    if not lines:
        raise InputError(f"{table.path} has no rows of scores")
    columns = {name: column.finish() for name, column in texts.items()}
    return numbers.finish(), np.concatenate(lines), columns


def _classes_by_label(
    path: Path, column: Categories, lines: NDArray[np.int32], layout: Layout, reading: Reading
) -> Categories:
    def class_of(name: str) -> str | None:
        if reading.bonafide_label is None or not name:
            return layout.labels.get(label_key(name))
        return BONAFIDE if label_key(name) == label_key(reading.bonafide_label) else ATTACK

    unknown = column.where(lambda name: class_of(name) is None)
    if unknown.any():
        row = int(unknown.argmax())
        raise InputError(
            f"{path}, line {lines[row]}: the label {column[row][:60]!r} is neither bonafide nor "
            f"attack; correct it, or name the bona fide label with --bonafide-label"
        )
    classes = Categories(column.codes, [class_of(name) or "" for name in column.names])
    return Categories(classes.codes_in(CLASSES), CLASSES)


def _classes_by_subject(columns: dict[str, Categories], layout: Layout) -> Categories:
    """bob's rule: a probe of the claimed subject is genuine, unless it is marked as an attack."""
    claimed, real = columns["subject"], columns["subject2"]
    names = sorted({*claimed.names, *real.names})
    differs = claimed.codes_in(names) != real.codes_in(names)
    if "species" in columns:
        is_attack = columns["species"].where(bool)
    else:
        is_pad = layout.format is Format.BOB_PAD
        is_attack = differs & real.where(lambda name: is_pad or "attack" in name.casefold())
        columns["species"] = real
        # In these rows the second name is the species, not a person.
        people = np.where(is_attack, len(real.names), real.codes).astype(np.int32)
        columns["subject2"] = Categories(people, [*real.names, ""])
    others = np.where(differs, CLASSES.index(IMPOSTOR), CLASSES.index(BONAFIDE))
    return Categories(np.where(is_attack, CLASSES.index(ATTACK), others).astype(np.int32), CLASSES)


def _rows_with(scores: ScoreSet, column: str, value: str) -> ScoreSet:
    kept = scores.column(column).where(lambda name: name.casefold() == value.casefold())
    if not kept.any():
        raise InputError(f"{scores.file} has no row with {value!r} in the column {column!r}")
    return scores.take(np.flatnonzero(kept))


def _by_model(scores: ScoreSet) -> dict[str, ScoreSet]:
    """Rows that name no model, such as non-responses, go with the only model that is named."""
    named = [model for model in scores.column("model").present() if model]
    return {named[0]: scores} if len(named) == 1 else scores.split("model")
