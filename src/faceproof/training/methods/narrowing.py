"""An EfficientNet trunk with fewer channels inside each block, fitted to give the same outputs."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

CHUNK = 4
# Neighbouring places say much the same, so this many of each picture are enough for a fit.
PLACES = 400
RIDGE = 1e-3


class Convolution(nn.Module):
    """Each filter is kept at unit size beside a fixed scale, so one learning rate suits all."""

    def __init__(self, weight: Tensor, bias: Tensor, stride: int = 1, *, depthwise: bool = False):
        super().__init__()
        scale = weight.detach().flatten(1).norm(dim=1).clamp(min=1e-6)[:, None, None, None]
        self.register_buffer("scale", scale)
        self.direction = nn.Parameter(weight.detach() / scale)
        self.bias = nn.Parameter(bias.detach().clone())
        self.stride, self.depthwise = stride, depthwise
        self.padding, self.groups = weight.shape[-1] // 2, len(weight) if depthwise else 1

    @classmethod
    def of(cls, plain: nn.Conv2d, norm: nn.Module | None = None) -> "Convolution":
        plain = fuse_conv_bn_eval(plain, norm) if norm else plain
        return cls(plain.weight, plain.bias, plain.stride[0], depthwise=plain.groups > 1)

    @property
    def weight(self) -> Tensor:
        return self.direction * self.scale

    def only(self, outputs: Tensor) -> "Convolution":
        weight, bias = self.weight[outputs], self.bias[outputs]
        return Convolution(weight, bias, self.stride, depthwise=self.depthwise)

    def forward(self, maps: Tensor) -> Tensor:
        return functional.conv2d(
            maps, self.weight, self.bias, self.stride, self.padding, groups=self.groups
        )


class Block(nn.Module):
    """One of timm's blocks without its batch norms. The stem is the first one's expansion."""

    def __init__(self, block: nn.Module, stem: Sequence[nn.Module] = ()) -> None:
        super().__init__()
        if stem:
            layers = [stem, (block.conv_dw, block.bn1), (block.conv_pw, block.bn2)]
        else:
            layers = [
                (block.conv_pw, block.bn1),
                (block.conv_dw, block.bn2),
                (block.conv_pwl, block.bn3),
            ]
        self.expand, self.filter, self.project = (Convolution.of(*layer) for layer in layers)
        self.squeeze = Convolution.of(block.se.conv_reduce)
        self.excite = Convolution.of(block.se.conv_expand)
        self.has_skip = block.has_skip

    def filtered(self, maps: Tensor) -> Tensor:
        return functional.silu(self.filter(functional.silu(self.expand(maps))))

    def inner(self, maps: Tensor) -> Tensor:
        filtered = self.filtered(maps)
        means = filtered.mean((2, 3), keepdim=True)
        return filtered * self.excite(functional.silu(self.squeeze(means))).sigmoid()

    def forward(self, maps: Tensor) -> Tensor:
        projected = self.project(self.inner(maps))
        return projected + maps if self.has_skip else projected


def folded(trunk: nn.Sequential) -> nn.Sequential:
    """A trained trunk (stem, its norm, then stages) as a row of blocks that gives the same."""
    stem, norm, *stages = trunk.eval()
    first, *others = (block for stage in stages for block in stage)
    return nn.Sequential(Block(first, (stem, norm)), *map(Block, others))


@torch.no_grad()
def narrowed(trunk: nn.Sequential, widths: Sequence[int], inputs: Tensor) -> nn.Sequential:
    """A copy of a folded trunk, with the `widths` channels of each block that `inputs` need most.

    Each block is fitted to what its forerunners really give, so it makes up for their errors.
    """
    blocks = copy.deepcopy(trunk)
    wanted = given = inputs.split(CHUNK)
    for whole, block, width in zip(trunk, blocks, widths, strict=False):
        wanted = [whole(maps) for maps in wanted]
        pairs = zip(wanted, given, strict=True)
        targets = _places([output - maps if block.has_skip else output for output, maps in pairs])
        inner = _places([block.inner(maps) for maps in given])
        _keep(block, _most_telling(inner, targets, min(width, inner.shape[1])), given)
        block.project = _fitted(_places([block.inner(maps) for maps in given]), targets)
        given = [block(maps) for maps in given]
    return blocks


def _places(chunks: Sequence[Tensor]) -> Tensor:
    """A row for each of a fixed sample of places, and a column a channel."""
    area = chunks[0][0, 0].numel()
    sample = torch.randperm(area, generator=torch.Generator().manual_seed(0))[:PLACES]
    return torch.cat([maps.flatten(2).mT[:, sample].flatten(0, 1) for maps in chunks]).double()


def _most_telling(channels: Tensor, targets: Tensor, count: int) -> Tensor:
    """Forward selection: each pick explains most of what the earlier ones leave of `targets`."""
    channels = channels - channels.mean(0)
    among, shared = channels.T @ channels, channels.T @ targets
    floor = RIDGE * among.diag().mean()
    picked: list[int] = []
    for _ in range(count):
        gains = shared.square().sum(1) / (among.diag() + floor)
        gains[picked] = -1
        picked.append(best := int(gains.argmax()))
        along = among[:, [best]] / (among[best, best] + floor)
        among, shared = among - along * among[best], shared - along * shared[best]
    return torch.tensor(sorted(picked))


def _keep(block: Block, channels: Tensor, given: Sequence[Tensor]) -> None:
    # To the gate, a dropped channel stays at its usual mean.
    usual = torch.cat([block.filtered(maps).mean((2, 3)) for maps in given]).mean(0)
    usual[channels] = 0
    weight = block.squeeze.weight
    block.squeeze = Convolution(weight[:, channels], block.squeeze.bias + weight.flatten(1) @ usual)
    block.expand, block.filter, block.excite = (
        layer.only(channels) for layer in (block.expand, block.filter, block.excite)
    )


def _fitted(channels: Tensor, targets: Tensor) -> Convolution:
    centred = channels - channels.mean(0)
    among = centred.T @ centred
    among += RIDGE * among.diag().mean() * torch.eye(len(among))
    weight = torch.linalg.solve(among, centred.T @ targets)
    bias = targets.mean(0) - channels.mean(0) @ weight
    return Convolution(weight.T.float()[..., None, None].contiguous(), bias.float())
