"""Train the scorer that weights AW-MinHash."""

import random

import hydra
import numpy as np
from omegaconf import DictConfig
from sklearn.metrics import roc_auc_score

from data.boilerplate import in_template, without_credits
from data.prose import crop
from data.sources import Sources
from semhash_llm.arrays import strings_to_arrow
from semhash_llm.networks.inputs import TextBatch
from semhash_llm.networks.scorer import token_weights
from semhash_llm.text.minhash import sketch_texts
from semhash_llm.text.tokens import tokenise
from semhash_llm.weights import Weights
from train.runs import Run, build, started

TEMPLATE_TRIALS = 600


def weighted_against_uniform(sources: Sources, weights: Weights) -> dict[str, float]:
    """How well MinHash similarity tells type A (one article, two sites) from its look-alike (one site, two articles)."""
    rng, texts = random.Random(0), []
    for _ in range(TEMPLATE_TRIALS):
        article, other_article = (crop(rng, without_credits(row["text"]), 400, 3000) for row in rng.sample(sources.docs, 2))
        page, style = rng.choice(sources.pages), rng.getrandbits(32)
        other_page = rng.choice([row for row in sources.pages if row["site"] != page["site"]] or [page])
        trio = (
            in_template(rng, article, page, style),
            in_template(rng, article, other_page),
            in_template(rng, other_article, page, style),
        )
        texts += [wrapped.text for wrapped in trio]
    tokens = tokenise(strings_to_arrow(texts), weights.lexicon)
    batch = TextBatch.of(tokens)
    logits, attention = weights.scorer(batch)
    schemes = {
        "weighted": token_weights(logits.sigmoid()[batch.token_chunk] * batch.idf, attention).numpy(),
        "uniform": np.ones(len(tokens.hash), np.float32),
    }
    results = {}
    for name, scheme in schemes.items():
        sketches = sketch_texts(tokens, scheme)[0].reshape(TEMPLATE_TRIALS, 3, -1)
        similarity = (sketches[:, :1] == sketches[:, 1:]).mean(2)
        results[f"attention/test/type_a_auc_{name}"] = roc_auc_score([1, 0] * TEMPLATE_TRIALS, similarity.ravel())
    return results


def train(run: Run, config: DictConfig, base: Weights) -> Weights:
    corpus = build(config.data)
    data = build(config.pages, corpus=corpus, teacher=build(config.teacher), weights=base)
    module = build(config.model)
    run.fit(module, data, "attention", config.epochs)
    run.test(module, data)
    weights = run.export(base, scorer=module.scorer)
    run.log(weighted_against_uniform(corpus.split("test"), weights))
    return weights


@hydra.main("../conf", "attention", version_base="1.3")
def main(config: DictConfig) -> None:
    with started(config, "attention") as run:
        train(run, config, Weights(config.weights))


if __name__ == "__main__":
    main()
