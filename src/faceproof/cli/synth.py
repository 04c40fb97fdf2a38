"""`faceproof synth`."""

from typing import Annotated

import typer

import faceproof
from faceproof.cli import synth_identities, synth_morphs, synth_selfies, synth_tshirts
from faceproof.cli.cluster import Ray, cluster
from faceproof.cli.options import OutputFolder, Seed, Workers


def faces(
    output: OutputFolder,
    count: Annotated[int, typer.Option(min=1, help="How many faces.")] = 100,
    seed: Seed = 0,
    truncation: Annotated[float, typer.Option(help="Lower is more typical, less varied.")] = 0.7,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Generate portraits of nobody."""
    with cluster(ray):
        manifest = faceproof.synth.faces(
            output, count=count, seed=seed, truncation=truncation, workers=workers
        )
    print(manifest)


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="Make synthetic data sets.")
    group.command()(faces)
    synth_morphs.register(group)
    synth_identities.register(group)
    synth_selfies.register(group)
    synth_tshirts.register(group)
    app.add_typer(group, name="synth")
