"""Distils the student from the teacher, and trains the hash head on the student's embeddings."""

from typing import Any

import torch
from scipy.stats import spearmanr
from torch import Tensor
from torch.nn import functional as F

from data.passages import PassageBatch, Passages
from models import losses
from models.base import Part
from semhash_llm.networks.student import HashHead, Student

NEIGHBOURS, CANDIDATES, RANDOM_DRAWS = 10, 50, 5


class SPHModule(Part):
    centre: Tensor
    basis: Tensor

    def __init__(
        self,
        student: Student,
        hash_head: HashHead,
        temperature: float,
        focus: float,
        table_rate: float,
        word_dropout: float,
        **training: Any,
    ) -> None:
        super().__init__(**training)
        self.student, self.hash_head = student, hash_head
        self.temperature, self.focus, self.table_rate, self.word_dropout = temperature, focus, table_rate, word_dropout

    @torch.no_grad()
    def start_from(self, data: Passages) -> None:
        """Fit the projection of the teacher's space to the student's width, and start each row from the teacher's word."""
        vectors, table = F.normalize(data.teacher_vectors()), self.student.table
        self.register_buffer("centre", vectors.mean(0))
        axes = torch.linalg.eigh(torch.cov(vectors.T)).eigenvectors.flip(1)[:, : table.shape[1]]
        self.register_buffer("basis", F.pad(axes, (0, table.shape[1] - axes.shape[1])))
        hashes, frequency, words = data.vocabulary
        words = F.normalize(words)
        rows, share = self.student.rows_of(hashes), frequency.sqrt()[:, None]
        total = torch.zeros(len(table), 1).index_add_(0, rows, share)
        table.zero_().index_add_(0, rows, share * ((words - words.mean(0)) @ self.basis))
        # A word that the teacher was not asked about gets a random row, so it still tells texts apart.
        table.copy_(torch.where(total > 0, table / total, 0.02 * torch.randn_like(table)))
        torch.nn.init.eye_(self.student.projection.weight)
        torch.nn.init.zeros_(self.student.projection.bias)
        torch.nn.init.orthogonal_(self.hash_head.planes.weight, gain=0.7 * table.shape[1] ** 0.5)
        torch.nn.init.zeros_(self.hash_head.planes.bias)

    def parameter_groups(self) -> list[dict[str, Any]]:
        rest = [parameter for parameter in self.student.parameters() if parameter is not self.student.table]
        return [
            {"params": [self.student.table], "lr": self.table_rate},
            {"params": rest},
            {"params": self.hash_head.parameters(), "lr": 10 * self.learning_rate},  # Its weights are that much larger.
        ]

    def embed(self, batch: PassageBatch) -> Tensor:
        text = batch.text
        return self.student(text.word, text.shape, F.dropout(text.idf, self.word_dropout, self.training), text.text_offsets)

    def losses(self, batch: PassageBatch) -> dict[str, Tensor]:
        embeddings, teacher = self.embed(batch), F.normalize(batch.teacher)
        codes = self.hash_head(embeddings.detach())
        return {
            "kl": losses.similarity_kl(embeddings, teacher, self.temperature),
            "l2": losses.vector_l2(embeddings, F.normalize((teacher - self.centre) @ self.basis)),
            "similarity": losses.similarity_preservation(codes, embeddings.detach(), self.focus),
            "orthogonality": losses.orthogonality(self.hash_head.planes.weight),
            "balance": losses.bit_balance(codes),
        }

    def predictions(self, batch: PassageBatch) -> dict[str, Tensor]:
        embeddings = self.embed(batch)
        return {"student": embeddings, "teacher": F.normalize(batch.teacher), "codes": self.hash_head(embeddings)}

    def metrics(self, outputs: dict[str, Tensor]) -> dict[str, float]:
        student, teacher, codes = outputs["student"], outputs["teacher"], outputs["codes"]
        generator = torch.Generator().manual_seed(0)
        similar = teacher @ teacher.T
        pairs = torch.randint(len(student), (2, 200_000), generator=generator)
        first, second = pairs[:, pairs[0] != pairs[1]]
        neighbours = similar.fill_diagonal_(-2).topk(min(NEIGHBOURS, len(student) // 10 + 1)).indices

        def recall(vectors: Tensor) -> float:
            """Of the teacher's nearest neighbours, the share among the candidates. Ties are broken at random."""
            scores = vectors @ vectors.T + 1e-4 * torch.rand(similar.shape, generator=generator)
            candidates = scores.fill_diagonal_(-torch.inf).topk(min(CANDIDATES, len(student) // 4 + 1)).indices
            return (neighbours[:, :, None] == candidates[:, None]).any(2).float().mean().item()

        planes = torch.randn(RANDOM_DRAWS, student.shape[1], codes.shape[1], generator=generator)
        return {
            "rank_correlation": spearmanr((student[first] * student[second]).sum(1), similar[first, second]).statistic,
            "recall_student": recall(student),
            "recall_learned_codes": recall(codes),
            "recall_random_codes": sum(recall((student @ drawn).sign()) for drawn in planes) / RANDOM_DRAWS,
        }
