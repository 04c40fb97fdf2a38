"""CR-FIQA's network in torch: ArcFace's ResNet with a quality output. Names follow its files."""

import pickle
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn

from faceproof.errors import InputError

FINAL_MAP = 7


class Block(nn.Module):
    def __init__(self, before: int, after: int, stride: int) -> None:
        super().__init__()
        self.bn1 = nn.BatchNorm2d(before)
        self.conv1 = nn.Conv2d(before, after, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(after)
        self.prelu = nn.PReLU(after)
        self.conv2 = nn.Conv2d(after, after, 3, stride, 1, bias=False)
        self.bn3 = nn.BatchNorm2d(after)
        self.downsample = nn.Sequential()
        if stride > 1:
            projection = nn.Conv2d(before, after, 1, stride, bias=False)
            self.downsample.extend([projection, nn.BatchNorm2d(after)])

    def forward(self, features: Tensor) -> Tensor:
        inner = self.prelu(self.bn2(self.conv1(self.bn1(features))))
        return self.bn3(self.conv2(inner)) + self.downsample(features)


def load_network(weights: Path) -> nn.Module:
    try:
        stored = torch.load(weights, "cpu", weights_only=True)
        network = _shaped_like(stored)
        network.load_state_dict(stored)
    except (pickle.UnpicklingError, EOFError, LookupError, RuntimeError, TypeError) as error:
        raise InputError(f"{weights} does not hold the weights of a CR-FIQA backbone") from error
    return network


def _shaped_like(stored: Mapping[str, Tensor]) -> nn.Module:
    width, embedding = len(stored["conv1.weight"]), len(stored["fc.weight"])
    layers = OrderedDict[str, nn.Module](
        conv1=nn.Conv2d(3, width, 3, 1, 1, bias=False),
        bn1=nn.BatchNorm2d(width),
        prelu=nn.PReLU(width),
    )
    for stage in ("layer1", "layer2", "layer3", "layer4"):
        layers[stage] = blocks = nn.Sequential()
        while (kernels := stored.get(f"{stage}.{len(blocks)}.conv1.weight")) is not None:
            blocks.append(Block(width, len(kernels), 1 if len(blocks) else 2))
            width = len(kernels)
    layers.update(
        bn2=nn.BatchNorm2d(width),
        flatten=nn.Flatten(),
        fc=nn.Linear(width * FINAL_MAP**2, embedding),
        features=nn.BatchNorm1d(embedding),
        qs=nn.Linear(embedding, 1),
    )
    return nn.Sequential(layers)
