"""Trains the networks that judge pairs. Triage and MGFN both answer: is this text redundant, given that one?"""

from typing import Any

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn import functional as F

from data.pairs import DISTINCT, Labelled, Promise
from models.base import Part
from models.losses import boundary_loss
from semhash_llm.networks.mgfn import MGFN
from semhash_llm.networks.triage import Calibration, Triage
from semhash_llm.stages.screen import MIN_PROMISE

# With fewer examples of either answer, a fitted calibration would be mostly noise.
CALIBRATION_EXAMPLES = 50


def calibrate(calibration: Calibration, logits: Tensor, duplicate: Tensor) -> None:
    if min(duplicate.sum(), (~duplicate).sum()) >= CALIBRATION_EXAMPLES:
        fitted = LogisticRegression().fit(logits[:, None].double().numpy(), duplicate.numpy())
        calibration.shift.mul_(fitted.coef_.item()).add_(fitted.intercept_.item())
        calibration.slope.mul_(fitted.coef_.item())


def calibration_error(probability: Tensor, duplicate: Tensor) -> float:
    gaps = (row["pairs"] * abs(row["predicted"] - row["observed"]) for row in reliability(probability, duplicate))
    return sum(gaps) / max(len(probability), 1)


def reliability(probability: Tensor, duplicate: Tensor, bins: int = 10) -> list[dict[str, float]]:
    members = [(probability * bins).long().clamp(max=bins - 1) == number for number in range(bins)]
    return [
        {"pairs": int(own.sum()), "predicted": probability[own].mean().item(), "observed": duplicate[own].float().mean().item()}
        for own in members
        if own.any()
    ]


class ScreenModule(Part):
    def __init__(self, screen: Triage, **training: Any) -> None:
        super().__init__(**training)
        self.screen = screen

    def losses(self, batch: Promise) -> dict[str, Tensor]:
        return {"wanted": F.binary_cross_entropy_with_logits(self.screen(batch.features)[0], batch.wanted.float())}

    def predictions(self, batch: Promise) -> dict[str, Tensor]:
        return {"passed": self.screen(batch.features)[0].sigmoid() >= MIN_PROMISE, "wanted": batch.wanted}

    def metrics(self, outputs: dict[str, Tensor]) -> dict[str, float]:
        wanted = outputs["wanted"] > 0
        return {
            "wanted_passed": outputs["passed"][wanted].mean().item(),
            "others_passed": outputs["passed"][~wanted].mean().item(),
        }


class Verifier(Part):
    def metrics(self, outputs: dict[str, Tensor]) -> dict[str, float]:
        probability, duplicate = outputs["logit"].sigmoid(), outputs["type"] != DISTINCT
        return {
            "missed": ((probability < 0.5) & duplicate).sum().item() / max(duplicate.sum().item(), 1),
            "wrongly_accepted": ((probability >= 0.5) & ~duplicate).sum().item() / max((~duplicate).sum().item(), 1),
            "calibration_error": calibration_error(probability, duplicate),
        }


class TriageModule(Verifier):
    def __init__(self, triage: Triage, noise: float, **training: Any) -> None:
        super().__init__(**training)
        self.triage, self.noise = triage, noise

    def losses(self, batch: Labelled) -> dict[str, Tensor]:
        evidence = batch.inputs.evidence.float()
        jitter = self.noise * self.training * self.triage.standardise.spread * torch.randn_like(evidence)
        logits, types = self.triage(evidence + jitter)
        return {
            "redundant": F.binary_cross_entropy_with_logits(logits, (batch.type != DISTINCT).float(), batch.weight),
            "type": F.cross_entropy(types, batch.type, ignore_index=DISTINCT, reduction="sum") / len(types),
        }

    def predictions(self, batch: Labelled) -> dict[str, Tensor]:
        return {"logit": self.triage(batch.inputs.evidence.float())[0], "type": batch.type}


class MGFNModule(Verifier):
    def __init__(self, mgfn: MGFN, margin: float, noise: float, **training: Any) -> None:
        super().__init__(**training)
        self.mgfn, self.margin, self.noise = mgfn, margin, noise

    def losses(self, batch: Labelled) -> dict[str, Tensor]:
        evidence = batch.inputs.evidence.float()
        jitter = self.noise * self.training * self.mgfn.standardise.spread * torch.randn_like(evidence)
        margins = self.mgfn.margins(self.mgfn.fuse(batch.inputs._replace(evidence=evidence + jitter)), batch.inputs.triage)
        terms = {"redundant": F.binary_cross_entropy_with_logits(self.mgfn.logit(margins), (batch.type != DISTINCT).float())}
        return terms | ({"boundary": boundary_loss(margins, batch.type, self.margin)} if self.mgfn.boundaries else {})

    def predictions(self, batch: Labelled) -> dict[str, Tensor]:
        passes, gate = self.mgfn(batch.inputs)
        return {"logit": passes.mean(0), "type": batch.type, "gate": gate}
