"""`faceproof audit dataset`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import faceproof
from faceproof.cli.options import AsJson, ReportFile, Seed, Title, Workers


def dataset(
    manifest: Annotated[Path, typer.Argument(help="A CSV file with `path` and `label`.")],
    sample: Annotated[
        int, typer.Option(min=40, help="Pictures whose faces and borders are measured, at most.")
    ] = 1000,
    report: ReportFile = None,
    title: Title = None,
    seed: Seed = 0,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Find out whether a set gives its labels away, and whether its splits overlap."""
    audit = faceproof.audit.dataset(
        manifest, sample=sample, seed=seed, report=report, title=title, workers=workers
    )
    if as_json:
        print(json.dumps(audit.to_dict()))
    else:
        audit.page(title).print()


def register(group: typer.Typer) -> None:
    group.command()(dataset)
