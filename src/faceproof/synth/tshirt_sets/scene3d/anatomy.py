"""A random face's depth at named landmarks, which owes nothing to the mesh model's own depth.

The default detector compares measured depth with the mesh's. A head that was built from the mesh
would pass that test by construction.
"""

import numpy as np

from faceproof.types import Floats

# For each part of a face: its mesh points, and how far they lie behind the nose tip in millimetres.
# These are round figures for an adult, not measurements of a population.
DEPTH_MM: dict[str, dict[tuple[int, ...], float]] = {
    "nose": {(4,): 0, (1,): 1, (45, 275): 3, (195,): 8, (48, 278): 16},
    "bridge": {(197,): 14, (168,): 21},
    "forehead": {(9,): 18, (151,): 20, (10,): 26, (55, 285): 22, (105, 334): 27, (67, 297): 36},
    "eyes": {(133, 362): 39, (33, 263): 47, (159, 386): 35, (145, 374): 37},
    "cheeks": {(129, 358): 26, (100, 329): 32, (118, 347): 38, (50, 280): 36, (205, 425): 31},
    "mouth": {(2,): 16, (0,): 12, (13,): 17, (17,): 15, (61, 291): 29},
    "chin": {(200,): 22, (199,): 20, (152,): 32, (149, 378): 50},
    "sides": {
        (70, 300): 46, (123, 352): 55, (214, 434): 46, (54, 284): 56,
        (21, 251): 72, (234, 454): 95, (58, 288): 86, (136, 365): 68,
    },
}  # fmt: skip
# People differ in the depth of the whole face, of each part, and of each point.
DEPTH_SCALE = (0.8, 1.12)
PART_DEVIATION_MM, POINT_DEVIATION_MM = 2.5, 0.8


def random_landmark_depths(rng: np.random.Generator) -> tuple[list[int], Floats]:
    """Mesh points, and their depths behind the ears on a head that looks straight ahead."""
    points: list[int] = []
    depths: list[float] = []
    for part in DEPTH_MM.values():
        offset = rng.normal(0, PART_DEVIATION_MM)
        for pair, depth in part.items():
            points += pair
            depths += [depth + offset] * len(pair)
    behind_ears = (np.array(depths) - max(depths)) * rng.uniform(*DEPTH_SCALE)
    return points, behind_ears + rng.normal(0, POINT_DEVIATION_MM, len(points))
