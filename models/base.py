"""What the LightningModules share: the optimiser, logging of loss terms, and metrics over a whole validation set."""

from typing import Any

import lightning as L
import torch
from torch import Tensor


class Part(L.LightningModule):
    """A subclass gives its named loss terms for a batch, its predictions, and metrics over all of those predictions."""

    def __init__(self, loss_weights: dict[str, float], learning_rate: float, weight_decay: float = 0.0) -> None:
        super().__init__()
        self.loss_weights, self.learning_rate, self.weight_decay = loss_weights, learning_rate, weight_decay
        self.outputs: list[dict[str, Tensor]] = []

    def losses(self, batch: Any) -> dict[str, Tensor]:
        raise NotImplementedError

    def predictions(self, batch: Any) -> dict[str, Tensor]:
        raise NotImplementedError

    def metrics(self, outputs: dict[str, Tensor]) -> dict[str, float]:
        raise NotImplementedError

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": [parameter for parameter in self.parameters() if parameter.requires_grad]}]

    def training_step(self, batch: Any) -> Tensor:
        terms = self.losses(batch)
        total = torch.stack([self.loss_weights[name] * term for name, term in terms.items()]).sum()
        self._log("train", {"loss": total, **terms})
        return total

    def validation_step(self, batch: Any) -> None:
        self._log("dev", self.losses(batch))
        self.test_step(batch)

    def test_step(self, batch: Any) -> None:
        self.outputs.append({name: value.float().cpu() for name, value in self.predictions(batch).items()})

    def on_validation_epoch_end(self) -> None:
        self._log("dev", self.metrics(self._gathered()))

    def on_test_epoch_end(self) -> None:
        self._log("test", self.metrics(self._gathered()))

    def configure_optimizers(self) -> Any:
        optimiser = torch.optim.AdamW(self.parameter_groups(), self.learning_rate, weight_decay=self.weight_decay, fused=True)
        steps = max(int(self.trainer.estimated_stepping_batches), 1)
        # Warm up over the first 5% of the steps, then fall linearly.
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min((step + 1) * 20 / steps, 1 - step / steps))
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def _gathered(self) -> dict[str, Tensor]:
        outputs, self.outputs = self.outputs, []
        return {name: torch.cat([output[name] for output in outputs]) for name in outputs[0]}

    def _log(self, split: str, values: dict[str, Any]) -> None:
        prefix = f"{type(self).__name__.removesuffix('Module').lower()}/{split}"
        self.log_dict({f"{prefix}/{name}": value for name, value in values.items()}, batch_size=1, sync_dist=split != "train")
