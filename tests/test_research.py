"""Every config composes, every part trains, and the bench's entry points run. The teachers are tiny, and made here."""

import json
import re
import shlex
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
import transformers
from conftest import ROOT, SAMPLE, read_jsonl, write_jsonl
from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

import semhash_llm
from data.five_types import KINDS, generate
from data.sources import Corpus
from eval import figures, retrieval, speed, suite, tune
from eval.methods import cluster
from eval.scoring import Scorer
from models.teacher import Teacher
from scripts import dashboard
from scripts.experiments import EXPERIMENTS, command_of
from semhash_llm.weights import Weights
from train import attention, lexicon, mgfn, sph

CONF = ROOT / "conf"
SMALL = {
    "sph": ["trainer.max_steps=1", "passages.words={english:50,chinese:50,other:0}", "model.student.rows=4096"],
    "attention": ["trainer.max_steps=1", "pages.examples=40"],
    "mgfn": ["trainer.max_steps=1", "pairs.corpora={train:2,dev:1,test:1}"],
}


def names_in(group):
    return sorted(path.stem for path in (CONF / group).glob("*.yaml"))


@pytest.fixture(scope="session")
def teachers(tmp_path_factory, sample):
    """An encoder and a decoder with random weights, by their pooling."""
    torch.manual_seed(0)
    words, folders = Tokenizer(models.BPE(unk_token="<unk>")), {}
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    words.train_from_iterator(
        [row["text"] for row in sample], trainers.BpeTrainer(vocab_size=2000, special_tokens=["<unk>", "<end>"])
    )
    size = {"vocab_size": 2000, "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    for pooling, config in {"mean": transformers.BertConfig(**size), "last": transformers.LlamaConfig(**size)}.items():
        folders[pooling] = folder = tmp_path_factory.mktemp(pooling)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        transformers.PreTrainedTokenizerFast(tokenizer_object=words, unk_token="<unk>", eos_token="<end>").save_pretrained(folder)
    return folders


@pytest.fixture
def small(teachers):
    def overrides(part, pooling="mean"):
        return SMALL.get(part, []) + [f"teacher.name={teachers[pooling]}", f"teacher.cache={teachers[pooling]}/cache"] * (
            part != "mgfn"
        )

    return overrides


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs an entry point as its command line would, and gives its results."""

    def call(module, *overrides, name="run"):
        folder, sweep = tmp_path / name, "-m" in overrides
        monkeypatch.setattr(
            sys,
            "argv",
            [module.__file__, f"--config-path={CONF}", *overrides, f"hydra.{'sweep' if sweep else 'run'}.dir={folder}"],
        )
        module.main()
        return figures.load_runs(folder) if sweep else json.loads((folder / "results.json").read_text())

    yield call
    GlobalHydra.instance().clear()


@pytest.mark.parametrize("experiment", [name for name in names_in("experiment") if "mgfn" not in name])
def test_sph_trains_logs_every_loss_and_exports_weights_that_the_engine_loads(experiment, run, small, tmp_path, cli):
    results = run(sph, f"+experiment={experiment}", *small("sph"))
    assert {f"sph/train/{term}" for term in ("kl", "l2", "similarity", "orthogonality", "balance")} < results.keys()
    assert np.isfinite(list(results.values())).all()
    cli("dedup", SAMPLE, "-o", tmp_path / "out", "--weights", tmp_path / "run/weights")
    assert json.loads((tmp_path / "out/summary.json").read_text())["weights"] != Weights().fingerprint


@pytest.mark.parametrize("module, teacher", [(sph, "decoder"), (attention, "decoder"), (attention, "minilm")])
def test_each_teacher_trains_each_part(module, teacher, run, small):
    part = module.__name__.split(".")[1]
    results = run(module, f"teacher={teacher}", *small(part, "last" if teacher == "decoder" else "mean"))
    assert np.isfinite([results[f"{part}/train/loss"], results[f"{part}/test/rank_correlation"]]).all()


@pytest.mark.parametrize("ablation", names_in("ablation"))
def test_each_ablation_retrains_and_is_scored(ablation, run, small):
    with initialize_config_dir(str(CONF), version_base="1.3"):
        parts = {part: list(own) for part, own in compose("suite", [f"+ablation={ablation}"]).retrain.items() if own}
    results = run(
        suite, f"+ablation={ablation}", *(f"retrain.{part}={json.dumps(own + small(part))}" for part, own in parts.items())
    )
    assert all(np.isfinite(results[f"{part}/train/loss"]) for part in parts)
    assert results["funnel"]["triage"]["entered"] > 0


def test_training_is_seeded_and_resumes(run, small, tmp_path):
    settings = [*small("sph"), "trainer.max_steps=-1"]
    for name, more in {"a": [], "b": [], "c": ["seed=1"], "longer": [f"resume={tmp_path / 'a'}", "epochs=2"]}.items():
        run(sph, *settings, "epochs=1", *more, name=name)
    prints = [Weights(tmp_path / name / "weights").fingerprint for name in "abc"]
    assert prints[0] == prints[1] != prints[2]
    run(sph, *settings, "epochs=1", "seed=1", f"resume={tmp_path / 'a'}", name="done")
    assert Weights(tmp_path / "done/weights").fingerprint == prints[0]
    assert torch.load(tmp_path / "longer/checkpoints/sph.ckpt")["global_step"] == 2


@pytest.mark.parametrize("module", [sph, attention, mgfn])
def test_each_part_trains_in_bf16(module, run, small):
    part = module.__name__.split(".")[1]
    assert np.isfinite(run(module, "trainer=gpu", "trainer.accelerator=cpu", *small(part))[f"{part}/train/loss"])


def test_ddp_shares_the_steps_between_two_processes(run, small, tmp_path):
    settings = [*small("sph"), "trainer.max_steps=-1", "epochs=1", "passages.batch_size=16"]
    run(sph, *settings, name="one")
    command = [sys.executable, ROOT / "train/sph.py", "trainer=ddp", *settings, f"hydra.run.dir={tmp_path / 'two'}"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    one, two = (torch.load(tmp_path / name / "checkpoints/sph.ckpt") for name in ("one", "two"))
    assert two["global_step"] == one["global_step"] // 2 > 1
    assert torch.equal(Weights(tmp_path / "two/weights").hash_head.planes.weight, two["state_dict"]["hash_head.planes.weight"])
    assert "sph/test/rank_correlation" in json.loads((tmp_path / "two/results.json").read_text())


def test_the_speed_cases_run(run):
    small = ["copies=2", "lines=500", "near_copies=100", "record_bytes=100000", "repeats=1"]
    results = run(speed, "cases=[lines,parquet,python,hidden,index,pages]", *small)
    assert results["lines"]["records"] == 500 and results["lines"]["times_faster"] > 0
    assert results["parquet"]["removed"] == results["python"]["removed"]
    assert results["hidden"]["score_hidden"] > results["hidden"]["score_alone"] - 5 > 50
    assert results["index"]["index_mb"] > 0 and results["index"]["excerpt_query_ms"] > 0
    assert results["pages"]["records"] == 100


def test_the_lexicon_and_the_verifiers_train(run, small, tmp_path):
    run(lexicon, "words={english:500,chinese:500,other:0}", name="lexicon")
    results = run(mgfn, *small("mgfn"), f"weights={tmp_path / 'lexicon/weights'}")
    assert {"triage/train/redundant", "triage/train/type", "mgfn/train/redundant", "mgfn/train/boundary"} < results.keys()
    assert semhash_llm.dedup(["fir", "fir"], weights=tmp_path / "run/weights").kept == ["fir"]


def test_the_teacher_runs_once_per_text_and_padding_changes_nothing(teachers, tmp_path, articles):
    def teacher():
        return Teacher(str(teachers["last"]), "last", cache=str(tmp_path))

    first, again = teacher().embed([articles[0], "A short one."]), teacher()
    assert (again.embed([articles[0], "A short one."]) == first).all()
    assert "_model" not in vars(again)
    assert teacher().embed(["A short one."])[0] == pytest.approx(first[1], abs=0.01)


def test_a_users_own_files_and_a_streamed_data_set_are_split(tmp_path, articles):
    rows = [{"body": text} for text in articles]
    (tmp_path / "hub").mkdir()
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "hub/train.parquet")
    sources = str(write_jsonl(tmp_path / "mine.jsonl", rows)), str(tmp_path / "hub/train.parquet"), f"hf://{tmp_path}/hub"
    found = [[row["text"] for row in Corpus(source, "body").split("train").docs] for source in sources]
    assert found[0] == found[1] == found[2]
    assert 15 < len(found[0]) < len(articles) and set(found[0]) < set(articles)


def test_the_generator_is_seeded_and_makes_every_kind():
    sources = Corpus().split("train")
    assert generate(sources, 60, 1) == generate(sources, 60, 1) != generate(sources, 60, 2)
    assert {record.kind for seed in range(150) for record in generate(sources, 10, seed)} == set(KINDS)


def test_the_score_by_hand():
    fragment, own = "f" * 30 + "g" * 30, ["own text number one here, and more", "quite another text stands here, too"]
    groups = (
        [("A-x", 0, False)] * 3 + [("D-x", 1, False), ("D-x", 1, True)] + [("keep-x", group, False) for group in range(2, 20)]
    )
    rows = [{"kind": kind, "group": group, "child": child, "text": "x"} for kind, group, child in groups]
    rows += [
        {"kind": "keep-host", "group": text, "text": text + fragment, "own": [text], "fragment": fragment, "fragment_id": 0}
        for text in own
    ]
    keeper = [0, 0, 2, 4, 4, *range(5, 25)]  # One of two A copies goes. D's parent goes for its excerpt, which loses the group.
    scored = Scorer(rows).score(keeper, {24: own[1]})
    assert [scored[key] for key in ("A", "D", "E", "own_text_cut")] == [0.5, 0, 1, 0]
    assert (scored["false_deletion"], scored["score"]) == pytest.approx((1 / 22, 32.5))


def test_baselines_cluster_by_chains_or_by_direct_links():
    chain, lengths = np.array([[0, 1], [1, 2]]), np.array([1, 2, 3])
    assert (cluster(chain, lengths, "components"), cluster(chain, lengths, "greedy")) == ([2, 2, 2], [0, 2, 2])


def test_a_multirun_gives_a_wandb_run_per_job_and_a_figure(run, tmp_path):
    cascades = [name for name in names_in("cascade") if name != "depth5"]
    runs = run(suite, "-m", f"cascade={','.join(cascades)}")
    assert runs["cascade=depth2"]["mgfn_share"] > runs["cascade=depth4"]["mgfn_share"]
    assert runs["cascade=depth4"]["score"] > runs["cascade=strict_chain"]["score"]
    command = [
        sys.executable,
        ROOT / "eval/suite.py",
        "-m",
        "cascade=depth3,depth4",
        "wandb.mode=offline",
        f"hydra.sweep.dir={tmp_path / 'logged'}",
    ]
    subprocess.run(command, check=True, capture_output=True)
    assert len(list(tmp_path.glob("logged/*/wandb/offline-run-*/files/media/table/funnel*"))) == 2
    figures.main([str(tmp_path / "run")])
    assert (tmp_path / "run/comparison.png").stat().st_size > 10_000


@pytest.mark.parametrize("method", [name for name in names_in("method") if name not in ("engine", "llm")])
def test_each_baseline_is_tuned_and_trails_the_cascade(method, run, teachers):
    tiny = [f"method.teacher.name={teachers['mean']}", f"+method.teacher.cache={teachers['mean']}/cache"] * (
        method == "transformer"
    )
    assert run(tune, f"method={method}", *tiny)["best"]["score"] < run(suite, name="ours")["score"]


def test_a_saved_benchmark_and_labelled_pairs_are_scored(run, tmp_path):
    made = run(suite, f"save_benchmark={tmp_path / 'bench.jsonl'}")
    assert run(suite, f"benchmark.file={tmp_path / 'bench.jsonl'}", name="again")["kinds"] == made["kinds"]
    assert len(read_jsonl(tmp_path / "bench.truth.jsonl")) == made["records"]
    scored = run(suite, f"pairs={ROOT / 'data/sample/sources/pairs-sample.jsonl'}", name="pairs")
    assert scored["found"] > scored["wrongly_called"]


def test_retrieval_gains_from_deduplication_and_loses_from_too_much(run, small, monkeypatch):
    for name, size in {"SOURCES": 600, "TOPICS": 36}.items():
        monkeypatch.setattr(retrieval, name, size)
    results = run(retrieval, "seeds=[0]", *small("retrieval"))
    none, careful, careless = (results["synthetic/0"][name] for name in ("none", "cosine ≥ 0.95", "cosine ≥ 0.90"))
    assert none["distinct_sources"] < 7 < 9.9 < careful["distinct_sources"]
    assert careless["hit_rate"] < careful["hit_rate"]
    assert results["real/0"]["cascade"]["recall"] > results["real/0"]["none"]["recall"]


def test_the_dashboard_plots_only_what_the_suite_logs(run, capsys):
    results = run(suite)
    capsys.readouterr()
    dashboard.main(["someone", "--dry-run"])
    plotted = {name for names in re.findall(r'"metrics":(\[.*?\])', capsys.readouterr().out) for name in json.loads(names)}
    assert {"score", "A", "funnel.mgfn.entered"} <= plotted
    assert {name.split(".")[0] for name in plotted} <= results.keys()


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_each_experiments_command_composes(name):
    script, *overrides = (part for part in command_of(name, "corpora") if part != "-m")
    with initialize_config_dir(str(CONF), version_base="1.3"):
        config = compose(script.split("/")[1].removesuffix(".py"), [override.split(",")[0] for override in overrides])
    assert config.data.source == "corpora"


@pytest.mark.parametrize(
    "command", re.findall(r"^python (?:train|eval)/(?!figures)(\w+)\.py([^#\n]*)", (ROOT / "docs/research.md").read_text(), re.M)
)
def test_hydra_understands_the_documented_commands(command):
    name, overrides = command[0], shlex.split(command[1])
    if "-m" in overrides:  # Composing takes one job of a sweep.
        overrides = [override.split(",")[0] for override in overrides if override != "-m"]
    with initialize_config_dir(str(CONF), version_base="1.3"):
        assert "data" in compose(name, overrides)
