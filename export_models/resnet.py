"""ResNets with ImageNet weights, for the lesion network and the pyramid network of the bench."""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F

WIDTHS = (64, 128, 256, 512)
DEPTHS = {"resnet18": (2, 2, 2, 2), "resnet34": (3, 4, 6, 3)}
IMAGENET_MEAN, IMAGENET_SPREAD = 0.45, 0.225


class Block(nn.Module):
    """Its parts are named as in the published weights."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        stride = width // inputs
        self.conv1 = nn.Conv2d(inputs, width, 3, stride, padding=1, bias=False)
        self.conv2 = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(width), nn.BatchNorm2d(width)
        shortcut = (nn.Conv2d(inputs, width, 1, stride, bias=False), nn.BatchNorm2d(width))
        self.downsample = nn.Sequential(*shortcut) if stride > 1 else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        residual: Tensor = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu()))
        return (residual + self.downsample(features)).relu()


class ResNet(nn.Module):
    """Grey planes from 0 to 1, to features at 1/2, 1/4 and so on of their size."""

    def __init__(self, name: str = "resnet34", stages: int = len(WIDTHS), planes: int = 3) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(planes, 64, 7, 2, padding=3, bias=False)
        self.bn1, self.name, self.stages = nn.BatchNorm2d(64), name, stages
        for number, (width, depth) in enumerate(
            zip(WIDTHS, DEPTHS[name][:stages], strict=False), 1
        ):
            first = Block(max(64, width // 2), width)
            rest = (Block(width, width) for _ in range(depth - 1))
            self.add_module(f"layer{number}", nn.Sequential(first, *rest))

    def forward(self, image: Tensor) -> list[Tensor]:
        levels = [self.bn1(self.conv1((image - IMAGENET_MEAN) / IMAGENET_SPREAD)).relu()]
        features = torch.max_pool2d(levels[0], 3, 2, 1)
        for number in range(1, self.stages + 1):
            features = self.get_submodule(f"layer{number}")(features)
            levels.append(features)
        return levels

    def load_imagenet(self) -> None:
        """Planes past the third start with no weight."""
        weights = {name: _imagenet_weights(self.name)[name] for name in self.state_dict()}
        extra = (0, 0, 0, 0, 0, self.conv1.in_channels - 3)
        self.load_state_dict(weights | {"conv1.weight": F.pad(weights["conv1.weight"], extra)})


@cache
def _imagenet_weights(name: str) -> dict[str, Tensor]:
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    return load_file(hf_hub_download(f"timm/{name}.a1_in1k", "model.safetensors"))
