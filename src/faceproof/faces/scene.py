"""A capture, turned upright, with every face in it."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import cv2
import numpy as np

from faceproof.faces.crop import Region
from faceproof.faces.detect import (
    SAME_FACE_DISTANCE,
    Candidate,
    detect_all,
    detect_closer,
    same_face,
    smallest_face,
)
from faceproof.faces.mesh import (
    BEYOND_DOUBT,
    LIKELY,
    QUARTER_TURN,
    SURE,
    TURN_ADVANTAGE,
    Fit,
    fit_mesh,
)
from faceproof.models.runtime import mediapipe_model
from faceproof.models.threads import side_by_side
from faceproof.types import Capture, Face, Floats, Intrinsics, Pixels

OVERLAP_DISTANCE = 0.65
# No face, or several with one under this many times the smallest width, call for a closer look.
NEARLY_SMALLEST = 1.5
PERSON_MASK_SIZE = 256


@dataclass(frozen=True, eq=False)
class Scene:
    """`faces` are largest first. The input was turned anticlockwise by `quarter_turns`.

    Each pixel of `capture` stands for `shrink` by `shrink` of the input's.
    """

    capture: Capture
    faces: tuple[Face, ...]
    quarter_turns: int = 0
    reference: "Scene | None" = None
    shrink: int = 1
    live: bool = False  # declared a live capture, even if it came without depth

    @cached_property
    def person_mask(self) -> Floats:
        """The chance that each place shows a person, stretched over the whole picture."""
        return person_mask(self.capture.rgb)

    def input_box(self, face: Face) -> tuple[int, int, int, int]:
        """`face`'s box, clipped to the picture, in pixels of the input before it was turned."""
        width, height = self.capture.size
        left, top, right, bottom = np.clip(face.box, 0, (width, height, width, height))
        for _ in range(self.quarter_turns):
            left, top, right, bottom = height - bottom, left, height - top, right
            width, height = height, width
        left, top, right, bottom = (round(self.shrink * v) for v in (left, top, right, bottom))
        return left, top, right, bottom


def person_mask(rgb: Pixels) -> Floats:
    pixels = cv2.resize(rgb, (PERSON_MASK_SIZE, PERSON_MASK_SIZE), interpolation=cv2.INTER_AREA)
    return mediapipe_model("selfie_segmentation")(pixels[None] / np.float32(255))[0][0, ..., 0]


def find_scene(capture: Capture) -> Scene:
    """Find the faces, turning a picture that lies sideways or upside down without a tag."""
    fits = _fit_all(capture.rgb)
    if turns := _turns_to_upright(capture.rgb, fits):
        turned = turn_capture(capture, turns)
        if turned_faces := find_faces(turned.rgb):
            return Scene(turned, turned_faces, turns)
    return Scene(capture, _largest_first(fits))


def find_faces(rgb: Pixels) -> tuple[Face, ...]:
    """Every face of an upright picture, largest first."""
    return _largest_first(_fit_all(rgb))


def _fit_all(rgb: Pixels, angle: float = 0.0) -> list[Fit]:
    fits = _with_new_faces(rgb, [], detect_all(rgb, angle))
    small = any(fit.face.width < NEARLY_SMALLEST * smallest_face(rgb) for fit in fits)
    if (small and len(fits) > 1) or not (fits or angle):
        fits = _with_new_faces(rgb, fits, detect_closer(rgb, angle))
    return fits


def _with_new_faces(rgb: Pixels, known: list[Fit], candidates: list[Candidate]) -> list[Fit]:
    fits = list(known)
    taken = [Region.around(fit.face, 1) for fit in known]
    new = [c for c in candidates if not any(same_face(c.region, region) for region in taken)]
    for fit in side_by_side(partial(fit_mesh, rgb, candidate) for candidate in new):
        if fit and not any(_repeats(fit, other) for other in fits):
            fits.append(fit)
    return fits


def _repeats(fit: Fit, kept: Fit) -> bool:
    """Whether `fit` is the face already kept, or a poor mesh that lies across part of it."""
    region, other = Region.around(fit.face, 1), Region.around(kept.face, 1)
    doubtful = fit.presence < min(BEYOND_DOUBT, kept.presence - TURN_ADVANTAGE)
    return same_face(region, other, OVERLAP_DISTANCE if doubtful else SAME_FACE_DISTANCE)


def _largest_first(fits: list[Fit]) -> tuple[Face, ...]:
    return tuple(sorted((fit.face for fit in fits), key=lambda face: -face.width * face.height))


def _turns_to_upright(rgb: Pixels, fits: list[Fit]) -> int:
    upright = max((fit.presence for fit in fits if not fit.quarter_turns), default=0.0)
    if upright >= SURE:
        return 0
    for turn in (1, 3, 2):
        if any(fit.settles_the_turn for fit in fits):
            break
        fits = fits + _fit_all(rgb, turn * QUARTER_TURN)
    best = max(fits, key=lambda fit: fit.presence, default=None)
    if best and best.presence > max(LIKELY, upright + TURN_ADVANTAGE):
        return best.quarter_turns
    return 0


def turn_capture(capture: Capture, turns: int) -> Capture:
    """`capture` after this many anticlockwise quarter turns."""
    if not turns:
        return capture
    depth, camera = capture.depth, capture.intrinsics
    if depth:
        depth = replace(depth, values=np.ascontiguousarray(np.rot90(depth.values, turns)))
    width, height = capture.size
    for _ in range(turns):
        camera = camera and Intrinsics(camera.fy, camera.fx, camera.cy, width - camera.cx)
        width, height = height, width
    return Capture(np.ascontiguousarray(np.rot90(capture.rgb, turns)), depth, camera)
