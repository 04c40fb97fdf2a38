"""`faceproof.verify`: is the document photo honest, the capture live, and are they one person?"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from faceproof.decision import verdicts
from faceproof.decision.profile import ProfileSource
from faceproof.errors import InputError
from faceproof.faces.copies import is_same_photo
from faceproof.faces.scene import Scene
from faceproof.media.depth import DepthNear, DepthUnit
from faceproof.media.sources import ImageSource
from faceproof.pipeline.check import Checker, Detectors, Examined
from faceproof.pipeline.examining import InputOptions, Source
from faceproof.types import Capture, Code, Intrinsics, Kind, Match, Verdict, Verification

NOT_COMPARED = Match(
    Verdict.INCONCLUSIVE, Code.NOT_COMPARED, "there were not two faces to compare"
)  # fmt: skip
SAME_PHOTO = "the capture is a copy of the document's photo; take a new picture of the holder"


def verify(
    document: ImageSource,
    capture: ImageSource | Capture,
    *,
    depth: ImageSource | None = None,
    kind: Kind | str | None = None,
    depth_near: DepthNear | None = None,
    depth_unit: DepthUnit | None = None,
    intrinsics: Intrinsics | None = None,
    detectors: Detectors = (),
    profile: ProfileSource = None,
    annotate: Path | str | None = None,
) -> Verification:
    """Check a document photo against a capture of its holder, and check that capture too.

    Args:
        document: The document's photo, in any form that `check` takes.
        capture: A photo, clip or RGB-D recording of the person who shows the document.
        depth: Depth that is registered to `capture`.
        kind: The capture's: `selfie`, or `live`, which is the default with depth.
        depth_near: For 8-bit depth, the end of the scale that is near: `bright` or `dark`.
        depth_unit: What one step of `depth` is, such as `mm`, `m` or `0.1mm`.
        intrinsics: The capture's camera, in pixels of the upright picture.
        detectors: Names, model folders or your own functions, to take the defaults' places.
        profile: Thresholds from `calibrate`, or their file.
        annotate: A folder for pictures of the evidence.

    Example:
        >>> result = faceproof.verify("passport.jpg", "selfie.mp4")
        >>> result.verdict, result.code, result.match.same_person
    """
    options = InputOptions(kind, depth, None, depth_near, depth_unit, intrinsics)
    parts = _examine_both(Checker.load(detectors, profile), document, capture, options)
    if annotate is not None:
        for part in parts:
            part.annotate(Path(annotate))
    return _verification(*parts)


def verify_with(
    checker: Checker, document: Source, capture: Source, **options: Any
) -> tuple[Verification, Scene | None, Scene | None]:
    """`verify` with loaded detectors, and the scenes that decided the document and the capture."""
    photo, holder = _examine_both(checker, document, capture, InputOptions(**options))
    return _verification(photo, holder), photo.scene, holder.scene


def _examine_both(
    checker: Checker, document: Source, capture: Source, options: InputOptions
) -> tuple[Examined, Examined]:
    if options.kind == Kind.DOCUMENT:
        raise InputError("the capture's kind must be selfie or live")
    holder = checker.examine(capture, replace(options, is_capture=True))
    # The very picture that was checked for liveness is the one compared.
    reference = holder.portrait or holder.scene
    against = InputOptions(Kind.DOCUMENT, reference=reference, limits=options.limits)
    return checker.examine(document, against), holder


def _verification(photo: Examined, holder: Examined) -> Verification:
    document, capture = photo.assessment, holder.assessment
    match = document.match or NOT_COMPARED
    if match.verdict is Verdict.CLEAR and _is_copy(holder, photo):
        match = replace(
            match, verdict=Verdict.INCONCLUSIVE, code=Code.SAME_PHOTO, reason=SAME_PHOTO
        )
    # A poor capture also spoils the comparison, so its code comes first.
    parts: list[verdicts.Outcome] = [
        replace(capture, reason=f"capture: {capture.reason}"),
        replace(document, reason=f"document: {document.reason}"),
    ]
    if match.verdict is Verdict.CLEAR or document.verdict is Verdict.CLEAR:
        parts.append(match)
    return Verification(*verdicts.combine(parts), document, capture, match)


def _is_copy(holder: Examined, photo: Examined) -> bool:
    """Depth, or a clip's motion, shows that there was more than a photo. A still selfie cannot."""
    is_still_selfie = holder.assessment.kind is Kind.SELFIE and holder.portrait is None
    if not is_still_selfie or holder.scene is None or photo.scene is None:
        return False
    return is_same_photo(photo.scene, holder.scene)
