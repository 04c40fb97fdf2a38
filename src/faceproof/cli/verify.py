"""`faceproof verify`."""

import json
from typing import Annotated, Literal

import typer

import faceproof
from faceproof.cli.check import (
    EXIT_STATUS,
    AnnotateOption,
    DepthNearOption,
    DepthUnitOption,
    DetectorOption,
    IntrinsicsOption,
    ProfileOption,
    camera,
    printable,
    say,
    show,
)
from faceproof.cli.options import AsJson


def verify(
    document: Annotated[str, typer.Argument(help="The document's photo, a form or a chip's DG2.")],
    capture: Annotated[str, typer.Argument(help="A photo or clip of the person who shows it.")],
    depth: Annotated[str | None, typer.Option(metavar="FILE", help="The capture's depth.")] = None,
    kind: Annotated[
        Literal["selfie", "live"] | None,
        typer.Option(help="The capture's. Default: live if there is depth, else selfie."),
    ] = None,
    depth_near: DepthNearOption = None,
    depth_unit: DepthUnitOption = None,
    intrinsics: IntrinsicsOption = None,
    detector: DetectorOption = None,
    profile: ProfileOption = None,
    as_json: AsJson = False,
    annotate: AnnotateOption = None,
) -> None:
    """Is the photo honest, the capture live, and are they one person? Exits as `check` does."""
    result = faceproof.verify(
        document, capture, depth=depth, kind=kind, depth_near=depth_near, depth_unit=depth_unit,
        intrinsics=camera(intrinsics), detectors=detector or (), profile=profile,
        annotate=annotate,
    )  # fmt: skip
    if as_json:
        say(json.dumps(result.to_dict()))
    else:
        show([result.document, result.capture], as_json=False)
        say(printable(f"{result.match.verdict:<12}  match     {result.match.reason}"))
        say(f"\n{result.verdict} ({result.code})")
    raise typer.Exit(EXIT_STATUS[result.verdict])


def register(app: typer.Typer) -> None:
    app.command()(verify)
