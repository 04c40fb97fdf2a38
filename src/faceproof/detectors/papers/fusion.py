"""DV + AD: depth variance and anomaly detection, weighted equally.

Ibsen et al., "Attacking Face Recognition with T-shirts", section V-A.
"""

import numpy as np

from faceproof.detectors.papers.depth_variance import NO_DEPTH, depth_variance
from faceproof.detectors.papers.tfpa_inputs import depth_unit
from faceproof.detectors.papers.vit import VitDetector
from faceproof.faces.scene import Scene
from faceproof.models.folder import ModelFolder
from faceproof.types import Face, Finding, Mode


class FusionDetector(VitDetector):
    """The score runs from 0 to 1. Both parts are scaled by the ranges in the card."""

    suspicion = "the face is flat, or unlike the bona fide faces that this model was trained on"

    def __init__(self, folder: ModelFolder) -> None:
        super().__init__(folder)
        self.unit = folder.card.preprocessing["depth_unit"]

    def mode_for(self, scene: Scene) -> Mode:
        return Mode.DEPTH

    def examine(self, scene: Scene, face: Face) -> Finding:
        deviation = depth_variance(scene.capture, face)
        if deviation is None:
            return self.unscored(Mode.DEPTH, NO_DEPTH)
        if (unit := depth_unit(scene.capture, face)) != self.unit:
            given = unit or "levels that were stretched to fit the face"
            return self.unscored(Mode.DEPTH, f"this model needs depth in {self.unit}, not {given}")
        features = self.backbone.features(scene.capture, face)
        fused, anomaly = self.head(features[None], np.array([deviation], np.float32))
        measures = {"depth_deviation": deviation, "anomaly": float(anomaly[0])}
        return self.scored(Mode.DEPTH, fused[0], suspicion=self.suspicion, measures=measures)
