"""How the selfie model learns: context from simulated labels, and texture from MiniFASNet.

Simulated grain and moiré are too unlike real ones to learn from, and MiniFASNet has seen real
attacks. So the texture branches learn only to answer as it does, in a quicker form.
"""

from collections.abc import Iterable
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from faceproof.errors import InputError
from faceproof.models.folder import TrainingData
from faceproof.synth.selfie_sets.build import selfie_stream
from faceproof.training.cache import CachedSet, Preparer
from faceproof.training.descent import GradientMethod
from faceproof.training.method import Batch
from faceproof.training.methods.minifasnet import MINIFASNET_SOURCE
from faceproof.training.methods.selfie_crops import DrawSelfies, PrepareSelfie
from faceproof.training.methods.selfie_jitter import jittered
from faceproof.training.methods.selfie_network import (
    SelfieNetwork,
    SelfieOptions,
    TextureBranch,
    texture_branches,
)
from faceproof.training.recipe import Recipe, validated
from faceproof.training.stream import Drawer
from faceproof.types import Family

# Targets stop this far short of 0 and 1, so that context alone cannot overrule plain texture.
SMOOTHING = 0.005
HEAD_RATE_GAIN = 3.0
LOGIT_LOSS_WEIGHT = 0.01


class SelfieMethod(GradientMethod):
    family = Family.PRESENTATION
    runner = "selfie"
    inputs = ("near", "far", "context")
    keeps_weights = True

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.options = validated(SelfieOptions, recipe.options, recipe.name)
        if recipe.synth and not recipe.optimisation.fresh:
            raise InputError(f"{recipe.name}: set `fresh`, or give a manifest from `synth selfies`")

    @property
    def preparer(self) -> Preparer:
        return PrepareSelfie(self.options.views)

    @property
    def preprocessing(self) -> dict[str, Any]:
        return {"views": asdict(self.options.views)}

    @property
    def starting_points(self) -> list[TrainingData]:
        backbone = TrainingData(
            name=f"Starting weights: timm/{self.options.backbone}",
            licence="As on its model card; the default is Apache-2.0, trained on ImageNet-1k",
        )
        return [MINIFASNET_SOURCE, *[backbone] * self.options.pretrained]

    @cached_property
    def teachers(self) -> nn.ModuleList:
        return texture_branches(rectified=False).requires_grad_(False)

    def stream(self, folder: Path, settings: dict[str, Any]) -> tuple[Drawer, Path]:
        cast, validation = selfie_stream(folder, **settings)
        return DrawSelfies(cast, self.options.views, self.recipe.seed), validation

    def network(self) -> nn.Module:
        return SelfieNetwork(self.options).to(memory_format=torch.channels_last)

    def parameter_groups(self, network: nn.Module) -> Iterable[Any]:
        rate = self.recipe.optimisation.learning_rate
        for depth, stage in enumerate(network.context.trunk[::-1]):
            yield {"params": stage.parameters(), "lr": rate * self.options.stage_rate**depth}
        yield {"params": network.context.head.parameters(), "lr": HEAD_RATE_GAIN * rate}
        # With batch norms folded in, the layers' weights differ in size a thousandfold. Those of
        # like size share a rate.
        by_size: dict[float, list[Tensor]] = {}
        for weights in network.textures.parameters():
            size = 2 ** weights.detach().abs().mean().clamp(min=1e-6).log2().round().item()
            by_size.setdefault(size, []).append(weights)
        for size, group in by_size.items():
            yield {"params": group, "lr": self.options.texture_rate * size, "weight_decay": 0}

    def finish_export(self, onnx_file: Path, validation: CachedSet) -> None:
        """Store the weights at half precision. The runtime widens them once, as it loads."""
        model = onnx.load(onnx_file)
        for weights in model.graph.initializer:
            if weights.data_type == onnx.TensorProto.FLOAT and len(weights.dims) > 1:
                name, half = weights.name, onnx.numpy_helper.to_array(weights).astype("float16")
                weights.CopyFrom(onnx.numpy_helper.from_array(half, f"{name}.half"))
                widen = onnx.helper.make_node(
                    "Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT
                )
                model.graph.node.insert(0, widen)
        onnx.save(model, onnx_file)

    def augment(self, batch: Batch) -> Batch:
        context, outline = jittered(batch["context"], batch.get("outline"))
        return batch | {"context": context} | ({} if outline is None else {"outline": outline})

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        entropy = functional.binary_cross_entropy_with_logits
        logit, outline = network.context(batch["context"])
        loss = entropy(logit, batch["label"] * (1 - 2 * SMOOTHING) + SMOOTHING)
        if "outline" in batch:
            covered = functional.adaptive_avg_pool2d(batch["outline"] / 255, outline.shape[1:])
            loss = loss + entropy(outline, covered)
        teachers, few = self.teachers.to(logit.device), self.options.texture_batch_size
        with torch.autocast(logit.device.type, enabled=False):
            for pupil, teacher, view in zip(network.textures, teachers, self.inputs, strict=False):
                loss = loss + imitation_loss(pupil, teacher, batch[view][:few])
        return loss


def imitation_loss(pupil: TextureBranch, teacher: TextureBranch, pixels: Tensor) -> Tensor:
    """Matching every block, and not only the answer, carries over to real pictures."""
    (logit, blocks), (wanted_logit, wanted_blocks) = pupil(pixels), teacher(pixels)
    errors = [
        functional.mse_loss(block, wanted) / wanted.square().mean()
        for block, wanted in zip(blocks, wanted_blocks, strict=True)
    ]
    return torch.stack(errors).mean() + LOGIT_LOSS_WEIGHT * functional.huber_loss(
        logit, wanted_logit
    )
