"""The quality measures' limits, and what to retake where one is not met."""

import math
from dataclasses import dataclass

from faceproof.types import Code, Kind

RETAKE = {
    Code.FACE_TOO_SMALL: "the face is too small to judge; scan or retake it larger",
    Code.TOO_DARK: "the face is too dark to judge; retake it with more light on the face",
    Code.TOO_BRIGHT: "the face is overexposed; retake it with less light or a shorter exposure",
    Code.LOW_CONTRAST: "the face has too little contrast to judge; use the original, or retake it",
    Code.FACE_CROPPED: "the picture is cut too close; retake it with room around the whole head",
    Code.HEAD_TURNED: "the head is turned too far; retake it facing the camera",
    Code.TOO_NOISY: "the picture is too grainy to judge; retake it with more light",
    Code.PIXELATED: "the picture is pixelated; use the original at its full resolution",
    Code.PATTERNED: "stripes or a pattern lie over the face; use the original, or scan it again",
    Code.EYES_COVERED: "the eyes cannot be seen; retake it with nothing over them",
    Code.MOUTH_COVERED: "the mouth cannot be seen; retake it with nothing over it",
    Code.FACE_COVERED: "part of the face is covered; retake it with the nose and cheeks in view",
    Code.BLURRED: "the face is blurred or enlarged; retake it in focus, or use the original",
    Code.NOT_A_PHOTOGRAPH: "this looks like a drawing, filter or negative; use a plain photo",
    Code.TOO_COMPRESSED: (
        "compression, editing or deep shadow has flattened the shades; use the original, or retake "
        "it in even light"
    ),
}


@dataclass(frozen=True)
class QualityLimit:
    """The least value that passes for each kind or, with `at_most`, the greatest."""

    name: str
    code: Code
    document: float
    selfie: float
    live: float
    at_most: bool = False

    def passes(self, value: float, kind: Kind) -> bool:
        limit: float = getattr(self, kind)
        return value <= limit if self.at_most else value >= limit


# One fault upsets the measures after it, so the most basic come first.
LIMITS = (
    # The mesh reads a true 60 pixels as anything down to 57.
    QualityLimit("InterEyeDistance", Code.FACE_TOO_SMALL, 57, 20, 12),
    QualityLimit("UnderExposurePrevention", Code.TOO_DARK, 40, 30, 15),
    QualityLimit("OverExposurePrevention", Code.TOO_BRIGHT, 0.4, 0.8, 0.95, at_most=True),
    QualityLimit("DynamicRange", Code.LOW_CONTRAST, 30, 20, 10),
    QualityLimit("BlackLevel", Code.LOW_CONTRAST, 150, 200, 255, at_most=True),
    QualityLimit("LeftwardCropOfTheFaceImage", Code.FACE_CROPPED, 0.12, -0.1, -0.2),
    QualityLimit("RightwardCropOfTheFaceImage", Code.FACE_CROPPED, 0.12, -0.1, -0.2),
    QualityLimit("MarginAboveOfTheFaceImage", Code.FACE_CROPPED, 0.02, -0.1, -0.2),
    QualityLimit("MarginBelowOfTheFaceImage", Code.FACE_CROPPED, 0.0, -0.1, -0.2),
    QualityLimit("HeadPoseYaw", Code.HEAD_TURNED, 30, 50, 60, at_most=True),
    QualityLimit("HeadPosePitch", Code.HEAD_TURNED, 35, 40, 50, at_most=True),
    QualityLimit("Noise", Code.TOO_NOISY, 0.03, 0.05, 0.1, at_most=True),
    QualityLimit("EyesVisible", Code.EYES_COVERED, 0.15, 0.1, 0.0),
    QualityLimit("MouthOcclusionPrevention", Code.MOUTH_COVERED, 0.1, 0.07, 0.0),
    QualityLimit("NoseVisible", Code.FACE_COVERED, 0.08, 0.05, 0.0),
    QualityLimit("FaceOcclusionPrevention", Code.FACE_COVERED, 0.2, 0.25, 0.3, at_most=True),
    QualityLimit("IlluminationUniformity", Code.TOO_DARK, 0.15, 0.1, 0.0),
    QualityLimit("Sharpness", Code.BLURRED, 2.0, 1.6, 1.2),
    QualityLimit("PupilContrast", Code.NOT_A_PHOTOGRAPH, -0.05, -0.1, -0.3),
    QualityLimit("NaturalColour", Code.NOT_A_PHOTOGRAPH, -0.11, -1.0, -1.0),
    QualityLimit("Shading", Code.NOT_A_PHOTOGRAPH, 0.14, 0.05, 0.01),
    QualityLimit("PixelGrid", Code.PIXELATED, 0.33, 0.6, 1.0, at_most=True),
    QualityLimit("CompressionArtifacts", Code.TOO_COMPRESSED, 0.1, 0.4, 0.8, at_most=True),
    # Stripes on a capture are a screen's or a cloth's, and for the detectors to judge.
    QualityLimit("Pattern", Code.PATTERNED, 0.055, math.inf, math.inf, at_most=True),
)
