"""What the T-shirt paper's networks see of a face. Training and scoring share it."""

import threading
from dataclasses import dataclass, replace
from pathlib import Path
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from faceproof.detectors.papers.depth_variance import NO_DEPTH
from faceproof.errors import InputError, ModelError
from faceproof.faces.crop import Region, crop
from faceproof.media.captures import covers_picture
from faceproof.models.runtime import OnnxModel
from faceproof.models.store import sha256
from faceproof.types import Capture, Face, Floats, Pixels

BACKBONE_FILE = "backbone.onnx"
# Grey levels span this many median absolute deviations on each side of the face's median depth.
DEPTH_SPAN = 4


@dataclass(frozen=True)
class FaceCrop:
    """The face alone, with the eyes level: the paper leaves the body out on purpose."""

    size: int = 224
    scale: float = 1.0

    def colour(self, capture: Capture, face: Face) -> Pixels:
        return crop(capture.rgb, Region.around(face, self.scale, level=True), self.size)

    def depth(self, capture: Capture, face: Face) -> Pixels:
        """Near is bright and a hole is black, whatever the distance and the depth's unit."""
        if capture.depth is None or not covers_picture(capture.depth, capture.size):
            raise InputError(NO_DEPTH)
        region = Region.around(face, self.scale, level=True)
        zoom = capture.depth.values.shape[1] / capture.size[0]
        region = replace(region, x=region.x * zoom, y=region.y * zoom, side=region.side * zoom)
        values = crop(capture.depth.values, region, self.size)
        measured = values[np.isfinite(values)]
        if 2 * measured.size < values.size:
            raise InputError(NO_DEPTH)
        middle = np.median(measured)
        spread = max(float(np.median(np.abs(measured - middle))), 1e-3 * abs(middle), 1e-6)
        levels = np.nan_to_num(0.5 - (values - middle) / (2 * DEPTH_SPAN * spread))
        return cv2.convertScaleAbs(levels.clip(0, 1), alpha=255)


class Backbone:
    """A frozen network from NHWC crops to one vector each.

    It is nearly all the cost of three methods, so they share it and its result for each face,
    which is forgotten with the face.
    """

    def __init__(self, path: Path) -> None:
        self._network = OnnxModel(path)
        self._crop = FaceCrop(self._network.session.get_inputs()[0].shape[1])
        self._known: WeakKeyDictionary[Face, tuple[Capture, Floats]] = WeakKeyDictionary()

    def features(self, capture: Capture, face: Face) -> Floats:
        known = self._known.get(face)
        if known is None or known[0] is not capture:
            known = capture, self._network(self._crop.colour(capture, face)[None])[0][0]
            self._known[face] = known
        return known[1]


_backbones: dict[str, Backbone] = {}
_verified: set[tuple[Path, str]] = set()
_loading = threading.Lock()


def load_backbone(path: Path, pin: str) -> Backbone:
    """The backbone in `path`, whose SHA-256 must be `pin`. Copies of one file load once."""
    with _loading:
        if (path, pin) not in _verified:
            if not path.is_file() or sha256(path) != pin:
                raise ModelError(f"{path} is missing or differs from the hash in its card")
            _verified.add((path, pin))
        if pin not in _backbones:
            _backbones[pin] = Backbone(path)
        return _backbones[pin]
