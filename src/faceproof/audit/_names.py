"""The functions of `faceproof.audit`, under the names of their commands."""

from faceproof.audit.leakage.leaks import audit_dataset as dataset
from faceproof.audit.systems.face_detection import audit_detection as detection
from faceproof.audit.systems.face_matching import audit_matching as matching
from faceproof.audit.systems.morph_potential import audit_morphs as morphs

__all__ = ["dataset", "detection", "matching", "morphs"]
