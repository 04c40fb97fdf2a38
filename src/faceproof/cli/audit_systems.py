"""`faceproof audit detection`, `matching` and `morphs`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import faceproof
from faceproof.cli.options import AsJson, ReportFile, Title, Workers
from faceproof.errors import InputError

MATCHER_HELP = (
    "dlib (default), arcface, arcface:FILE.onnx, arcface:hf://OWNER/REPOSITORY/FILE.onnx, "
    "python:FILE.py, command:LINE, scores:FILE.csv or embeddings:FILE.npz. Repeat it."
)

Manifest = Annotated[Path, typer.Argument(help="A manifest of attacks and bona fide pictures.")]
Matchers = Annotated[list[str] | None, typer.Option("--matcher", help=MATCHER_HELP)]
References = Annotated[
    list[Path] | None, typer.Option(help="A manifest of more bona fide photos. Repeat it.")
]
Timeout = Annotated[float, typer.Option(help="Seconds for one call of a plug-in or command.")]
SaveEmbeddings = Annotated[
    Path | None, typer.Option(help="Keep each matcher's embeddings in this folder.")
]
Thresholds = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[NAME=]VALUE",
        help="A matcher's deployed threshold, in its own units. For a distance between "
        "embeddings: distance:0.6. Repeat it.",
    ),
]


def detection(
    manifest: Manifest,
    detectors: Annotated[
        list[str] | None,
        typer.Option(
            "--detector",
            help="default, dlib, mtcnn, retinaface or retinaface:FILE.onnx. Repeat it.",
        ),
    ] = None,
    as_json: AsJson = False,
    report: ReportFile = None,
    title: Title = None,
    workers: Workers = None,
) -> None:
    """How often face detectors find the real face and the printed one."""
    audit = faceproof.audit.detection(
        manifest, detectors=detectors or "default", report=report, title=title, workers=workers
    )
    _show(audit, as_json)


def matching(
    manifest: Manifest,
    matchers: Matchers = None,
    references: References = None,
    fmr: Annotated[
        list[str] | None, typer.Option(help="Like 0.1% or 0.001. Default: 0.1% and 1%.")
    ] = None,
    threshold: Thresholds = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Break rates down by it. Repeat it.")
    ] = None,
    check: Annotated[bool, typer.Option(help="Also measure with our check in front.")] = True,
    profile: Annotated[Path | None, typer.Option(help="The check's thresholds.")] = None,
    timeout: Timeout = 60,
    save_embeddings: SaveEmbeddings = None,
    as_json: AsJson = False,
    report: ReportFile = None,
    title: Title = None,
    workers: Workers = None,
) -> None:
    """How often printed faces match their targets, with and without our check in front."""
    audit = faceproof.audit.matching(
        manifest,
        matchers=matchers or "dlib",
        references=references or (),
        fmr=fmr,
        thresholds=_by_name("--threshold", threshold),
        by=by or (),
        check=check,
        profile=profile,
        timeout=timeout,
        save_embeddings=save_embeddings,
        report=report,
        title=title,
        workers=workers,
    )
    _show(audit, as_json)


def morphs(
    manifest: Annotated[
        Path | None, typer.Argument(help="A manifest of morphs and bona fide photos.")
    ] = None,
    scores: Annotated[
        Path | None, typer.Option(help="Instead, a folder with FRS_Info.json and score files.")
    ] = None,
    matchers: Matchers = None,
    references: References = None,
    attempts: Annotated[
        str | None, typer.Option(help="Only photos like this try the morphs: '*_08.jpg'.")
    ] = None,
    fmr: Annotated[
        str | None, typer.Option(help="Where thresholds are set. Default: 0.1%.")
    ] = None,
    threshold: Thresholds = None,
    fnmr: Annotated[
        list[str] | None, typer.Option(metavar="NAME=RATE", help="A system's FNMR, for RMMR.")
    ] = None,
    timeout: Timeout = 60,
    save_embeddings: SaveEmbeddings = None,
    as_json: AsJson = False,
    report: ReportFile = None,
    title: Title = None,
    workers: Workers = None,
) -> None:
    """MMPMR, ProdAvg-MMPMR, RMMR and the Morphing Attack Potential matrix."""
    audit = faceproof.audit.morphs(
        manifest,
        scores=scores,
        matchers=matchers or (),
        references=references or (),
        attempts=attempts,
        fmr=fmr,
        thresholds=_by_name("--threshold", threshold),
        fnmr=_by_name("--fnmr", fnmr),
        timeout=timeout,
        save_embeddings=save_embeddings,
        report=report,
        title=title,
        workers=workers,
    )
    _show(audit, as_json)


def _by_name(option: str, settings: list[str] | None) -> dict[str, str] | str:
    """Values by name, or the one value that names nobody."""
    if settings and len(settings) == 1 and "=" not in settings[0]:
        return settings[0]
    parts = [setting.rpartition("=") for setting in settings or ()]
    values = {name.strip(): value for name, _, value in parts if name}
    if len(values) < len(parts):
        raise InputError(f"{option} takes NAME=VALUE, and each name once")
    return values


def _show(audit: Any, as_json: bool) -> None:
    if as_json:
        print(json.dumps(audit.to_dict(), allow_nan=False))
    else:
        audit.print()


def register(app: typer.Typer) -> None:
    for command in (detection, matching, morphs):
        app.command()(command)
