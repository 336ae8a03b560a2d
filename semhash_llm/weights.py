"""A weights folder: for each part, its tensors as safetensors and its constructor's arguments as JSON."""

import hashlib
import json
import re
import shutil
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from semhash_llm.arrays import Array
from semhash_llm.errors import UsageError
from semhash_llm.networks.mgfn import MGFN
from semhash_llm.networks.scorer import Scorer
from semhash_llm.networks.student import HashHead, Student
from semhash_llm.networks.triage import Triage
from semhash_llm.pairs.vocabulary import role_table
from semhash_llm.text.lexicon import Lexicon

RELEASED = Path(__file__).parent / "released"
FORMAT = 2
PARTS = ("lexicon", "scorer", "student", "hash_head", "screen", "triage", "mgfn")
# Tables of at least this many numbers are stored as bytes, with a scale per row.
QUANTISE_FROM = 1 << 18
Batch = TypeVar("Batch", bound=tuple[Tensor, ...])


class Weights:
    """Loads each part when it is first used, so training can read a folder that is still incomplete."""

    def __init__(self, folder: str | Path | None = None, device: str = "cpu") -> None:
        self.folder, self.device = Path(folder or RELEASED), device

    def __reduce__(self) -> Any:
        """A task names its weights, and each process loads them once."""
        return _for_task, (None if self.folder == RELEASED else self.folder.resolve(), self.device, self.fingerprint)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Weights) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(**{name: tensor.numpy().copy() for name, tensor in self._read("lexicon")[1].items()})

    @cached_property
    def roles(self) -> Array:
        return role_table(self.lexicon)

    @cached_property
    def scorer(self) -> Scorer:
        return self._network("scorer", Scorer)

    @cached_property
    def student(self) -> Student:
        return self._network("student", Student)

    @cached_property
    def hash_head(self) -> HashHead:
        return self._network("hash_head", HashHead)

    @cached_property
    def screen(self) -> Triage:
        return self._network("screen", Triage)

    @cached_property
    def triage(self) -> Triage:
        return self._network("triage", Triage)

    @cached_property
    def mgfn(self) -> MGFN:
        return self._network("mgfn", MGFN)

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for path in self._files():
            digest.update(path.read_bytes())
        return digest.hexdigest()[:16]

    def moved(self, batch: Batch) -> Batch:
        """A tuple of tensors, on the networks' device."""
        return type(batch)(*(tensor.to(self.device) for tensor in batch))

    def load_all(self) -> "Weights":
        for part in (*PARTS, "roles"):
            getattr(self, part)
        return self

    def export(self, folder: Path, **parts: Any) -> "Weights":
        """Write a weights folder that has the given parts, and this folder's for the rest."""
        folder.mkdir(parents=True, exist_ok=True)
        for path in self._files():
            if path.stem not in parts and folder.resolve() != self.folder.resolve():
                shutil.copyfile(path, folder / path.name)
        for name, part in parts.items():
            if isinstance(part, nn.Module):
                tensors = _quantised(part.state_dict())
            else:
                tensors = {field: torch.from_numpy(array) for field, array in part._asdict().items()}
            (folder / f"{name}.json").write_text(json.dumps({"format": FORMAT, "config": getattr(part, "config", {})}) + "\n")
            save_file(tensors, folder / f"{name}.safetensors")
        return Weights(folder)

    def _files(self) -> list[Path]:
        paths = (self.folder / f"{part}.{suffix}" for part in PARTS for suffix in ("json", "safetensors"))
        return [path for path in paths if path.exists()]

    def _read(self, part: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
        try:
            header = json.loads((self.folder / f"{part}.json").read_bytes())
            tensors = load_file(self.folder / f"{part}.safetensors")
        except (OSError, ValueError, SafetensorError) as error:
            raise UsageError(f"Cannot read the {part} in {self.folder} ({error}). Name a run's `weights` folder.") from error
        if header.get("format") != FORMAT:
            cure = "Train it anew, or use the version of semhash-llm that wrote it."
            raise UsageError(f"The {part} in {self.folder} has format {header.get('format')}, not {FORMAT}. {cure}")
        return header["config"], tensors

    def _network(self, part: str, build: Any) -> Any:
        config, tensors = self._read(part)
        for name in [name for name in tensors if name.endswith(":scale")]:
            tensors[name.removesuffix(":scale")] = tensors[name.removesuffix(":scale")].float().mul_(tensors.pop(name))
        with torch.random.fork_rng(devices=[]):  # Initial values are thrown away, and must not move the caller's seed.
            network = build(**config)
        network.load_state_dict(tensors, assign=True)
        return network.eval().requires_grad_(False).to(self.device)


WeightsSource = Weights | str | Path | None


def load_weights(source: WeightsSource, device: str | None = None, on_driver: bool = True) -> Weights:
    """The released weights are loaded once per process. A folder is read each time, as training may have rewritten it.

    Under Ray the networks run elsewhere, so the driver needs no GPU.
    """
    if isinstance(source, Weights):
        source = source if device in (None, source.device) else source.folder
    if not re.fullmatch(r"cpu|cuda(:\d+)?", device := device or "cpu"):
        raise UsageError(f"There is no device {device!r}. Choose cpu, cuda or cuda:N.")
    if on_driver and device != "cpu" and (torch.device(device).index or 0) >= torch.cuda.device_count():
        raise UsageError(f"torch {torch.__version__} finds no device {device}. Install a CUDA build, or leave out --device.")
    weights = _released(device) if source is None else source if isinstance(source, Weights) else Weights(source, device)
    return weights.load_all() if on_driver else weights


@cache
def _released(device: str) -> Weights:
    return Weights(None, device)


@lru_cache(2)
def _for_task(folder: Path | None, device: str, fingerprint: str) -> Weights:
    if (weights := Weights(folder, device)).fingerprint != fingerprint:
        raise UsageError(f"The weights in {weights.folder} differ between the nodes. Install the same on all of them.")
    return weights


def _quantised(state: dict[str, Tensor]) -> dict[str, Tensor]:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in state.items()}
    for name, table in list(tensors.items()):
        if table.ndim == 2 and table.numel() >= QUANTISE_FROM:
            scale = table.abs().amax(1, keepdim=True).clamp(min=1e-8) / 127
            tensors[name], tensors[f"{name}:scale"] = (table / scale).round().to(torch.int8), scale
    return tensors
