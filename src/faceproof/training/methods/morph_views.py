"""How the two-view morph detectors learn: from labels, and then as a narrow copy if asked."""

import copy
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from faceproof.training.cache import CachedSet, Preparer
from faceproof.training.descent import GradientMethod
from faceproof.training.method import Batch
from faceproof.training.methods.morph_network import (
    Branch,
    Narrowing,
    Options,
    TwoViews,
    standardised,
)
from faceproof.training.methods.morph_view_crops import PrepareViews
from faceproof.training.methods.narrowing import folded, narrowed
from faceproof.training.recipe import Recipe, validated
from faceproof.types import Family

# Targets stop this far short of 0 and 1, which keeps scores on unfamiliar photos in order.
SMOOTHING = 0.01
PATCH_LOSS_WEIGHT = 0.3
# Every kind of morph blends the face within this share of the close view's edges.
PATCH_MARGIN = 0.28
SHIFT_SHARE = 1 / 32
FITTING_SAMPLES = 128
FEATURE_LOSS_WEIGHT, POOLED_LOSS_WEIGHT = 10.0, 0.3


class MorphViewsMethod(GradientMethod):
    family = Family.MORPH
    runner = "morph-views"
    inputs: tuple[str, ...] = ("wide", "close")

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.options = validated(Options, recipe.options, recipe.name)

    @property
    def preparer(self) -> Preparer:
        return PrepareViews(self.options.wide, self.options.close)

    @property
    def preprocessing(self) -> dict[str, Any]:
        return {"wide": asdict(self.options.wide), "close": asdict(self.options.close)}

    def network(self) -> nn.Module:
        return TwoViews(self.options).to(memory_format=torch.channels_last)

    def fit(self, train: CachedSet, validation: CachedSet, work: Path) -> nn.Module:
        from faceproof.training.descent import descend

        narrowing, minutes = self.options.narrowing, self.recipe.optimisation.max_minutes
        if narrowing is None:
            return descend(self, train, validation, work).for_export()
        recipe = self.recipe.with_optimisation(max_minutes=minutes and minutes / 3)
        network = descend(MorphViewsMethod(recipe), train, validation, work)
        for view in self.inputs:
            pupil = Distillation(recipe, narrowing, view, getattr(network, view), train)
            setattr(network, view, descend(pupil, train, validation, work / view).branch)
        return network.for_export()

    def finish_export(self, onnx_file: Path, validation: CachedSet) -> None:
        """ONNX Runtime speeds up a branch's convolutions only if their weights lie inside it."""
        model = onnx.load(onnx_file)
        [gate] = [node for node in model.graph.node if node.op_type == "If"]
        branch = onnx.helper.get_node_attr_value(gate, "then_branch")
        inside, outside = (
            {i for node in g.node for i in node.input} for g in (branch, model.graph)
        )
        for weights in [w for w in model.graph.initializer if w.name in inside - outside]:
            branch.initializer.append(weights)
            model.graph.initializer.remove(weights)
        onnx.save(model, onnx_file)

    def augment(self, batch: Batch) -> Batch:
        return batch | {name: _jitter(batch[name]) for name in self.inputs}

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        targets = torch.stack([batch["label"], batch["ghosted"]], dim=1)
        targets = targets * (1 - 2 * SMOOTHING) + SMOOTHING
        far = network.wide(batch["wide"])[0]
        near, patches, _ = network.close(batch["close"])
        margin = round(PATCH_MARGIN * patches.shape[1])
        inner = patches[:, margin:-margin, margin:-margin, 0]
        entropy = functional.binary_cross_entropy_with_logits
        patch_loss = entropy(inner, targets[:, :1, None].expand_as(inner))
        return entropy(far, targets) + entropy(near, targets) + PATCH_LOSS_WEIGHT * patch_loss


class Pupil(nn.Module):
    def __init__(self, branch: Branch) -> None:
        super().__init__()
        self.branch = branch

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        return (self.branch(pixels)[0][:, 0],)


class Distillation(MorphViewsMethod):
    """A narrow copy of one view's trained branch learns to give what that branch gives."""

    def __init__(
        self, recipe: Recipe, narrowing: Narrowing, view: str, teacher: Branch, train: CachedSet
    ) -> None:
        settings = narrowing.model_dump(exclude={"widths"})
        super().__init__(recipe.with_optimisation(**settings, weight_decay=0, monitor="val_loss"))
        self.inputs = (view,)
        self.teacher = copy.deepcopy(teacher)
        self.teacher.trunk = folded(self.teacher.trunk)
        self.start = copy.deepcopy(self.teacher)
        self.teacher.requires_grad_(False)
        rows = np.random.default_rng(recipe.seed).permutation(len(train))[:FITTING_SAMPLES]
        pixels = torch.from_numpy(train.__getitems__(rows.tolist())[view])
        self.start.trunk = narrowed(self.teacher.trunk, narrowing.widths, standardised(pixels))

    def network(self) -> nn.Module:
        return Pupil(copy.deepcopy(self.start)).requires_grad_().train()

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        pixels = batch[self.inputs[0]]
        teacher = self.teacher.to(pixels.device)
        features, wanted_features = network.branch.features(pixels), teacher.features(pixels)
        pooled, patches, weights = network.branch.pooled(features)
        wanted, wanted_patches, wanted_weights = teacher.pooled(wanted_features)
        standard = partial(functional.layer_norm, normalized_shape=features.shape[-1:])
        # Half by the teacher's attention, half evenly: heat maps show every patch.
        emphasis = (wanted_weights + 1 / patches[0, ..., 0].numel()) / 2
        patch_loss = (emphasis * (patches - wanted_patches) ** 2).sum((1, 2)).mean()
        attention_loss = -(wanted_weights * weights.clamp(min=1e-9).log()).sum((1, 2)).mean()
        return (
            FEATURE_LOSS_WEIGHT * functional.mse_loss(standard(features), standard(wanted_features))
            + POOLED_LOSS_WEIGHT * functional.mse_loss(pooled, wanted)
            + patch_loss
            + attention_loss
        )


def _jitter(pixels: Tensor) -> Tensor:
    """A flip, a shift by whole pixels, and changes of colour and noise: nothing that resamples."""
    count, size = pixels.shape[:2]

    def draw(channels: int = 1) -> Tensor:
        return torch.randn(count, 1, 1, channels, device=pixels.device)

    reach = round(SHIFT_SHARE * size)
    rows, columns = (
        (torch.arange(size, device=pixels.device) + shift).clamp(0, size - 1)
        for shift in torch.randint(-reach, reach + 1, (2,)).tolist()
    )
    levels = torch.where(draw() > 0, pixels.flip(2), pixels)[:, rows][:, :, columns] / 255
    grey = levels.mean(3, keepdim=True)
    levels = torch.lerp(grey, levels, (0.2 * draw()).exp()).clamp(1e-4, 1) ** (0.12 * draw()).exp()
    noise = 0.012 * (draw() - 0.5).clamp(min=0) * torch.randn_like(grey)
    return 255 * torch.addcmul(noise, levels, (0.08 * draw() + 0.03 * draw(3)).exp()).clamp(0, 1)
