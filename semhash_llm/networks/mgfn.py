"""The multi-granularity fusion network: it reads the windows where two texts differ, by character, token and meaning."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from semhash_llm.networks.triage import Calibration, Standardise
from semhash_llm.pairs.edits import EDITS
from semhash_llm.pairs.windows import INSIDE, PADDING
from semhash_llm.settings import TYPES
from semhash_llm.text.tokens import LOOKS

BRANCHES = ("character", "token", "semantic")
TOKEN_MEASURES, EDIT_MEASURES, MEANING_MEASURES = 3, 7, 6
CHARACTER_ROWS, WORD_ROWS = 4096, 8192


class PairBatch(NamedTuple):
    """Directed pairs. From `edit_kind` on, tensors are shaped [pair, window], then [own or other text, position]."""

    evidence: Tensor
    triage: Tensor  # Its logit.
    edit_kind: Tensor  # PADDING in an unused window.
    edit_measures: Tensor
    meaning: Tensor  # Cosines between the student's embeddings of the runs, the windows and the whole texts.
    word: Tensor
    looks: Tensor  # PADDING past a window's end.
    fate: Tensor
    token_measures: Tensor  # Bytes: frequency, content, and likeness in meaning to the opposite window.
    chars: Tensor  # Twice the character's row, plus one inside the edit; 0 past the end.


class Fused(NamedTuple):
    vector: Tensor
    gate: Tensor


class CharacterBranch(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.characters, self.inside = nn.Embedding(CHARACTER_ROWS, 12), nn.Embedding(2, 12)
        nn.init.normal_(self.characters.weight, std=0.1)
        self.grams = nn.ModuleList(nn.Conv1d(13, 16, size, padding=size // 2) for size in (3, 5))
        self.compare = nn.Linear(3 * 32, width)

    def forward(self, windows: PairBatch) -> Tensor:
        chars = windows.chars.long()
        # Whether each pair of characters also stands in the opposite window.
        pairs = (chars >> 1) * CHARACTER_ROWS + F.pad(chars[..., 1:] >> 1, (0, 1))
        echoed = (pairs[..., None] == pairs.flip(1)[:, :, None]).any(3, keepdim=True)
        inputs = torch.cat([self.characters(chars >> 1) + self.inside(chars & 1), echoed], 3) * (chars > 0)[..., None]
        grams = torch.cat([convolution(inputs.flatten(0, 1).mT).amax(2) for convolution in self.grams], 1).relu()
        own, other = grams.unflatten(0, (-1, 2)).unbind(1)
        return self.compare(torch.cat([own, other, (own - other).abs()], 1))


class TokenBranch(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.words = nn.Embedding(WORD_ROWS, 32)
        self.looks = nn.Embedding(LOOKS + 2, 32)
        self.fates = nn.Embedding(2 * INSIDE, 32)
        for table in (self.words, self.looks, self.fates):
            nn.init.normal_(table.weight, std=0.1)
        self.measures = nn.Linear(TOKEN_MEASURES + 1, 32)
        self.reader = nn.LSTM(32, 24, batch_first=True, bidirectional=True)
        self.interaction = nn.Linear(3 * 48, 48)
        self.compare = nn.Linear(4 * 48, width)

    def forward(self, windows: PairBatch) -> Tensor:
        present, measures = windows.looks != PADDING, windows.token_measures / 255
        measures = torch.cat([4 * measures - 2, 2.0 * (measures[..., :1] == 0)], 3)
        words = F.dropout1d(self.words(windows.word.long()).flatten(0, 1), 0.2, self.training).unflatten(0, (-1, 2))
        inputs = words + self.looks(windows.looks.long() + 1) + self.fates(windows.fate.long()) + self.measures(measures)
        with torch.autocast(inputs.device.type, enabled=False):  # Not every device has an LSTM in bf16.
            states = self.reader((inputs.float() * present[..., None]).flatten(0, 1))[0].unflatten(0, (-1, 2))
        opposite = states.flip(1)
        attended = (states @ opposite.mT - 1e4 * ~present.flip(1)[:, :, None]).softmax(3) @ opposite
        compared = self.interaction(torch.cat([states, states - attended, states * attended], 3)).relu()
        pooled = [(compared * chosen[..., None]).amax(2) for chosen in (present, windows.fate >= INSIDE)]
        return self.compare(torch.cat(pooled, 2).flatten(1))


class SemanticBranch(nn.Module):
    """It reads cosines, not coordinates, so it still works when the student is retrained."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(MEANING_MEASURES, width), nn.ReLU(), nn.Linear(width, width))

    def forward(self, windows: PairBatch) -> Tensor:
        return self.layers(3 * windows.meaning.float() - 1)


