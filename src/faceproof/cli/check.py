"""`faceproof check`."""

import gc
import json
import logging
import os
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import faceproof
from faceproof.cli.cluster import Ray, cluster
from faceproof.cli.options import Workers
from faceproof.errors import FaceproofError, InputError

if TYPE_CHECKING:
    from faceproof.types import Assessment, Intrinsics, Verdict

log = logging.getLogger(__name__)

DepthNearOption = Annotated[
    Literal["bright", "dark"] | None,
    typer.Option(help="For 8-bit depth: the end of the grey scale that is near the camera."),
]
DepthUnitOption = Annotated[
    str | None, typer.Option(metavar="UNIT", help="One step of depth, such as mm, m or 0.1mm.")
]
IntrinsicsOption = Annotated[
    str | None, typer.Option(metavar="FX,FY,CX,CY", help="The camera, in the picture's pixels.")
]
KindOption = Annotated[
    Literal["document", "selfie", "live"] | None,
    typer.Option(help="Default: live if there is depth, selfie for a clip, else document."),
]
DetectorOption = Annotated[
    list[str] | None,
    typer.Option(
        help="A name, model folder, python:FILE or onnx:FILE,..., to replace its family's own."
    ),
]
ProfileOption = Annotated[Path | None, typer.Option(help="Thresholds from `calibrate`.")]
AnnotateOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Write pictures of the evidence here.")
]
# The first that is present wins.
EXIT_STATUS = {"attack": 1, "error": 2, "inconclusive": 3, "clear": 0}
COLOURS = {"attack": "red", "error": "magenta", "inconclusive": "yellow", "clear": "green"}
HEADER = f"{'verdict':<12}  {'kind':<8}  {'morph':<12}  {'presentation':<12}  input: reason"


def check(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="PATH...", help="Pictures, PDFs, clips, folders.")
    ] = None,
    depth: Annotated[str | None, typer.Option(metavar="FILE", help="The picture's depth.")] = None,
    reference: Annotated[
        str | None, typer.Option(metavar="FILE", help="A trusted photo or clip of its holder.")
    ] = None,
    kind: KindOption = None,
    depth_near: DepthNearOption = None,
    depth_unit: DepthUnitOption = None,
    intrinsics: IntrinsicsOption = None,
    detector: DetectorOption = None,
    profile: ProfileOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line an input.")] = False,
    annotate: AnnotateOption = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="A .csv, .parquet or .jsonl file. A killed run resumes."
        ),
    ] = None,
    examples: Annotated[
        bool, typer.Option("--examples", help="Check the bundled examples; exit 0 if all is well.")
    ] = False,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Give each input a verdict. Exit status: 0 clear, 1 attack, 2 error, 3 inconclusive."""
    if examples == bool(paths):
        raise InputError("name pictures or folders to check, or else pass --examples")
    if output and (as_json or examples):
        raise InputError("-o goes with neither --json nor --examples; for JSON, name a .jsonl file")
    options: dict[str, Any] = {
        "detectors": detector or (),
        "profile": profile,
        "annotate": annotate,
    }
    if examples:
        _check_examples(options, as_json)
        return
    # Imports leave little garbage, and looking for it is a tenth of a short run.
    gc.disable()
    from faceproof.pipeline.batch import screen

    gc.freeze()
    gc.enable()
    options |= {"depth": depth, "reference": reference, "kind": kind, "workers": workers}
    options |= {
        "depth_near": depth_near,
        "depth_unit": depth_unit,
        "intrinsics": camera(intrinsics),
    }
    with cluster(ray):
        if output:
            counts = screen(paths or (), output, **options)
            say(printable(str(output)))
        else:
            counts = show(faceproof.check_many(paths or (), **options), as_json)
    if counts.total() > 1:
        tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
        log.info("%d inputs: %s", counts.total(), tally)
    raise typer.Exit(next(status for name, status in EXIT_STATUS.items() if name in counts))


def camera(intrinsics: str | None) -> "Intrinsics | None":
    from faceproof.pipeline.examining import parse_intrinsics

    return None if intrinsics is None else parse_intrinsics(intrinsics.split(","))


def _check_examples(options: dict[str, Any], as_json: bool) -> None:
    from faceproof.examples import EXAMPLES
    from faceproof.pipeline.inputs import annotation_folder

    if options["annotate"]:
        annotation_folder(options["annotate"])
    results = [faceproof.check(e.picture, depth=e.depth, **options) for e in EXAMPLES]
    show(results, as_json)
    for example, result in zip(EXAMPLES, results, strict=True):
        if result.verdict != example.verdict:
            raise FaceproofError(f"{example.picture.name} should be {example.verdict}")
    log.info("All %d examples got the expected verdict.", len(EXAMPLES))


def show(results: "Iterable[Assessment]", as_json: bool) -> "Counter[Verdict]":
    counts: Counter[Verdict] = Counter()
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    named: dict[str, str] = {}
    for result in results:
        if as_json:
            say(json.dumps(result.to_dict()))
        else:
            new = {name: model for name, model in result.models.items() if name not in named}
            named |= new
            if not counts:
                say(f"{HEADER}  [faceproof {faceproof.__version__}; {_trace(new, result.profile)}]")
            say(_row(result, coloured) + (f"  [{_trace(new)}]" if new and counts else ""))
        counts[result.verdict] += 1
    return counts


def _trace(models: Mapping[str, str], profile: str | None = None) -> str:
    names = [f"{name}:{model}" for name, model in models.items()]
    return printable(" ".join([*names, *filter(None, [profile])]))


def _row(result: "Assessment", coloured: bool) -> str:
    verdict = f"{result.verdict:<12}"
    cells = [typer.style(verdict, COLOURS[result.verdict]) if coloured else verdict]
    cells.append(f"{result.kind:<8}")
    for outcome in result.checks.values():
        cell = "-" if outcome.score is None else f"{outcome.score:.2f}"
        if outcome.code == "uncertain":
            cell += " between"
        elif outcome.score is not None and outcome.threshold is not None:
            cleared = outcome.verdict == "clear" and outcome.clear_below is not None
            limit = outcome.clear_below if cleared else outcome.threshold
            cell += f" {'<' if outcome.score < outcome.threshold else '>='} {limit:.2f}"
        cells.append(f"{cell:<12}")
    return "  ".join([*cells, printable(f"{result.path}: {result.reason}")])


def printable(text: str) -> str:
    """A file's name must not be able to move the cursor, start a line or fail to encode."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def say(line: str) -> None:
    try:
        print(line, flush=True)
    except OSError as error:
        # Left to itself, Typer ends a broken pipe with status 1, which would read as `attack`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise
        raise typer.Exit(EXIT_STATUS["error"]) from None


def register(app: typer.Typer) -> None:
    app.command()(check)
