"""Whether a face is shown well enough to be judged, under the names of ISO/IEC 29794-5.

The names are the standard's where it has one. The values are this package's own, not OFIQ's.
"""

from faceproof.faces.pose import head_pose
from faceproof.faces.quality.limits import LIMITS, RETAKE
from faceproof.faces.quality.patch import FacePatch
from faceproof.faces.scene import Scene
from faceproof.types import Face, Kind, QualityMeasure

__all__ = ["measure_quality"]


def measure_quality(scene: Scene, face: Face, kind: Kind) -> tuple[QualityMeasure, ...]:
    """Every measure of `face`, one of `scene.faces`, held against the limits for `kind`.

    The first that did not pass names the fault to put right. For example:

        faults = [m.code for m in measure_quality(scene, face, Kind.DOCUMENT) if not m.passed]
    """
    values = _values(scene, face)
    return tuple(
        QualityMeasure(
            limit.name,
            round(values[limit.name], 4),
            limit.passes(values[limit.name], kind),
            limit.code,
            RETAKE[limit.code],
        )
        for limit in LIMITS
    )


def _values(scene: Scene, face: Face) -> dict[str, float]:
    patch, pose = FacePatch(scene.capture.rgb, face), head_pose(face)
    (left, top, right, bottom), (width, height) = face.box, scene.capture.size
    eyes, mouth, nose = patch.visibility
    return {
        "InterEyeDistance": face.eye_distance * scene.shrink,
        "UnderExposurePrevention": patch.brightest,
        "OverExposurePrevention": patch.clipped_share,
        "DynamicRange": patch.dynamic_range,
        "BlackLevel": patch.darkest,
        "LeftwardCropOfTheFaceImage": left / face.width,
        "RightwardCropOfTheFaceImage": (width - right) / face.width,
        "MarginAboveOfTheFaceImage": top / face.height,
        "MarginBelowOfTheFaceImage": (height - bottom) / face.height,
        "HeadPoseYaw": abs(pose.yaw),
        "HeadPosePitch": abs(pose.pitch),
        "Noise": patch.noise_levels / (patch.dynamic_range + 1),
        "PixelGrid": patch.pixel_grid,
        "EyesVisible": eyes,
        "MouthOcclusionPrevention": mouth,
        "NoseVisible": nose,
        "FaceOcclusionPrevention": patch.colour_break,
        "IlluminationUniformity": patch.evenness,
        "Sharpness": patch.sharpness,
        "PupilContrast": patch.pupil_contrast,
        "NaturalColour": patch.redness,
        "Shading": patch.shading,
        "CompressionArtifacts": patch.banding,
        "Pattern": patch.pattern,
    }
