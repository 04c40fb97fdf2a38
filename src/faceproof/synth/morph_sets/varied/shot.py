"""A picture with its landmarks, and the parts of a face as mesh points."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceproof.types import Face, Floats, Pixels

CHEEKS = [50, 280, 101, 330, 205, 425, 151, 195]
EYES = ([226, 29, 27, 56, 243, 22, 24], [446, 259, 257, 286, 463, 252, 254])
# Each brow's upper edge from the nose outward, then its lower edge the same way.
BROWS = (
    [107, 66, 105, 63, 70, 55, 65, 52, 53, 46],
    [336, 296, 334, 293, 300, 285, 295, 282, 283, 276],
)
NOSTRILS = [129, 4, 358, 327, 2, 98]
LIPS = [61, 40, 37, 267, 270, 291, 321, 314, 84, 91]
BEARD = [132, 58, 172, 150, 152, 379, 397, 288, 361, 2]


@dataclass(frozen=True)
class Shot:
    """`rgb` is HxWx3, and `points` is its mesh's 468x2 x and y."""

    rgb: Pixels
    points: Floats

    @property
    def skin_colour(self) -> Floats:
        x, y = np.clip(self.points[CHEEKS], 0, len(self.rgb) - 1).astype(int).T
        return np.median(self.rgb[y, x], axis=0) + 1

    @property
    def face(self) -> Face:
        return Face(np.pad(self.points, ((0, 0), (0, 1))))

    def showing(self, rgb: Pixels) -> "Shot":
        """The same face in the same place, in other pixels."""
        return Shot(rgb, self.points)

    def resized(self, size: int, interpolation: int) -> "Shot":
        """A square shot at `size` pixels."""
        rgb = cv2.resize(self.rgb, (size, size), interpolation=interpolation)
        return Shot(rgb, self.points * size / len(self.rgb))

    def cropped(self, left: int, top: int, right: int, bottom: int) -> "Shot":
        rgb = np.ascontiguousarray(self.rgb[top:bottom, left:right])
        return Shot(rgb, self.points - (left, top))
