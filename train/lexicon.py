"""Count word frequencies. The other parts depend on them, so retrain those afterwards."""

import hydra
from omegaconf import DictConfig

from data.lexicon import build_lexicon, common_words
from semhash_llm.weights import Weights
from train.runs import build, started


@hydra.main("../conf", "lexicon", version_base="1.3")
def main(config: DictConfig) -> None:
    with started(config, "lexicon") as run:
        lexicon = build_lexicon(build(config.data).split("train"), common_words(**config.words), config.min_documents)
        run.export(Weights(config.weights), lexicon=lexicon)


if __name__ == "__main__":
    main()
