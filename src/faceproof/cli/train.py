"""`faceproof train`."""

from pathlib import Path
from typing import Annotated

import typer

import faceproof
from faceproof.cli.options import OutputFolder, Workers
from faceproof.cli.synth_morphs import Faces, HeldOut, Samples, Sources
from faceproof.cli.synth_selfies import Rooms

Epochs = Annotated[int | None, typer.Option(min=1, help="Instead of the recipe's.")]
MaxMinutes = Annotated[float | None, typer.Option(help="Stop the descent after this long.")]


def train(
    recipe: Annotated[str, typer.Argument(help="A TOML file, or a name such as pw-mad.")],
    output: OutputFolder,
    start: Annotated[
        str | None, typer.Option("--from", help="Go on from this model, such as morph.")
    ] = None,
    manifest: Annotated[Path | None, typer.Option(help="Instead of the recipe's data.")] = None,
    source: Sources = None,
    held_out: HeldOut = None,
    rooms: Rooms = None,
    faces: Faces = None,
    samples: Samples = None,
    epochs: Epochs = None,
    max_minutes: MaxMinutes = None,
    devices: Annotated[int | None, typer.Option(min=1, help="GPUs to use. Default: 1.")] = None,
    work: Annotated[Path | None, typer.Option(help="Keep crops and checkpoints here.")] = None,
    workers: Workers = None,
) -> None:
    """Train a detector into a model folder. Run it again to resume."""
    folder = faceproof.train(
        recipe,
        output,
        start=start,
        manifest=manifest,
        sources=source or (),
        held_out=held_out or (),
        rooms=rooms or (),
        faces=faces,
        samples=samples,
        epochs=epochs,
        max_minutes=max_minutes,
        devices=devices,
        work=work,
        workers=workers,
    )
    print(folder)


def register(app: typer.Typer) -> None:
    app.command()(train)
