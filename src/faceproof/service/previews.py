"""What the detectors saw, as JPEG: browsers cannot show HEIC, JPEG 2000, chips or a PDF's photo."""

import base64
import io
from dataclasses import replace
from typing import Any

from PIL import Image

from faceproof.faces.scene import Scene
from faceproof.pipeline.annotation import LONG_SIDE, draw
from faceproof.types import AssessedFace, Assessment, Pixels, Verdict

JPEG_QUALITY = 92


def preview(scene: Scene | None, assessment: Assessment | None = None) -> dict[str, Any] | None:
    """The picture as it is, and with the assessment's marks but without their caption."""
    if scene is None:
        return None
    scale = LONG_SIDE / max(scene.capture.size)
    width, height = (max(1, round(scale * side)) for side in scene.capture.size)
    plain = {"plain": _data_uri(scene.capture.rgb)}
    if assessment is None or not assessment.faces:
        return plain
    faces = tuple(_with_flagging_overlays(face, assessment) for face in assessment.faces)
    return plain | {
        "marked": _data_uri(draw(scene, replace(assessment, faces=faces))[:height, :width]),
        "has_heat_map": any(f.overlay is not None for face in faces for f in face.findings),
    }


def _with_flagging_overlays(face: AssessedFace, assessment: Assessment) -> AssessedFace:
    """Red on a face that passed would read as an accusation."""
    findings = tuple(
        finding
        if face.verdict is assessment.checks[finding.family].verdict is Verdict.ATTACK
        else replace(finding, overlay=None)
        for finding in face.findings
    )
    return replace(face, findings=findings)


def _data_uri(rgb: Pixels) -> str:
    picture, file = Image.fromarray(rgb), io.BytesIO()
    picture.thumbnail((LONG_SIDE, LONG_SIDE))
    picture.save(file, "JPEG", quality=JPEG_QUALITY)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
