"""The CNN on fused images, and the head that joins its features with the measured shares."""

import math

import torch
from torch import Tensor, nn

from export_models.layers import conv
from inference.staging import rule

FEATURES = 64
# The error of an opacity grows with it, from this much in a clear lung.
OPACITY_OFFSET_PERCENT = 1.0


class FusedImageNet(nn.Module):
    """A fused RGB image to pooled features, and to stage probabilities from the image alone."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            conv(3, 16, stride=4, size=5),
            conv(16, 32, stride=2),
            conv(32, 48, stride=2),
            conv(48, 48),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(48, FEATURES),
            nn.BatchNorm1d(FEATURES),
            nn.ReLU(),
        )
        self.classify = nn.Sequential(nn.Dropout(0.2), nn.Linear(FEATURES, len(rule.Stage)))

    def forward(self, fused: Tensor) -> tuple[Tensor, Tensor]:
        features = self.body(fused.permute(0, 3, 1, 2).float() / 255)
        return features, self.classify(features).softmax(1)


class StageHead(nn.Module):
    """The stage rule, softened by the error of our masks, on shares that the image corrects.

    The correction is bounded by the borderline margin, so the image can settle a near call
    and cannot overrule the measurements.
    """

    margins: Tensor
    log_softness: Tensor  # Of opacity and of its share of consolidation. See `calibration`.

    def __init__(self) -> None:
        super().__init__()
        linear = nn.Linear(FEATURES, 2, bias=False)
        nn.init.zeros_(linear.weight)
        self.correct = nn.Sequential(nn.Dropout(0.5), linear, nn.Tanh())
        self.register_buffer("log_softness", torch.tensor([0.2, 0.1]).log())
        margins = torch.tensor([math.log(rule.OPACITY_MARGIN), rule.SHARE_MARGIN])
        self.register_buffer("margins", margins)

    def forward(self, features: Tensor, shares: Tensor) -> Tensor:
        measured = torch.stack([shares[:, 0].clamp(min=0.05).log(), shares[:, 1]], 1)
        log_opacity, share = (measured + self.margins * self.correct(features / 8)).unbind(1)
        log_opacity = (log_opacity.exp() + OPACITY_OFFSET_PERCENT).log()
        opacity_softness, share_softness = self.log_softness.exp().unbind()
        over_1, over_5, over_15 = (
            torch.sigmoid(
                (log_opacity - math.log(edge + OPACITY_OFFSET_PERCENT)) / opacity_softness
            )
            for edge in (
                rule.ANY_STAGE_FROM_PERCENT,
                rule.PEAK_FROM_PERCENT,
                rule.EARLY_UP_TO_PERCENT,
            )
        )
        mixed, dense = (
            torch.sigmoid((share - edge) / share_softness)
            for edge in (rule.EARLY_UP_TO_SHARE, rule.PEAK_FROM_SHARE)
        )
        early = over_1 - over_5 + (over_5 - over_15) * (1 - mixed)
        progression = over_5 * (mixed - dense) + over_15 * (1 - mixed)
        return torch.stack([1 - over_1, early, progression, over_5 * dense], 1)


class StageNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.image = FusedImageNet()
        self.head = StageHead()
