"""Depth variance (DV), the baseline that needs no training.

Ibsen et al., "Attacking Face Recognition with T-shirts", section V-A.
"""

from types import MappingProxyType

import numpy as np

from faceproof.detectors.base import Detector
from faceproof.faces.scene import Scene
from faceproof.media.frames import covers_picture
from faceproof.types import Capture, Face, Family, Finding, Mode

# The paper gives no threshold. This is two thirds of a frontal mesh's deviation.
FLAT_BELOW_MM = 12.0
NO_DEPTH = "there is no registered depth over the face; retake with depth aligned to the picture"


def depth_variance(capture: Capture, face: Face) -> float | None:
    """The standard deviation of depth at the 468 landmarks; low means flat.

    It is in the depth's own units, millimetres or grey levels. Holes are left out, and the result
    is None where they are most of the landmarks.
    """
    depth = capture.depth
    if depth is None or not covers_picture(depth, capture.size):
        return None
    size = depth.values.shape[::-1]
    points = np.floor(face.mesh[:, :2] * size / capture.size).astype(int)
    x, y = points[((points >= 0) & (points < size)).all(axis=1)].T
    values = depth.values[y, x]
    values = values[np.isfinite(values)]
    return float(values.std()) if 2 * len(values) >= len(points) else None


class DepthVariance(Detector):
    """The score is minus the standard deviation, so that a high score means attack."""

    name = "depth-variance"
    family = Family.PRESENTATION
    model = "depth-variance-1"
    thresholds = MappingProxyType({Mode.DEPTH: -FLAT_BELOW_MM})

    def mode_for(self, scene: Scene) -> Mode:
        return Mode.DEPTH

    def examine(self, scene: Scene, face: Face) -> Finding:
        deviation = depth_variance(scene.capture, face)
        if deviation is None:
            return self.unscored(Mode.DEPTH, NO_DEPTH)
        return self.scored(
            Mode.DEPTH,
            -deviation,
            suspicion="depth varies less across the face than a real face's does",
            measures={"depth_deviation": deviation},
        )
