"""Trains the scorer: content against boilerplate from page templates, and word importance from the teacher's attention."""

from typing import Any

import torch
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score
from torch import Tensor
from torch.nn import functional as F

from data.pages import PageBatch
from models.base import Part
from semhash_llm.networks.scorer import Scorer


class AttentionModule(Part):
    def __init__(self, scorer: Scorer, word_noise: float, **training: Any) -> None:
        super().__init__(**training)
        self.scorer, self.word_noise = scorer, word_noise

    def score(self, batch: PageBatch) -> tuple[Tensor, Tensor]:
        """Per token: the content logit, and the log attention."""
        text = batch.text
        if self.training:  # Some words become strangers, so that a site is not known by its name alone.
            replaced = torch.rand_like(text.idf) < self.word_noise * text.idf
            text = text._replace(
                word=torch.where(replaced & batch.attention.isnan(), torch.randint_like(text.word, 1 << 30), text.word)
            )
        logits, attention = self.scorer(text)
        return logits.index_select(0, text.token_chunk), attention

    def losses(self, batch: PageBatch) -> dict[str, Tensor]:
        logits, attention = self.score(batch)
        taught = ~batch.attention.isnan()
        content = F.binary_cross_entropy_with_logits(logits, batch.is_content.float(), batch.weight, reduction="sum")
        return {
            "content": content / batch.weight.sum(),
            "attention": (attention[taught] - batch.attention[taught]).square().sum() / taught.sum().clamp(min=1),
        }

    def predictions(self, batch: PageBatch) -> dict[str, Tensor]:
        logits, attention = self.score(batch)
        return {
            "logit": logits,
            "is_content": batch.is_content,
            "real": batch.real,
            "ours": attention,
            "teacher": batch.attention,
        }

    def metrics(self, outputs: dict[str, Tensor]) -> dict[str, float]:
        real, taught = outputs["real"] > 0, ~outputs["teacher"].isnan()
        return {
            "content_auc": roc_auc_score(outputs["is_content"][real], outputs["logit"][real]),
            "rank_correlation": spearmanr(outputs["ours"][taught], outputs["teacher"][taught]).statistic,
        }
