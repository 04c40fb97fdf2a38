"""What the detectors saw, as JPEG: browsers cannot show HEIC, JPEG 2000, chips or a PDF's photo."""

import base64
import io
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from faceproof.faces.scene import Scene
from faceproof.pipeline.annotation import LONG_SIDE, Window, marked
from faceproof.types import AssessedFace, Assessment, Pixels, Verdict

JPEG_QUALITY = 92
# Faces under this share of the long side, as on a scanned form, are too small to examine by eye.
SMALL_FACE_SHARE = 0.1
# What is then shown around them, in face widths: enough for the hair, and for a shirt.
SURROUNDINGS = 1.0


def preview(scene: Scene | None, assessment: Assessment | None = None) -> dict[str, Any] | None:
    """The picture as it is, and with the assessment's marks."""
    if scene is None:
        return None
    whole = (0, 0, *scene.capture.size)
    left, top, right, bottom = window = _around_small_faces(scene) or whole
    part = scene.capture.rgb[top:bottom, left:right]
    plain = {"plain": _data_uri(part), "is_part": window != whole}
    if assessment is None or not assessment.faces:
        return plain
    faces = tuple(_with_flagging_overlays(face, assessment) for face in assessment.faces)
    return plain | {
        "marked": _data_uri(marked(scene, replace(assessment, faces=faces), window)),
        "has_heat_map": any(f.overlay is not None for face in faces for f in face.findings),
    }


def _around_small_faces(scene: Scene) -> Window | None:
    if not scene.faces or scene.faces[0].width >= SMALL_FACE_SHARE * max(scene.capture.size):
        return None
    boxes, reach = np.array([f.box for f in scene.faces]), SURROUNDINGS * scene.faces[0].width
    corners = [boxes[:, :2].min(axis=0) - reach, boxes[:, 2:].max(axis=0) + reach]
    left, top, right, bottom = np.clip(corners, 0, scene.capture.size).astype(int).ravel().tolist()
    return left, top, right, bottom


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
