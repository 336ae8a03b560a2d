"""An interrupted run leaves no output, and the same command then gives the bytes of an uninterrupted one."""

import errno
import gzip
import itertools
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import SAMPLE, results_in

import semhash_llm
from semhash_llm.io import output
from semhash_llm.runtime.shelf import Shelf

# Forks a run for each point, which kills itself before that operation on files, and then runs the same again.
KILLER = """
import os, pathlib, pickle, shutil, signal, sys
import semhash_llm
from conftest import results_in, shrink_batches

source, out, step = pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]), int(sys.argv[3])
shrink_batches(setattr)
countdown, outcomes = -1, []

def hook(event, arguments):
    global countdown
    if event in ("os.rename", "os.mkdir", "os.rmdir", "os.utime") or (event == "open" and "w" in str(arguments[1])):
        if (countdown := countdown - 1) == 0:
            os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(hook)
semhash_llm.dedup_files(source, out, cut_fragments=True)
shutil.rmtree(out)
countdown = 0
semhash_llm.dedup_files(source, out, cut_fragments=True)
total, expected = -countdown, results_in(out)
for point in sorted({*range(1, total, step), *range(total - 22, total + 1)}):
    shutil.rmtree(out)
    if not os.fork():
        countdown = point
        semhash_llm.dedup_files(source, out, cut_fragments=True)
        os._exit(0)
    killed = os.waitstatus_to_exitcode(os.wait()[1]) == -signal.SIGKILL
    whole_or_nothing = not out.exists() or results_in(out) == expected
    finished = out.exists() and not any(out.parent.glob(".*partial/publishing"))
    resumed = semhash_llm.dedup_files(source, out, cut_fragments=True, overwrite=finished)["resumed_tasks"]
    outcomes.append((killed, whole_or_nothing, results_in(out) == expected, resumed, sorted(os.listdir(out.parent))))
sys.stdout.buffer.write(pickle.dumps(outcomes))
"""


@pytest.fixture
def source(tmp_path):
    return Path(shutil.copy(SAMPLE, tmp_path))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(source, out, small_batches):
    def call(folder=out, **options):
        return semhash_llm.dedup_files(source, folder, cut_fragments=True, **options)

    return call


@pytest.fixture
def interrupted(run, out, monkeypatch):
    """A run that stops just before it would publish, with every task done."""

    def stop(**options):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(output, "_publish", lambda *_: signal.raise_signal(signal.SIGINT))
            run(**options)
        assert not (out / "summary.json").exists()

    return stop


@pytest.mark.parametrize("compressed", [False, True])
def test_kills_at_many_points(compressed, source, out):
    if compressed:
        source.with_suffix(".jsonl.gz").write_bytes(gzip.compress(source.read_bytes()))
        source.unlink()
        source = source.with_suffix(".jsonl.gz")
    command = [sys.executable, "-c", KILLER, source, out, "41" if compressed else "13"]
    outcomes = pickle.loads(subprocess.run(command, cwd=Path(__file__).parent, stdout=subprocess.PIPE, check=True).stdout)
    killed, whole_or_nothing, same, resumed, left = zip(*outcomes, strict=True)
    assert len(killed) > 25 and all(killed) and all(whole_or_nothing) and all(same)
    assert len(set(resumed)) > 5 and max(resumed) > 35
    assert all(names == [source.name, "out"] for names in left)


@pytest.mark.parametrize("files", [0, 30, 50])
def test_a_full_disk(files, run, cli, source, out, tmp_path, monkeypatch):
    put, calls = Shelf.put, itertools.count()

    def failing(*arguments):
        if next(calls) >= files:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return put(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Shelf, "put", failing)
        assert "No space left" in cli("dedup", source, "-o", out, "--cut-fragments", fails=True)
    assert not out.exists()
    finished = len(list((tmp_path / ".out.partial/work").iterdir()))
    assert run()["resumed_tasks"] == finished >= files // 2
    run(tmp_path / "plain")
    assert results_in(out) == results_in(tmp_path / "plain")


def test_truncated_and_missing_work_files_are_made_anew(run, interrupted, out, tmp_path):
    interrupted()
    files = sorted((tmp_path / ".out.partial/work").iterdir())
    for path in files[::3]:
        os.truncate(path, path.stat().st_size // 2)
    files[1].unlink()
    assert run()["resumed_tasks"] == len(files) - len(files[::3]) - 1
    run(tmp_path / "plain")
    assert results_in(out) == results_in(tmp_path / "plain")


def test_a_changed_input_is_noticed_though_its_size_and_time_are_not(run, interrupted, source, out, tmp_path):
    run(tmp_path / "before")
    interrupted()
    rows, status = source.read_text().splitlines(keepends=True), source.stat()
    source.write_text("".join(rows[:20] + rows[:19:-1]))
    os.utime(source, ns=(status.st_atime_ns, status.st_mtime_ns))
    run()
    run(tmp_path / "plain")
    assert results_in(out) == results_in(tmp_path / "plain") != results_in(tmp_path / "before")


def test_changed_settings_redo_only_what_depends_on_them(run, interrupted, out, tmp_path):
    interrupted()
    finished = len(list((tmp_path / ".out.partial/work").iterdir()))
    assert 0 < run(preset="strict")["resumed_tasks"] < finished
    run(tmp_path / "plain", preset="strict")
    assert results_in(out) == results_in(tmp_path / "plain")


def test_an_input_that_changes_during_the_run_gives_no_output(run, source, out, monkeypatch):
    write = semhash_llm.api.Files.write

    def late(*arguments):
        source.write_bytes(source.read_bytes().replace(b"the", b"THE"))
        write(*arguments)

    monkeypatch.setattr(semhash_llm.api.Files, "write", late)
    with pytest.raises(semhash_llm.UsageError, match="changed or vanished"):
        run()
    assert not out.exists()


def test_an_existing_folder_and_a_work_folder_elsewhere(run, interrupted, out, tmp_path):
    out.mkdir()
    (elsewhere := tmp_path / "scratch").mkdir()
    (elsewhere / "mine.txt").write_text("")
    interrupted(work_dir=elsewhere)
    [work] = elsewhere.glob("semhash-llm-*")
    assert work.stat().st_mode & 0o077 == 0
    assert run(work_dir=elsewhere)["resumed_tasks"] > 35
    assert os.listdir(elsewhere) == ["mine.txt"] and set(os.listdir(out)) == output.OUR_FILES


def test_a_mistake_in_the_rerun_keeps_the_work(run, interrupted, cli, source, out):
    interrupted()
    cli("dedup", source, "-o", out, "--text-field", "body", fails=True)
    assert "Resumed an interrupted run" in cli("dedup", source, "-o", out, "--cut-fragments")
    assert json.loads((out / "summary.json").read_text())["resumed_tasks"] > 35


def test_two_runs_cannot_write_one_output(cli, source, out):
    with output.staged(out, [], False):
        assert "Another run" in cli("dedup", source, "-o", out, fails=True)
