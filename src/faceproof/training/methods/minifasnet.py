"""MiniVision's two MiniFASNets (Silent-Face-Anti-Spoofing), built to fit their published weights.

Both are pruned MobileFaceNets, so every width is read from the weights. They take BGR levels from
0 to 255 at 80 x 80, and give three logits, of which the middle one stands for a live face.
"""

import torch
from torch import Tensor, nn

from faceproof.models.folder import TrainingData
from faceproof.models.store import weights_file

# Each network's record in the model store, and its file.
NETWORKS = (
    ("minifasnet-v2", "2.7_80x80_MiniFASNetV2.pth"),
    ("minifasnet-v1se", "4_0_0_80x80_MiniFASNetV1SE.pth"),
)
MINIFASNET_SOURCE = TrainingData(
    name="Starting weights and teachers: MiniFASNetV2 and MiniFASNetV1SE (MiniVision)",
    licence="Apache-2.0; their training data is not disclosed",
)
BLOCKS_BY_STAGE = {3: 4, 4: 6, 5: 2}
NORM_EPSILON = 1e-5
# ONNX Runtime keeps its quick memory layout only where widths are multiples of this.
CHANNEL_BLOCK = 16


class Shortcut(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


class SqueezeExcitation(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return features * super().forward(features.mean((2, 3), keepdim=True)).sigmoid()


def minifasnet(record: str, filename: str, *, rectified: bool = False) -> nn.Sequential:
    """The published network, with its batch norms folded into the layers before them.

    `rectified` puts ReLU for PReLU. ONNX Runtime runs that three times as fast, but it needs
    training to give the same answers again.
    """
    stored = torch.load(weights_file(record, filename), map_location="cpu", weights_only=True)
    state = {name.removeprefix("module."): value for name, value in stored.items()}

    def folded(weight: Tensor, norm: str, stride: int = 1) -> nn.Conv2d:
        gain = state[f"{norm}.weight"] / (state[f"{norm}.running_var"] + NORM_EPSILON).sqrt()
        bias = _padded(state[f"{norm}.bias"] - gain * state[f"{norm}.running_mean"])
        weight = _padded(_padded(weight * gain[:, None, None, None]), axis=1)
        outputs, inputs, size, _ = weight.shape
        groups = outputs if inputs == 1 else 1
        layer = nn.Conv2d(inputs * groups, outputs, size, stride, int(size == 3), groups=groups)
        layer.load_state_dict({"weight": weight, "bias": bias})
        return layer

    def unit(name: str, stride: int = 1) -> list[nn.Module]:
        layers: list[nn.Module] = [folded(state[f"{name}.conv.weight"], f"{name}.bn", stride)]
        if f"{name}.prelu.weight" in state:
            slopes = _padded(state[f"{name}.prelu.weight"])
            leaky = nn.PReLU(len(slopes))
            leaky.load_state_dict({"weight": slopes})
            layers.append(nn.ReLU() if rectified else leaky)
        return layers

    def bottleneck(name: str, stride: int) -> list[nn.Module]:
        layers = unit(f"{name}.conv") + unit(f"{name}.conv_dw", stride) + unit(f"{name}.project")
        if f"{name}.se_module.fc1.weight" in state:
            squeeze, excite = (
                folded(state[f"{name}.se_module.fc{n}.weight"], f"{name}.se_module.bn{n}")
                for n in (1, 2)
            )
            layers.append(SqueezeExcitation(squeeze, nn.ReLU(), excite))
        return layers

    layers = unit("conv1", 2) + unit("conv2_dw")
    for stage, blocks in BLOCKS_BY_STAGE.items():
        layers += bottleneck(f"conv_{stage - 1}{stage}", 2)
        layers += [Shortcut(*bottleneck(f"conv_{stage}.model.{n}", 1)) for n in range(blocks)]
    layers += unit("conv_6_sep") + unit("conv_6_dw")
    classes = nn.Linear(*state["prob.weight"].shape[::-1], bias=False)
    classes.load_state_dict({"weight": state["prob.weight"]})
    embedding = folded(state["linear.weight"][..., None, None], "bn")
    return nn.Sequential(*layers, embedding, nn.Flatten(), classes)


def attack_logit(classes: Tensor) -> Tensor:
    """The log odds of either kind of attack against a live face."""
    return classes[:, ::2].logsumexp(1) - classes[:, 1]


def _padded(values: Tensor, axis: int = 0) -> Tensor:
    """With idle channels up to a whole block. Colour and depthwise inputs stay as they are."""
    shape = list(values.shape)
    shape[axis] = -shape[axis] % CHANNEL_BLOCK if shape[axis] > 3 else 0
    return torch.cat([values, values.new_zeros(shape)], axis)
