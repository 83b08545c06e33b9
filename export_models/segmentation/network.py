"""Two U-Nets shaped for a CPU: a fast one that finds the lungs, and a strong one that outlines."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from export_models.layers import conv, down_and_up
from export_models.resnet import ResNet
from export_models.segmentation.contract import FLUID, HU_RANGE, LOGIT_OFFSETS, OUTPUTS

WIDTHS = (32, 64, 96, 128, 160)  # Multiples of 16 fill the CPU's vector lanes.
DEPTHS = (1, 2, 2, 2, 2)
ENCODER = "resnet34"
# Opacity and fluid are rare. Starting from even odds, a short run is spent learning only that.
PRIOR_LOGITS = (-1.0, 0.0, -3.5, 0.0, -5.0)
# Fluid and airless lung lie 25 HU apart, which is 2% of the whole range.
SOFT_TISSUE_WINDOW_HU = (-120.0, 140.0)


class Level(nn.Module):
    """Halve the resolution, then refine."""

    def __init__(self, inputs: int, width: int, depth: int) -> None:
        super().__init__()
        self.down = conv(inputs, width, stride=2)
        self.refine = nn.Sequential(*(conv(width, width) for _ in range(depth)))

    def forward(self, features: Tensor) -> Tensor:
        features = self.down(features)
        refined: Tensor = features + self.refine(features)
        return refined


class SegmentationNet(nn.Module):
    """Three neighbouring slices in HU to the middle one's logits: all `OUTPUTS` but fluid."""

    size_multiple = 32
    outputs = OUTPUTS[:FLUID]

    def __init__(self) -> None:
        super().__init__()
        self.levels = nn.ModuleList(map(Level, (3, *WIDTHS), WIDTHS, DEPTHS))
        self.narrow = nn.ModuleList(conv(deep, width, size=1) for width, deep in pairwise(WIDTHS))
        self.merge = nn.ModuleList(conv(width, width) for width in WIDTHS[:-1])
        self.dropout = nn.Dropout2d(0.1)
        self.head = nn.Sequential(
            nn.Conv2d(WIDTHS[0], 4 * len(self.outputs), 1), nn.PixelShuffle(2)
        )

    def forward(self, hu: Tensor) -> Tensor:
        # Air becomes 0, so the convolutions' zero padding reads as more air.
        features = (hu.clamp(*HU_RANGE) + 1000) / 500
        features = down_and_up(features, self.levels, self.dropout, self.narrow, self.merge)
        logits: Tensor = self.head(features)
        return logits


class LesionNet(nn.Module):
    """The same input to all of `OUTPUTS`, on three stages of an ImageNet encoder."""

    size_multiple = 16
    outputs = OUTPUTS

    def __init__(self, encoder: str = ENCODER) -> None:
        super().__init__()
        self.encoder = ResNet(encoder, stages=3, planes=4)
        self.finest = conv(64, 32, size=1)
        self.dropout = nn.Dropout2d(0.2)
        widths = (256, 128, 64, 32)
        self.narrow = nn.ModuleList(conv(deep, width, size=1) for deep, width in pairwise(widths))
        self.merge = nn.ModuleList(conv(width, width) for width in widths[1:])
        self.head = nn.Sequential(
            last := nn.Conv2d(widths[-1], 4 * len(OUTPUTS), 1), nn.PixelShuffle(2)
        )
        assert last.bias is not None
        last.bias.data = torch.tensor(PRIOR_LOGITS).repeat_interleave(4)

    def forward(self, hu: Tensor) -> Tensor:
        planes = [_windowed(hu, *HU_RANGE), _windowed(hu[:, 1:2], *SOFT_TISSUE_WINDOW_HU)]
        finest, fine, coarse, features = self.encoder(torch.cat(planes, 1))
        features, skips = self.dropout(features), (coarse, fine, self.finest(finest))
        for narrow, merge, skip in zip(self.narrow, self.merge, skips, strict=True):
            features = merge(skip + F.interpolate(narrow(features), scale_factor=2.0))
        logits: Tensor = self.head(features)
        return logits

    def add_logit_offsets(self) -> None:
        """Add `LOGIT_OFFSETS` to the outputs' biases. Call it only once, after training."""
        for output, logit in LOGIT_OFFSETS.items():
            self.get_parameter("head.0.bias").data.view(len(OUTPUTS), 4)[output] += logit


def _windowed(hu: Tensor, low: float, high: float) -> Tensor:
    return (hu.clamp(low, high) - low) / (high - low)
