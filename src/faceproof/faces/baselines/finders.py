"""Face detectors behind one interface, so that an audit can compare them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from faceproof.errors import InputError, require_extra
from faceproof.faces.baselines import mtcnn
from faceproof.faces.baselines.retinaface import RetinaFace
from faceproof.faces.scene import find_faces
from faceproof.models.store import weights_file
from faceproof.types import Box, Floats, Pixels


@dataclass(frozen=True)
class Detection:
    """`confidence` is on the detector's own scale."""

    box: Box
    confidence: float

    @property
    def size(self) -> tuple[float, float]:
        """Width and height."""
        return self.box[2] - self.box[0], self.box[3] - self.box[1]


FaceFinder = Callable[[Pixels], list[Detection]]


@cache
def load_finder(name: str) -> FaceFinder:
    kind, _, source = name.partition(":")
    if name == "default":
        return lambda rgb: [Detection(face.box, face.confidence) for face in find_faces(rgb)]
    if name == "dlib":
        return _dlib_hog()
    if name == "mtcnn":
        mtcnn.load()
        return lambda rgb: _detections(*mtcnn.detect(rgb)[:2])
    if kind == "retinaface":
        path = Path(source).expanduser() if source else weights_file(kind, "retinaface_mv2.onnx")
        network = RetinaFace(path)
        return lambda rgb: _detections(*network.detect(rgb))
    raise InputError(
        f"no face detector {name!r}; give default, dlib, mtcnn, retinaface or retinaface:FILE.onnx"
    )


def _dlib_hog() -> FaceFinder:
    require_extra("dlib", "dlib")
    import dlib

    detector = dlib.get_frontal_face_detector()

    def find(rgb: Pixels) -> list[Detection]:
        # Doubling the picture once, as dlib's examples do, finds faces from 40 pixels, not 80.
        rectangles, scores, _ = detector.run(rgb, 1)
        return [
            Detection((r.left(), r.top(), r.right() + 1, r.bottom() + 1), score)
            for r, score in zip(rectangles, scores, strict=True)
        ]

    return find


def _detections(boxes: Floats, confidences: Floats) -> list[Detection]:
    pairs = zip(boxes.tolist(), confidences.tolist(), strict=True)
    return [Detection(tuple(box), confidence) for box, confidence in pairs]
