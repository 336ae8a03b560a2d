"""The attention scorer: which chunks of a text are content, and which words the teacher attends to."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from semhash_llm.networks.inputs import SHAPES, TextBatch
from semhash_llm.text.tokens import CHUNK_SIZE

# A chunk sees the mean cues of this many chunks to its left and to its right, and the sums over all the rest of its text.
REACHES, EVERYTHING = (1, 5, 32), 1 << 30


class Scorer(nn.Module):
    def __init__(
        self, rows: int = 1 << 13, width: int = 16, hidden: int = 32, cues: int = 4, attention_rows: int = 1 << 15
    ) -> None:
        super().__init__()
        self.config = {"rows": rows, "width": width, "hidden": hidden, "cues": cues, "attention_rows": attention_rows}
        self.words = nn.Parameter(torch.zeros(rows, width))
        self.shapes = nn.Parameter(0.1 * torch.randn(SHAPES, width))
        self.local = nn.Linear(2 * width + 2, hidden)
        self.cues = nn.Linear(hidden, cues)
        self.own = nn.Linear(hidden, hidden)
        self.context = nn.Linear((2 * len(REACHES) + 3) * (cues + 1), hidden, bias=False)
        self.head = nn.Linear(hidden, 1)
        self.word_attention = nn.Parameter(torch.zeros(attention_rows))
        self.shape_attention = nn.Parameter(torch.zeros(SHAPES))

    def forward(self, batch: TextBatch) -> tuple[Tensor, Tensor]:
        """Each chunk's content logit, and the log of the attention that each token draws (0 is average)."""
        attention = self.word_attention.index_select(0, batch.word & (len(self.word_attention) - 1))
        attention = attention + self.shape_attention.index_select(0, batch.shape)
        starts, size = batch.chunk_offsets[:-1], batch.chunk_size[:, None] / CHUNK_SIZE
        words = F.embedding_bag(batch.word & (len(self.words) - 1), self.words, starts)
        shapes = F.embedding_bag(batch.shape, self.shapes, starts)
        local = self.local(torch.cat([words, shapes, size.clamp(max=2), size.log()], 1)).relu()
        around = self._surroundings(torch.cat([(2 * self.cues(local)).sigmoid().square() * size, size], 1), batch)
        return self.head((self.own(local) + self.context(around)).relu()).squeeze(1), attention

    @staticmethod
    def _surroundings(cues: Tensor, batch: TextBatch) -> Tensor:
        # Sums run through the whole batch; double precision keeps one text's result free of the texts before it.
        sums = F.pad(cues.double().cumsum(0), (0, 0, 1, 0))
        here = torch.arange(len(cues), device=cues.device)
        first, stop = batch.text_chunks[batch.chunk_text], batch.text_chunks[batch.chunk_text + 1]

        def windows(reach: int) -> tuple[Tensor, Tensor]:
            left, right = torch.maximum(here - reach, first), torch.minimum(here + 1 + reach, stop)
            return (sums[:-1] - sums.index_select(0, left)).float(), (sums.index_select(0, right) - sums[1:]).float()

        # The last cue is the window's size: it turns the others into means, and itself into a measure of how full it is.
        means = [side / (side[:, -1:] + reach / 2) for reach in REACHES for side in windows(reach)]
        # With content on both sides, a chunk is likely content, whatever it looks like.
        before, after = ((side + 0.5).log() / 2 for side in windows(EVERYTHING))
        return torch.cat([*means, before, after, (before - after).abs()], 1)


def token_weights(batch: TextBatch, content: Tensor, attention: Tensor) -> Tensor:
    """The weights of AW-MinHash, from 0 to 1: content × IDF × attention. `content` is a probability per token."""
    return (content * batch.idf * attention.exp()).clamp(max=1)
