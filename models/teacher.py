"""A transformers model as the teacher. It runs once per text: its outputs are cached on disk."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import orjson
import torch
from safetensors.numpy import load_file, save_file
from torch import Tensor
from tqdm import tqdm

from semhash_llm.arrays import Array, offsets_of

SHARD_TEXTS, BATCH_TOKENS = 2048, 2048


@dataclass
class Teacher:
    name: str
    pooling: Literal["mean", "last"] = "mean"
    max_tokens: int = 128
    cache: str = ".cache/teacher"
    device: str = "cpu"

    def embed(self, texts: list[str]) -> Array:
        """One vector per text."""
        return np.stack(self._cached("embedding", texts, self._embed)).astype(np.float32)

    def attention(self, texts: list[str]) -> list[Array]:
        """For each text, the attention drawn by each character that the teacher read, over all layers and heads."""
        return [found.astype(np.float32) for found in self._cached("attention", texts, self._attention)]

    @cached_property
    def _tokenizer(self) -> Any:
        from transformers import AutoTokenizer  # Slow to import, and not needed when the cache has everything.

        tokenizer = AutoTokenizer.from_pretrained(self.name, padding_side="right")
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        return tokenizer

    @cached_property
    def _model(self) -> Any:
        from transformers import AutoModel

        # Only the eager implementation returns attention.
        return AutoModel.from_pretrained(self.name, attn_implementation="eager", dtype=torch.float32).to(self.device).eval()

    def _run(self, texts: list[str], **options: bool) -> tuple[Any, Tensor, Tensor]:
        inputs = self._tokenizer(
            texts, padding=True, truncation=True, max_length=self.max_tokens, return_offsets_mapping=True, return_tensors="pt"
        ).to(self.device)
        outputs = self._model(input_ids=inputs["input_ids"], attention_mask=inputs["attention_mask"], **options)
        return outputs, inputs["attention_mask"], inputs["offset_mapping"]

    def _embed(self, texts: list[str]) -> list[Array]:
        outputs, mask, _ = self._run(texts)
        states = outputs.last_hidden_state
        if self.pooling == "last":
            return list(states[torch.arange(len(texts)), mask.sum(1) - 1].cpu().numpy())
        return list(((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)).cpu().numpy())

    def _attention(self, texts: list[str]) -> list[Array]:
        outputs, mask, spans = self._run(texts, output_attentions=True)
        maps = torch.stack([layer.mean(1) for layer in outputs.attentions]).mean(0) * mask[..., None]
        # Relative to even attention over what each query can see, which in a decoder is only the tokens before it.
        visible = (maps > 0).float()
        drawn = maps.sum(1) / (visible / visible.sum(2, keepdim=True).clamp(min=1)).sum(1).clamp(min=1e-6)
        results = []
        for values, bounds in zip(drawn.tolist(), spans.tolist(), strict=True):
            per_char = np.zeros(max(end for _, end in bounds))
            for value, (start, end) in zip(values, bounds, strict=True):
                per_char[start:end] += value / max(end - start, 1)
            results.append(per_char)
        return results

    def _cached(self, job: str, texts: list[str], compute: Callable[[list[str]], list[Array]]) -> list[Array]:
        results: list[Array] = []
        for start in tqdm(range(0, len(texts), SHARD_TEXTS), f"teacher {job}", disable=None):
            shard = texts[start : start + SHARD_TEXTS]
            key = hashlib.sha256(orjson.dumps([job, self.name, self.pooling, self.max_tokens, shard])).hexdigest()[:32]
            path = Path(self.cache, f"{key}.safetensors")
            if not path.exists():
                outputs = self._in_batches(shard, compute)
                path.parent.mkdir(parents=True, exist_ok=True)
                bounds = offsets_of(np.array([len(output) for output in outputs]))
                save_file({"values": np.concatenate(outputs).astype(np.float16), "bounds": bounds}, path.with_suffix(".part"))
                path.with_suffix(".part").replace(path)
            stored = load_file(path)
            results += np.split(stored["values"], stored["bounds"][1:-1])
        return results

    @torch.inference_mode()
    def _in_batches(self, texts: list[str], compute: Callable[[list[str]], list[Array]]) -> list[Array]:
        """Texts of like length share a batch, so that little is spent on padding."""
        lengths = [len(ids) for ids in self._tokenizer(texts, truncation=True, max_length=self.max_tokens)["input_ids"]]
        waiting = sorted(range(len(texts)), key=lambda i: -lengths[i])
        outputs = dict[int, Array]()
        while waiting:
            count = max(1, BATCH_TOKENS // max(lengths[waiting[0]], 1))
            batch, waiting = waiting[:count], waiting[count:]
            outputs.update(zip(batch, compute([texts[i] for i in batch]), strict=True))
        return [outputs[i] for i in range(len(texts))]
