import json
import os
import re
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import semhash_llm.api
import semhash_llm.io.formats.columnar  # noqa: F401  So that `small_batches` finds them.
from semhash_llm.cli import main
from semhash_llm.weights import load_weights

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "data/sample/corpus.jsonl"

os.environ["WANDB_MODE"] = "disabled"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_bytes().split(b"\n") if line.strip()]


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")
    return path


def results_in(folder):
    """Every file of an output. The summary is left without its times and what it says of resuming."""
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    return files | {"summary.json": re.sub(rb'"(seconds|resumed_tasks)": [-0-9.e]+', b"", files["summary.json"])}


def shrink_batches(set_attribute):
    """Many tasks in every stage, as in a large run."""
    for name, module in list(sys.modules.items()):
        if name.startswith("semhash_llm") and "BATCH_BYTES" in vars(module):
            set_attribute(module, "BATCH_BYTES", 4000)
    set_attribute(sys.modules["semhash_llm.runtime.shuffle"], "TASK_WORDS", 1500)


@pytest.fixture(scope="session")
def weights():
    return load_weights(None)


@pytest.fixture(scope="session")
def sample():
    return read_jsonl(SAMPLE)


@pytest.fixture(scope="session")
def articles():
    """Unrelated English articles."""
    return [row["text"] for row in read_jsonl(ROOT / "data/sample/sources/docs-sample.jsonl") if row["lang"] == "en"]


@pytest.fixture
def small_batches(monkeypatch):
    shrink_batches(monkeypatch.setattr)


@pytest.fixture
def cli(capsys):
    """Runs a command, and gives its output. If it must fail, it must do so with one line, which is given."""

    def run(*arguments, fails=False):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert status == (2 if fails else 0), err
        if fails:
            assert err.startswith("error: ") and err.count("\n") == 1
        return err if fails else out

    return run
