"""The cross-modal focal loss of George and Marcel, as the T-shirt paper uses it."""

from dataclasses import asdict
from typing import Any

import timm
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from faceproof.detectors.papers.tfpa_inputs import FaceCrop
from faceproof.errors import InputError, ModelError
from faceproof.training.cache import Preparer
from faceproof.training.descent import GradientMethod
from faceproof.training.method import Batch
from faceproof.training.methods.tfpa_samples import PrepareStreams
from faceproof.training.recipe import Recipe, Section, validated
from faceproof.types import Family, Mode

# A DenseNet up to its second transition: 384 features for DenseNet-161.
DENSENET_LAYERS = 7
FOCAL_EXPONENT = 3


class CmflOptions(Section):
    trunk: str = Field("densenet161.tv_in1k", pattern="^densenet")
    pretrained: bool = True
    size: int = Field(224, ge=32)


class TwoStreams(nn.Module):
    """From NHWC colour and NHW depth to the log-odds of an attack: joint, colour and depth."""

    def __init__(self, colour: nn.Module, depth: nn.Module) -> None:
        super().__init__()
        self.colour, self.depth = colour, depth
        width = colour[-1].conv.out_channels
        self.joint_head = nn.Linear(2 * width, 1)
        self.colour_head, self.depth_head = nn.Linear(width, 1), nn.Linear(width, 1)

    def forward(self, pixels: Tensor, depth: Tensor) -> tuple[Tensor, ...]:
        # As in the authors' code: pixels from 0 to 1, and a sigmoid on the pooled features.
        seen = self.colour(pixels.permute(0, 3, 1, 2).float() / 255).mean((2, 3)).sigmoid()
        felt = self.depth(depth[:, None].float() / 255).mean((2, 3)).sigmoid()
        joint = self.joint_head(torch.cat([seen, felt], dim=1))
        return joint[:, 0], self.colour_head(seen)[:, 0], self.depth_head(felt)[:, 0]


def cross_modal_focal_loss(own: Tensor, other: Tensor, labels: Tensor) -> Tensor:
    """One stream's cross-entropy, damped where both streams are already sure and right."""
    log_p, log_q = (functional.logsigmoid(logits * (2 * labels - 1)) for logits in (own, other))
    p, q = log_p.exp(), log_q.exp()
    agreement = q * 2 * p * q / (p + q + 1e-8)
    return -((1 - agreement) ** FOCAL_EXPONENT * log_p).mean()


class CmflMethod(GradientMethod):
    family = Family.PRESENTATION
    runner = "cmfl"
    inputs = ("pixels", "depth")
    modes = (Mode.DEPTH, Mode.COLOUR)

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.options = validated(CmflOptions, recipe.options, f"{recipe.name}: options")
        if not timm.is_model(self.options.trunk):
            raise InputError(f"{recipe.name}: timm has no DenseNet called {self.options.trunk}")
        self.crop = FaceCrop(self.options.size, framing="eyes")

    @property
    def preparer(self) -> Preparer:
        return PrepareStreams(self.crop)

    @property
    def preprocessing(self) -> dict[str, Any]:
        return asdict(self.crop)

    def network(self) -> nn.Module:
        return TwoStreams(self._trunk(channels=3), self._trunk(channels=1))

    def augment(self, batch: Batch) -> Batch:
        labels = batch["label"]
        flipped = torch.rand(len(labels), 1, 1, device=labels.device) < 0.5
        pixels, depth = batch["pixels"], batch["depth"]
        return batch | {
            "pixels": torch.where(flipped[..., None], pixels.flip(2), pixels),
            "depth": torch.where(flipped, depth.flip(2), depth),
        }

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        joint, colour, depth = (head.float() for head in network(batch["pixels"], batch["depth"]))
        labels = batch["label"]
        streams = cross_modal_focal_loss(colour, depth, labels)
        streams = (streams + cross_modal_focal_loss(depth, colour, labels)) / 2
        return (streams + functional.binary_cross_entropy_with_logits(joint, labels)) / 2

    def _trunk(self, channels: int) -> nn.Module:
        name = self.options.trunk
        try:
            densenet = timm.create_model(name, self.options.pretrained, in_chans=channels)
        except (OSError, RuntimeError) as error:
            raise ModelError(
                f"cannot load the weights of {name} ({error}). In the recipe's [options], name "
                "another `trunk` or set `pretrained = false`"
            ) from error
        if self.options.pretrained:
            # For one channel timm adds the three colours' filters, where the authors average them.
            densenet.features.conv0.weight.data *= channels / 3
        return densenet.features[:DENSENET_LAYERS]
