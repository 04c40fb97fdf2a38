"""ViT: a frozen ViT-B/16 with one trained output.

George and Marcel's method, as used by Ibsen et al., "Attacking Face Recognition with T-shirts",
section V-A.
"""

from faceproof.detectors.base import FolderDetector
from faceproof.detectors.papers.tfpa_inputs import BACKBONE_FILE, load_backbone
from faceproof.faces.scene import Scene
from faceproof.models.folder import ModelFolder
from faceproof.types import Face, Finding, Mode


class VitDetector(FolderDetector):
    """The folder's `model.onnx` is the head. The score is the log-odds of an attack."""

    suspicion = "the face looks like the attacks that this model was trained on"

    def __init__(self, folder: ModelFolder) -> None:
        super().__init__(folder)
        pin = folder.card.preprocessing["backbone_sha256"]
        framing = folder.card.preprocessing.get("framing", "box")
        self.backbone = load_backbone(folder.path / BACKBONE_FILE, pin, framing)
        self.head = folder.network()

    def examine(self, scene: Scene, face: Face) -> Finding:
        features = self.backbone.features(scene.capture, face)
        return self.scored(Mode.COLOUR, self.head(features[None])[0][0], suspicion=self.suspicion)
