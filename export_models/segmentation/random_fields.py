"""Random numbers, smooth noise and small filters, for a batch on whatever device holds it."""

import math
from functools import reduce

import torch
from torch import Tensor
from torch.nn import functional as F


def uniform(like: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """One number for each sample, shaped to broadcast over its planes."""
    return torch.empty(len(like), channels, 1, 1, device=like.device).uniform_(low, high)


def chance(like: Tensor, share: float) -> Tensor:
    """1 for about this share of the samples and 0 for the rest, shaped as by `uniform`."""
    return (uniform(like, 0, 1) < share).float()


def field(like: Tensor, cells: int, size_px: int | None = None, channels: int = 1) -> Tensor:
    """Smooth noise of about unit spread, with `cells` bumps across."""
    coarse = torch.randn(len(like), channels, cells, cells, device=like.device)
    knots = torch.eye(cells, device=like.device)[None, None]
    stretch = F.interpolate(knots, size=(cells, size_px or like.shape[-1]), mode="bicubic")[0, 0]
    return stretch.T @ coarse @ stretch


def grain(like: Tensor) -> Tensor:
    """A scanner's noise, of about unit spread: white, or as coarse as a soft kernel makes it."""
    white = torch.randn_like(like)
    return white.lerp(2.5 * blur(white, 0.8), uniform(like, 0, 1))


def axes(like: Tensor) -> tuple[Tensor, Tensor]:
    """Each pixel's row and column, from -1 to 1."""
    steps = torch.linspace(-1, 1, like.shape[-1], device=like.device)
    return steps.view(1, 1, -1, 1), steps.view(1, 1, 1, -1)


# On a CPU, shifted views are many times faster than pooling or convolving a few channels.


def grow(mask: Tensor, radius_px: int) -> Tensor:
    for axis in (2, 3):
        mask = reduce(torch.maximum, _shifted(mask, radius_px, axis))
    return mask


def blur(images: Tensor, sigma_px: float) -> Tensor:
    near, far = (math.exp(-(offset**2) / (2 * sigma_px**2)) for offset in (1, 2))
    for axis in (2, 3):
        a, b, middle, c, d = _shifted(images, 2, axis)
        images = middle.add(b + c, alpha=near).add_(a + d, alpha=far).div_(1 + 2 * (near + far))
    return images


def _shifted(images: Tensor, radius_px: int, axis: int) -> list[Tensor]:
    margins = (radius_px, radius_px, 0, 0) if axis == 3 else (0, 0, radius_px, radius_px)
    padded = F.pad(images, margins, "replicate")
    return [padded.narrow(axis, start, images.shape[axis]) for start in range(2 * radius_px + 1)]
