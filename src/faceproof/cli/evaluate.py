"""`faceproof eval` and `faceproof calibrate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import faceproof
from faceproof.cli.options import AsJson
from faceproof.errors import InputError

READING, THRESHOLDS, OUTPUT = "Reading files", "Thresholds", "Output"


def _option(panel: str, text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, metavar=metavar)


Where = Annotated[
    list[str] | None, _option(READING, "Keep only these rows; repeat it.", metavar="COLUMN=VALUE")
]


def evaluate(
    scores: Annotated[
        list[Path] | None, typer.Argument(help="Tables with a label and a score, or bob's files.")
    ] = None,
    as_json: AsJson = False,
    by: Annotated[
        list[str] | None, _option(OUTPUT, "Break errors down by it; repeat it.", metavar="COLUMN")
    ] = None,
    report: Annotated[Path | None, _option(OUTPUT, "Write one self-contained HTML file.")] = None,
    title: Annotated[str | None, _option(OUTPUT, "The report's heading.")] = None,
    export: Annotated[
        Path | None, _option(OUTPUT, "A folder for figures (PDF, SVG, PNG) and tables.")
    ] = None,
    thumbnails: Annotated[
        Path | None,
        _option(OUTPUT, "Show the worst errors' pictures; give the manifest's folder."),
    ] = None,
    terms: Annotated[
        str | None, _option(OUTPUT, "APCER/BPCER or MACER/BSCER.", metavar="presentation|morph")
    ] = None,
    at: Annotated[
        str | None,
        _option(THRESHOLDS, "The common threshold: eer, min-hter, apcer=5%, bpcer=1%."),
    ] = None,
    threshold: Annotated[
        float | None, _option(THRESHOLDS, "The common threshold, in the file's units.")
    ] = None,
    dev: Annotated[
        list[Path] | None, _option(THRESHOLDS, "Set thresholds on this development file.")
    ] = None,
    dev_where: Annotated[
        list[str] | None,
        _option(THRESHOLDS, "Overrides --where in the development file.", metavar="COLUMN=VALUE"),
    ] = None,
    non_responses_as_errors: Annotated[
        bool,
        _option(THRESHOLDS, "A sample with no score is an error.", "--non-responses-as-errors"),
    ] = False,
    like_bob: Annotated[
        bool, _option(THRESHOLDS, "Place thresholds as bob.measure does.", "--like-bob")
    ] = False,
    high_is: Annotated[
        str | None, _option(READING, "What a high score means.", metavar="attack|bonafide")
    ] = None,
    format: Annotated[
        str | None, _option(READING, "table, smdd, bob-measure, bob-pad or bob-bio.")
    ] = None,
    label_column: Annotated[str | None, _option(READING, "If it is not `label`.")] = None,
    score_column: Annotated[str | None, _option(READING, "If it is not `score`.")] = None,
    bonafide_label: Annotated[
        str | None, _option(READING, "Such as 0 or 1. Every other label is an attack.")
    ] = None,
    where: Where = None,
    genuine: Annotated[list[Path] | None, _option(READING, "pyeer's genuine scores.")] = None,
    impostor: Annotated[list[Path] | None, _option(READING, "pyeer's impostor scores.")] = None,
) -> None:
    """ISO error rates, curves and a report from anyone's scores."""
    evaluation = faceproof.eval(
        scores or (),
        genuine=genuine or (),
        impostor=impostor or (),
        dev=dev or (),
        dev_where=_conditions(dev_where),
        at=at,
        threshold=threshold,
        by=by or (),
        where=_conditions(where),
        non_responses_as_errors=non_responses_as_errors,
        format=format,
        high_is=high_is,
        label_column=label_column,
        score_column=score_column,
        bonafide_label=bonafide_label,
        terms=terms,
        like_bob=like_bob,
        report=report,
        export=export,
        thumbnails=thumbnails,
        title=title,
    )
    if as_json:
        print(json.dumps(evaluation.to_dict(), allow_nan=False))
    else:
        evaluation.print()


def calibrate(
    scores: Annotated[Path, typer.Argument(help="A file that `score` wrote.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The profile to write or add to.")],
    bpcer: Annotated[
        str | None, _option(THRESHOLDS, "Bona fide samples flagged, at most. Default: 1%.")
    ] = None,
    apcer: Annotated[
        str | None, _option(THRESHOLDS, "Attacks of the worst species cleared, at most.")
    ] = None,
    where: Where = None,
    as_json: AsJson = False,
) -> None:
    """Set thresholds on your own data, for `check --profile`."""
    from faceproof.evaluation.tables import profile_table

    profile = faceproof.calibrate(
        scores, output, bpcer=bpcer, apcer=apcer, where=_conditions(where)
    )
    if as_json:
        print(profile.model_dump_json())
    else:
        profile_table(profile).print()


def _conditions(where: list[str] | None) -> dict[str, str]:
    parts = [text.partition("=") for text in where or ()]
    conditions = {column.strip(): value.strip() for column, equals, value in parts if equals}
    if len(conditions) < len(parts):
        raise InputError("--where takes COLUMN=VALUE, and each column once")
    return conditions


def register(app: typer.Typer) -> None:
    app.command("eval")(evaluate)
    app.command()(calibrate)
