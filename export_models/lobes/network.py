"""A small 3D U-Net from the two lungs' shapes to the lobes."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from export_models.layers import down_and_up
from inference.image.labels import Lobe

WIDTHS = (16, 32, 64, 128)


def conv(inputs: int, outputs: int, *, stride: int = 1, size: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, size, stride, padding=size // 2, bias=False),
        nn.BatchNorm3d(outputs),
        nn.ReLU(inplace=True),
    )


class LobeNet(nn.Module):
    """Its logits are at half the input's resolution, since fissures are smooth."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv3d(2, WIDTHS[0] - 3, 2, stride=2)
        self.size = nn.Linear(3, WIDTHS[0] - 3)
        self.levels = nn.ModuleList(
            [
                conv(WIDTHS[0], WIDTHS[0]),
                *(nn.Sequential(conv(a, b, stride=2), conv(b, b)) for a, b in pairwise(WIDTHS)),
            ]
        )
        self.dropout = nn.Dropout3d(0.1)
        self.narrow = nn.ModuleList(conv(deep, width, size=1) for width, deep in pairwise(WIDTHS))
        self.merge = nn.ModuleList(conv(width, width) for width in WIDTHS[:-1])
        self.head = nn.Conv3d(WIDTHS[0], len(Lobe), 1)

    def forward(self, lungs: Tensor, size_mm: Tensor) -> Tensor:
        features = self.stem(lungs) + self.size(4 * (size_mm / 250).log())[..., None, None, None]
        axes = [torch.linspace(-1, 1, size, device=lungs.device) for size in features.shape[2:]]
        place = torch.stack(torch.meshgrid(axes, indexing="ij")).to(features.dtype)
        features = torch.cat([features, place.expand(len(lungs), -1, -1, -1, -1)], 1)
        features = features.contiguous(memory_format=torch.channels_last_3d)
        features = down_and_up(features, self.levels, self.dropout, self.narrow, self.merge)
        logits: Tensor = self.head(features)
        return logits
