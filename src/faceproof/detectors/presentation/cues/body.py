"""From colour: whether a face sits on a chest instead of on a neck.

Beside and above a real head there is background; around a print there is its wearer. Someone who
stands before another person is told apart by having a body of their own.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from faceproof.detectors.presentation.cues.border import face_span, measure_border
from faceproof.detectors.presentation.cues.cue import Cue
from faceproof.detectors.presentation.face_depth import person_in
from faceproof.faces.copies import is_ghost_image
from faceproof.faces.crop import Region, crop
from faceproof.faces.scene import Scene
from faceproof.types import Face, Floats, Overlay, Pixels

ON_CHEST = Cue("body_around", 0.3, 0.06, "the face sits on a chest, not on a neck")
OWN_BODY = Cue("own_body", 1.1, -0.2, ON_CHEST.suspicion)
# Nobody who stands in front has straight edges on every side of their head.
FRAMED = Cue("border", 0.72, 0.03, ON_CHEST.suspicion)
# What the picture does not show could be a chest. This ranks tight crops, and flags none.
OUT_OF_VIEW_WEIGHT = 0.05

# Places are in face widths from the middle of the face; y grows downwards.
SPAN = 4.0
CELLS = 40
STEPS = (np.arange(CELLS) + 0.5) * SPAN / CELLS - SPAN / 2
X, Y = np.meshgrid(STEPS, STEPS)
BESIDE = (abs(X) > 1.0) & (abs(X) < 1.3) & (Y > -1.2) & (Y < 0)
LEFT, RIGHT = BESIDE & (X < 0), BESIDE & (X > 0)
# A body on one side alone is a neighbour, or the back of a turned head, and counts this much.
ONE_SIDED_SHARE = 0.15
ABOVE = (abs(X) < 0.8) & (Y > -1.9) & (Y < -1.4)
# A tall hat or headwrap fills part of ABOVE, so that counts for less.
ABOVE_WEIGHT = 0.6
WEARER = (Y > -1.7) & (Y < 0.5) & (abs(X) < 1.6) & ((abs(X) > 0.8) | (Y < -1.05))
BELOW = (Y > 1.0) & (abs(X) < 1.2)
# Left, top, right and bottom of what the segmenter sees. It loses a torso in a wide view.
WINDOW = np.array([-2.5, -3.0, 2.5, 2.0])
# Shading changes lightness much more than hue.
LAB_WEIGHTS = np.array([0.3, 1, 1], np.float32)
SAME_COLOUR, OTHER_COLOUR = 3.0, 8.0


@dataclass(frozen=True, eq=False)
class BodyPlacement:
    body_around: float
    out_of_view: float  # the share of WINDOW that the picture lacks
    own_body: float | None = None  # looked for only where there is a body around the face
    border: float | None = None
    overlay: Overlay | None = None

    @property
    def score(self) -> float:
        """A face before someone's chest stays more suspect than one that is not."""
        around = ON_CHEST.chance(self.body_around + OUT_OF_VIEW_WEIGHT * self.out_of_view)
        if self.own_body is None or self.border is None:
            return around
        printed = max(OWN_BODY.chance(self.own_body), FRAMED.chance(self.border))
        return around * (0.25 + 0.75 * printed)


def measure_placement(scene: Scene, face: Face) -> BodyPlacement:
    span, size = face_span(face), scene.capture.size
    x, y = face.centre[0] + X * span, face.centre[1] + Y * span
    in_view = (x >= 0) & (x < size[0]) & (y >= 0) & (y < size[1])
    window = np.clip(np.tile(face.centre, 2) + WINDOW * span, 0, size * 2)
    out_of_view = 1 - float(np.prod((window[2:] - window[:2]) / (WINDOW[2:] - WINDOW[:2]) / span))
    # A passport crop has no room for a torso around the face, so it needs no segmenting.
    if _body_around(in_view) < 0.7 or is_ghost_image(scene, face):
        return BodyPlacement(0.0, out_of_view)
    region = Region(*face.centre, SPAN * span)
    person = np.nan_to_num(person_in(scene.capture.rgb, window, region, CELLS))
    around = _body_around(person)
    if around < ON_CHEST.limit / 2:
        return BodyPlacement(around, out_of_view)
    own_body = _own_body(crop(scene.capture.rgb, region, CELLS), person, in_view)
    border = measure_border(scene.capture.rgb, face)
    return BodyPlacement(
        around, out_of_view, own_body, border, Overlay(person * WEARER, region.box)
    )


def _body_around(person: Floats | NDArray[np.bool_]) -> float:
    left, right, above = (float(np.mean(person[part])) for part in (LEFT, RIGHT, ABOVE))
    beside = min((left + right) / 2, ONE_SIDED_SHARE + 1.5 * min(left, right))
    return 1 - (1 - beside) * (1 - ABOVE_WEIGHT * above)


def _own_body(pixels: Pixels, person: Floats, in_view: NDArray[np.bool_]) -> float:
    """From 0 to 3: the head is off the other's midline, and has its own chest and shoulders."""
    off_centre = abs(person[LEFT].mean() - person[RIGHT].mean())
    colours = cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab) * LAB_WEIGHTS
    wearer = colours[WEARER & (person > 0.5)]
    rows = (BELOW & in_view).any(axis=1)
    if rows.sum() < 3 or len(wearer) < 20:
        return float(off_centre)
    apart = np.linalg.norm(colours[BELOW][:, None] - wearer, axis=2)
    nearest = np.partition(apart, len(wearer) // 30, axis=1)[:, len(wearer) // 30]
    other = np.zeros_like(person)
    other[BELOW] = np.interp(nearest, (SAME_COLOUR, OTHER_COLOUR), (0, 1)) * person[BELOW]
    other = other[rows]
    # Under a print the wearer's cloth shows again, so the rows with least of another colour count.
    chest = np.sort(other[:, abs(STEPS) < 1].mean(axis=1))[1]
    shoulders = min(
        other[:6, (side * STEPS > 0.9) & (side * STEPS < 1.2)].mean(axis=1).max()
        for side in (-1, 1)
    )
    return float(off_centre + chest + shoulders)
