"""What runs in a worker process: `check`, on bytes."""

import base64
import io
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from http import HTTPStatus
from itertools import islice
from pathlib import Path
from typing import Any, cast

from PIL import Image, ImageSequence

from faceproof.detectors.registry import DetectorName
from faceproof.errors import FaceproofError, InputError, ModelError
from faceproof.examples import EXAMPLES
from faceproof.faces.scene import Scene
from faceproof.media.depth import DepthNear
from faceproof.media.images import MAX_PAGES, open_image
from faceproof.pipeline.annotation import LONG_SIDE, draw
from faceproof.pipeline.check import Checker
from faceproof.pipeline.examining import describe, parse_intrinsics
from faceproof.service.messages import Answer, Job, Refusal
from faceproof.types import Assessment, Verdict

PREVIEW_QUALITY = 92


@dataclass(frozen=True)
class Settings:
    detectors: Sequence[DetectorName]
    profile: Path | str | None
    max_pixels: int


def load_checker(settings: Settings) -> Callable[[Job], Answer]:
    """Load the models, and return what answers each job."""
    try:
        checker = Checker.load(settings.detectors, settings.profile)
        # The face models load on first use.
        for example in EXAMPLES:
            checker.check(example.picture, depth=example.depth)
    except Exception as error:
        raise FaceproofError(describe(error)) from error
    return lambda job: _answer(checker, job, settings.max_pixels)


def _answer(checker: Checker, job: Job, max_pixels: int) -> Answer:
    try:
        for name, content in job.files.items():
            if _largest_page(content) > max_pixels:
                reason = f"`{name}` is over the limit of {max_pixels:,} pixels"
                return Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, reason).answer
        return _check(checker, job)
    except (ModelError, MemoryError) as error:
        return Refusal(HTTPStatus.SERVICE_UNAVAILABLE, describe(error)).answer
    except Exception as error:
        return Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, describe(error)).answer


def _largest_page(content: bytes) -> int:
    """Pixels, from the headers. `check` gives the cause if there are none to read."""
    largest = 0
    with suppress(InputError), open_image(content) as image:
        # An animation's frames share one size, and stepping through them would decode them.
        animated = image.format in ("PNG", "WEBP", "AVIF")
        for page in islice(ImageSequence.Iterator(image), 1 if animated else MAX_PAGES):
            largest = max(largest, page.width * page.height)
    return largest


def _check(checker: Checker, job: Job) -> Answer:
    files, fields = job.files, job.fields
    camera = fields.get("intrinsics")
    assessment, scene, _ = checker.check(
        files["image"],
        kind=fields.get("kind"),
        depth=files.get("depth"),
        reference=files.get("reference"),
        depth_near=cast(DepthNear | None, fields.get("depth_near")),
        intrinsics=None if camera is None else parse_intrinsics(camera.split(",")),
    )
    body = assessment.to_dict()
    if job.with_pictures and scene is not None:
        body["pictures"] = _pictures(scene, assessment)
    unread = assessment.verdict is Verdict.ERROR
    return Answer(HTTPStatus.UNPROCESSABLE_ENTITY if unread else HTTPStatus.OK, body)


def _pictures(scene: Scene, assessment: Assessment) -> dict[str, Any]:
    """What the detectors saw, as JPEG: browsers cannot show HEIC, TIFF or JPEG 2000."""
    unmarked = replace(assessment, faces=())
    findings = [finding for face in assessment.faces for finding in face.findings]
    return {
        "plain": _preview(scene, unmarked),
        "marked": _preview(scene, assessment) if assessment.faces else None,
        "reference": scene.reference and _preview(scene.reference, unmarked),
        "has_heat_map": any(finding.overlay is not None for finding in findings),
    }


def _preview(scene: Scene, assessment: Assessment) -> str:
    """The annotated picture without its caption, which the page gives as text."""
    scale = LONG_SIDE / max(scene.capture.size)
    width, height = (max(1, round(scale * side)) for side in scene.capture.size)
    file = io.BytesIO()
    picture = Image.fromarray(draw(scene, assessment)[:height, :width])
    picture.save(file, "JPEG", quality=PREVIEW_QUALITY)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
