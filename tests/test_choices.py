"""Presets, types, which copy stays, groups, references and calibration."""

import json

import pytest
from conftest import SAMPLE, read_jsonl, write_jsonl

import semhash_llm


def kept(records, **options):
    return semhash_llm.dedup(records, **options).kept_indices


def removed_kinds(sample, **options):
    kind = {row["id"]: row["kind"] for row in sample}
    return {kind[row["id"]] for row in semhash_llm.dedup(sample, **options).removed}


def test_strict_removes_only_the_same_wording(sample, articles):
    assert removed_kinds(sample, preset="strict") <= {"exact", "C-noise"}
    assert kept(
        [articles[0], " ".join(articles[0].upper().split()), articles[0].replace("the", "teh")], preset="strict", keep="first"
    ) == [0, 2]


def test_aggressive_also_removes_versions_but_not_other_articles(sample):
    assert removed_kinds(sample, preset="aggressive") - removed_kinds(sample) == {"keep-number", "keep-negation"}


def test_the_newest_version_survives(articles):
    rows = [
        {"text": f"{articles[0]} The fee is {fee} crowns. {articles[1]}", "day": day}
        for fee, day in ((20, "2021-05-01"), (35, "2024-01-09"), (300, None))
    ]
    assert kept(rows, keep="max:day") == [0, 1, 2]
    assert kept(rows, preset="aggressive", keep="max:day") == [1]
    assert kept(rows, preset="aggressive", keep="min:day") == [0]
    with pytest.raises(semhash_llm.UsageError, match="2024-03-01"):
        kept([{"text": "x", "day": "01/02/2024"}], keep="max:day")


@pytest.mark.parametrize("name, kind", [("excerpt", "D-excerpt"), ("template", "A-template"), ("noise", "C-noise")])
def test_a_type_can_be_switched_off(name, kind, sample):
    assert removed_kinds(sample) - removed_kinds(sample, skip=name) == {kind}


def test_keep_picks_among_equals_but_never_an_excerpt_over_its_whole(articles):
    texts = [articles[0][: articles[0].index(". ", 300) + 1], articles[0], articles[0] + "\nShare this article", articles[0]]
    rows = [{"text": text, "score": score} for text, score in zip(texts, (9, 1, 2, 3), strict=True)]
    assert [kept(rows, keep=rule) for rule in ("first", "longest", "max:score")] == [[1], [2], [3]]


def test_records_match_only_within_their_group(articles):
    rows = [{"text": text, "client": client} for client in "ab" for text in (articles[0], articles[0], articles[0].upper())]
    assert kept(rows, group_by="client", keep="first") == [0, 3]


def test_a_reference_is_named_and_never_removed(cli, tmp_path, articles):
    part = articles[1][: articles[1].index(". ", 300) + 1]
    reference = write_jsonl(
        tmp_path / "ref.jsonl", [{"id": f"r{at}", "text": text} for at, text in enumerate([articles[0], articles[0], part])]
    )
    source = write_jsonl(
        tmp_path / "in.jsonl",
        [{"id": at, "text": text} for at, text in enumerate([articles[0], articles[0].upper(), articles[1]])],
    )
    cli("dedup", source, "-o", tmp_path / "out", "--against", reference)
    assert [(row["id"], row["kept_id"]) for row in read_jsonl(tmp_path / "out/removed.jsonl")] == [(0, "r0"), (1, "r0")]
    assert [(row["id"], row["kept_because"]) for row in read_jsonl(tmp_path / "out/similar.jsonl")] == [(2, "contains the other")]
    assert [path.name for path in (tmp_path / "out/kept").iterdir()] == ["in.jsonl"]
    assert json.loads((tmp_path / "out/summary.json").read_text())["read"] == 3


def test_calibrate_exports_hard_pairs_and_reads_their_labels(cli, tmp_path, sample):
    cli("calibrate", SAMPLE, "-o", pairs := tmp_path / "pairs.jsonl")
    group, rows = {row["id"]: row["group"] for row in sample}, read_jsonl(pairs)
    labelled = [row | {"redundant": group[row["a_id"]] == group[row["b_id"]]} for row in rows]
    assert {row["redundant"] for row in labelled} == {True, False}
    assert "no labelled pair" in cli("calibrate", "--labels", pairs, fails=True)
    assert "may hold labels" in cli("calibrate", SAMPLE, "-o", write_jsonl(pairs, labelled), fails=True)
    fitted = json.loads(cli("calibrate", "--labels", pairs))
    assert fitted["estimated"]["wrong_share"] == 0
    assert fitted["assured"] is None  # So few labels cannot vouch for 1%.


def test_the_threshold_honours_the_budget_and_the_sampling_weights(tmp_path):
    rows = [{"probability": 0.99, "redundant": True, "weight": 10}] * 100 + [{"probability": 0.8, "redundant": False}] * 5
    labels = write_jsonl(tmp_path / "labels.jsonl", rows + [{"probability": 0.5, "redundant": False, "weight": 4}] * 5)
    assert semhash_llm.fit_threshold(labels, 0.01)["estimated"]["threshold"] == 0.8  # 5 of 1,005.
    assert semhash_llm.fit_threshold(labels, 0.03)["estimated"]["threshold"] == 0.5  # 25 of 1,025.
    # Wilson's upper bound for none wrong of 100 is 1.96² / (100 + 1.96²).
    assert semhash_llm.fit_threshold(labels, 0.04)["assured"] == {
        "threshold": 0.99,
        "wrong_share": 0,
        "interval": [0, 0.037],
        "removals": 1000,
    }
