"""Networks on images, with seeded weights: timm's, torchvision's, a U-Net and a detector in the manner of YOLO."""

from typing import Any

import timm
import torch
import torchvision
from torch import nn

BOX_VALUES, CLASSES = 4, 80


def _conv(channels: int, filters: int, activation: Any, taps: int = 3, stride: int = 1) -> Any:
    convolution = nn.Conv2d(channels, filters, taps, stride, taps // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(filters), activation())


def _two_convs(channels: int, filters: int) -> Any:
    return nn.Sequential(_conv(channels, filters, nn.ReLU), _conv(filters, filters, nn.ReLU))


class UNet(nn.Module):  # type: ignore[misc]
    """Ronneberger's, with pads and half as many channels."""

    def __init__(self, widths: tuple[int, ...] = (32, 64, 128, 256)) -> None:
        super().__init__()
        self.down = nn.ModuleList(map(_two_convs, (3, *widths), widths))
        self.bottom = _two_convs(widths[-1], 2 * widths[-1])
        self.grow = nn.ModuleList(nn.ConvTranspose2d(2 * width, width, 2, 2) for width in reversed(widths))
        self.up = nn.ModuleList(_two_convs(2 * width, width) for width in reversed(widths))
        self.head = nn.Conv2d(widths[0], 2, 1)

    def forward(self, x: Any) -> Any:
        skips = []
        for stage in self.down:
            skips.append(stage(x))
            x = nn.functional.max_pool2d(skips[-1], 2)

        x = self.bottom(x)
        for grow, stage in zip(self.grow, self.up, strict=True):
            x = stage(torch.cat([skips.pop(), grow(x)], 1))
        return self.head(x)


class _CrossStage(nn.Module):  # type: ignore[misc]
    """Half of the channels go through residual blocks, and every step's result is concatenated."""

    def __init__(self, channels: int, filters: int, blocks: int = 1) -> None:
        super().__init__()
        half = filters // 2
        self.first = _conv(channels, filters, nn.SiLU, 1)
        self.blocks = nn.ModuleList(
            nn.Sequential(_conv(half, half, nn.SiLU), _conv(half, half, nn.SiLU)) for _ in range(blocks)
        )
        self.last = _conv((2 + blocks) * half, filters, nn.SiLU, 1)

    def forward(self, x: Any) -> Any:
        parts = list(self.first(x).chunk(2, 1))
        for block in self.blocks:
            parts.append(parts[-1] + block(parts[-1]))
        return self.last(torch.cat(parts, 1))


def _halving_stage(channels: int, blocks: int) -> Any:
    filters = 2 * channels
    return nn.Sequential(_conv(channels, filters, nn.SiLU, stride=2), _CrossStage(filters, filters, blocks))


class Detector(nn.Module):  # type: ignore[misc]
    """Of about YOLOv8n's size: a backbone, a pyramid of pools, a neck that goes up and down, and three heads."""

    def __init__(self) -> None:
        super().__init__()
        self.to_eighth = nn.Sequential(
            _conv(3, 16, nn.SiLU, stride=2), _halving_stage(16, 1), _halving_stage(32, 2)
        )
        self.to_sixteenth, self.to_coarsest = _halving_stage(64, 2), _halving_stage(128, 1)
        self.squeeze, self.pooled = _conv(256, 128, nn.SiLU, 1), _conv(512, 256, nn.SiLU, 1)
        self.up = nn.ModuleList([_CrossStage(384, 128), _CrossStage(192, 64)])
        self.halve = nn.ModuleList(_conv(width, width, nn.SiLU, stride=2) for width in (64, 128))
        self.down = nn.ModuleList([_CrossStage(192, 128), _CrossStage(384, 256)])
        self.heads = nn.ModuleList(
            nn.Sequential(
                _conv(width, 64, nn.SiLU), _conv(64, 64, nn.SiLU), nn.Conv2d(64, BOX_VALUES + CLASSES, 1)
            )
            for width in (64, 128, 256)
        )

    def forward(self, images: Any) -> Any:
        fine = self.to_eighth(images)
        middle = self.to_sixteenth(fine)
        pools = [self.squeeze(self.to_coarsest(middle))]
        for _ in range(3):
            pools.append(nn.functional.max_pool2d(pools[-1], 5, 1, 2))
        coarse = self.pooled(torch.cat(pools, 1))

        middle = self.up[0](torch.cat([nn.functional.interpolate(coarse, scale_factor=2), middle], 1))
        fine = self.up[1](torch.cat([nn.functional.interpolate(middle, scale_factor=2), fine], 1))
        middle = self.down[0](torch.cat([self.halve[0](fine), middle], 1))
        coarse = self.down[1](torch.cat([self.halve[1](middle), coarse], 1))

        levels = [head(x).flatten(2) for head, x in zip(self.heads, (fine, middle, coarse), strict=True)]
        boxes, classes = torch.cat(levels, 2).split([BOX_VALUES, CLASSES], 1)
        return torch.cat([boxes, classes.sigmoid()], 1)


class Segmenter(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.model = torchvision.models.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None)

    def forward(self, images: Any) -> Any:
        return self.model(images)["out"]


_OTHERS = {
    "unet": UNet,
    "detector": Detector,
    "lraspp": Segmenter,
    "shufflenet": torchvision.models.shufflenet_v2_x1_0,
    "squeezenet": torchvision.models.squeezenet1_1,
}


def seeded_network(name: str) -> Any:
    """Its batch norms get the statistics of random images, so that values keep their size from layer to layer."""
    torch.manual_seed(0)
    model = _OTHERS[name]() if name in _OTHERS else timm.create_model(name)
    for part in model.modules():
        if isinstance(part, nn.BatchNorm2d):
            part.momentum = None
            nn.init.uniform_(part.weight, 0.3, 1)
            nn.init.normal_(part.bias, 0.3, 0.3)

    with torch.no_grad():
        model.train()(torch.randn(4, 3, 224, 224))
    return model
