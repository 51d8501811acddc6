"""Networks that need only PyTorch."""

from collections import OrderedDict
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Output(NamedTuple):
    logits: Tensor
    loss: Tensor | None


class Classifier(nn.Module):
    """Gives a network whose classes lie along axis 1 the interface of a transformers model."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Tensor, labels: Tensor | None = None) -> Output:
        logits = self.network(inputs)
        return Output(logits, None if labels is None else F.cross_entropy(logits, labels))


def normed_convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> list[nn.Module]:
    return [
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
        nn.BatchNorm2d(outputs),
    ]


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = normed_convolution(inputs, outputs, 3, stride)
        self.conv2, self.bn2 = normed_convolution(outputs, outputs, 3)
        shortcut = normed_convolution(inputs, outputs, 1, stride) if stride > 1 else []
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        y += self.downsample(x)
        return y.relu_()


def resnet18(width: int = 64, classes: int = 1000, dropout: float = 0.0) -> nn.Module:
    """It loads the weights of timm and torchvision, whose names it has."""
    convolution, norm = normed_convolution(3, width, 7, 2)
    layers = OrderedDict(
        conv1=convolution, bn1=norm, relu=nn.ReLU(True), pool=nn.MaxPool2d(3, 2, 1)
    )
    for stage in range(1, 5):
        inputs, width = width, width * min(stage, 2)
        blocks = ResidualBlock(inputs, width), ResidualBlock(width, width)
        layers[f"layer{stage}"] = nn.Sequential(*blocks)
    layers["head"] = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(dropout))
    layers["fc"] = nn.Linear(width, classes)
    return nn.Sequential(layers)


class UNet(nn.Module):
    """Segments a picture. It has group norms and SiLU, as the U-Nets of diffusion models do."""

    def __init__(self, width: int, depth: int, classes: int, dropout: float = 0.0) -> None:
        super().__init__()
        widths = [width << level for level in range(depth + 1)]
        self.first = self._block(3, width)
        self.down = nn.ModuleList(self._block(n, 2 * n) for n in widths[:-1])
        self.dropout = nn.Dropout2d(dropout)
        self.grow = nn.ModuleList(nn.ConvTranspose2d(n, n // 2, 2, 2) for n in widths[:0:-1])
        self.up = nn.ModuleList(self._block(n, n // 2) for n in widths[:0:-1])
        self.last = nn.Conv2d(width, classes, 1)

    @staticmethod
    def _block(inputs: int, outputs: int) -> nn.Module:
        layers: list[nn.Module] = []
        for n in inputs, outputs:
            layers += nn.Conv2d(n, outputs, 3, padding=1), nn.GroupNorm(4, outputs), nn.SiLU()
        return nn.Sequential(*layers)

    def forward(self, x: Tensor) -> Tensor:
        x, skipped = self.first(x), []
        for block in self.down:
            skipped.append(x)
            x = block(F.max_pool2d(x, 2))
        x = self.dropout(x)
        for grow, block in zip(self.grow, self.up, strict=True):
            x = block(torch.cat([skipped.pop(), grow(x)], 1))
        logits: Tensor = self.last(x)
        return logits


class Tagger(nn.Module):
    """Classifies each token with an LSTM of two layers."""

    def __init__(self, vocabulary: int, width: int, classes: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary, width)
        self.lstm = nn.LSTM(width, width, 2, batch_first=True, dropout=0.1)
        self.last = nn.Linear(width, classes)

    def forward(self, tokens: Tensor) -> Tensor:
        logits: Tensor = self.last(self.lstm(self.embedding(tokens))[0])
        return logits.transpose(1, 2)
