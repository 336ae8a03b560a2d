"""The five promises of docs/guarantees.md, on seeded corpora from the generator."""

import json
import random
import subprocess
import sys

import numpy as np
import pytest
from conftest import SAMPLE, read_jsonl, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

import semhash_llm
from data import damage
from data.five_types import generate
from data.sources import Corpus
from semhash_llm import cascade
from semhash_llm.runtime.corpus import corpus_of
from semhash_llm.runtime.workers import Workers
from semhash_llm.stages import exact
from semhash_llm.stages.resolve import KEPT, settle


def corpus(seed):
    rng = random.Random(seed)
    texts = [record.text for record in generate(Corpus().split("train"), 60, seed)]
    texts += [*rng.choices(texts, k=8), "", " "]
    return rng.sample(texts, len(texts))


@pytest.mark.parametrize("seed", range(5))
def test_every_removed_record_was_compared_with_its_kept_record(seed, weights):
    texts, settings = corpus(seed), semhash_llm.Settings()
    with Workers() as workers:
        outcome = cascade.run(corpus_of(texts), weights, settings, workers)
    accepted = {
        (texts[pair[direction]], texts[pair[1 - direction]])
        for pair, probability in zip(outcome.verdicts.pairs, outcome.verdicts.probability, strict=True)
        for direction in (0, 1)
        if probability[direction] >= settings.threshold
    }
    assert (~outcome.kept).sum() > 15
    for record, keeper in enumerate(outcome.keeper):
        assert outcome.kept[keeper]
        assert texts[record] == texts[keeper] or (texts[record], texts[keeper]) in accepted


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7), st.booleans(), st.booleans()), max_size=25))
def test_no_verdicts_however_tangled_make_a_chain(edges):
    edges = [edge for edge in edges if edge[0] > edge[1]]
    pairs = np.array([edge[:2] for edge in edges], np.int64)
    probability = np.array([edge[2:] for edge in edges], np.float32)
    keeper, reason = settle(pairs.reshape(-1, 2), probability.reshape(-1, 2), probability.reshape(-1, 2) > 0, np.arange(8))
    for record in np.flatnonzero(reason != KEPT):
        row, direction = divmod(reason[record], 2)
        assert reason[keeper[record]] == KEPT
        assert probability[row, direction] == 1
        assert (pairs[row, direction], pairs[row, 1 - direction]) == (record, keeper[record])


def test_a_shared_fingerprint_alone_removes_nothing():
    texts = ["one", "two", "one", "two", "six"]
    with Workers() as workers:
        first = exact.originals(corpus_of(texts), np.full(5, -7), np.zeros(5), np.zeros(5, int), workers)
    assert first.tolist() == [0, 1, 0, 1, 4]


@pytest.mark.parametrize("seed", range(4))
def test_input_is_unchanged_and_every_line_is_accounted_for(seed, tmp_path):
    rng, lines = random.Random(seed), []
    for number, text in enumerate(corpus(seed)):
        style = {"ensure_ascii": rng.random() < 0.5, "separators": rng.choice([(",", ":"), (" ,  ", " : ")])}
        line = json.dumps({"id": number, "text": text, "n": 1}, **style).encode().replace(b"1}", b"1.10}")
        lines.append((line[:-9] if rng.random() < 0.05 else line) + rng.choice([b"\n", b"\r\n"]))
    source, out = tmp_path / "in.jsonl", tmp_path / "out"
    source.write_bytes(b"".join(lines))
    summary = semhash_llm.dedup_files(source, out)
    removed = {row["location"]["line"] for row in read_jsonl(out / "removed.jsonl")}
    rejected = {row["line"] for row in read_jsonl(out / "rejected.jsonl")}
    assert source.read_bytes() == b"".join(lines)
    assert (out / "kept/in.jsonl").read_bytes() == b"".join(
        line for at, line in enumerate(lines, 1) if at not in removed | rejected
    )
    assert removed and rejected
    assert (summary["removed"], summary["rejected"]) == (len(removed), len(rejected))
    assert len(lines) == summary["read"] == summary["kept"] + len(removed) + len(rejected)


@pytest.mark.parametrize("seed", range(2))
def test_the_result_does_not_depend_on_the_number_of_workers(seed, tmp_path, small_batches):
    source = write_jsonl(tmp_path / "in.jsonl", [{"text": text} for text in corpus(seed)])
    results = []
    for workers in (1, 2, 5):
        semhash_llm.dedup_files(source, tmp_path / str(workers), workers=workers, cut_fragments=True)
        results.append([path.read_bytes() for path in sorted((tmp_path / str(workers)).rglob("*.jsonl"))])
    assert results[0] == results[1] == results[2]


def test_no_socket_is_opened_and_no_research_library_is_imported(tmp_path):
    program = """
import sys
used = []
sys.addaudithook(lambda event, arguments: used.append(event) if event.startswith("socket.") else None)
from semhash_llm.cli import main
assert main(["dedup", sys.argv[1], "-o", sys.argv[2], "--cut-fragments"]) == 0
assert not used, used
assert not {"scipy.linalg", "hydra", "lightning", "wandb", "transformers", "data", "models"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program, SAMPLE, tmp_path / "out"], check=True)


@pytest.mark.parametrize("seed", range(2))
def test_work_grows_linearly_with_near_copies_of_one_text(seed, articles):
    rng = random.Random(seed)
    for count in (200, 1600):
        summary = semhash_llm.dedup([damage.misspell(rng, articles[seed], 0.01) for _ in range(count)]).summary
        assert summary["stages"]["block"]["passed"] <= semhash_llm.Cascade.candidates * count
        assert summary["stages"]["triage"]["entered"] <= 3 * count
        assert summary["kept"] <= 0.05 * count
        assert summary["crowded"] > 0


def test_a_cap_on_rounds_is_reported(articles):
    rng = random.Random(0)
    texts = [damage.misspell(rng, articles[0], 0.01) for _ in range(200)]
    assert semhash_llm.dedup(texts, cascade=semhash_llm.Cascade(rounds=1)).summary["unsettled"] > 0
