"""RetinaFace (Deng et al. 2020), from an ONNX export of the usual PyTorch implementation."""

import math
from pathlib import Path

import cv2
import numpy as np

from faceproof.errors import InputError
from faceproof.faces.user_network import open_network
from faceproof.types import Floats, Pixels

INPUT_SIZE = 640
MEAN_BGR = np.array([104, 117, 123], np.float32)
# The sides of the square priors in each cell, by the cells' stride.
PRIOR_SIDES = {8: (16, 32), 16: (64, 128), 32: (256, 512)}
CENTRE_VARIANCE, SIZE_VARIANCE = 0.1, 0.2
MIN_CONFIDENCE = 0.5
MAX_OVERLAP = 0.4


class RetinaFace:
    """The network gives box offsets, two class probabilities and landmarks for each prior."""

    def __init__(self, path: Path) -> None:
        self._network, shape = open_network(path, "a RetinaFace network", output_ranks=[3, 3, 3])
        self._height, self._width = (s if isinstance(s, int) else INPUT_SIZE for s in shape[2:])
        self._priors = np.array(
            [
                ((column + 0.5) * stride, (row + 0.5) * stride, side)
                for stride, sides in PRIOR_SIDES.items()
                for row in range(math.ceil(self._height / stride))
                for column in range(math.ceil(self._width / stride))
                for side in sides
            ]
        )
        outputs = self._run(np.zeros((self._height, self._width, 3), np.uint8))
        expected = [(len(self._priors), width) for width in (4, 2, 10)]
        if (shapes := [output.shape for output in outputs]) != expected:
            raise InputError(f"{path} is not a RetinaFace network: gives {shapes}, not {expected}")

    def detect(self, rgb: Pixels) -> tuple[Floats, Floats]:
        """Boxes (Nx4: left, top, right, bottom) and confidences (N)."""
        scale = min(self._height / rgb.shape[0], self._width / rgb.shape[1])
        height, width = (max(1, int(side * scale)) for side in rgb.shape[:2])
        canvas = np.zeros((self._height, self._width, 3), np.uint8)
        canvas[:height, :width] = cv2.resize(rgb, (width, height))
        offsets, classes, _ = self._run(canvas)
        likely = classes[:, 1] > MIN_CONFIDENCE
        priors, offsets, confidences = self._priors[likely], offsets[likely], classes[likely, 1]
        sizes = priors[:, 2:] * np.exp(SIZE_VARIANCE * offsets[:, 2:])
        corners = priors[:, :2] + CENTRE_VARIANCE * offsets[:, :2] * priors[:, 2:] - sizes / 2
        rectangles = np.hstack([corners, sizes]).tolist()
        kept = list(cv2.dnn.NMSBoxes(rectangles, confidences.tolist(), 0, MAX_OVERLAP))
        return np.hstack([corners, corners + sizes])[kept] / scale, confidences[kept]

    def _run(self, rgb: Pixels) -> list[Floats]:
        planes = (rgb[..., ::-1] - MEAN_BGR).transpose(2, 0, 1)[None]
        return [output[0] for output in self._network(planes)]
