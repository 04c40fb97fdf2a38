"""What runs in a worker process: `check` and `verify`, on bytes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

from faceproof.detectors.registry import DetectorName
from faceproof.errors import FaceproofError, InputError
from faceproof.examples import CLEAN, EXAMPLES
from faceproof.media.frames import Limits
from faceproof.pipeline.check import Checker
from faceproof.pipeline.examining import describe, parse_intrinsics
from faceproof.pipeline.verify import verify_with
from faceproof.service.messages import Answer, Job, Refusal
from faceproof.service.previews import preview
from faceproof.types import Assessment, Code, Verdict, Verification


@dataclass(frozen=True)
class WorkerSettings:
    detectors: Sequence[DetectorName]
    profile: Path | str | None
    limits: Limits


def load_checker(settings: WorkerSettings) -> Callable[[Job], Answer]:
    """Load the models, and return what answers each job."""
    try:
        checker = Checker.load(settings.detectors, settings.profile)
        # The face models and the selfie network load on first use.
        for example in EXAMPLES:
            checker.check(example.picture, depth=example.depth)
        checker.check(CLEAN.picture, kind="selfie")
    except Exception as error:
        raise FaceproofError(describe(error)) from error
    return partial(_answer, checker, settings.limits)


def _answer(checker: Checker, limits: Limits, job: Job) -> Answer:
    try:
        result, previews = _run(checker, limits, job)
        body = result.to_dict()
        if result.verdict is Verdict.ERROR:
            too_large = result.code is Code.TOO_LARGE
            status = (
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE
                if too_large
                else HTTPStatus.UNPROCESSABLE_ENTITY
            )
            return Answer(status, body)
        if job.with_pictures:
            body["pictures"] = {name: preview(*parts) for name, parts in previews.items()}
        return Answer(HTTPStatus.OK, body)
    except InputError as error:
        return Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)).answer
    except (FaceproofError, MemoryError) as error:
        return Refusal(HTTPStatus.SERVICE_UNAVAILABLE, describe(error)).answer
    except Exception as error:
        return Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, describe(error), Code.FAILED).answer


def _run(
    checker: Checker, limits: Limits, job: Job
) -> tuple[Assessment | Verification, dict[str, tuple[Any, ...]]]:
    """The result, and the arguments of `preview` for each of its pictures."""
    # The forms' fields are named as the arguments are.
    arguments: dict[str, Any] = {**job.files, **job.fields, "limits": limits}
    if "intrinsics" in job.fields:
        arguments["intrinsics"] = parse_intrinsics(job.fields["intrinsics"].split(","))
    if "capture" in job.files:
        both, photo, capture = verify_with(checker, **arguments)
        return both, {"photo": (photo, both.document), "capture": (capture, both.capture)}
    assessment, scene, _ = checker.check(**arguments)
    return assessment, {"photo": (scene, assessment), "reference": (scene and scene.reference,)}
