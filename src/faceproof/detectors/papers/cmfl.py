"""CMFL: a colour stream, a depth stream and three heads.

George and Marcel, "Cross Modal Focal Loss for RGBD Face Anti-Spoofing", CVPR 2021.
"""

import numpy as np

from faceproof.detectors.base import FolderDetector
from faceproof.detectors.papers.tfpa_inputs import FaceCrop
from faceproof.errors import InputError
from faceproof.faces.scene import Scene
from faceproof.models.folder import ModelFolder
from faceproof.types import Face, Finding, Mode


class CmflDetector(FolderDetector):
    """The log-odds of an attack: the joint head's where there is depth, else the colour head's."""

    def __init__(self, folder: ModelFolder) -> None:
        super().__init__(folder)
        self.crop = FaceCrop(**folder.card.preprocessing)
        self.network = folder.network()

    def mode_for(self, scene: Scene) -> Mode:
        return Mode.DEPTH if scene.capture.depth else Mode.COLOUR

    def examine(self, scene: Scene, face: Face) -> Finding:
        mode, pixels = self.mode_for(scene), self.crop.colour(scene.capture, face)
        depth = np.zeros(pixels.shape[:2], np.uint8)
        if mode is Mode.DEPTH:
            try:
                depth = self.crop.depth(scene.capture, face)
            except InputError as error:
                return self.unscored(mode, str(error))
        joint, colour, _ = (float(head[0]) for head in self.network(pixels[None], depth[None]))
        return self.scored(
            mode,
            joint if mode is Mode.DEPTH else colour,
            suspicion="the face looks like the attacks that this model was trained on",
            measures={"colour_score": colour},
        )
