"""Time the whole `semhash-llm dedup` process on a file, beside datasketch's MinHash-LSH in the same run."""

import json
import subprocess
import sys
import time
from pathlib import Path

import hydra
from omegaconf import DictConfig

from semhash_llm.io.formats.base import write_chunks
from semhash_llm.io.json_text import json_line
from train.runs import build, started


def timed(*command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


@hydra.main("../conf", "speed", version_base="1.3")
def main(config: DictConfig) -> None:
    with started(config, "speed") as run:
        source, out = Path(config.file or run.folder / "corpus.jsonl"), run.folder / "out"
        if not config.file:
            corpus = build(config.data)
            rows = (row for split in ("train", "dev", "test") for row in corpus.split(split).docs)
            write_chunks(source, (json_line({"id": number, "text": row["text"]}) for number, row in enumerate(rows)))
        ours: list[str | Path] = [Path(sys.executable).with_name("semhash-llm"), "dedup", source, "-o", out, "--overwrite"]
        ours += ["--weights", config.weights] if config.weights else []
        peer: list[str | Path] = [sys.executable, "-m", "eval.datasketch_peer", source, run.folder / "peer.jsonl"]
        timed(*ours)  # Compiles the kernels if need be.
        seconds, peer_seconds = (
            min(column) for column in zip(*((timed(*ours), timed(*peer)) for _ in range(config.repeats)), strict=True)
        )
        summary = json.loads((out / "summary.json").read_text())
        stages, verified = summary["stages"], summary["stages"]["mgfn"]["entered"]
        run.log(
            {
                "megabytes": source.stat().st_size / 1e6,
                "records": summary["read"],
                "removed": summary["removed"],
                "funnel": stages,
            }
        )
        run.log({"seconds": seconds, "datasketch_seconds": peer_seconds, "times_faster": peer_seconds / seconds})
        run.log(
            {"mgfn_share": verified / max(stages["block"]["passed"], 1), "mgfn_pairs_per_1000": 1000 * verified / summary["read"]}
        )


if __name__ == "__main__":
    main()
