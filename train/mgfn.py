"""Train the screen and triage, then MGFN on the pairs that triage is unsure of, and calibrate both."""

from typing import Any

import hydra
import torch
from omegaconf import DictConfig
from torch import Tensor

from data.pairs import DISTINCT, Labelled, Pairs, make_pairs
from models.verifiers import Verifier, calibrate, calibration_error, reliability
from semhash_llm.pairs.evidence import N_FEATURES
from semhash_llm.settings import TYPES, Settings
from semhash_llm.stages.decide import is_unsure
from semhash_llm.stages.overlap import N_OVERLAP_FEATURES
from semhash_llm.weights import Weights
from train.runs import Run, build, started

MIN_PAIRS = 64


@torch.no_grad()
def predict(module: Verifier, pairs: Labelled) -> dict[str, Tensor]:
    parts = [module.eval().predictions(pairs.rows(rows)) for rows in torch.arange(len(pairs.type)).split(512)]
    return {name: torch.cat([part[name] for part in parts]) for name in parts[0]}


def passed_on(pairs: Labelled) -> Tensor:
    return torch.from_numpy(is_unsure(pairs.inputs.triage.sigmoid().numpy(), Settings.threshold)) & ~pairs.guarded


def hardest(pairs: Labelled, logit_band: float, rest_share: float) -> Labelled:
    """A wider band than triage passes on, and a few of the rest, so that MGFN has enough to learn from."""
    distance = pairs.inputs.triage.abs() + 100 * pairs.guarded
    chosen = (distance < logit_band) | (torch.rand(len(distance)) < rest_share)
    chosen[distance.argsort()[:MIN_PAIRS]] = True
    return pairs.rows(chosen)


def comparison(pairs: Labelled, predicted: dict[str, Tensor], branches: list[str]) -> dict[str, Any]:
    """MGFN against triage's best guess, on the pairs that triage passes on."""
    duplicate = pairs.type != DISTINCT
    triage, mgfn = (int(((logits >= 0) != duplicate).sum()) for logits in (pairs.inputs.triage, predicted["logit"]))
    results = {"pairs": len(duplicate), "triage_errors": triage, "mgfn_errors": mgfn, "fewer_errors": 1 - mgfn / max(triage, 1)}
    results["calibration_error"] = calibration_error(predicted["logit"].sigmoid(), duplicate)
    for number, name in enumerate(TYPES):
        if (pairs.type == number).any():
            gate = predicted["gate"][pairs.type == number].mean(0).tolist()
            results |= {f"gate/{name}/{branch}": weight for branch, weight in zip(branches, gate, strict=True)}
    return {f"mgfn/passed_on/{name}": value for name, value in results.items()}


def cascade_calibration(pairs: Labelled, mgfn_logits: Tensor) -> dict[str, Any]:
    """Of the probability that users see. A guard's 0 is a rule and not an estimate, so those pairs are left out."""
    logits = pairs.inputs.triage.masked_scatter(passed_on(pairs), mgfn_logits)[~pairs.guarded]
    outcomes = logits.sigmoid(), pairs.type[~pairs.guarded] != DISTINCT
    return {"cascade/calibration_error": calibration_error(*outcomes), "cascade/reliability": reliability(*outcomes)}


def train(run: Run, config: DictConfig, base: Weights) -> Weights:
    corpus, spec = build(config.data), config.pairs
    made = {split: make_pairs(corpus, base, split, count, spec.families, spec.seed) for split, count in spec.corpora.items()}
    splits, promises = {split: both[0] for split, both in made.items()}, {split: both[1] for split, both in made.items()}

    screen = build(config.screen.model, screen=build(config.screen.network, features=N_OVERLAP_FEATURES))
    screen.screen.standardise.fit(promises["train"].features)
    data = Pairs(promises, config.screen.batch_size)
    run.fit(screen, data, "screen", config.screen.epochs)
    run.test(screen, data)

    triage = build(config.triage.model, triage=build(config.triage.network, features=N_FEATURES))
    triage.triage.standardise.fit(splits["train"].inputs.evidence[:200_000].float())
    run.fit(triage, Pairs(splits, config.triage.batch_size), "triage", config.triage.epochs)
    dev = splits["dev"].rows(~splits["dev"].guarded)
    calibrate(triage.triage.calibration, predict(triage, dev)["logit"], dev.type != DISTINCT)
    splits = {
        name: pairs._replace(inputs=pairs.inputs._replace(triage=predict(triage, pairs)["logit"]))
        for name, pairs in splits.items()
    }

    mgfn = build(config.mgfn.model, mgfn=build(config.mgfn.network, features=N_FEATURES))
    mgfn.mgfn.standardise.load_state_dict(triage.triage.standardise.state_dict())
    hard = {split: hardest(pairs, config.mgfn.logit_band, config.mgfn.rest_share) for split, pairs in splits.items()}
    run.fit(mgfn, Pairs(hard, config.mgfn.batch_size), "mgfn", config.mgfn.epochs)
    dev, test = (splits[split].rows(passed_on(splits[split])) for split in ("dev", "test"))
    if len(dev.type) and len(test.type):
        calibrate(mgfn.mgfn.calibration, predict(mgfn, dev)["logit"], dev.type != DISTINCT)
        predicted = predict(mgfn, test)
        run.log(comparison(test, predicted, list(mgfn.mgfn.branches)))
        run.log(cascade_calibration(splits["test"], predicted["logit"]))
    return run.export(base, screen=screen.screen, triage=triage.triage, mgfn=mgfn.mgfn)


@hydra.main("../conf", "mgfn", version_base="1.3")
def main(config: DictConfig) -> None:
    with started(config, "mgfn") as run:
        train(run, config, Weights(config.weights))


if __name__ == "__main__":
    main()
