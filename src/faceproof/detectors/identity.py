"""Are two faces one person's? For references, `verify`, and the frames of a clip."""

from weakref import WeakKeyDictionary

import numpy as np

from faceproof.errors import ModelError
from faceproof.faces.matching.dlib_resnet import SAME_PERSON_DISTANCE, dlib_resnet
from faceproof.faces.scene import Scene
from faceproof.types import Code, Face, Floats, Match, Pixels, Verdict

MIN_REFERENCE_EYE_DISTANCE_PX = 20
# A second face of this share of the main one's width leaves it open whose reference it is.
RIVAL_FACE_WIDTH = 0.5

# The morph detector and the match both ask. Each entry is forgotten with its face.
_descriptors: WeakKeyDictionary[Face, tuple[Pixels, Floats]] = WeakKeyDictionary()


def descriptor(rgb: Pixels, face: Face) -> Floats:
    """The mean for the face and its mirror image, which depends less on pose and light."""
    known = _descriptors.get(face)
    if known is None or known[0] is not rgb:
        matcher = dlib_resnet()
        chip = matcher.chip(rgb, face)
        known = rgb, matcher.describe(np.stack([chip, chip[:, ::-1]])).mean(axis=0)
        _descriptors[face] = known
    return known[1]


def match_reference(scene: Scene, face: Face, reference: Scene) -> Match:
    """`face` of `scene` against the main face of `reference`."""
    if not reference.faces:
        reason = "no face found in the reference; retake the reference"
        return Match(Verdict.INCONCLUSIVE, Code.UNUSABLE_REFERENCE, reason)
    try:
        own = descriptor(scene.capture.rgb, face)
        trusted = descriptor(reference.capture.rgb, reference.faces[0])
    except (ModelError, OSError) as error:
        reason = f"the reference was not compared: {error}"
        return Match(Verdict.INCONCLUSIVE, Code.NOT_COMPARED, reason)
    return match_at(float(np.linalg.norm(own - trusted)), reference_fault(reference))


def match_at(distance: float, fault: str | None = None) -> Match:
    """The match of two descriptors `distance` apart. `fault` is the reference's, if it has one."""
    numbers = (distance, SAME_PERSON_DISTANCE)
    if fault:
        return Match(Verdict.INCONCLUSIVE, Code.UNUSABLE_REFERENCE, fault, None, *numbers)
    if distance < SAME_PERSON_DISTANCE:
        return Match(Verdict.CLEAR, Code.OK, "the two faces match as one person's", True, *numbers)
    reason = (
        f"the reference shows another person (distance {distance:.2f}; one person's photos are "
        f"within {SAME_PERSON_DISTANCE:.2f}); check whose document this is"
    )
    return Match(Verdict.INCONCLUSIVE, Code.DIFFERENT_PERSON, reason, False, *numbers)


def reference_fault(reference: Scene) -> str | None:
    """Why a comparison with the main face of `reference` cannot be relied on, if it cannot."""
    main, *others = reference.faces
    if any(other.width >= RIVAL_FACE_WIDTH * main.width for other in others):
        return "the reference shows several faces; retake it with one person in view"
    if main.eye_distance < MIN_REFERENCE_EYE_DISTANCE_PX:
        return (
            f"the face in the reference is too small ({main.eye_distance:.0f} pixels between the "
            f"eyes, {MIN_REFERENCE_EYE_DISTANCE_PX} needed); retake it from closer"
        )
    return None
