"""What every detector provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from faceproof.detectors.records import UNBOUNDED
from faceproof.faces.scene import FINDER_SETTINGS, Scene
from faceproof.jobs import fingerprint
from faceproof.models.folder import ModelFolder
from faceproof.types import Code, Face, Family, Finding, Mode

# A large JPEG is first decoded with at least this long side, which shows every face that is
# looked for. That is kept if the faces are this wide: detectors' crops would shrink them anyway.
REDUCED_LONG_SIDE_PX = 1280
REDUCED_FACE_WIDTH_PX = 256


def with_face_finder(settings: Any) -> str:
    """The hash of a detector with these `settings`. Every score depends on how faces are framed."""
    return fingerprint([settings, FINDER_SETTINGS, REDUCED_LONG_SIDE_PX, REDUCED_FACE_WIDTH_PX])


class Detector(ABC):
    """Scores one face of a scene. Several threads may call one detector at once."""

    name: str
    family: Family
    model: str  # a hash of whatever decides the scores; the registry adds the face finder's
    # Defaults, which only `decision` applies.
    thresholds: Mapping[Mode, float]
    clear_below: Mapping[Mode, float] = MappingProxyType({})
    # The registry fills these in from the detector's record.
    score_range: tuple[float, float] = UNBOUNDED
    floors: Mapping[Mode, float] = MappingProxyType({})
    replaces: tuple[str, ...] = ()
    released_model: str | None = None  # the hash that 0.1.0 gave the same weights

    @abstractmethod
    def examine(self, scene: Scene, face: Face) -> Finding:
        """Score whatever can be scored, however small the face; else give the cause as status."""

    def mode_for(self, scene: Scene) -> Mode:
        """The mode that this detector works in for `scene`."""
        return Mode.COLOUR

    def scored(self, mode: Mode, score: float, **details: Any) -> Finding:
        return Finding(self.name, self.family, self.model, mode, float(score), **details)

    def unscored(self, mode: Mode, cause: str, code: Code = Code.NOT_JUDGED) -> Finding:
        return Finding(self.name, self.family, self.model, mode, None, cause, limitation_code=code)


class FolderDetector(Detector):
    """A detector that runs a model folder and takes its identity from the card."""

    def __init__(self, folder: ModelFolder) -> None:
        self.name = folder.card.name
        self.family = folder.card.family
        self.model = folder.card.model_hash
        self.thresholds = folder.card.thresholds
