"""`faceproof.eval` and `faceproof.calibrate`: from score files to ISO figures and thresholds."""

from faceproof.evaluation.calibration import calibrate
from faceproof.evaluation.evaluating import Evaluation, evaluate

__all__ = ["Evaluation", "calibrate", "evaluate"]
