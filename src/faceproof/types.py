"""The frozen types that carry everything from a file to a verdict."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Floats = NDArray[np.floating[Any]]
Box = tuple[float, float, float, float]

RESULT_SCHEMA = 1
MESH_POINTS = 468
STATUS_OK = "ok"
# Mesh corners of the eye on the picture's left, then of the one on its right.
EYE_CORNERS = ([33, 133], [362, 263])


class Kind(StrEnum):
    DOCUMENT = "document"
    LIVE = "live"


class Family(StrEnum):
    MORPH = "morph"
    PRESENTATION = "presentation"


class Mode(StrEnum):
    """What a score was computed from. A threshold belongs to one model and one mode."""

    COLOUR = "colour"
    DEPTH = "depth"
    REFERENCE = "reference"


class Verdict(StrEnum):
    CLEAR = "clear"
    ATTACK = "attack"
    ERROR = "error"
    INCONCLUSIVE = "inconclusive"
    NOT_APPLICABLE = "not_applicable"


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera, in pixels of the colour picture."""

    fx: float
    fy: float
    cx: float
    cy: float


@dataclass(frozen=True, eq=False)
class Depth:
    """Depth that covers the colour picture's field of view, at any resolution.

    Larger is farther and NaN is a hole. `values` are millimetres if `metric`, else grey levels.
    """

    values: Floats
    metric: bool = True

    def __post_init__(self) -> None:
        if self.values.ndim != 2 or self.values.dtype.kind != "f":
            raise ValueError(
                f"depth must be HxW floats, got {self.values.shape} {self.values.dtype}"
            )


@dataclass(frozen=True, eq=False)
class Capture:
    """An upright RGB picture, with registered depth if there is any."""

    rgb: Pixels
    depth: Depth | None = None
    intrinsics: Intrinsics | None = None

    def __post_init__(self) -> None:
        if self.rgb.ndim != 3 or self.rgb.shape[2] != 3 or self.rgb.dtype != np.uint8:
            raise ValueError(f"rgb must be HxWx3 uint8, got {self.rgb.shape} {self.rgb.dtype}")

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.rgb.shape[1], self.rgb.shape[0]


@dataclass(frozen=True, eq=False)
class Face:
    """A face's mesh: x and y in pixels, and z on the same scale, growing away from the camera."""

    mesh: Floats
    confidence: float = 1.0

    def __post_init__(self) -> None:
        if self.mesh.shape != (MESH_POINTS, 3):
            raise ValueError(f"mesh must be {MESH_POINTS}x3, got {self.mesh.shape}")

    @cached_property
    def box(self) -> Box:
        """Left, top, right and bottom of the mesh. It may reach outside the picture."""
        x, y, _ = self.mesh.T
        return float(x.min()), float(y.min()), float(x.max()), float(y.max())

    @property
    def width(self) -> float:
        return self.box[2] - self.box[0]

    @property
    def height(self) -> float:
        return self.box[3] - self.box[1]

    @property
    def centre(self) -> tuple[float, float]:
        return (self.box[0] + self.box[2]) / 2, (self.box[1] + self.box[3]) / 2

    @cached_property
    def eyes(self) -> Floats:
        """The two eye centres, the one on an upright picture's left first."""
        return np.stack([self.mesh[corners, :2].mean(0) for corners in EYE_CORNERS])

    @property
    def eye_distance(self) -> float:
        return float(np.linalg.norm(self.eyes[1] - self.eyes[0]))

    @property
    def roll(self) -> float:
        """Clockwise tilt of the eye line, in radians."""
        across, down = self.eyes[1] - self.eyes[0]
        return math.atan2(down, across)


@dataclass(frozen=True)
class QualityMeasure:
    """One quality measure of a face. `code` and `retake` apply if it did not pass."""

    name: str
    value: float
    passed: bool
    code: str
    retake: str


@dataclass(frozen=True, eq=False)
class Overlay:
    """Values from 0 to 1 that cover `box` of the picture, such as a heat map."""

    values: Floats
    box: Box


@dataclass(frozen=True, eq=False)
class Finding:
    """One detector's result for one face. A high score means attack.

    `status` is `ok`, or the cause where there is no score. `limitation` says why a score that is
    under the threshold cannot clear the face, and what to retake. With `can_flag` false, a score
    over the threshold cannot flag it either. `suspicion` says in plain words what a high score
    means here. `measures` holds JSON values.
    """

    detector: str
    family: Family
    model: str
    mode: Mode
    score: float | None
    status: str = STATUS_OK
    limitation: str | None = None
    can_flag: bool = True
    suspicion: str = ""
    measures: Mapping[str, Any] = field(default_factory=dict)
    overlay: Overlay | None = None

    def __post_init__(self) -> None:
        if (self.score is None) == (self.status == STATUS_OK):
            raise ValueError(f"score {self.score} does not go with status {self.status!r}")
        if self.score is not None and not math.isfinite(self.score):
            raise ValueError(f"a score must be finite, got {self.score}")

    def to_dict(self) -> dict[str, Any]:
        names = ("detector", "family", "model", "mode", "score", "status", "limitation")
        return {name: getattr(self, name) for name in names} | {"measures": dict(self.measures)}


@dataclass(frozen=True)
class Check:
    """One family's verdict, with the score and threshold that decided it."""

    verdict: Verdict
    reason: str
    score: float | None = None
    threshold: float | None = None


@dataclass(frozen=True, eq=False)
class AssessedFace:
    """`box` is in pixels of the input as a viewer shows it; `face` is in the upright capture's."""

    face: Face
    box: tuple[int, int, int, int]
    findings: tuple[Finding, ...]
    verdict: Verdict


@dataclass(frozen=True, eq=False)
class Assessment:
    """The verdict for one input. `faces` has the main face first."""

    kind: Kind
    verdict: Verdict
    reason: str
    checks: Mapping[Family, Check]
    faces: tuple[AssessedFace, ...] = ()
    path: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """What `check --json` prints."""
        return {
            "schema": RESULT_SCHEMA,
            "path": self.path,
            "kind": self.kind,
            "verdict": self.verdict,
            "reason": self.reason,
            "checks": {str(family): asdict(check) for family, check in self.checks.items()},
            "faces": [
                {
                    "box": list(assessed.box),
                    "confidence": assessed.face.confidence,
                    "eye_distance": assessed.face.eye_distance,
                    "verdict": assessed.verdict,
                    "findings": [finding.to_dict() for finding in assessed.findings],
                }
                for assessed in self.faces
            ],
        }
