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
    def __init__(self, scorer: Scorer, word_noise: float, word_decay: float, **training: Any) -> None:
        super().__init__(**training)
        self.scorer, self.word_noise, self.word_decay = scorer, word_noise, word_decay

    def parameter_groups(self) -> list[dict[str, Any]]:
        rest = [parameter for parameter in self.parameters() if parameter is not self.scorer.words]
        return [{"params": [self.scorer.words], "weight_decay": self.word_decay}, {"params": rest}]

    def score(self, batch: PageBatch) -> tuple[Tensor, Tensor]:
        """Per token: the content logit, and the log attention."""
        text = batch.text
        if self.training:  # Some words become strangers, so that a site is not known by its name alone.
            replaced = torch.rand_like(text.idf) < self.word_noise * text.idf
            replaced &= text.cue == text.word
            text = text._replace(
                cue=torch.where(replaced & batch.from_site & ~batch.taught, torch.randint_like(text.cue, 1 << 30), text.cue)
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
            "taught": batch.taught,
            "ours": attention,
            "teacher": batch.attention,
        }

    def metrics(self, outputs: dict[str, Tensor]) -> dict[str, float]:
        real = outputs["real"] > 0
        taught = outputs["taught"] > 0
        read = ~outputs["teacher"].isnan()
        pages, edges, passages = real & ~taught, real & read, ~real & read
        return {
            "content_auc": roc_auc_score(outputs["is_content"][pages], outputs["logit"][pages]),
            "edge_auc": roc_auc_score(outputs["is_content"][edges], outputs["logit"][edges]),
            "edge_auc_raw_attention": roc_auc_score(outputs["is_content"][edges], outputs["teacher"][edges]),
            "rank_correlation": spearmanr(outputs["ours"][passages], outputs["teacher"][passages]).statistic,
        }
