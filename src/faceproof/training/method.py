"""What the trainer needs from a method, and the methods by name."""

from abc import ABC, abstractmethod
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar

from torch import Tensor, nn

from faceproof.errors import InputError
from faceproof.models.folder import TrainingData
from faceproof.training.cache import CachedSet, Preparer
from faceproof.training.recipe import Recipe
from faceproof.training.stream import Drawer
from faceproof.types import Family, Mode

Batch = dict[str, Tensor]

METHODS = {
    "morph-views": "morph_views:MorphViewsMethod",
    "selfie": "selfie:SelfieMethod",
    "inception": "smdd:InceptionMethod",
    "mixfacenet": "smdd:MixFaceNetMethod",
    "pw-mad": "smdd:PwMadMethod",
    "anomaly": "anomaly:AnomalyMethod",
    "dv-ad-fusion": "anomaly:FusionMethod",
    "vit": "vit:VitMethod",
    "cmfl": "cmfl:CmflMethod",
}


class Method(ABC):
    """A network takes the prepared arrays that `inputs` names, just as its detector feeds them.

    It returns a tuple of tensors that starts with one batch of scores for each of `modes`.
    """

    family: ClassVar[Family]
    runner: ClassVar[str]
    inputs: tuple[str, ...]
    modes: tuple[Mode, ...] = (Mode.COLOUR,)
    # False where bona fide samples alone are enough to learn from.
    needs_attacks: ClassVar[bool] = False
    # Whether the model folder also gets the torch weights, so that training can go on from it.
    keeps_weights: ClassVar[bool] = False

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    @property
    @abstractmethod
    def preparer(self) -> Preparer:
        """Turns a sample into arrays. It runs in workers, so its module should not import torch."""

    @property
    @abstractmethod
    def preprocessing(self) -> dict[str, Any]:
        """What the card tells the detector about making the inputs."""

    @property
    def starting_points(self) -> list[TrainingData]:
        """Other people's weights that the network starts from, for the card to credit."""
        return []

    def stream(self, folder: Path, settings: dict[str, Any]) -> tuple[Drawer, Path]:
        """From the recipe's `synth` settings: a drawer of samples, and a validation manifest."""
        raise InputError(f"{self.recipe.method} cannot draw its samples afresh: leave out `fresh`")

    @abstractmethod
    def fit(self, train: Any, validation: CachedSet, work: Path) -> nn.Module:
        """The trained network. `train` is a CachedSet, or a StreamedSet made from `stream`."""

    def finish_export(self, onnx_file: Path, validation: CachedSet) -> None:
        """A chance to rewrite the exported file, to quantise it say, before it is measured."""
        return


def method_for(recipe: Recipe) -> Method:
    if recipe.method not in METHODS:
        raise InputError(f"no method {recipe.method!r}; there are: {', '.join(METHODS)}")
    return resolve_name(f"{__package__}.methods.{METHODS[recipe.method]}")(recipe)
