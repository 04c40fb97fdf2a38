"""One table, for the terminal, CSV, Markdown and LaTeX."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import rich.box
import rich.table
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from faceproof.errors import InputError
from faceproof.files import replacing
from faceproof.tables.write import write_csv

MARK = "*"
TABLE_SUFFIXES = (".csv", ".md", ".tex")
LATEX_START = r"\begin{table}\centering\small"
TERMINAL_GAP_LETTERS = 3
# What A4 holds in the printed page's type. A word over the limit may be broken anywhere.
A4_LETTERS, A4_GAP_LETTERS, MAX_WORD_LETTERS = 102, 1, 13
# At the start of a row, LaTeX would read `[` or `*` as an argument of the line break before it.
MORE_LATEX_ESCAPES = {"[": "{[}", "]": "{]}", "*": "{*}", "|": r"\textbar{}"}
MARKDOWN_SPECIALS = re.compile(r"[\\`*_\[\]<>|&~$]")


@dataclass(frozen=True)
class Percent:
    """A fraction, shown in per cent. CSV holds the fraction, and the rest in further columns."""

    value: float
    interval: tuple[float, float] | None = None
    marked: bool = False

    @property
    def figure(self) -> str:
        return f"{_per_cent(self.value)}%{MARK * self.marked}"

    @property
    def range(self) -> str:
        return "({} to {})".format(*map(_per_cent, self.interval)) if self.interval else ""

    def __str__(self) -> str:
        return f"{self.figure} {self.range}".strip()


@dataclass(frozen=True)
class Thumbnail:
    """A thumbnail. Only the HTML page shows it."""

    jpeg: bytes


Cell = str | int | float | Percent | Thumbnail | None


@dataclass(frozen=True)
class Table:
    """The first `key_columns` name a row, and lead each part of a table that is split."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    key_columns: int = 1

    @property
    def numeric(self) -> list[bool]:
        """Which columns hold numbers, and so are aligned to the right."""
        return [
            any(isinstance(row[index], int | float | Percent) for row in self.rows)
            for index in range(len(self.header))
        ]

    def print(self) -> None:
        """On standard output. Columns that do not fit the terminal follow in a further table."""
        console, numeric = _console(), self.numeric
        lines = [[Text(shown(cell)) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(text.cell_len for text in column) for column in zip(*lines, strict=True)]
        print_text(self.title, "bold")
        for part in self._parts(widths, TERMINAL_GAP_LETTERS, console.width):
            table = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
            for index in part:
                table.add_column(
                    lines[0][index], justify="right" if numeric[index] else "left", overflow="fold"
                )
            for line in lines[1:]:
                table.add_row(*(line[index] for index in part))
            console.print(table, "")
        if self.note:
            print_text(self.note, "dim")
            print()

    def printable_parts(self) -> list[list[int]]:
        """The columns' numbers, in groups that fit across A4 when their text is wrapped."""
        columns = zip(self.header, *self.rows, strict=True)
        widths = [min(max(map(_longest_word, cells)), MAX_WORD_LETTERS) for cells in columns]
        return self._parts(widths, A4_GAP_LETTERS, A4_LETTERS)

    def markdown(self) -> str:
        note = f"\n{_markdown(self.note)}\n" if self.note else ""
        return f"{self._tabulated('pipe', _markdown)}\n{note}"

    def latex(self) -> str:
        """A `table` environment that needs no package."""
        from tabulate import LATEX_ESCAPE_RULES

        escapes = str.maketrans(LATEX_ESCAPE_RULES | MORE_LATEX_ESCAPES)

        def escaped(cell: Cell) -> str:
            return shown(cell).translate(escapes)

        note = [rf"\par\smallskip{{\footnotesize {escaped(self.note)}}}"] if self.note else []
        head = [LATEX_START, rf"\caption{{{escaped(self.title)}}}"]
        return "\n".join([*head, self._tabulated("latex_raw", escaped), *note, "\\end{table}\n"])

    def write(self, path: Path) -> None:
        """Save in the format that the suffix names."""
        if path.suffix not in TABLE_SUFFIXES:
            raise InputError(f"{path}: a table is saved as {', '.join(TABLE_SUFFIXES)}")
        if path.suffix == ".csv":
            columns = self._csv_columns()
            write_csv(
                path, [name for name, _ in columns], zip(*(c for _, c in columns), strict=True)
            )
            return
        with replacing(path) as temporary:
            temporary.write_text(self.markdown() if path.suffix == ".md" else self.latex(), "utf-8")

    def is_own_export(self, path: Path) -> bool:
        """Whether the file starts as this table would in its format."""
        first = self.header[0]
        start = {".tex": LATEX_START, ".md": _markdown(first)}.get(path.suffix, first)
        return path.read_text("utf-8-sig").lstrip("\"'| ").startswith(start)

    def _tabulated(self, style: str, escaped: Callable[[Cell], str]) -> str:
        from tabulate import tabulate

        header, *rows = (list(map(escaped, row)) for row in (self.header, *self.rows))
        sides = ["right" if numeric else "left" for numeric in self.numeric]
        return tabulate(rows, header, style, colalign=sides, disable_numparse=True)

    def _parts(self, widths: Sequence[int], gap: int, room: int) -> list[list[int]]:
        """The columns in groups that fit `room`, each led by the key columns."""
        keys = list(range(min(self.key_columns, len(widths))))
        parts = [keys.copy()]
        for index in range(len(keys), len(widths)):
            needed = sum(widths[column] + gap for column in parts[-1]) + widths[index]
            if needed > room and parts[-1] != keys:
                parts.append(keys.copy())
            parts[-1].append(index)
        return parts

    def _csv_columns(self) -> list[tuple[str, Sequence[object]]]:
        columns: list[tuple[str, Sequence[object]]] = []
        for index, name in enumerate(self.header):
            cells = [None if isinstance(row[index], Thumbnail) else row[index] for row in self.rows]
            columns.append((name, [c.value if isinstance(c, Percent) else c for c in cells]))
            intervals = [c.interval if isinstance(c, Percent) else None for c in cells]
            if any(intervals):
                columns.append((f"{name} low", [ends and ends[0] for ends in intervals]))
                columns.append((f"{name} high", [ends and ends[1] for ends in intervals]))
            marks = [MARK * (isinstance(c, Percent) and c.marked) for c in cells]
            if any(marks):
                columns.append((f"{name} mark", marks))
        return columns


def percent(fraction: float | None, interval: tuple[float, float] | None = None) -> Percent | None:
    """A cell for a rate, which is empty if the rate was not measured."""
    return None if fraction is None else Percent(fraction, interval)


def plain_percent(fraction: float, interval: tuple[float, float] | None = None) -> str:
    """A rate in a sentence, such as `3.1% (95% interval: 2 to 5%)`."""
    rate, *ends = (f"{float(_per_cent(value)):g}" for value in (fraction, *(interval or ())))
    return "{}% (95% interval: {} to {}%)".format(rate, *ends) if ends else f"{rate}%"


def has_long_word(cell: Cell) -> bool:
    return isinstance(cell, str) and _longest_word(cell) > MAX_WORD_LETTERS


def shown(cell: Cell) -> str:
    """A cell as one line of text, without the control characters that terminals obey."""
    if cell is None or isinstance(cell, Thumbnail):
        return ""
    if isinstance(cell, float):
        return f"{cell:.6g}"
    text = f"{cell:,}" if isinstance(cell, int) else str(cell)
    return "".join(character if character.isprintable() else " " for character in text)


def print_text(text: str, style: str = "") -> None:
    _console().print(Text(shown(text), style), soft_wrap=True)


def _console() -> Console:
    console = Console()
    if not console.is_terminal:
        console.width = 10_000  # keeps each row on one line in a pipe
    return console


def _longest_word(cell: Cell) -> int:
    if isinstance(cell, Thumbnail):
        return MAX_WORD_LETTERS
    return max(map(cell_len, shown(cell).split()), default=0)


def _per_cent(fraction: float) -> str:
    """Two decimals, or more where a rate that is not zero would look like it."""
    return f"{100 * fraction:.2g}" if 0 < fraction < 1e-4 else f"{100 * fraction:.2f}"


def _markdown(cell: Cell) -> str:
    return MARKDOWN_SPECIALS.sub(r"\\\g<0>", shown(cell))
