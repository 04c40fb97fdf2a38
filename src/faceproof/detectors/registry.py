"""Detectors by name, model folder or the user's own code. Each loads once, until it changes."""

import json
import os
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from faceproof.detectors.base import Detector, with_face_finder
from faceproof.detectors.custom import CUSTOM_FORMS, CustomDetector, is_custom, load_custom
from faceproof.detectors.records import DETECTORS, DetectorRecord
from faceproof.errors import InputError, ModelError
from faceproof.jobs import fingerprint
from faceproof.models.folder import CARD_NAME, SHIPPED_MODELS, ModelCard, ModelFolder
from faceproof.models.store import store_folder

DetectorName = str | os.PathLike[str] | Detector | Callable[..., Any]

LOADED_FOLDERS = 16
# What 0.1.0 hashed with a morph model's card.
RELEASED_LIKENESS = Path(__file__).with_name("likeness_0.1.0.json")
# Its hashes for the detectors without a folder, while their scores keep their scale.
RELEASED_MODELS = {"presentation": "173ed3bfc4b21240", "depth-variance": "depth-variance-1"}


def load_detector(name: DetectorName) -> Detector:
    """The detector that `name` stands for.

    Args:
        name: A name in `DETECTORS`, a model folder, `python:FILE`, `onnx:FILE,...`, a function of
            RGB pixels, or a detector. A `Path` always means a folder.

    Example:
        >>> load_detector("morph").thresholds
    """
    if isinstance(name, Detector):
        return name
    if callable(name):
        return CustomDetector(name)
    if isinstance(name, str) and is_custom(name):
        return load_custom(name)
    if isinstance(name, str) and name in DETECTORS and DETECTORS[name].runner is None:
        return _load_built_in(name)
    folder = model_folder(name).absolute()
    # The card holds each file's hash, so it changes whenever the model does.
    return _load_folder(folder, fingerprint(folder / CARD_NAME))


@cache
def _load_built_in(name: str) -> Detector:
    return _build(DETECTORS[name], RELEASED_MODELS.get(name))


@lru_cache(LOADED_FOLDERS)
def _load_folder(path: Path, card_fingerprint: str) -> Detector:
    folder = ModelFolder.open(path)
    for record in DETECTORS.values():
        if record.runner == folder.card.runner:
            return _build(record, _released_model(folder.card), folder)
    raise ModelError(f"{path} needs the runner {folder.card.runner!r}: upgrade faceproof")


def _build(record: DetectorRecord, released_model: str | None, *folder: ModelFolder) -> Detector:
    detector: Detector = resolve_name(f"{__package__}.{record.implementation}")(*folder)
    detector.model = with_face_finder(detector.model)
    detector.released_model = released_model
    detector.score_range = record.score_range
    detector.floors = record.floors
    detector.replaces = record.replaces
    return detector


def _released_model(card: ModelCard) -> str:
    if card.runner != "morph-views":
        return card.model_hash
    return fingerprint([card.model_hash, json.loads(RELEASED_LIKENESS.read_bytes())])


def model_folder(name: str | os.PathLike[str]) -> Path:
    """Where the model of this name lies."""
    if isinstance(name, str) and name in DETECTORS:
        if DETECTORS[name].shipped:
            return SHIPPED_MODELS / name
        stored = store_folder() / name
        for folder in (Path(name), stored):
            if folder.is_dir():
                return folder
        raise ModelError(f"{name} is not trained yet: run `faceproof train {name} -o {stored}`")
    if not Path(name).is_dir():
        known = ", ".join([*DETECTORS, *CUSTOM_FORMS])
        raise InputError(f"{name} is neither a model folder nor one of: {known}")
    return Path(name)
