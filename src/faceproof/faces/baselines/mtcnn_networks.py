"""MTCNN's three networks in torch. `mtcnn.py` runs them as ONNX."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from faceproof.models.store import weights_file

# Channels, kernel sizes, and the window of the pooling after each convolution (0 for none).
TRUNKS = {
    "pnet": ((3, 10, 16, 32), (3, 3, 3), (2, 0, 0)),
    "rnet": ((3, 28, 48, 64), (3, 3, 2), (3, 3, 0)),
    "onet": ((3, 32, 64, 64, 128), (3, 3, 3, 2), (3, 3, 2, 0)),
}
DENSE_WIDTHS = {"rnet": 128, "onet": 256}
# Two logits, four box offsets, five points.
HEAD_WIDTHS = {"pnet": (2, 4), "rnet": (2, 4), "onet": (2, 4, 10)}


class MtcnnStage(nn.Module):
    """`pnet`, `rnet` or `onet` with its weights.

    It takes NCHW pixels as (level - 127.5) / 128, and returns the face probability, the box
    offsets and, from `onet`, the five points.
    """

    def __init__(self, name: str) -> None:
        super().__init__()
        channels, kernels, pools = TRUNKS[name]
        layers: list[nn.Module] = []
        for (before, after), kernel, pool in zip(pairwise(channels), kernels, pools, strict=True):
            layers += [nn.Conv2d(before, after, kernel), nn.PReLU(after)]
            layers += [nn.MaxPool2d(pool, 2, ceil_mode=True)] if pool else []
        self.trunk = nn.Sequential(*layers)
        width = DENSE_WIDTHS.get(name)
        self.dense = width and nn.Sequential(nn.Linear(9 * channels[-1], width), nn.PReLU(width))
        self.heads = nn.ModuleList(
            nn.Linear(width, outputs) if width else nn.Conv2d(channels[-1], outputs, 1)
            for outputs in HEAD_WIDTHS[name]
        )
        # The files list their tensors in the order of these layers.
        stored = torch.load(weights_file("mtcnn", f"{name}.pt"), "cpu", weights_only=True)
        self.load_state_dict(dict(zip(self.state_dict(), stored.values(), strict=True)))
        self.eval()

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        features = self.trunk(pixels)
        if self.dense:
            # The weights come from Caffe, which saw the picture transposed.
            features = self.dense(features.permute(0, 3, 2, 1).flatten(1))
        logits, *others = (head(features) for head in self.heads)
        return logits.softmax(1)[:, 1], *others
