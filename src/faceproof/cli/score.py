"""`faceproof score`."""

from pathlib import Path
from typing import Annotated

import typer

import faceproof
from faceproof.cli.check import DepthNearOption, DepthUnitOption, KindOption
from faceproof.cli.cluster import Ray, cluster
from faceproof.cli.options import Workers


def score(
    manifest: Annotated[Path, typer.Argument(help="A CSV file with `path` and `label`.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .csv or .parquet file.")],
    detector: Annotated[
        list[str] | None,
        typer.Option(
            help="A name, model folder, python:FILE or onnx:FILE,...; repeat it. "
            "Default: those that decide `check`."
        ),
    ] = None,
    kind: KindOption = None,
    depth_near: DepthNearOption = None,
    depth_unit: DepthUnitOption = None,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Write raw scores for a labelled set. A high score means attack. A killed run resumes."""
    with cluster(ray):
        faceproof.score(
            manifest,
            output,
            detectors=detector or (),
            kind=kind,
            depth_near=depth_near,
            depth_unit=depth_unit,
            workers=workers,
        )
    print(output)


def register(app: typer.Typer) -> None:
    app.command()(score)
