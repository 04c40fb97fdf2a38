"""The default morph detector's network: one EfficientNet trunk for each of its two views."""

import warnings
from collections.abc import Callable

import timm
import torch
from pydantic import Field, FilePath, PositiveFloat, PositiveInt
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from faceproof.detectors.morph.views import View
from faceproof.training.recipe import Section

BACKBONE = "efficientnet_b0.ra_in1k"
HEAD_WIDTH = 192
PIXEL_MEAN, PIXEL_SPREAD = 0.45 * 255, 0.226 * 255
# Under these log-odds in the wide view, no close view could flag the photo, so an honest photo's
# usual value stands in for it. That spares most honest photos the larger network.
SETTLED_BELOW, SETTLED_LOG_ODDS = -2.0, -3.0
# Ghosting of these log-odds outweighs anything that the close view could add.
PLAIN_GHOSTING = 8.0


class Narrowing(Section):
    """`widths` are the channels left inside each block, from the first on."""

    widths: tuple[PositiveInt, ...]
    batch_size: PositiveInt = 8
    learning_rate: PositiveFloat = 3e-4


class Options(Section):
    wide: View = View(1.6, 224, 0.08)
    close: View = View(1.1, 288, 0.02)
    wide_stages: int = Field(5, ge=2, le=7)
    close_stages: int = Field(5, ge=2, le=7)
    # Ghosting is rarely seen on honest photos, so it counts for more than blending.
    ghost_gain: float = 2.0
    ghost_offset: float = 4.0
    pretrained: bool = True
    # A safetensors file of timm's weights for the backbone, which spares the download.
    weights: FilePath | None = None
    narrowing: Narrowing | None = None


def standardised(pixels: Tensor) -> Tensor:
    return ((pixels.float() - PIXEL_MEAN) / PIXEL_SPREAD).permute(0, 3, 1, 2)


class Branch(nn.Module):
    """A view's log-odds of any morph and of a ghosted one, pooled over patches by attention."""

    def __init__(self, stages: int, options: Options) -> None:
        super().__init__()
        download = options.pretrained and not options.weights
        backbone = timm.create_model(BACKBONE, pretrained=download, drop_path_rate=0.1)
        if options.weights:
            backbone.load_state_dict(load_file(options.weights), strict=False)
        self.trunk = nn.Sequential(backbone.conv_stem, backbone.bn1, *backbone.blocks[:stages])
        channels = backbone.blocks[stages - 1][-1].conv_pwl.out_channels
        self.head = nn.Sequential(
            nn.LayerNorm(channels),
            nn.Linear(channels, HEAD_WIDTH),
            nn.GELU(),
            nn.Linear(HEAD_WIDTH, 4),
        )

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.pooled(self.features(pixels))

    def features(self, pixels: Tensor) -> Tensor:
        return self.trunk(standardised(pixels)).permute(0, 2, 3, 1)

    def pooled(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The pooled log-odds, each patch's, and each patch's weight."""
        outputs = self.head(features).float()
        patches, attention = outputs[..., :2], outputs[..., 2:]
        weights = attention.flatten(1, 2).softmax(1).reshape_as(attention)
        return (patches * weights).sum((1, 2)), patches, weights


def when_needed(branch: Branch, size: int) -> Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]:
    """A frozen `branch` that runs only if a sample needs it, and exports as an ONNX `If`."""
    branch.eval().requires_grad_(False)
    example = torch.zeros(1, size, size, 3, dtype=torch.uint8)

    def gated(pixels: Tensor, needed: Tensor) -> tuple[Tensor, Tensor]:
        pooled, patches = torch.zeros(1, 2), torch.zeros(1, 1, 1, 2)
        if bool(needed.any()):
            pooled, patches = traced(pixels)
        return pooled, patches

    with warnings.catch_warnings(action="ignore"):
        traced = torch.jit.trace(lambda pixels: branch(pixels)[:2], example)
        return torch.jit.script(gated)


class TwoViews(nn.Module):
    def __init__(self, options: Options) -> None:
        super().__init__()
        self.options = options
        self.wide = Branch(options.wide_stages, options)
        self.close = Branch(options.close_stages, options)
        self.gated: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]] | None = None

    def for_export(self) -> "TwoViews":
        self.gated = when_needed(self.close, self.options.close.size)
        return self

    def forward(self, wide: Tensor, close: Tensor) -> tuple[Tensor, ...]:
        """The score, the evidence of ghosting and of blending, and a heat map of each."""
        far, far_patches, far_weights = self.wide(wide)
        ghosting = self.options.ghost_gain * far[:, 1] + self.options.ghost_offset
        honest = far[:, 0] < SETTLED_BELOW
        doubtful = ~honest & (ghosting < PLAIN_GHOSTING)
        near, near_patches = self.gated(close, doubtful) if self.gated else self.close(close)[:2]
        stand_in = torch.where(honest, SETTLED_LOG_ODDS, far[:, 0])
        near_blending = torch.where(doubtful, near[:, 0], stand_in)
        blend_map = near_patches[..., 0].sigmoid() * doubtful[:, None, None]
        blending = (far[:, 0] + near_blending) / 2
        either = blending + functional.softplus(ghosting - blending)
        attended = (far_weights[..., 1] / far_weights[..., 1].amax((1, 2), keepdim=True)).sqrt()
        ghost_map = attended * far_patches[..., 1].sigmoid()
        # Halved, so that the surest morphs still differ in single precision.
        return (either / 2).sigmoid(), ghosting, blending, ghost_map, blend_map
