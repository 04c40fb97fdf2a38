"""`faceproof synth selfies`."""

from pathlib import Path
from typing import Annotated

import typer

import faceproof
from faceproof.cli.cluster import Ray, cluster
from faceproof.cli.options import OutputFolder, Seed, Workers

Rooms = Annotated[
    list[Path] | None,
    typer.Option(help="A folder of photos without people, for selfies' backgrounds. Repeatable."),
]


def selfies(
    output: OutputFolder,
    count: Annotated[int, typer.Option(min=1, help="How many pictures.")] = 1000,
    seed: Seed = 0,
    faces: Annotated[
        int | None, typer.Option(min=0, help="People to generate. Default: 200 without --source.")
    ] = None,
    source: Annotated[
        list[Path] | None, typer.Option(help="A folder of portraits. Repeatable.")
    ] = None,
    rooms: Rooms = None,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Simulate selfies: live people, and faces on screens, paper and T-shirts."""
    with cluster(ray):
        manifest = faceproof.synth.selfies(
            output,
            count=count,
            seed=seed,
            faces=faces,
            sources=source or (),
            rooms=rooms or (),
            workers=workers,
        )
    print(manifest)


def register(app: typer.Typer) -> None:
    app.command()(selfies)
