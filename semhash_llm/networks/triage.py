"""The small model that accepts a pair, rejects it, or passes it on. The screen is another such, which reads sketches."""

import torch
from torch import Tensor, nn

from semhash_llm.settings import TYPES


class Standardise(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))

    def fit(self, features: Tensor) -> None:
        self.mean.copy_(features.mean(0))
        self.spread.copy_(features.std(0) + 0.1)  # A feature that hardly varied in training must not explode later.

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.spread


class Calibration(nn.Module):
    """Platt scaling, fitted on held-out pairs after training."""

    slope: Tensor
    shift: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("slope", torch.ones(()))
        self.register_buffer("shift", torch.zeros(()))

    def forward(self, logits: Tensor) -> Tensor:
        return self.slope * logits + self.shift


class Triage(nn.Module):
    def __init__(self, features: int, hidden: int = 32) -> None:
        super().__init__()
        self.config = {"features": features, "hidden": hidden}
        self.standardise = Standardise(features)
        self.layers = nn.Sequential(nn.Linear(features, hidden), nn.ReLU(), nn.Linear(hidden, 1 + len(TYPES)))
        self.calibration = Calibration()

    def forward(self, evidence: Tensor) -> tuple[Tensor, Tensor]:
        """The logit that the text is redundant, and the logits of its duplicate type."""
        outputs = self.layers(self.standardise(evidence))
        return self.calibration(outputs[..., 0]), outputs[..., 1:]
