"""The attention scorer: which chunks of a text are content, and which words the teacher attends to."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from semhash_llm.networks.inputs import SHAPES, TextBatch
from semhash_llm.text.tokens import CHUNK_SIZE

# A chunk sees the mean cues of this many chunks to its left and to its right, and the sums over all the rest of its text.
REACHES = (2, 16)


class Scorer(nn.Module):
    """It runs on every chunk of a corpus, so its layers are narrow and work in place."""

    def __init__(
        self, rows: int = 1 << 13, width: int = 24, hidden: int = 16, cues: int = 2, attention_rows: int = 1 << 15
    ) -> None:
        super().__init__()
        self.config = {"rows": rows, "width": width, "hidden": hidden, "cues": cues, "attention_rows": attention_rows}
        self.words = nn.Parameter(torch.zeros(rows, width))
        self.shapes = nn.Parameter(0.1 * torch.randn(SHAPES, width))
        self.sizes = nn.Parameter(0.1 * torch.randn(2, width))
        self.cues = nn.Linear(width, cues)
        self.own = nn.Linear(width, hidden)
        self.context = nn.Linear((2 * len(REACHES) + 3) * (cues + 1), hidden, bias=False)
        self.hidden, self.output = nn.Linear(hidden, hidden), nn.Linear(hidden, 1)
        self.word_attention = nn.Parameter(torch.zeros(attention_rows))
        self.shape_attention = nn.Parameter(torch.zeros(SHAPES))

    def forward(self, batch: TextBatch) -> tuple[Tensor, Tensor]:
        """Each chunk's content logit, and the log of the attention that each token draws (0 is average)."""
        attention = self.word_attention.index_select(0, batch.cue & (len(self.word_attention) - 1))
        attention += self.shape_attention.index_select(0, batch.shape)
        summed = partial(F.embedding_bag, offsets=batch.chunk_offsets, mode="sum", include_last_offset=True)
        local = summed(batch.cue & (len(self.words) - 1), self.words).add_(summed(batch.shape, self.shapes))
        size = batch.chunk_size / CHUNK_SIZE
        by_size = (torch.stack([size.clamp(max=2), size.log()]).T @ self.sizes).float()
        local = by_size.addcmul_(local, batch.chunk_offsets.diff()[:, None].float().reciprocal_()).relu_()
        # From here on a chunk is a column, so that each pass over the few channels runs along memory.
        both = _by_column(local.T, self.cues, self.own)
        cues = (2 * both[: self.cues.out_features]).float().sigmoid().square()
        around = self._surroundings(torch.cat([cues * size, size[None]]), batch)
        hidden = torch.addmm(both[self.cues.out_features :], self.context.weight, around).relu_()
        return _by_column(_by_column(hidden, self.hidden).relu_(), self.output)[0], attention

    @staticmethod
    def _surroundings(cues: Tensor, batch: TextBatch) -> Tensor:
        """Takes and gives [cue, chunk]. No cue is negative, so a window that runs past its text's end has the larger sum."""
        # Sums run through the whole batch; double precision keeps one text's result free of the texts before it.
        count, far = cues.shape[1], max(REACHES)
        sums = F.pad(cues, (far + 1, far)).cumsum(1, dtype=torch.float64)

        def shifted(by: int) -> Tensor:
            return sums[:, far + by : far + by + count]

        bounds = sums.index_select(1, batch.text_chunks + far)
        first, stop = (torch.stack([row.index_select(0, batch.chunk_text) for row in ends]) for ends in (bounds, bounds[:, 1:]))
        before, after, parts = (shifted(0) - first).float(), (stop - shifted(1)).float(), []
        for reach in REACHES:
            for window, rest in ((shifted(0) - shifted(-reach), before), (shifted(1 + reach) - shifted(1), after)):
                side = window.float().minimum(rest)
                # The last cue is the window's size: it turns the others into means, and itself into how full the window is.
                parts.append(side / (side[-1] + reach / 2))
        # With content on both sides, a chunk is likely content, whatever it looks like.
        before, after = ((side + 0.5).log() / 2 for side in (before, after))
        return torch.cat([*parts, before, after, (before - after).abs()])


def _by_column(inputs: Tensor, *layers: nn.Linear) -> Tensor:
    """The layers' outputs, one below the other."""
    weight, bias = torch.cat([layer.weight for layer in layers]), torch.cat([layer.bias for layer in layers])
    return torch.addmm(bias[:, None], weight, inputs)


def token_weights(information: Tensor, attention: Tensor) -> Tensor:
    """The weights of AW-MinHash, from 0 to 1: content × IDF, which is `information`, × attention."""
    return attention.exp().mul_(information).clamp_(max=1)
