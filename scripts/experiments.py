"""The commands behind docs/results.md."""

import subprocess
import sys
from pathlib import Path

SUITE, SEEDS = "eval/suite.py -m", "seed=0,1,2"
EXPERIMENTS = {
    "depths": f"{SUITE} cascade=depth2,depth3,depth4,depth5",
    "stages": f"{SUITE} cascade=depth4,strict_chain,without_sph,without_minhash,without_anchors,fixed_bands,"
    "without_mgfn,without_guards",
    "presets": f"{SUITE} +method.settings.preset=strict,default,aggressive",
    "paws": f"{SUITE} pairs=CORPORA/pairs-paws.jsonl.zst,CORPORA/pairs-paws-zh.jsonl.zst",
    "webis": "eval/suite.py pairs=CORPORA/judged-webis.jsonl.zst benchmark.split=dev",
    "baselines": "eval/tune.py -m method=exact,simhash,minhash,hyperplanes,transformer",
    "llm": "eval/tune.py method=llm benchmark.families=100",
    "llm_reference": "eval/suite.py benchmark.families=100",
    "mgfn": f"{SUITE} +ablation=mgfn_full,without_character,without_token,without_semantic,"
    "concatenation,without_cbl,attention_only",
    "sph": f"{SUITE} +ablation=sph_full,kl_only,l2_only,without_similarity,without_orthogonality,"
    f"without_balance,bits_64,bits_256 {SEEDS}",
    "full_size": "train/sph.py -m +experiment=release model.loss_weights={kl:0},{similarity:0}",
    "domains": "train/sph.py -m +experiment=quick_sph passages.counts.train=40000 passages.domains.test=docs-wikipedia "
    f"passages.domains.train=docs-wikipedia,docs-news-en,docs-news-zh {SEEDS}",
    "retrieval": "eval/retrieval.py",
    "speed": "eval/speed.py",
}


def command_of(name: str, corpora: str) -> list[str]:
    return [part.replace("CORPORA", corpora) for part in f"{EXPERIMENTS[name]} data.source=CORPORA".split()]


def is_finished(name: str, runs: Path) -> bool:
    return (runs / name / "finished").exists()


def run_experiment(name: str, corpora: str, runs: Path) -> None:
    """Unless an earlier call finished it."""
    if not is_finished(name, runs):
        folder = f"hydra.{'sweep' if ' -m ' in EXPERIMENTS[name] else 'run'}.dir={runs / name}"
        subprocess.run([sys.executable, *command_of(name, corpora), folder], check=True)
        (runs / name / "finished").touch()
