"""`faceproof serve`."""

from pathlib import Path
from typing import Annotated

import typer

import faceproof
from faceproof.cli.options import Workers
from faceproof.service import defaults


def serve(
    host: Annotated[
        str, typer.Option(help="Any address but loopback needs an API key.")
    ] = defaults.HOST,
    port: Annotated[int, typer.Option(help="0 takes any free port.")] = defaults.PORT,
    detector: Annotated[
        list[str] | None,
        typer.Option(help="A name, model folder, python:FILE or onnx:FILE,... as in `check`."),
    ] = None,
    profile: Annotated[Path | None, typer.Option(help="Thresholds from `calibrate`.")] = None,
    api_key_file: Annotated[
        Path | None, typer.Option(help="A file that holds the key. Default: $FACEPROOF_API_KEY.")
    ] = None,
    workers: Workers = None,
    queue: Annotated[
        int, typer.Option(help="Requests that may wait for a worker; more get 503.")
    ] = defaults.QUEUE,
    max_megabytes: Annotated[
        float, typer.Option(help="The largest request.")
    ] = defaults.MAX_MEGABYTES,
    max_megapixels: Annotated[
        float, typer.Option(help="The largest picture.")
    ] = defaults.MAX_MEGAPIXELS,
    timeout: Annotated[
        float, typer.Option(help="Seconds each for headers, upload, wait and check.")
    ] = defaults.TIMEOUT_SECONDS,
) -> None:
    """Answer `check` and `verify` over HTTP, with a review page at /."""
    faceproof.serve(
        host,
        port,
        detectors=detector or (),
        profile=profile,
        api_key_file=api_key_file,
        workers=workers,
        queue=queue,
        max_megabytes=max_megabytes,
        max_megapixels=max_megapixels,
        timeout=timeout,
    )


def register(app: typer.Typer) -> None:
    app.command()(serve)
