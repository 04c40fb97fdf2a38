"""One table, for the terminal, CSV, Markdown and LaTeX."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from faceproof.errors import InputError
from faceproof.files import replacing
from faceproof.tables.read import write_csv

MARK = "*"
COLUMN_GAP = 3
TABLE_SUFFIXES = (".csv", ".md", ".tex")
LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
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
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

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
        for part in _side_by_side(widths, console.width):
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

    def markdown(self) -> str:
        def line(cells: Sequence[Cell]) -> str:
            return f"| {' | '.join(map(_markdown, cells))} |"

        rule = "|" + "".join("---:|" if numeric else "---|" for numeric in self.numeric)
        note = ["", _markdown(self.note)] if self.note else []
        return "\n".join([line(self.header), rule, *map(line, self.rows), *note, ""])

    def latex(self) -> str:
        """A `table` environment that needs no package."""

        def line(cells: Sequence[Cell]) -> str:
            return " & ".join(map(_latex, cells)) + r" \\"

        columns = "".join("r" if numeric else "l" for numeric in self.numeric)
        note = [rf"\par\smallskip{{\footnotesize {_latex(self.note)}}}"] if self.note else []
        return "\n".join(
            [
                r"\begin{table}\centering\small",
                rf"\caption{{{_latex(self.title)}}}",
                rf"\begin{{tabular}}{{{columns}}}\hline",
                line(self.header) + r" \hline",
                *map(line, self.rows),
                r"\hline\end{tabular}",
                *note,
                "\\end{table}\n",
            ]
        )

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


def _side_by_side(widths: Sequence[int], room: int) -> list[list[int]]:
    """The columns in groups that fit `room`, each led by the first."""
    parts = [[0]]
    for index in range(1, len(widths)):
        needed = sum(widths[column] + COLUMN_GAP for column in parts[-1]) + widths[index]
        if needed > room and len(parts[-1]) > 1:
            parts.append([0])
        parts[-1].append(index)
    return parts


def _per_cent(fraction: float) -> str:
    """Two decimals, or more where a rate that is not zero would look like it."""
    return f"{100 * fraction:.2g}" if 0 < fraction < 1e-4 else f"{100 * fraction:.2f}"


def _markdown(cell: Cell) -> str:
    return MARKDOWN_SPECIALS.sub(r"\\\g<0>", shown(cell))


def _latex(cell: Cell) -> str:
    return shown(cell).translate(LATEX_ESCAPES)
