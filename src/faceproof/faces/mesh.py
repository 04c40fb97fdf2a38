"""The 468-point face mesh, which also confirms that a candidate is a face."""

import math
from dataclasses import dataclass, replace

import numpy as np

from faceproof.faces.crop import Region, crop
from faceproof.faces.detect import UNMISTAKABLE, Candidate, confidence_in
from faceproof.models.runtime import mediapipe_model
from faceproof.types import Face, Pixels

MESH_INPUT = 192
MESH_MARGIN = 1.5
QUARTER_TURN = math.pi / 2
# The mesh model's presence logit is about 25 for a face the right way up, about 3 for the same
# face upside down, and negative for other things. The detector's confidence tells far less.
HOPELESS, PLAUSIBLE, LIKELY_IF_MASKED, LIKELY, SURE = -4.0, 0.0, 6.0, 11.0, 16.0
# A face is taken to lie at another angle only if its presence there is higher by this much.
TURN_ADVANTAGE = 5.0
# A candidate under this confidence needs this presence, not only a plausible one.
CONFIDENT, BEYOND_DOUBT = 0.4, 20.0
# A mask lowers a real face's presence to that of a phantom in a shirt's folds. The detector tells
# them apart when it looks again, framed by the mesh; it must be surer where the mesh is less so.
CONFIRMED, CONFIRMED_IF_IMPLAUSIBLE = 0.5, 0.65

FACE_OUTLINE = [
    10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377,
    152, 148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109,
]  # fmt: skip


@dataclass(frozen=True)
class Fit:
    face: Face
    presence: float

    @property
    def quarter_turns(self) -> int:
        """How many anticlockwise quarter turns of the picture put this face upright."""
        return round(self.face.roll / QUARTER_TURN) % 4

    @property
    def settles_the_turn(self) -> bool:
        """Whether this shows which way up the picture is. A mask leaves the detector sure."""
        masked = self.face.confidence > UNMISTAKABLE and not self.quarter_turns
        return self.presence > (LIKELY_IF_MASKED if masked else LIKELY)


def fit_mesh(rgb: Pixels, candidate: Candidate) -> Fit | None:
    """The mesh of `candidate`, whichever way up it lies, or None if there is no face."""
    view = replace(candidate.region, side=MESH_MARGIN * candidate.region.side)
    confident = candidate.confidence >= CONFIDENT
    fit = _run(rgb, view, candidate.confidence)
    if fit.presence < HOPELESS and not confident:
        return None
    fit = _refine(rgb, fit)
    if HOPELESS < fit.presence < SURE:
        view = Region.around(fit.face, MESH_MARGIN, level=True)
        views = [replace(view, angle=view.angle + turn * QUARTER_TURN) for turn in (1, 2, 3)]
        tries = [_run(rgb, turned, candidate.confidence) for turned in views]
        other = _refine(rgb, max(tries, key=lambda fit: fit.presence))
        if other.presence > max(LIKELY, fit.presence + TURN_ADVANTAGE) and (
            other.presence > SURE or _second_look(rgb, other) > _second_look(rgb, fit)
        ):
            fit = other
    return fit if _is_face(rgb, fit) else None


def _is_face(rgb: Pixels, fit: Fit) -> bool:
    if fit.face.confidence < CONFIDENT:
        return fit.presence > BEYOND_DOUBT
    if fit.presence > LIKELY:
        return True
    if fit.presence > PLAUSIBLE:
        return fit.face.confidence > UNMISTAKABLE or _second_look(rgb, fit) > CONFIRMED
    # Folded hands can pass a second look, but seldom the first as well.
    worth_a_look = fit.presence > HOPELESS and fit.face.confidence > CONFIRMED
    return worth_a_look and _second_look(rgb, fit) > CONFIRMED_IF_IMPLAUSIBLE


def _second_look(rgb: Pixels, fit: Fit) -> float:
    return confidence_in(rgb, Region.around(fit.face, 1, level=True))


def _refine(rgb: Pixels, rough: Fit) -> Fit:
    # A second pass, framed by the first, no longer depends on the detector's loose box.
    return _run(rgb, Region.around(rough.face, MESH_MARGIN, level=True), rough.face.confidence)


def _run(rgb: Pixels, view: Region, confidence: float) -> Fit:
    pixels = crop(rgb, view, MESH_INPUT)
    points, presence_logit = mediapipe_model("face_landmark")(pixels[None] / np.float32(255))
    points = points.reshape(-1, 3) / MESH_INPUT
    mesh = np.column_stack([view.to_picture(points[:, :2]), points[:, 2] * view.side])
    return Fit(Face(mesh.astype(np.float32), confidence), presence_logit.item())
