"""Google's ViT-B/16 without its last layer, converted to ONNX once."""

from pathlib import Path

import numpy as np
import timm
import torch
from filelock import FileLock
from safetensors.torch import load_file
from torch import Tensor, nn

from faceproof.files import replacing
from faceproof.models.conversion import write_onnx
from faceproof.models.store import store_folder, weights_file

# timm's names for the layers of the published file: at the top, then in each block.
TOP_LAYERS = {"patch_embed.proj": "embeddings.patch_embeddings.projection", "norm": "layernorm"}
BLOCK_LAYERS = {
    "norm1": ["layernorm_before"],
    "attn.qkv": [f"attention.attention.{part}" for part in ("query", "key", "value")],
    "attn.proj": ["attention.output.dense"],
    "norm2": ["layernorm_after"],
    "mlp.fc1": ["intermediate.dense"],
    "mlp.fc2": ["output.dense"],
}


class ClassToken(nn.Module):
    def __init__(self, vit: nn.Module) -> None:
        super().__init__()
        self.vit = vit

    def forward(self, pixels: Tensor) -> Tensor:
        return self.vit(pixels.permute(0, 3, 1, 2).float() / 127.5 - 1)


def write_backbone(vit: nn.Module, path: Path) -> None:
    """Export a timm vision transformer that has no classifier."""
    example = np.zeros((1, *vit.patch_embed.img_size, 3), np.uint8)
    with replacing(path) as temporary:
        write_onnx(ClassToken(vit), {"pixels": example}, temporary)


def papers_backbone() -> Path:
    path = store_folder() / "converted" / "vit-base-patch16-224.onnx"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            write_backbone(published_vit(), path)
    return path


def published_vit() -> nn.Module:
    stored = load_file(weights_file("vit-base", "model.safetensors"))
    vit = timm.create_model("vit_base_patch16_224", num_classes=0)
    layers = {ours: [theirs] for ours, theirs in TOP_LAYERS.items()} | {
        f"blocks.{block}.{ours}": [f"encoder.layer.{block}.{name}" for name in theirs]
        for block in range(len(vit.blocks))
        for ours, theirs in BLOCK_LAYERS.items()
    }
    state = {
        f"{ours}.{kind}": torch.cat([stored[f"vit.{name}.{kind}"] for name in theirs])
        for ours, theirs in layers.items()
        for kind in ("weight", "bias")
    }
    state["cls_token"] = stored["vit.embeddings.cls_token"]
    state["pos_embed"] = stored["vit.embeddings.position_embeddings"]
    vit.load_state_dict(state)
    return vit
