"""The three detectors of the SMDD paper (Damer et al. 2022), section 5.1."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

import timm
import torch
from pydantic import Field, FilePath
from torch import Tensor, nn
from torch.nn import functional

from faceproof.detectors.papers.smdd import PaperCrop
from faceproof.errors import ModelError
from faceproof.training.cache import CachedSet, Preparer
from faceproof.training.descent import GradientMethod, TrainingSet
from faceproof.training.method import Batch
from faceproof.training.methods.smdd_crops import PrepareCrop
from faceproof.training.recipe import Recipe, Section, validated
from faceproof.types import Family

MIXNET_CHANNELS, TAIL_CHANNELS, EMBEDDING_SIZE = 200, 1024, 128
DENSENET = "densenet121.ra_in1k"
# DenseNet-121 up to its second transition.
DENSENET_LAYERS, DENSENET_CHANNELS, DENSENET_STRIDE = 7, 256, 16


class CropOptions(Section):
    size: int = Field(224, ge=112)


class PwMadOptions(CropOptions):
    size: int = Field(224, ge=32, multiple_of=DENSENET_STRIDE)
    pretrained: bool = True
    # A file of timm's DenseNet-121 weights, which spares the download.
    weights: FilePath | None = None


class BinaryClassifier(nn.Module):
    """From NHWC crops to the log-odds of an attack. `body` gives two logits."""

    def __init__(self, body: nn.Module) -> None:
        super().__init__()
        self.body = body

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return (_log_odds(self.body(_scaled(pixels))),)


class PixelWiseClassifier(nn.Module):
    """From NHWC crops to the log-odds of an attack, and the log-odds at each place of a map."""

    def __init__(self, trunk: nn.Module, map_size: int) -> None:
        super().__init__()
        self.trunk = trunk
        self.to_map = nn.Conv2d(DENSENET_CHANNELS, 1, 1)
        self.to_logits = nn.Linear(map_size**2, 2)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        places = self.to_map(self.trunk(_scaled(pixels))).flatten(1)
        return _log_odds(self.to_logits(places.sigmoid())), places


def _scaled(pixels: Tensor) -> Tensor:
    return pixels.permute(0, 3, 1, 2).float() / 127.5 - 1


def _log_odds(logits: Tensor) -> Tensor:
    return logits[:, 1].float() - logits[:, 0].float()


class SmddMethod(GradientMethod):
    """What the three share: the crop, flips, and cross-entropy that weighs the classes equally."""

    family = Family.MORPH
    runner = "smdd"
    inputs = ("pixels",)
    option_names: ClassVar[Any] = CropOptions

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.options = validated(self.option_names, recipe.options, f"{recipe.name}: options")
        self.crop = PaperCrop(self.options.size)
        self.attack_share = 0.5

    @property
    def preparer(self) -> Preparer:
        return PrepareCrop(self.crop)

    @property
    def preprocessing(self) -> dict[str, Any]:
        return asdict(self.crop)

    def fit(self, train: TrainingSet, validation: CachedSet, work: Path) -> nn.Module:
        assert isinstance(train, CachedSet)  # the trainer streams only to a method that asks
        self.attack_share = float(train.labels.mean())
        return super().fit(train, validation, work)

    def augment(self, batch: Batch) -> Batch:
        pixels = batch["pixels"]
        flipped = torch.rand(len(pixels), 1, 1, 1, device=pixels.device) < 0.5
        return batch | {"pixels": torch.where(flipped, pixels.flip(2), pixels)}

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        """The sum, over the network's outputs, of their cross-entropy with the picture's label."""
        labels = batch["label"][:, None]
        weights = 0.5 / torch.where(labels > 0, self.attack_share, 1 - self.attack_share)
        outputs = [output.reshape(len(labels), -1).float() for output in network(batch["pixels"])]
        return sum(
            functional.binary_cross_entropy_with_logits(output, labels.expand_as(output), weights)
            for output in outputs
        )


class InceptionMethod(SmddMethod):
    def network(self) -> nn.Module:
        return BinaryClassifier(timm.create_model("inception_v3", num_classes=2))


class MixFaceNetMethod(SmddMethod):
    def network(self) -> nn.Module:
        mixnet = timm.create_model("mixnet_s")
        trunk = nn.Sequential(mixnet.conv_stem, mixnet.bn1, mixnet.blocks)
        # MixFaceNet is MixNet with one halving fewer, and PReLU in place of ReLU.
        mixnet.blocks[1][0].conv_dw.stride = (1, 1)
        for norm in list(trunk.modules()):
            if isinstance(getattr(norm, "act", None), nn.ReLU):
                norm.act = nn.PReLU(norm.num_features)
        body = nn.Sequential(
            trunk,
            nn.Conv2d(MIXNET_CHANNELS, TAIL_CHANNELS, 1, bias=False),
            nn.BatchNorm2d(TAIL_CHANNELS),
            nn.PReLU(TAIL_CHANNELS),
            nn.Conv2d(TAIL_CHANNELS, TAIL_CHANNELS, 7, groups=TAIL_CHANNELS, bias=False),
            nn.BatchNorm2d(TAIL_CHANNELS),
            nn.Conv2d(TAIL_CHANNELS, EMBEDDING_SIZE, 1, bias=False),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.BatchNorm1d(EMBEDDING_SIZE),
            nn.Linear(EMBEDDING_SIZE, 2),
        )
        return BinaryClassifier(body)


class PwMadMethod(SmddMethod):
    option_names = PwMadOptions

    def network(self) -> nn.Module:
        weights = self.options.weights
        download = self.options.pretrained and not weights
        try:
            densenet = timm.create_model(DENSENET, pretrained=download)
        except OSError as error:
            raise ModelError(
                f"cannot fetch timm/{DENSENET}: for an offline machine, set the recipe's option "
                "`weights` to a copy of its model.safetensors"
            ) from error
        trunk = densenet.features[:DENSENET_LAYERS]
        if weights:
            stored = timm.models.load_state_dict(str(weights), weights_only=True)
            try:
                trunk.load_state_dict(
                    {key: stored[f"features.{key}"] for key in trunk.state_dict()}
                )
            except (KeyError, RuntimeError) as error:
                raise ModelError(f"{weights} does not hold timm's DenseNet-121: {error}") from error
        return PixelWiseClassifier(trunk, self.crop.size // DENSENET_STRIDE)
