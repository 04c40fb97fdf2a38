"""Detect morphed document photos and faces printed on T-shirts and other surfaces."""

from faceproof._lazy import lazy_names

__version__ = "0.1.0"

__all__, __getattr__ = lazy_names(
    {
        "check": "faceproof.pipeline.check:check",
        "check_many": "faceproof.pipeline.batch:check_many",
        "screen": "faceproof.pipeline.batch:screen",
        "score": "faceproof.pipeline.score:score",
        "eval": "faceproof.evaluation:evaluate",
        "calibrate": "faceproof.evaluation:calibrate",
        "manifest": "faceproof.datasets.layouts:make_manifest",
        "train": "faceproof.training.trainer:train",
        "capture": "faceproof.recording:capture",
        "serve": "faceproof.service:serve",
        "audit": "faceproof.audit",
        "models": "faceproof.models",
        "studies": "faceproof.studies",
        "synth": "faceproof.synth",
        "Assessment": "faceproof.types:Assessment",
        "Capture": "faceproof.types:Capture",
        "Face": "faceproof.types:Face",
        "Finding": "faceproof.types:Finding",
        "Verdict": "faceproof.types:Verdict",
        "FaceproofError": "faceproof.errors:FaceproofError",
    }
)
