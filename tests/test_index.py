import json
import sqlite3

import numpy as np
import pytest
import torch
from conftest import SAMPLE, read_jsonl, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

import semhash_llm
from semhash_llm import Index, UsageError
from semhash_llm.index import index as index_module
from semhash_llm.index.runs import ROW_MASK, bucket_bounds
from semhash_llm.networks.student import HashHead


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "index"


@pytest.fixture
def rows(articles):
    return [{"id": at, "text": text} for at, text in enumerate(articles)]


@pytest.fixture
def index(folder, rows):
    made = Index(folder)
    for start in range(0, 20, 3):  # Several runs, some merged.
        made.add(rows[start : min(start + 3, 20)])
    return made


def excerpt(text):
    return text[: text.index(". ", 300) + 1]


def test_new_records_are_checked_against_all_earlier_ones(index, folder, articles):
    texts = [articles[0], articles[10].upper(), excerpt(articles[19]), articles[25], articles[25].lower(), ""]
    result = Index(folder, keep="first").add({"id": f"n{at}", "text": text} for at, text in enumerate(texts))
    assert [(row["id"], row["kept_id"]) for row in result.removed] == [("n0", 0), ("n1", 10), ("n2", 19), ("n4", "n3")]
    assert len(index) == 21


def test_record_by_record_finds_each_type(folder, sample):
    index, kinds, fuller = Index(folder), set(), 0
    for row in sorted(sample, key=lambda row: -len(row["text"])):
        result = index.add([row])
        kinds |= {row["kind"] for _ in result.removed}
        fuller += any(pair["kept_because"] == "contains the other" for pair in result.similar)
    assert kinds == {"exact", "A-template", "B-repost", "B-rewrite", "C-noise", "D-excerpt"}
    # Where only the stored record is redundant, both stay, and the pair is reported.
    assert len(index) - fuller == len({row["group"] for row in sample})


def test_query_names_the_match_and_stores_nothing(index, articles):
    assert [(match["id"], match["relation"]) for match in index.query(excerpt(articles[4]))] == [(4, "a_in_b")]
    assert [match["relation"] for match in index.query({"text": articles[7]})] == ["identical"]
    assert index.query(articles[25]) == index.query("") == []
    assert len(index) == 20


def test_a_record_that_contains_an_old_one_is_reported_and_both_stay(index, articles):
    result = index.add([{"id": "big", "text": f"{articles[25]}\n{articles[2]}"}])
    assert [(row["id"], row["other_id"], row["kept_because"]) for row in result.similar] == [("big", 2, "contains the other")]
    assert len(index) == 21


def test_removing_a_keeper_hands_back_its_duplicates_and_erases_its_text(index, folder, articles):
    copy = {"id": "copy", "text": articles[5].upper()}
    index.add([copy])
    with pytest.raises(UsageError, match="nothing was removed"):
        index.remove(5, "5")
    assert index.remove(5) == [copy]
    assert articles[5][:40].encode() not in (folder / "index.sqlite").read_bytes()
    assert index.add([copy]).kept == [copy]


@pytest.mark.parametrize("with_ids", [True, False])
def test_a_retried_batch_is_not_its_own_duplicate(with_ids, folder, sample):
    index, batch = Index(folder), sample if with_ids else [row["text"] for row in sample]
    first, again = index.add(batch), index.add(batch)
    assert again.kept_indices == first.kept_indices
    assert len(index) == len(first.kept)


def test_a_failed_run_commits_nothing(index, folder, tmp_path, rows, monkeypatch):
    monkeypatch.setattr("semhash_llm.index.store.Store.set", lambda *_: 1 / 0)  # After the run and the records are written.
    with pytest.raises(ZeroDivisionError):
        semhash_llm.dedup_files(write_jsonl(tmp_path / "in.jsonl", rows[20:]), tmp_path / "out", index=folder)
    monkeypatch.undo()
    assert (len(index), (tmp_path / "out").exists()) == (20, False)
    assert len(index.add(rows[15:]).kept) == len(rows[15:])
    assert len(index) == len(rows)


def test_a_second_writer_is_refused_while_readers_go_on(index, folder, articles):
    with index.store.transaction(write=True):
        other = Index(folder, wait=0.05)
        with pytest.raises(UsageError, match="Another process"):
            other.add(["Something new."])
        assert other.query(articles[0])


def test_other_weights_are_refused_until_the_index_is_rebuilt(index, folder, tmp_path, weights, articles, cli, monkeypatch):
    torch.manual_seed(0)
    other = weights.export(tmp_path / "weights", hash_head=HashHead(bits=64)).folder
    index.remove(0, 6, 19)
    with pytest.raises(UsageError, match="index rebuild"):
        Index(folder, weights=other).query(articles[1])
    monkeypatch.setattr(index_module, "REBUILD_RECORDS", 7)
    cli("index", "rebuild", folder, "--weights", other)
    rebuilt = Index(folder, weights=other)
    assert [[match["id"] for match in rebuilt.query(articles[at].upper())] for at in (0, 5, 7, 18)] == [[], [5], [7], [18]]


def test_a_later_format_is_refused(index, folder):
    sqlite3.connect(folder / "index.sqlite").execute("PRAGMA user_version = 2")
    with pytest.raises(UsageError, match="Upgrade"):
        Index(folder)


def test_groups_are_kept_apart_and_cannot_be_dropped(folder, articles):
    index = Index(folder, group_by="client")
    assert [len(index.add([{"id": at, "text": articles[0], "client": client}]).kept) for at, client in enumerate("aba")] == [
        1,
        1,
        0,
    ]
    assert [match["id"] for match in index.query({"text": articles[0].upper(), "client": "b"})] == [1]
    with pytest.raises(UsageError, match="--group-by client"):
        Index(folder).add(["x"])


def test_the_commands(cli, folder, tmp_path, sample):
    cli("dedup", SAMPLE, "-o", tmp_path / "dry", "--index", folder, "--dry-run")
    assert len(Index(folder)) == 0
    cli("dedup", SAMPLE, "-o", tmp_path / "out", "--index", folder)
    removal = next(row for row in read_jsonl(tmp_path / "out/removed.jsonl") if row["type"] == "exact")
    text = next(row["text"] for row in sample if row["id"] == removal["id"])
    assert json.loads(cli("index", "query", folder, text))["id"] == removal["kept_id"]
    assert json.loads(cli("index", "remove", folder, removal["kept_id"])) == {"id": removal["id"], "text": text}
    assert "not an index" in cli("dedup", SAMPLE, "-o", tmp_path / "other", "--index", tmp_path / "out", fails=True)


KEYS = st.lists(st.integers(-(2**31), 2**31 - 1) | st.sampled_from([-(2**31), 0, 7, 2**31 - 1]), max_size=80)


@given(KEYS, KEYS)
def test_guessing_finds_the_buckets_that_a_binary_search_does(stored, others):
    packed = np.sort(np.array(stored, np.int64) << 32 | np.arange(len(stored)))
    keys = np.array(stored + others, np.int64) << 32
    expected = packed.searchsorted(keys), packed.searchsorted(keys | ROW_MASK)
    assert np.array_equal(bucket_bounds(packed, keys | 5), expected)


def test_a_batch_of_many_tasks_is_keyed_as_a_small_one_is(tmp_path, rows, request):
    def keyed(name):
        (index := Index(tmp_path / name)).add(rows)
        return index.store.runs()[0].keyed

    whole = keyed("whole")
    request.getfixturevalue("small_batches")
    assert all(map(np.array_equal, whole, keyed("parts")))
