"""Inception-MAD, MixFaceNet-MAD and PW-MAD, on their MTCNN crop.

Damer et al., "Privacy-friendly Synthetic Data for the Development of Face Morphing Attack
Detectors" (SMDD), 2022, section 5.1.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from faceproof.detectors.base import FolderDetector
from faceproof.errors import InputError
from faceproof.faces.baselines import mtcnn
from faceproof.faces.scene import Scene
from faceproof.models.folder import ModelFolder
from faceproof.types import Face, Finding, Mode, Pixels

# The authors look for faces from 64 pixels; MorGAN's whole pictures are no larger than that.
SMALLEST_FACE_PX = 64
THUMBNAIL_FACE_PX = 20


@dataclass(frozen=True)
class PaperCrop:
    """The largest MTCNN box, with `margin` of its size added on each side, stretched square."""

    size: int = 224
    margin: float = 0.05

    def __call__(self, rgb: Pixels, face: Face | None = None) -> Pixels:
        """With `face`, only the boxes around its eyes count."""
        height, width = rgb.shape[:2]
        smallest = np.clip(min(height, width) // 4, THUMBNAIL_FACE_PX, SMALLEST_FACE_PX)
        boxes, _, _ = mtcnn.detect(rgb, int(smallest))
        if face is not None:
            eyes = face.eyes.mean(axis=0)
            boxes = boxes[((boxes[:, :2] <= eyes) & (eyes <= boxes[:, 2:])).all(axis=1)]
        if not len(boxes):
            raise InputError("MTCNN found no face")
        reach = self.margin * (boxes[0, 2:] - boxes[0, :2])
        box = np.clip(boxes[0] + np.hstack([-reach, reach]), 0, (width, height, width, height))
        left, top, right, bottom = box.round().astype(int)
        method = cv2.INTER_AREA if right - left > self.size else cv2.INTER_LINEAR
        return cv2.resize(rgb[top:bottom, left:right], (self.size, self.size), interpolation=method)


class SmddDetector(FolderDetector):
    """The score is the log-odds of the paper's softmax, which ranks alike and never saturates."""

    def __init__(self, folder: ModelFolder) -> None:
        super().__init__(folder)
        self.crop = PaperCrop(**folder.card.preprocessing)
        self.network = folder.network()
        mtcnn.load()

    def examine(self, scene: Scene, face: Face) -> Finding:
        try:
            pixels = self.crop(scene.capture.rgb, face)
        except InputError as error:
            return self.unscored(Mode.COLOUR, str(error))
        suspicion = "the face looks like a blend of two people"
        return self.scored(Mode.COLOUR, self.network(pixels[None])[0][0], suspicion=suspicion)
