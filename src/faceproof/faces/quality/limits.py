"""The quality measures' limits, and what to retake where one is not met."""

from dataclasses import dataclass

from faceproof.types import Kind

QUALITY_CODES = {
    "face_too_small": "the face is too small to judge; scan or retake it larger",
    "too_dark": "the face is too dark to judge; retake it with more light on the face",
    "too_bright": "the face is overexposed; retake it with less light or a shorter exposure",
    "low_contrast": "the face has too little contrast to judge; use the original, or retake it",
    "face_cropped": "the picture is cut too close; retake it with room around the whole head",
    "head_turned": "the head is turned too far; retake it facing the camera",
    "too_noisy": "the picture is too grainy to judge; retake it with more light",
    "pixelated": "the picture is pixelated; use the original at its full resolution",
    "eyes_covered": "the eyes cannot be seen; retake it with nothing over them",
    "mouth_covered": "the mouth cannot be seen; retake it with nothing over it",
    "face_covered": "part of the face is covered; retake it with the nose and cheeks in view",
    "blurred": "the face is blurred or was enlarged; retake it in focus, or use the original",
    "not_a_photograph": "this looks like a drawing, filter or negative; use an unedited photo",
    "too_compressed": "the picture has lost its shades to compression or editing; use the original",
}


@dataclass(frozen=True)
class QualityLimit:
    """The least value that passes for each kind or, with `at_most`, the greatest."""

    name: str
    code: str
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
    QualityLimit("InterEyeDistance", "face_too_small", 57, 20, 12),
    QualityLimit("UnderExposurePrevention", "too_dark", 40, 30, 15),
    QualityLimit("OverExposurePrevention", "too_bright", 0.4, 0.8, 0.95, at_most=True),
    QualityLimit("DynamicRange", "low_contrast", 30, 20, 10),
    QualityLimit("LeftwardCropOfTheFaceImage", "face_cropped", 0.08, -0.1, -0.2),
    QualityLimit("RightwardCropOfTheFaceImage", "face_cropped", 0.08, -0.1, -0.2),
    QualityLimit("MarginAboveOfTheFaceImage", "face_cropped", 0.1, -0.1, -0.2),
    QualityLimit("MarginBelowOfTheFaceImage", "face_cropped", 0.0, -0.1, -0.2),
    QualityLimit("HeadPoseYaw", "head_turned", 30, 50, 60, at_most=True),
    QualityLimit("HeadPosePitch", "head_turned", 30, 40, 50, at_most=True),
    QualityLimit("Noise", "too_noisy", 0.03, 0.05, 0.1, at_most=True),
    QualityLimit("EyesVisible", "eyes_covered", 0.15, 0.1, 0.0),
    QualityLimit("MouthOcclusionPrevention", "mouth_covered", 0.1, 0.07, 0.0),
    QualityLimit("NoseVisible", "face_covered", 0.08, 0.05, 0.0),
    QualityLimit("FaceOcclusionPrevention", "face_covered", 0.2, 0.25, 0.3, at_most=True),
    QualityLimit("Sharpness", "blurred", 2.0, 1.6, 1.2),
    QualityLimit("PupilContrast", "not_a_photograph", -0.05, -0.1, -0.3),
    QualityLimit("Shading", "not_a_photograph", 0.14, 0.05, 0.01),
    QualityLimit("PixelGrid", "pixelated", 0.33, 0.6, 1.0, at_most=True),
    QualityLimit("CompressionArtifacts", "too_compressed", 0.12, 0.4, 0.8, at_most=True),
)
