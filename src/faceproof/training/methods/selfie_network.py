"""The selfie model's network: two texture branches and a context branch, whose log odds add up."""

import timm
import torch
from pydantic import FilePath, NonNegativeFloat, PositiveFloat, PositiveInt
from safetensors.torch import load_file
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from torch.nn import functional

from faceproof.detectors.selfie import SelfieViews
from faceproof.training.methods.minifasnet import NETWORKS, Shortcut, attack_logit, minifasnet
from faceproof.training.recipe import Section

HEAD_WIDTH = 128


class SelfieOptions(Section):
    views: SelfieViews = SelfieViews()
    # One of timm's MobileNets, and how many of its stages the context branch keeps.
    backbone: str = "mobilenetv4_conv_small.e2400_r224_in1k"
    stages: PositiveInt = 4
    pretrained: bool = True
    # A safetensors file of timm's weights for the backbone, which spares the download.
    weights: FilePath | None = None
    # Each stage learns at this share of the next one's rate, which keeps what real photos taught.
    stage_rate: PositiveFloat = 1.0
    # What the texture branches' mean log odds count for, beside the context branch's.
    texture_weight: NonNegativeFloat = 0.7
    # The texture branches learn from so many samples of each batch, at this rate relative to
    # the size of their weights.
    texture_batch_size: PositiveInt = 4
    texture_rate: PositiveFloat = 0.004


class ContextBranch(nn.Module):
    def __init__(self, options: SelfieOptions) -> None:
        super().__init__()
        download = options.pretrained and not options.weights
        backbone = timm.create_model(options.backbone, pretrained=download, drop_path_rate=0.05)
        if options.weights:
            backbone.load_state_dict(load_file(options.weights), strict=False)
        stem = backbone.conv_stem
        # The face's marker enters as a faint change of brightness.
        stem.weight = nn.Parameter(torch.cat([stem.weight, stem.weight.sum(1, True) / 8], 1))
        self.trunk = nn.Sequential(stem, backbone.bn1, *backbone.blocks[: options.stages])
        with torch.no_grad():
            channels = self.trunk.eval()(torch.zeros(1, 4, 64, 64)).shape[1]
        self.head = nn.Sequential(
            nn.Conv2d(channels, HEAD_WIDTH, 1),
            nn.BatchNorm2d(HEAD_WIDTH),
            nn.ReLU(),
            nn.Conv2d(HEAD_WIDTH, 3, 1),
        )
        mean, spread = torch.tensor([[*IMAGENET_DEFAULT_MEAN, 0], [*IMAGENET_DEFAULT_STD, 1]])
        self.register_buffer("mean", 255 * mean, persistent=False)
        self.register_buffer("variance", (255 * spread) ** 2, persistent=False)
        self.train()

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Log odds of an attack, pooled by attention, and of an instrument over each patch."""
        # ONNX Runtime would subtract and divide with the channels last, which is ten times slower.
        scaled = functional.batch_norm(pixels.permute(0, 3, 1, 2).float(), self.mean, self.variance)
        features = self.trunk(scaled)
        patches, attention, outline = self.head(features).float().unbind(1)
        return (patches.flatten(1) * attention.flatten(1).softmax(1)).sum(1), outline


class TextureBranch(nn.Module):
    def __init__(self, record: str, filename: str, *, rectified: bool) -> None:
        super().__init__()
        self.layers = minifasnet(record, filename, rectified=rectified)
        # It takes BGR.
        first = self.layers[0]
        first.weight = nn.Parameter(first.weight.flip(1))

    def forward(self, pixels: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The log odds of an attack, and the output of each block and of the embedding."""
        features, blocks = pixels.float().permute(0, 3, 1, 2), []
        for layer in self.layers:
            features = layer(features)
            if isinstance(layer, Shortcut | nn.Flatten):
                blocks.append(features)
        return attack_logit(features.float()), blocks


def texture_branches(*, rectified: bool) -> nn.ModuleList:
    """The branch for the near view, then the one for the far view."""
    return nn.ModuleList(TextureBranch(*network, rectified=rectified) for network in NETWORKS)


class SelfieNetwork(nn.Module):
    def __init__(self, options: SelfieOptions) -> None:
        super().__init__()
        self.texture_weight = options.texture_weight
        self.textures = texture_branches(rectified=True)
        self.context = ContextBranch(options)

    def forward(self, near: Tensor, far: Tensor, context: Tensor) -> tuple[Tensor, ...]:
        """The score, and the log odds from texture and from context."""
        texture = (self.textures[0](near)[0] + self.textures[1](far)[0]) / 2
        surroundings = self.context(context)[0]
        logit = self.texture_weight * texture + surroundings
        return logit.sigmoid(), texture, surroundings
