"""What the mesh and the pixels say about a face: pose, smile and lighting."""

import cv2
import numpy as np

from faceproof.faces.pose import head_pose
from faceproof.types import Face, Floats, Pixels

# Bare skin: matching places on the picture's left and right, then on the centre line.
LEFT_SKIN, RIGHT_SKIN = [50, 101, 118, 187, 207, 108], [280, 330, 347, 411, 427, 337]
SKIN = [*LEFT_SKIN, *RIGHT_SKIN, 9, 151, 197]
MOUTH_CORNERS, OUTER_EYE_CORNERS = [61, 291], [33, 263]


def measure(rgb: Pixels, face: Face) -> dict[str, float]:
    """Yaw and pitch in degrees, and two more attributes.

    `smile` is the mouth's width as a share of the eyes' span. `illumination` is how much lighter
    the face is on the picture's right than on its left, in CIE L*.
    """
    pose = head_pose(face)
    mouth, eyes = (
        np.linalg.norm(np.subtract(*face.mesh[ends])) for ends in (MOUTH_CORNERS, OUTER_EYE_CORNERS)
    )
    left, right = (_lightness(rgb, face, side) for side in (LEFT_SKIN, RIGHT_SKIN))
    return {
        "yaw": pose.yaw,
        "pitch": pose.pitch,
        "smile": float(mouth / eyes),
        "illumination": float(np.mean(right - left)),
    }


def _lightness(rgb: Pixels, face: Face, points: list[int]) -> Floats:
    side = max(1, round(face.eye_distance / 8))
    patches = [cv2.getRectSubPix(rgb, (side, side), face.mesh[p, :2].tolist()) for p in points]
    colours = np.array([patch.mean((0, 1)) / 255 for patch in patches], np.float32)
    return cv2.cvtColor(colours[None], cv2.COLOR_RGB2Lab)[0, :, 0]
