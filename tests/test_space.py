import json

import numpy as np
import pytest
from conftest import SAMPLE, read_jsonl, write_jsonl

from semhash_llm import Space, UsageError


@pytest.fixture(scope="module")
def blobs():
    """Four clusters, of 200, 60, 30 and 10 records."""
    rng, cluster = np.random.default_rng(0), np.repeat(np.arange(4), [200, 60, 30, 10])
    return cluster, np.eye(16)[cluster] + 0.03 * rng.standard_normal((300, 16))


def test_selection_reaches_the_rare_cluster_and_reports_the_true_radius(blobs):
    cluster, vectors = blobs
    rows, radius = Space(["x"] * 300, embeddings=vectors).select(4)
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    assert sorted(cluster[rows]) == [0, 1, 2, 3]
    assert radius == pytest.approx(np.linalg.norm(unit[:, None] - unit[rows], axis=2).min(1).max(), abs=1e-3)


def test_clusters_have_sizes_radii_and_examples(blobs):
    vectors = blobs[1][170:290]
    found = Space([f"text {at}" for at in range(120)], embeddings=vectors).cluster(3)
    assert [row["size"] for row in found] == [60, 30, 30]
    assert sorted(found[0]["rows"]) == list(range(30, 90))
    assert all(0 < row["radius"] < 0.2 and row["examples"][0]["id"] in row["rows"] for row in found)


def test_search_is_varied(articles):
    space = Space([*articles, *[articles[3]] * 4, ""])
    plain, varied = ([row["text"] for row in space.search(articles[3][:250], count=5, diversity=value)] for value in (0, 0.3))
    assert plain == [articles[3][:300]] * 5
    assert varied[0] == plain[0] and len(set(varied)) == 5


def test_search_by_examples_leaves_them_out(blobs):
    cluster, vectors = blobs
    space = Space([{"id": f"r{at}", "text": "x", "v": vector.tolist()} for at, vector in enumerate(vectors)], embedding_field="v")
    assert {row["id"] for row in space.search(like=["r290", "r291"], count=8)} == {f"r{at}" for at in range(292, 300)}
    assert set(cluster[[row["location"]["row"] for row in space.search(query_embedding=np.eye(16)[2])]]) == {2}
    with pytest.raises(UsageError, match="your own embeddings"):
        space.search("words")


def test_the_commands(cli, tmp_path, sample, blobs):
    cli("select", SAMPLE, "-k", 10, "-o", tmp_path / "out")
    assert len({row["group"] for row in read_jsonl(tmp_path / "out/kept/corpus.jsonl")}) == 10
    assert sum(json.loads(line)["size"] for line in cli("cluster", SAMPLE, "-k", 5).splitlines()) == len(sample)
    unique = next(row for row in sample if row["kind"] == "unique")
    assert json.loads(cli("search", SAMPLE, "--query", unique["text"], "-k", 1))["id"] == unique["id"]
    np.save(tmp_path / "own.npy", blobs[1])
    assert "300 embeddings for 63" in cli("cluster", SAMPLE, "-k", 2, "--embeddings", tmp_path / "own.npy", fails=True)
    source = write_jsonl(tmp_path / "in.jsonl", [{"text": "x"}] * 300)
    assert len(cli("cluster", source, "-k", 4, "--embeddings", tmp_path / "own.npy").splitlines()) == 4
