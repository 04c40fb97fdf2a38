"""The default morph detector's network: one small trunk for each of its two views."""

import timm
import torch
from pydantic import Field, FilePath
from safetensors.torch import load_file
from torch import Tensor, nn

from faceproof.detectors.morph.views import View
from faceproof.errors import InputError
from faceproof.training.recipe import Section

HEAD_WIDTH = 192
TRUNK = ("conv_stem.", "bn1.", "blocks.")
PIXEL_MEAN, PIXEL_SPREAD = 0.45 * 255, 0.226 * 255


class MorphOptions(Section):
    wide: View = View(1.5, 128, 0.08)
    close: View = View(1.1, 288, 0.02)
    # One of timm's MobileNets or EfficientNets.
    backbone: str = "mobilenetv3_large_100.ra_in1k"
    wide_stages: int = Field(4, ge=2, le=7)
    close_stages: int = Field(5, ge=2, le=7)
    # So many first stages are left as they start. They cost a CPU most of its time.
    frozen_stages: int = Field(0, ge=0)
    # The scale and shift of the wide view's log-odds against the close view's.
    ghost_gain: float = 1.0
    ghost_offset: float = 0.0
    pretrained: bool = True
    # A safetensors file of timm's weights for the backbone, which spares the download.
    weights: FilePath | None = None


class Branch(nn.Module):
    """A view's log-odds of a morph, pooled over its patches by attention."""

    def __init__(self, stages: int, options: MorphOptions) -> None:
        super().__init__()
        download = options.pretrained and not options.weights
        backbone = timm.create_model(options.backbone, pretrained=download, drop_path_rate=0.1)
        backbone.blocks = backbone.blocks[:stages]
        if options.weights:
            try:
                stored = load_file(options.weights)
                backbone.load_state_dict(
                    {k: stored[k] for k in backbone.state_dict() if k.startswith(TRUNK)}, False
                )
            except (KeyError, RuntimeError) as error:
                raise InputError(f"{options.weights} is not for {options.backbone}") from error
        self.trunk = nn.Sequential(backbone.conv_stem, backbone.bn1, *backbone.blocks)
        if options.frozen_stages:
            self.trunk[: 2 + options.frozen_stages].requires_grad_(False).eval()
        channels = [m for m in self.trunk.modules() if isinstance(m, nn.Conv2d)][-1].out_channels
        self.head = nn.Sequential(
            nn.LayerNorm(channels),
            nn.Linear(channels, HEAD_WIDTH),
            nn.GELU(),
            nn.Linear(HEAD_WIDTH, 2),
        )

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For NxHxWx3 levels: the N pooled log-odds, each patch's, and each patch's weight."""
        standard = ((pixels.float() - PIXEL_MEAN) / PIXEL_SPREAD).permute(0, 3, 1, 2)
        outputs = self.head(self.trunk(standard).permute(0, 2, 3, 1)).float()
        patches, attention = outputs[..., 0], outputs[..., 1]
        weights = attention.flatten(1).softmax(1).reshape_as(attention)
        return (patches * weights).sum((1, 2)), patches, weights


class TwoViews(nn.Module):
    """Either view can flag a photo, and neither can excuse it."""

    def __init__(self, options: MorphOptions) -> None:
        super().__init__()
        self.options = options
        self.wide = Branch(options.wide_stages, options)
        self.close = Branch(options.close_stages, options)

    def forward(self, wide: Tensor, close: Tensor) -> tuple[Tensor, ...]:
        """The score, the evidence of ghosting and of blending, and a heat map of each."""
        far, far_patches, far_weights = self.wide(wide)
        blending, near_patches, _ = self.close(close)
        ghosting = self.options.ghost_gain * far + self.options.ghost_offset
        either = torch.maximum(ghosting, blending)
        attended = (far_weights / far_weights.amax((1, 2), keepdim=True)).sqrt()
        ghost_map = attended * far_patches.sigmoid()
        # Halved, so that the surest morphs still differ in single precision.
        return (either / 2).sigmoid(), ghosting, blending, ghost_map, near_patches.sigmoid()
