"""Detectors by name or model folder. Each loads once, when first asked for."""

import os
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

from faceproof.detectors.base import Detector
from faceproof.errors import InputError, ModelError
from faceproof.models.folder import SHIPPED_MODELS, ModelFolder
from faceproof.models.store import store_folder

DetectorName = str | os.PathLike[str]

# Detectors that take no arguments.
BUILT_IN = {
    "presentation": "presentation.default:PresentationDetector",
    "depth-variance": "papers.depth_variance:DepthVariance",
}
# The classes that run model folders, by the card's `runner`.
RUNNERS = {
    "morph-views": "morph.views:MorphViews",
    "smdd": "papers.smdd:SmddDetector",
    "anomaly": "papers.anomaly:AnomalyDetector",
    "dv-ad-fusion": "papers.fusion:FusionDetector",
    "vit": "papers.vit:VitDetector",
    "cmfl": "papers.cmfl:CmflDetector",
}
# The papers' learnt methods. Their names mean a model folder in the package or in the store.
TRAINED = ("inception", "mixfacenet", "pw-mad", "anomaly", "dv-ad-fusion", "vit", "cmfl")
FAST_MORPH = "morph-fast"


@cache
def load_detector(name: DetectorName) -> Detector:
    if name in BUILT_IN:
        return resolve_name(f"{__package__}.{BUILT_IN[str(name)]}")()
    folder = ModelFolder.open(_locate(name))
    if folder.card.runner not in RUNNERS:
        raise ModelError(f"{name} needs the runner {folder.card.runner!r}: upgrade faceproof")
    return resolve_name(f"{__package__}.{RUNNERS[folder.card.runner]}")(folder)


def _locate(name: DetectorName) -> Path:
    if name == "morph":
        return SHIPPED_MODELS / "morph"
    if name in (FAST_MORPH, *TRAINED):
        stored = store_folder() / str(name)
        for folder in (Path(name), stored, SHIPPED_MODELS / str(name)):
            if folder.is_dir():
                return folder
        raise ModelError(f"{name} is not trained yet: run `faceproof train {name} -o {stored}`")
    if not Path(name).is_dir():
        known = ", ".join(["morph", FAST_MORPH, *BUILT_IN, *TRAINED])
        raise InputError(f"{name} is neither a model folder nor one of: {known}")
    return Path(name)
