"""`faceproof study tshirts`."""

from pathlib import Path
from typing import Annotated

import typer

import faceproof
from faceproof.cli.options import OutputFolder, Title, Workers


def tshirts(
    output: OutputFolder,
    manifest: Annotated[
        Path | None, typer.Argument(help="T-shirt attacks and bona fide, with depth.")
    ] = None,
    small: Annotated[
        bool, typer.Option("--small", help="A first run: simulate a set, and train a small CMFL.")
    ] = False,
    train: Annotated[
        Path | None, typer.Option(help="Train on this manifest instead of the `train` rows.")
    ] = None,
    recipe: Annotated[
        list[str] | None, typer.Option(help="Replaces its method's packaged recipe. Repeatable.")
    ] = None,
    detector: Annotated[
        list[str] | None,
        typer.Option(help="A model folder, python:FILE or onnx:FILE,... to test too. Repeatable."),
    ] = None,
    paper_normalisation: Annotated[
        bool,
        typer.Option(
            "--paper-normalisation", help="Add the fusion as the paper scales it: on the test rows."
        ),
    ] = False,
    title: Title = None,
    workers: Workers = None,
) -> None:
    """The T-shirt paper's Table VIII and Figure 10. Run it again to resume."""
    faceproof.studies.tshirts(
        manifest,
        output,
        small=small,
        train_set=train,
        recipes=recipe or (),
        detectors=detector or (),
        paper_normalisation=paper_normalisation,
        title=title,
        workers=workers,
    ).print()


def register(group: typer.Typer) -> None:
    group.command()(tshirts)
