"""Semantic projection hashing: the student encoder and its hash head."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from semhash_llm.networks.inputs import SHAPES


class Student(nn.Module):
    """A table of hashed tokens, pooled with learned weights."""

    def __init__(self, rows: int = 1 << 17, width: int = 96) -> None:
        super().__init__()
        self.config = {"rows": rows, "width": width}
        self.table = nn.Parameter(torch.zeros(rows, width))
        self.shape_pooling = nn.Parameter(torch.zeros(SHAPES))
        self.projection = nn.Linear(width, width)

    def rows_of(self, words: Tensor) -> Tensor:
        return words & (len(self.table) - 1)

    def forward(self, words: Tensor, shapes: Tensor, weights: Tensor, offsets: Tensor) -> Tensor:
        """A unit vector for each run of tokens between `offsets`."""
        weights = weights * self.shape_pooling.exp().index_select(0, shapes)
        pooled = F.embedding_bag(
            self.rows_of(words), self.table, offsets, mode="sum", per_sample_weights=weights, include_last_offset=True
        )
        return F.normalize(self.projection(F.normalize(pooled)))


class HashHead(nn.Module):
    """Hyperplanes that turn an embedding into a binary code."""

    def __init__(self, width: int = 96, bits: int = 128) -> None:
        super().__init__()
        if bits % 64:
            raise ValueError("The code length must be a multiple of 64 bits.")
        self.config = {"width": width, "bits": bits}
        self.planes = nn.Linear(width, bits)

    def bits(self, embeddings: Tensor) -> Tensor:
        return self.planes(embeddings) > 0

    def forward(self, embeddings: Tensor) -> Tensor:
        """Bits as ±1. The gradient passes straight through the sign, as if it were tanh."""
        soft = self.planes(embeddings).tanh()
        return torch.where(soft > 0, 1.0, -1.0) + (soft - soft.detach())
