"""Three thumbnails of a chest to whether its back is down, its heart left and its head up."""

from torch import Tensor, nn

from export_models.layers import conv
from export_models.segmentation.contract import PIXEL_MM
from export_models.segmentation.dataset import CANVAS_PX

SHRINK = 5  # From the segmentation's training set
SIDE_PX, CONTEXT_MM = CANVAS_PX // SHRINK, 15.0
BRIGHTEST_HU = 140.0  # Some scans are cut off here, and contrast must not matter.

CONTRACT = {
    "inputs": {"hu": f"float32 (n, 3, {SIDE_PX}, {SIDE_PX}): three levels; air outside the body"},
    "outputs": {"logits": "float32 (n, 3): back down; then heart on the left, and head up"},
    "pixel_mm": PIXEL_MM * SHRINK,
    "side_px": SIDE_PX,
    "context_mm": CONTEXT_MM,
}


class PoseNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            conv(3, 16, stride=2),
            conv(16, 32, stride=2),
            conv(32, 32),
            conv(32, 48, stride=2),
            conv(48, 48),
            conv(48, 64, stride=2),
            conv(64, 64),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Dropout(0.2),
            nn.Linear(64, 3),
        )

    def forward(self, hu: Tensor) -> Tensor:
        logits: Tensor = self.layers((hu.clamp(-1000.0, BRIGHTEST_HU) + 1000) / 500)
        return logits
