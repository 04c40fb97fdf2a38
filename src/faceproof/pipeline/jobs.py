"""How detectors travel to the workers of a long job."""

from collections.abc import Iterable
from uuid import uuid4

from faceproof.arguments import OneOrMany, as_list
from faceproof.detectors.base import Detector
from faceproof.detectors.registry import DetectorName, load_detector
from faceproof.errors import ModelError


def for_workers(detectors: OneOrMany[DetectorName]) -> tuple[DetectorName, ...]:
    """Each detector once. A function is wrapped here, where its source can be hashed."""
    names = dict.fromkeys(as_list(detectors))
    return tuple(load_detector(name) if callable(name) else name for name in names)


def resume_key(detectors: Iterable[DetectorName]) -> str | None:
    """A function's weights may change in memory without a trace, so its runs never resume."""
    return uuid4().hex if any(isinstance(name, Detector) for name in detectors) else None


def require_same_models(loaded: Iterable[str], expected: Iterable[str]) -> None:
    """A worker on another machine, or one that starts after retraining, may load other weights."""
    if list(loaded) != list(expected):
        raise ModelError("a worker loaded another version of a model than this job began with")
