"""The T-shirt paper's inputs for training samples. Workers import this, so it needs no torch."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from faceproof.datasets.manifest import Sample
from faceproof.detectors.papers.depth_variance import depth_variance
from faceproof.detectors.papers.tfpa_inputs import (
    GREY_LEVELS,
    FaceCrop,
    Framing,
    depth_unit,
    load_backbone,
)
from faceproof.errors import InputError
from faceproof.pipeline.examining import scene_of_sample
from faceproof.training.cache import Arrays
from faceproof.types import Capture, Face


@dataclass(frozen=True)
class PrepareFeatures:
    """One cache serves `vit`, `anomaly` and `dv-ad-fusion`.

    `deviation` is NaN unless the depth has a unit.
    """

    backbone: Path
    pin: str
    framing: Framing = "eyes"

    def __call__(self, sample: Sample) -> Arrays:
        capture, face = labelled_face(sample)
        unit = depth_unit(capture, face)
        deviation = depth_variance(capture, face) if face and unit else None
        return {
            "features": load_backbone(self.backbone, self.pin, self.framing).features(
                capture, face
            ),
            "deviation": np.array(math.nan if deviation is None else deviation, np.float32),
            "grey": np.array(unit == GREY_LEVELS),
        }


@dataclass(frozen=True)
class PrepareStreams:
    crop: FaceCrop

    def __call__(self, sample: Sample) -> Arrays:
        capture, face = labelled_face(sample)
        return {"pixels": self.crop.colour(capture, face), "depth": self.crop.depth(capture, face)}


def labelled_face(sample: Sample) -> tuple[Capture, Face | None]:
    """The face that the label is about: an attack's `print_box`, or else the largest.

    A row whose `framing` is `eyes` is a ready crop, and gives None: a face finder misses some.
    """
    scene = scene_of_sample(sample)
    if sample.get("framing") == "eyes":
        return scene.capture, None
    faces = list(scene.faces)
    if sample.is_attack and (text := sample.get("print_box")):
        edges = [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text)]
        if len(edges) != 4:
            raise InputError(f"print_box must be left top right bottom, got {text!r}")
        centres = [np.reshape(scene.input_box(face), (2, 2)).mean(0) for face in faces]
        inside = [(edges[:2] <= centre).all() and (centre <= edges[2:]).all() for centre in centres]
        faces = [face for face, printed in zip(faces, inside, strict=True) if printed]
    if not faces:
        raise InputError("no face found in print_box" if scene.faces else "no face found")
    return scene.capture, faces[0]
