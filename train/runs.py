"""What every entry point does around its own work: a seed, a W&B run, a trainer, and a results file."""

import json
import logging
import netrc
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import lightning as L
import wandb
from hydra.core.hydra_config import HydraConfig
from hydra.utils import instantiate
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import WandbLogger
from omegaconf import DictConfig, OmegaConf

from data.base import Splits
from semhash_llm.errors import UsageError
from semhash_llm.weights import Weights


def build(node: DictConfig, **arguments: Any) -> Any:
    """Instantiate a config node. Calling it ourselves keeps Hydra from copying dataclass arguments into configs."""
    return instantiate(node, _partial_=True, _convert_="all")(**arguments)


@dataclass
class Run:
    config: DictConfig
    folder: Path
    logger: WandbLogger
    results: dict[str, Any] = field(default_factory=dict)

    def fit(self, module: L.LightningModule, data: Splits, name: str, epochs: int) -> None:
        """Train a part. With `resume=RUN_FOLDER`, go on from that run's last checkpoint of the part."""
        data.prepare_splits()  # Once, and not in each process of `trainer=ddp`.
        checkpoint = ModelCheckpoint(self.folder / "checkpoints", filename=name, enable_version_counter=False)
        shown = sys.stderr.isatty()
        trainer = build(
            self.config.trainer, max_epochs=epochs, logger=self.logger, callbacks=[checkpoint], enable_progress_bar=shown
        )
        earlier = Path(self.config.resume or "", "checkpoints", f"{name}.ckpt")
        trainer.fit(module, data, ckpt_path=earlier if self.config.resume and earlier.exists() else None)
        self.results.update({key: float(value) for key, value in trainer.callback_metrics.items()})

    def test(self, module: L.LightningModule, data: Splits) -> None:
        """On one device, because a figure such as an AUC is not the mean of those of its shards."""
        trainer = build(self.config.trainer, devices=1, strategy="auto", logger=self.logger, enable_progress_bar=False)
        self.results.update(trainer.test(module, data, verbose=False)[0])

    def log(self, metrics: dict[str, Any]) -> None:
        self.results.update(metrics)
        self.logger.log_metrics({name: value for name, value in metrics.items() if not isinstance(value, list | None)})

    def log_table(self, name: str, rows: list[dict[str, Any]]) -> None:
        if rows:
            self.logger.log_table(f"{name}_table", list(rows[0]), [list(row.values()) for row in rows])

    def export(self, base: Weights, **parts: Any) -> Weights:
        print(f"Weights are in {self.folder / 'weights'}")
        return base.export(self.folder / "weights", **parts)


@contextmanager
def started(config: DictConfig, job: str) -> Iterator[Run]:
    L.seed_everything(config.seed, verbose=False)
    warnings.filterwarnings(
        "ignore", ".*(does not have many workers|smaller than the logging interval|exists and is not empty|LeafSpec).*"
    )
    for chatty in ("httpx", "httpx2", "faiss", "lightning.pytorch.utilities.rank_zero"):  # Hydra's log level would show it all.
        logging.getLogger(chatty).setLevel(logging.WARNING)
    hydra = HydraConfig.get()
    folder = Path(hydra.runtime.output_dir)
    sweep = Path(hydra.sweep.dir).name if hydra.mode is not None and hydra.mode.name == "MULTIRUN" else None
    logger = WandbLogger(
        project=config.wandb.project,
        group=config.wandb.group or sweep,
        name=hydra.job.override_dirname or job,
        job_type=job,
        save_dir=folder,
        mode=config.wandb.mode or os.environ.get("WANDB_MODE") or ("online" if _has_wandb_key() else "offline"),
        config=OmegaConf.to_container(config, resolve=True),
    )
    run = Run(config, folder, logger)
    try:
        if config.get("resume") and not any(Path(config.resume, "checkpoints").glob("*.ckpt")):
            raise UsageError(f"{config.resume} has no checkpoints. Set `resume` to an earlier run's folder.")
        yield run
        # An offline W&B folder holds no readable summary.
        (folder / "results.json").write_text(json.dumps(run.results, indent=2) + "\n")
        print(
            json.dumps(
                {key: value for key, value in run.results.items() if "/train/" not in key and not isinstance(value, list)},
                indent=2,
            )
        )
    except UsageError as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from None
    finally:
        wandb.finish()  # Or the next job of a multirun would log into this run.


def _has_wandb_key() -> bool:
    """Asking W&B itself would prompt for a key."""
    try:
        return bool(os.environ.get("WANDB_API_KEY")) or any("wandb" in host for host in netrc.netrc().hosts)
    except (OSError, netrc.NetrcParseError):
        return False
