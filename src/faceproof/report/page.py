"""A report: its findings, what was tested, then sections of text, tables and plots."""

import re
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from faceproof import __version__
from faceproof.arguments import File, as_list
from faceproof.errors import InputError
from faceproof.files import replacing
from faceproof.outputs import OutputKind
from faceproof.report.glossary import terms_used
from faceproof.report.plots import PLOT_SUFFIXES, Plot, harmonise_colours
from faceproof.report.tables import (
    TABLE_SUFFIXES,
    Percent,
    Table,
    Thumbnail,
    has_long_word,
    print_text,
    shown,
)

Block = str | Table | Plot

MAX_STEM_LENGTH = 80
REPORT_MARK = re.compile(rb'<meta name="generator" content="faceproof |<footer>Made by faceproof ')


def require_report_file(report: File) -> None:
    """Refuse, before any work is done, a report that could not or must not be written."""
    path = OutputKind("a faceproof report", _is_report).require(Path(report))
    if path.suffix.lower() not in (".html", ".htm", ""):
        raise InputError(
            f"a report is an HTML file, so {path} needs another name, such as {path.stem}.html. "
            "For a PDF, print that from a browser: it is laid out for A4"
        )


@dataclass(frozen=True)
class ReportSection:
    """A string is a paragraph. Plots that follow each other stand side by side."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Report:
    """`findings` are plain sentences for a reader who goes no further.

    `tested` names the data, models, options and filters. The date and a glossary are added.
    """

    title: str
    sections: Sequence[ReportSection]
    findings: Sequence[str] = ()
    tested: Mapping[str, str] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    made: datetime = field(default_factory=lambda: datetime.now().astimezone())

    def __post_init__(self) -> None:
        harmonise_colours([block for block in self._blocks() if isinstance(block, Plot)])

    @property
    def provenance(self) -> dict[str, str]:
        """What was tested, and when."""
        return {**self.tested, "Made": f"{self.made:%Y-%m-%d %H:%M %z} by faceproof {__version__}"}

    @property
    def terms(self) -> dict[str, str]:
        """The meaning of each term that the report uses."""
        texts = [*self.findings, *self.warnings, *self.tested.values()]
        for block in self._blocks():
            texts += [block] if isinstance(block, str) else [block.title, block.note]
            if isinstance(block, Table):
                texts += [*block.header, *(shown(row[0]) for row in block.rows)]
        return terms_used(" ".join(texts))

    def to_dict(self) -> dict[str, Any]:
        """What the report opens with, for a command's JSON."""
        return {
            "findings": list(self.findings),
            "warnings": list(self.warnings),
            "tested": dict(self.tested),
        }

    def print(self) -> None:
        """The text and tables, on standard output."""
        opening = [*self.findings, *(f"Warning: {warning}" for warning in self.warnings)]
        _print_section(self.title, opening)
        for name, text in self.tested.items():
            print_text(f"{name}: {text}", "dim")
        print()
        for section in self.sections:
            _print_section(section.title, section.blocks)

    def html(self, *, standalone: bool = True) -> str:
        """A page, or a part of one, that runs no script and loads nothing."""
        from jinja2 import Environment, PackageLoader, StrictUndefined

        environment = Environment(
            loader=PackageLoader("faceproof.report", "."),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters.update(shown=shown, base64=lambda data: b64encode(data).decode())
        environment.tests.update(a=isinstance, long=has_long_word)
        kinds = {kind.__name__: kind for kind in (Table, Percent, Thumbnail)}
        template = environment.get_template("page.html")
        return template.render(report=self, standalone=standalone, version=__version__, **kinds)

    def _repr_html_(self) -> str:
        return self.html(standalone=False)

    def write_html(self, path: File) -> None:
        require_report_file(path)
        with replacing(Path(path)) as temporary:
            temporary.write_text(self.html(), "utf-8")

    def export(self, folder: File) -> list[Path]:
        """Save each table and plot in all its formats, named after its title."""
        files: dict[Path, Table | Plot] = {}
        stems: set[str] = set()
        for block in self._blocks():
            if isinstance(block, str):
                continue
            stem = "-".join(re.findall(r"[^\W_]+", block.title.casefold()))[:MAX_STEM_LENGTH]
            if not stem or stem in stems:
                stem = f"{stem}_{len(stems)}"
            stems.add(stem)
            for suffix in TABLE_SUFFIXES if isinstance(block, Table) else PLOT_SUFFIXES:
                exported = OutputKind("an earlier export", block.is_own_export)
                files[exported.require(Path(folder, f"{stem}{suffix}"))] = block
        for path, block in files.items():
            block.write(path)
        return list(files)

    def _blocks(self) -> Iterator[Block]:
        return (block for section in self.sections for block in section.blocks)


def describe_options(**options: object) -> str:
    """The options that were given, as a command line spells them; `none` if there are none."""
    words = []
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if isinstance(value, bool):
            words += [flag] * value
        elif isinstance(value, Mapping):
            words += [f"{flag} {key}={each}" for key, each in value.items()]
        elif value is not None:
            words += [f"{flag} {each}" for each in as_list(value)]
    return " ".join(words) or "none"


def _is_report(path: Path) -> bool:
    return bool(REPORT_MARK.search(path.read_bytes()))


def _print_section(title: str, blocks: Sequence[Block]) -> None:
    print_text(title, "bold underline")
    print()
    for block in blocks:
        if isinstance(block, Table):
            block.print()
        elif isinstance(block, str):
            print_text(block)
            print()
