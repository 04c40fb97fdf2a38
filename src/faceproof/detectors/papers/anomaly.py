"""Anomaly detection (AD): a linear one-class SVM on a frozen ViT's features.

Ibsen et al., "Attacking Face Recognition with T-shirts", section V-A.
"""

from faceproof.detectors.papers.vit import VitDetector


class AnomalyDetector(VitDetector):
    """The head is the SVM. The score is minus its decision value, so outliers are positive."""

    suspicion = "the face is unlike the bona fide faces that this model was trained on"
