"""Distil the student from a teacher, and train the hash head."""

import hydra
from omegaconf import DictConfig

from semhash_llm.weights import Weights
from train.runs import Run, build, started


def train(run: Run, config: DictConfig, base: Weights) -> Weights:
    data = build(config.passages, corpus=build(config.data), teacher=build(config.teacher), weights=base)
    module = build(config.model)
    module.start_from(data)
    run.fit(module, data, "sph", config.epochs)
    run.test(module, data)
    return run.export(base, student=module.student, hash_head=module.hash_head)


@hydra.main("../conf", "sph", version_base="1.3")
def main(config: DictConfig) -> None:
    with started(config, "sph") as run:
        train(run, config, Weights(config.weights))


if __name__ == "__main__":
    main()
