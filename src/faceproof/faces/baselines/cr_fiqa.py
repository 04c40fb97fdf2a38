"""CR-FIQA (Boutros et al. 2023), the morph paper's quality measure, from the user's weights."""

from functools import cache
from pathlib import Path

import numpy as np

from faceproof.errors import InputError
from faceproof.faces.crop import crop
from faceproof.faces.matching.align import arcface_region
from faceproof.models.conversion import converted, write_onnx
from faceproof.models.runtime import OnnxModel
from faceproof.types import Face, Pixels

INPUT_SIZE = 112


def cr_fiqa_score(rgb: Pixels, face: Face, weights: Path) -> float:
    """Higher is better."""
    pixels = crop(rgb, arcface_region(face), INPUT_SIZE)
    planes = pixels.transpose(2, 0, 1)[None] / np.float32(127.5) - 1
    return cr_fiqa_network(weights)(planes)[0].item()


@cache
def cr_fiqa_network(weights: Path) -> OnnxModel:
    """`weights` is the authors' `backbone.pth`, of size S or L."""

    def convert(path: Path) -> None:
        from faceproof.faces.baselines.cr_fiqa_network import load_network

        example = np.zeros((1, 3, INPUT_SIZE, INPUT_SIZE), np.float32)
        write_onnx(load_network(weights), {"pixels": example}, path)

    if not weights.is_file():
        raise InputError(f"{weights} is not a file of CR-FIQA weights")
    return converted(weights, convert)
