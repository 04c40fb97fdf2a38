"""Replayed context views, changed on the training device so that none is learnt by heart."""

import torch
from torch import Tensor
from torch.nn import functional

# The view is only ever cut smaller, and by little: a bezel near its edge may be all the evidence.
SMALLEST_SHARE = 0.86


def jittered(pixels: Tensor, outline: Tensor | None) -> tuple[Tensor, Tensor | None]:
    """`pixels` (N x H x W x 4) framed, lit and focused anew, with `outline` moved to match."""
    framing = _framing(len(pixels), pixels.device)
    rgb, marker = _framed(pixels.permute(0, 3, 1, 2), framing).split(3, dim=1)
    changed = torch.cat([255 * _relit(rgb / 255), marker], 1).permute(0, 2, 3, 1).contiguous()
    return changed, None if outline is None else _framed(outline[:, None], framing)[:, 0]


def _framing(count: int, device: torch.device) -> Tensor:
    share = torch.empty(count, 2, device=device).uniform_(SMALLEST_SHARE, 1)
    shift = (1 - share) * torch.empty_like(share).uniform_(-1, 1)
    share[:, 0] *= torch.randint(2, (count,), device=device) * 2 - 1
    return torch.cat([share.diag_embed(), shift[..., None]], 2)


def _framed(layers: Tensor, framing: Tensor) -> Tensor:
    with torch.autocast(layers.device.type, enabled=False):
        grid = functional.affine_grid(framing, list(layers.shape), align_corners=False)
        return functional.grid_sample(layers.float(), grid, "bilinear", "border", False)


def _relit(rgb: Tensor) -> Tensor:
    """Focus, saturation, gamma, uneven and tinted light, haze and noise."""

    def normal(spread: float, *shape: int) -> Tensor:
        return spread * torch.randn(len(rgb), *(shape or (1, 1, 1)), device=rgb.device)

    soft = functional.avg_pool2d(rgb, 3, 1, 1, count_include_pad=False)
    rgb = soft.lerp(rgb, (1.2 + normal(0.6)).clamp(min=0))
    rgb = rgb.mean(1, keepdim=True).lerp(rgb, normal(0.25).exp())
    light = (normal(0.15) + normal(0.05, 3, 1, 1) + normal(0.15, 1, 4, 4)).exp()
    light = functional.interpolate(light, rgb.shape[2:], mode="bilinear")
    haze = normal(0.07).clamp(min=-0.03)
    rgb = rgb.clamp(1e-4, 1) ** normal(0.2).exp() * light * (1 - haze) + haze
    return (rgb + normal(0.008) * torch.randn_like(rgb[:1])).clamp(0, 1)