class MGFN(nn.Module):
    masks: Tensor

    def __init__(
        self,
        features: int,
        width: int = 64,
        branches: tuple[str, ...] = BRANCHES,
        gated: bool = True,
        boundaries: bool = True,
        dropout: float = 0.1,
        passes: int = 8,
    ) -> None:
        super().__init__()
        self.config = {"features": features, "width": width, "branches": list(branches), "gated": gated}
        self.config |= {"boundaries": boundaries, "dropout": dropout, "passes": passes}
        self.gated, self.boundaries, self.dropout = gated, boundaries, dropout
        readers = {"character": CharacterBranch, "token": TokenBranch, "semantic": SemanticBranch}
        self.branches = nn.ModuleDict({name: readers[name](width) for name in branches})
        self.edit_kinds = nn.Embedding(len(EDITS), width)
        self.edit_measures = nn.Linear(EDIT_MEASURES, width)
        nn.init.normal_(self.edit_kinds.weight, std=0.2)
        self.pooling = nn.ModuleList(nn.Linear(2 * width, width) for _ in branches)
        self.standardise = Standardise(features)
        self.evidence = nn.Sequential(nn.Linear(features, 4 * width), nn.ReLU(), nn.Dropout(dropout), nn.Linear(4 * width, width))
        self.gate = nn.Linear((len(branches) + 1) * width, len(branches))
        self.hidden = nn.Linear((2 if gated else len(branches) + 1) * width, 2 * width)
        self.project = nn.Linear(2 * width, 16)
        self.centres = nn.Parameter(0.3 * torch.randn(len(TYPES), 16))
        self.radii = nn.Parameter(torch.full((len(TYPES),), 2.0))
        self.triage_trust = nn.Parameter(torch.tensor(0.3))
        self.calibration = Calibration()
        # Fixed masks make Monte Carlo dropout give a pair the same answer in any batch and any run.
        self.register_buffer("masks", F.dropout(torch.ones(passes, 1, 2 * width), dropout))

    def fuse(self, batch: PairBatch) -> Fused:
        used = batch.edit_kind != PADDING
        windows = PairBatch(batch.evidence, batch.triage, *(tensor[used] for tensor in batch[2:]))
        edit = self.edit_kinds(windows.edit_kind.long()) + self.edit_measures(windows.edit_measures.float())
        evidence, views = self.evidence(self.standardise(batch.evidence.float())), []
        for branch, pooling in zip(self.branches.values(), self.pooling, strict=True):
            read = edit.new_zeros(*used.shape, edit.shape[1])
            if len(edit):
                read[used] = (branch(windows) + edit).relu().to(read.dtype)
            views.append(pooling(torch.cat([read.amax(1), read.mean(1)], 1)))
        if not self.gated:
            return Fused(torch.cat([evidence, *views], 1), evidence.new_full((len(used), len(views)), 1 / len(views)))
        gate = self.gate(torch.cat([evidence, *views], 1).tanh()).softmax(1)
        return Fused(torch.cat([evidence, len(views) * (gate[..., None] * torch.stack(views, 1)).sum(1)], 1), gate)

    def margins(self, fused: Fused, triage: Tensor, masks: Tensor | None = None) -> Tensor:
        """How far each pair lies inside the boundary of each duplicate type."""
        hidden = self.hidden(fused.vector.relu()).relu()
        point = self.project(F.dropout(hidden, self.dropout, self.training) if masks is None else hidden * masks)
        if self.boundaries:
            inside = self.radii - (point[..., None, :] - self.centres).norm(dim=-1)
        else:  # One fixed threshold for all types.
            inside = point[..., :1].expand(*point.shape[:-1], len(TYPES))
        return inside + self.triage_trust * triage.clamp(-6, 6)[:, None]

    def logit(self, margins: Tensor) -> Tensor:
        return self.calibration(2 * margins.amax(-1))

    def forward(self, batch: PairBatch) -> tuple[Tensor, Tensor]:
        """The logit that the text is redundant, under each dropout mask; and the gate's weights."""
        fused = self.fuse(batch)
        return self.logit(self.margins(fused, batch.triage, self.masks)), fused.gate
