"""A report: sections of text, tables and plots."""

import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from faceproof import __version__
from faceproof.errors import InputError
from faceproof.files import replacing, require_writable
from faceproof.report.plots import PLOT_SUFFIXES, Plot
from faceproof.report.tables import TABLE_SUFFIXES, Percent, Table, Thumbnail, print_text, shown

LONGEST_STEM = 80


def require_report_file(report: Path | str) -> None:
    """A report replaces only another report, so a slip cannot cost a manifest or a score file."""
    path = Path(report)
    require_writable(path)
    if path.exists() and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path} exists and is not an .html file: choose another name")


@dataclass(frozen=True)
class ReportSection:
    """A string is a paragraph. Plots that follow each other stand side by side."""

    title: str
    blocks: Sequence[str | Table | Plot]


@dataclass(frozen=True)
class Report:
    title: str
    sections: Sequence[ReportSection]
    summary: str = ""

    def print(self) -> None:
        """The text and tables, on standard output."""
        for section in self.sections:
            print_text(section.title, "bold underline")
            print()
            for block in section.blocks:
                if isinstance(block, Table):
                    block.print()
                elif isinstance(block, str):
                    print_text(block)
                    print()

    def html(self) -> str:
        """A page that runs no script and loads nothing."""
        from jinja2 import Environment, PackageLoader, StrictUndefined

        environment = Environment(
            loader=PackageLoader("faceproof.report", "."),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters.update(shown=shown, base64=lambda data: b64encode(data).decode())
        environment.tests["a"] = isinstance
        kinds = {kind.__name__: kind for kind in (Table, Plot, Percent, Thumbnail)}
        return environment.get_template("page.html").render(page=self, version=__version__, **kinds)

    def write_html(self, path: Path) -> None:
        with replacing(path) as temporary:
            temporary.write_text(self.html(), "utf-8")

    def export(self, folder: Path) -> list[Path]:
        """Save each table and plot in all its formats, named after its title."""
        written: list[Path] = []
        stems: set[str] = set()
        for block in (block for section in self.sections for block in section.blocks):
            if isinstance(block, str):
                continue
            stem = "-".join(re.findall(r"[^\W_]+", block.title.casefold()))[:LONGEST_STEM]
            if not stem or stem in stems:
                stem = f"{stem}_{len(stems)}"
            stems.add(stem)
            for suffix in TABLE_SUFFIXES if isinstance(block, Table) else PLOT_SUFFIXES:
                written.append(folder / f"{stem}{suffix}")
                block.write(written[-1])
        return written
