"""The shelf, columns over it, and the memory limit."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import SAMPLE, results_in, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

import semhash_llm
from semhash_llm import kernels
from semhash_llm.errors import Interrupted
from semhash_llm.runtime import memory
from semhash_llm.runtime.columns import Column, Ragged, ragged
from semhash_llm.runtime.shelf import Shelf, load
from semhash_llm.runtime.workers import Workers


@given(st.lists(st.lists(st.sampled_from([0, 1, 40, 3000, 50_000]), max_size=6), min_size=1, max_size=4), st.randoms())
def test_a_column_gives_the_same_from_files_and_from_memory(tmp_path_factory, lengths, rng):
    shelves, segments, rows = [Shelf(), Shelf(tmp_path_factory.mktemp("shelf"))], [], []
    for own in lengths:
        offsets = np.cumsum([0, *own])
        items = np.random.default_rng(len(rows)).integers(1 << 30, size=offsets[-1], dtype=np.int32)
        segments.append(rng.choice(shelves).put(ragged("items", items, offsets)))
        rows += np.split(items, offsets[1:])[:-1]
    ids = np.array(rng.choices(range(len(rows)), k=2 * len(rows)), np.int64)
    items, offsets = Ragged.of(segments, "items").take(ids)
    assert all(np.array_equal(items[offsets[at] : offsets[at + 1]], rows[row]) for at, row in enumerate(ids))


def test_a_damaged_file_is_never_taken_for_a_result(tmp_path):
    shelf = Shelf(tmp_path)
    piece = shelf.put({"numbers": np.arange(100)}, "name")["numbers"]
    whole = (tmp_path / "name").read_bytes()
    assert load(shelf.find("name")["numbers"]).tolist() == list(range(100))
    for damaged in [*(whole[:size] for size in range(len(whole))), bytes(len(whole)), whole[:9] + b"\1" + whole[10:]]:
        (tmp_path / "name").write_bytes(damaged)
        assert shelf.find("name") is None
    (tmp_path / "name").write_bytes(whole[:400])
    with pytest.raises(Interrupted):
        Column([piece]).take(np.array([99]))


def test_the_result_is_the_same_in_memory_on_disk_and_in_small_batches(tmp_path, sample, request):
    expected = semhash_llm.dedup(sample, cut_fragments=True).kept
    semhash_llm.dedup_files(SAMPLE, tmp_path / "whole", cut_fragments=True)
    request.getfixturevalue("small_batches")
    semhash_llm.dedup_files(SAMPLE, tmp_path / "small", cut_fragments=True)
    for name in ("whole", "small"):
        assert list(map(json.loads, results_in(tmp_path / name)["kept/corpus.jsonl"].splitlines())) == expected


def test_a_fragment_with_more_hosts_than_a_batch_holds_is_one_fragment(articles, small_batches):
    rng, words = np.random.default_rng(0), " ".join(articles[1:]).split()
    passage = articles[0][: articles[0].index(". ", 300) + 1]
    texts = [f"{' '.join(rng.choice(words, 60))}.\n{passage}\n{' '.join(rng.choice(words, 60))}." for _ in range(150)]
    result = semhash_llm.dedup(texts, cut_fragments=True)
    assert [len(fragment["occurrences"]) for fragment in result.fragments] == [150]
    assert sum(passage in text for text in result.kept) == 1


@pytest.mark.parametrize("size, expected", [("1.5GB", 1_500_000_000), ("900 MiB", 900 << 20), ("2g", 2 * 10**9), (4096, 4096)])
def test_sizes(size, expected):
    assert memory.bytes_in(size) == expected


def test_a_limit_below_the_floor_is_refused_before_anything_is_read(cli, tmp_path):
    os.mkfifo(source := tmp_path / "in.jsonl")  # Reading it would never end.
    assert "any run needs" in cli("dedup", source, "-o", tmp_path / "out", "--memory-limit", "200MB", fails=True)
    assert "such as 1.5GB" in cli("dedup", source, "-o", tmp_path / "out", "--memory-limit", "lots", fails=True)
    assert list(tmp_path.iterdir()) == [source]


def test_a_limit_takes_threads_away_and_refuses_what_cannot_fit():
    floor = memory.Budget(10**12).base
    with Workers(8, memory_limit=floor + 3.5 * memory.PER_THREAD) as workers:
        assert workers.pool.count == 3
        workers.make_room(np.full(memory.PER_THREAD // memory.PER_RECORD, 10))
        assert workers.pool.count == 2
        with pytest.raises(semhash_llm.UsageError, match="60,000,000 bytes, need"):
            workers.make_room(np.array([60_000_000]))


def test_the_limit_changes_no_result(tmp_path, sample):
    source, command = write_jsonl(tmp_path / "in.jsonl", sample), Path(sys.executable).with_name("semhash-llm")
    subprocess.run([command, "dedup", source, "-o", tmp_path / "limited", "--memory-limit", "2GB", "--workers", "64"], check=True)
    semhash_llm.dedup_files(source, tmp_path / "free")
    assert results_in(tmp_path / "limited") == results_in(tmp_path / "free")


def test_a_pipe_is_read_once(tmp_path):
    os.mkfifo(source := tmp_path / "corpus.jsonl")
    with subprocess.Popen(["cp", SAMPLE, source]):
        semhash_llm.dedup_files(source, tmp_path / "piped")
    semhash_llm.dedup_files(SAMPLE, tmp_path / "plain")
    assert results_in(tmp_path / "piped")["kept/corpus.jsonl"] == results_in(tmp_path / "plain")["kept/corpus.jsonl"]


def test_a_device_that_is_not_there_is_refused(cli, tmp_path):
    assert "finds no device" in cli("dedup", SAMPLE, "-o", tmp_path / "out", "--device", "cuda:99", fails=True)
    assert "no device 'tpu'" in cli("compare", "a", "b", "--device", "tpu", fails=True)


def _squares(number):
    return {"square": np.array([number**2])}


def _total(workers):
    return {"total": Column.of(workers.keep(_squares, range(5)), "square").whole().sum(keepdims=True)}


def test_a_finished_step_leaves_only_its_result(tmp_path):
    for resumed in (0, 1):
        with Workers(2, work_folder=tmp_path) as workers:
            assert (workers.keep_only(_total)["total"], workers.resumed) == (30, resumed)
        assert len(list(tmp_path.iterdir())) == 1


def test_a_cached_kernel_is_dropped_when_any_kernel_changes(monkeypatch):
    def double(value):
        return 2 * value

    def is_loaded_under(stamp):
        monkeypatch.setattr(kernels, "source_stamp", lambda: stamp)
        compiled = kernels.kernel(double)
        assert compiled(2) == 4
        return bool(compiled.stats.cache_hits)

    is_loaded_under("before")
    assert is_loaded_under("before") and not is_loaded_under("after")
