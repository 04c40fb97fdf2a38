"""Morph detection against a trusted capture: a morph is only half of the person who shows it."""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from faceproof.detectors.identity import descriptor, match_reference
from faceproof.faces.matching.dlib_resnet import WEIGHTS
from faceproof.faces.scene import Scene
from faceproof.types import Code, Face, Finding, Floats, Match, Mode

REFERENCE_THRESHOLD = 0.5

# dlib's distance between everyday photos of one person, taken years apart, and between two people.
# Photos from one sitting are much closer, and a threshold that suited them would flag travellers.
SAME_PERSON_MEAN, DISTANCE_SPREAD, TWO_PEOPLE_MEAN = 0.44, 0.065, 0.8
# A morph adds half the way to another person, in a direction of its own.
MORPH_MEAN = math.hypot(SAME_PERSON_MEAN, TWO_PEOPLE_MEAN / 2)
# Averaging two faces also moves toward the typical face, which the passing of time does not.
TYPICAL_FACE_FILE = Path(__file__).with_name("typical_face.json")
TYPICAL_FACE = np.array(json.loads(TYPICAL_FACE_FILE.read_text("utf-8")))
AVERAGING_WEIGHT = 0.3
# The share of morphs assumed to leave no trace. It bounds how far a clean photo is believed.
TRACELESS_SHARE = 0.3

# The photo's own score at which its traces speak neither for nor against a morph.
NEUTRAL_SCORE = 0.79

SETTINGS = {
    "matcher": list(WEIGHTS),
    "distances": [SAME_PERSON_MEAN, DISTANCE_SPREAD, TWO_PEOPLE_MEAN],
    "typical_face": TYPICAL_FACE.tolist(),
    "averaging_weight": AVERAGING_WEIGHT,
    "traceless_share": TRACELESS_SHARE,
    "neutral_score": NEUTRAL_SCORE,
}

PARTLY_THE_REFERENCE = "the photo is only partly like the reference, as a morph of two people is"


@dataclass(frozen=True)
class Likeness:
    """`averaging` is how much nearer to the typical face the photo is than the reference."""

    distance: float
    averaging: float

    @classmethod
    def between(cls, photo: Floats, reference: Floats) -> "Likeness":
        length = np.linalg.norm
        averaging = length(reference - TYPICAL_FACE) - length(photo - TYPICAL_FACE)
        return cls(float(length(photo - reference)), float(averaging))

    @property
    def evidence(self) -> float:
        """The log likelihood ratio of a morph to the same person, for two normal distributions."""
        gap = self.distance + AVERAGING_WEIGHT * self.averaging
        slope = (MORPH_MEAN - SAME_PERSON_MEAN) / DISTANCE_SPREAD**2
        return slope * (gap - (MORPH_MEAN + SAME_PERSON_MEAN) / 2)


def with_reference(single: Finding, scene: Scene, face: Face) -> Finding:
    """`single`, the finding for `face` alone, combined with its likeness to `scene.reference`.

    `single` goes along as the supporting finding, so likeness can flag a photo but never excuse it.
    """
    reference = scene.reference
    assert reference is not None
    match = match_reference(scene, face, reference)
    if match.distance is None:
        return replace(_against(single, match), score=None, status=match.reason)
    likeness = Likeness.between(
        descriptor(scene.capture.rgb, face), descriptor(reference.capture.rgb, reference.faces[0])
    )
    return combine(single, likeness, match)


def combine(single: Finding, likeness: Likeness, match: Match) -> Finding:
    """Add the two log likelihood ratios."""
    margin = _logit(single.score or 0) - _logit(NEUTRAL_SCORE)
    traces = np.logaddexp(math.log(TRACELESS_SHARE), math.log(1 - TRACELESS_SHARE) + margin)
    measures = {
        **single.measures,
        "single_score": single.score,
        "reference_distance": likeness.distance,
        "reference_averaging": likeness.averaging,
        "same_person": match.same_person,
    }
    score = math.exp(-np.logaddexp(0, -float(traces) - likeness.evidence))
    suspicion = PARTLY_THE_REFERENCE if likeness.evidence > 0 else single.suspicion
    return replace(_against(single, match), score=score, suspicion=suspicion, measures=measures)


def _against(single: Finding, match: Match) -> Finding:
    """The finding in reference mode. Only a match with the same person lets its score count."""
    fault = None if match.code is Code.OK else match.reason
    suspicion = "; ".join(filter(None, [single.suspicion, fault]))
    return replace(
        single,
        mode=Mode.REFERENCE,
        limitation=fault or single.limitation,
        limitation_code=match.code if fault else single.limitation_code,
        can_flag=single.can_flag and not fault,
        supporting=(replace(single, suspicion=suspicion, overlay=None),),
    )


def _logit(probability: float) -> float:
    bounded = min(max(probability, 1e-9), 1 - 1e-9)
    return math.log(bounded / (1 - bounded))
