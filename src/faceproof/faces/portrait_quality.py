"""How useful a portrait is for face recognition, from pose, occlusion and sharpness."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceproof.faces.crop import Region, crop
from faceproof.faces.pose import head_pose
from faceproof.types import Face, Pixels

CROP_SIZE = 160
# Mesh points that show bare skin on most faces: under the eyes, cheeks, nose, lower forehead.
SKIN_POINTS = [
    229, 230, 231, 118, 119, 120, 449, 450, 451, 347, 348, 349,
    50, 101, 205, 36, 280, 330, 425, 266, 6, 197, 195, 5, 9, 108, 151, 337,
]  # fmt: skip
# A place starts to count as covered at these distances from the face's own median skin, so no
# skin tone is preferred: in the logarithm of brightness, and in shares of red, green and blue.
BRIGHTNESS_TOLERANCE, COLOUR_TOLERANCE = 0.45, 0.06
# Each of these halves its part of the score.
HALVING_TILT_DEGREES = 22
HALVING_COVER = 0.1
HALVING_DETAIL = 0.18


@dataclass(frozen=True)
class PortraitQuality:
    """Each part runs from 0 to 1, and higher is better."""

    pose: float
    visibility: float
    sharpness: float

    @property
    def score(self) -> float:
        return self.pose * self.visibility * self.sharpness


def face_quality(rgb: Pixels, face: Face) -> PortraitQuality:
    region = Region.around(face, 1.0)
    pixels = crop(rgb, region, CROP_SIZE)
    points = (face.mesh[SKIN_POINTS, :2] - region.box[:2]) / region.side * (CROP_SIZE - 1)
    outside = ((face.mesh[:, :2] < 0) | (face.mesh[:, :2] > rgb.shape[1::-1])).any(axis=1)
    cover = _covered_share(pixels, points.round().astype(int)) + float(outside.mean())
    return PortraitQuality(
        pose=0.5 ** ((head_pose(face).tilt / HALVING_TILT_DEGREES) ** 2),
        visibility=0.5 ** (cover / HALVING_COVER),
        sharpness=1 - 0.5 ** ((_detail(pixels) / HALVING_DETAIL) ** 2),
    )


def _covered_share(pixels: Pixels, points: np.ndarray) -> float:
    colours = cv2.blur(pixels, (5, 5))[points[:, 1], points[:, 0]] + 1.0
    brightness = np.log(colours.sum(axis=1))
    shares = colours / colours.sum(axis=1, keepdims=True)
    oddness = np.maximum(
        abs(brightness - np.median(brightness)) / BRIGHTNESS_TOLERANCE,
        np.linalg.norm(shares - np.median(shares, axis=0), axis=1) / COLOUR_TOLERANCE,
    )
    return float(np.clip(oddness - 1, 0, 1).mean())


def _detail(pixels: Pixels) -> float:
    """Fine contrast as a share of all contrast, in the middle of the face."""
    middle = slice(CROP_SIZE // 5, -CROP_SIZE // 5)
    grey = cv2.cvtColor(pixels[middle, middle], cv2.COLOR_RGB2GRAY).astype(np.float32)
    return float(cv2.Laplacian(grey, cv2.CV_32F).std() / (grey.std() + 1))
