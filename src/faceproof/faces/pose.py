"""Which way a head points, from its mesh."""

import math
from typing import NamedTuple

from faceproof.types import Face

CHEEK_EDGES, FOREHEAD_AND_CHIN = (234, 454), (10, 152)
# The mesh of a level head has its chin this far behind its forehead.
LEVEL_PITCH_DEGREES = 8.0


class HeadPose(NamedTuple):
    """In degrees: yaw toward the picture's right, pitch upward, and roll clockwise.

    `tilt` is the angle between the face's plane and the picture's, whichever way it leans.
    """

    yaw: float
    pitch: float
    roll: float
    tilt: float


def head_pose(face: Face) -> HeadPose:
    """The pose of `face`, as the camera sees it.

    Example: `abs(head_pose(face).yaw) < 15` for a head that faces the camera.
    """
    across, down = (
        (face.mesh[end] - face.mesh[start]).tolist()
        for start, end in (CHEEK_EDGES, FOREHEAD_AND_CHIN)
    )
    (ax, ay, az), (dx, dy, dz) = across, down
    normal = [ay * dz - az * dy, az * dx - ax * dz, ax * dy - ay * dx]
    return HeadPose(
        yaw=_elevation(across),
        pitch=LEVEL_PITCH_DEGREES - _elevation(down),
        roll=math.degrees(face.roll),
        tilt=90 - abs(_elevation(normal)),
    )


def _elevation(vector: list[float]) -> float:
    x, y, z = vector
    return math.degrees(math.atan2(z, math.hypot(x, y)))
