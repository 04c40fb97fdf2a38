"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

OutputFolder = Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Processes. Default: all cores.")]
ReportFile = Annotated[Path | None, typer.Option(help="Write one self-contained HTML file.")]
Title = Annotated[str | None, typer.Option(help="The report's heading.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
