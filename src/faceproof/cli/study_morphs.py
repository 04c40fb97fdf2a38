"""`faceproof study morphs`."""

from pathlib import Path
from typing import Annotated

import typer

import faceproof
from faceproof.cli.options import OutputFolder, Title, Workers
from faceproof.cli.train import Epochs, MaxMinutes


def morphs(
    output: OutputFolder,
    small: Annotated[
        bool, typer.Option("--small", help="A first run: generate a small set, and train briefly.")
    ] = False,
    train: Annotated[
        list[Path] | None, typer.Option(help="A manifest to train on. Repeatable.")
    ] = None,
    test: Annotated[
        list[Path] | None, typer.Option(help="A manifest to test on. Repeatable.")
    ] = None,
    recipe: Annotated[
        list[str] | None, typer.Option(help="Repeatable. Default: the paper's three.")
    ] = None,
    detector: Annotated[
        list[str] | None, typer.Option(help="A name or model folder to test as it is. Repeatable.")
    ] = None,
    epochs: Epochs = None,
    max_minutes: MaxMinutes = None,
    title: Title = None,
    workers: Workers = None,
) -> None:
    """The morph paper's tables and ROC figures. Run it again to resume or to add cells."""
    faceproof.studies.morphs(
        output,
        small=small,
        train_sets=train or (),
        test_sets=test or (),
        recipes=recipe or (),
        detectors=detector or (),
        epochs=epochs,
        max_minutes=max_minutes,
        title=title,
        workers=workers,
    ).print()


def register(group: typer.Typer) -> None:
    group.command()(morphs)
