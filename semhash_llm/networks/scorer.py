"""The attention scorer: which chunks of a text are content, and which words the teacher attends to."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from semhash_llm.networks.inputs import SHAPES, TextBatch
from semhash_llm.text.tokens import CHUNK_SIZE

# Each chunk sees the mean cues of this many chunks to its left, and to its right.
REACHES = (1, 4, 16, 1 << 30)


class Scorer(nn.Module):
    def __init__(self, rows: int = 1 << 15, width: int = 16, hidden: int = 32, cues: int = 4) -> None:
        super().__init__()
        self.config = {"rows": rows, "width": width, "hidden": hidden, "cues": cues}
        self.words = nn.Parameter(torch.zeros(rows, width))
        self.shapes = nn.Parameter(0.1 * torch.randn(SHAPES, width))
        self.local = nn.Linear(2 * width + 2, hidden)
        self.cues = nn.Linear(hidden, cues)
        self.own = nn.Linear(hidden, hidden)
        self.context = nn.Linear(2 * len(REACHES) * (cues + 1), hidden, bias=False)
        self.head = nn.Linear(hidden, 1)
        self.word_attention = nn.Parameter(torch.zeros(rows))
        self.shape_attention = nn.Parameter(torch.zeros(SHAPES))

    def forward(self, batch: TextBatch) -> tuple[Tensor, Tensor]:
        """Each chunk's content logit, and the log of the attention that each token draws (0 is average)."""
        rows = batch.word & (len(self.words) - 1)
        attention = self.word_attention.index_select(0, rows) + self.shape_attention.index_select(0, batch.shape)
        starts = batch.chunk_offsets[:-1]
        size = batch.chunk_size[:, None] / CHUNK_SIZE
        words, shapes = F.embedding_bag(rows, self.words, starts), F.embedding_bag(batch.shape, self.shapes, starts)
        local = F.relu(self.local(torch.cat([words, shapes, size.clamp(max=2), size.log()], 1)))
        around = self._surroundings(torch.cat([self.cues(local).tanh() * size, size], 1), batch)
        return self.head(F.relu(self.own(local) + self.context(around))).squeeze(1), attention

    @staticmethod
    def _surroundings(cues: Tensor, batch: TextBatch) -> Tensor:
        # Sums run through the whole batch; double precision keeps one text's result free of the texts before it.
        sums = F.pad(cues.double().cumsum(0), (0, 0, 1, 0))
        here = torch.arange(len(cues), device=cues.device)[:, None]
        reach = torch.tensor(REACHES, device=cues.device)
        first, stop = batch.text_chunks[batch.chunk_text, None], batch.text_chunks[batch.chunk_text + 1, None]
        left = sums[:-1, None] - F.embedding(torch.maximum(here - reach, first), sums)
        right = F.embedding(torch.minimum(here + 1 + reach, stop), sums) - sums[1:, None]
        windows = torch.cat([left.float(), right.float()], 1)
        # The last cue is the window's size: it turns the others into means, and itself into a measure of how full it is.
        return (windows / (windows[..., -1:] + 0.5 * reach.clamp(max=32).repeat(2)[:, None])).flatten(1)


def token_weights(batch: TextBatch, content: Tensor, attention: Tensor) -> Tensor:
    """The weights of AW-MinHash, from 0 to 1: content × IDF × attention. `content` is a probability per token."""
    return (content * batch.idf * attention.exp()).clamp(max=1)
