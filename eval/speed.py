"""Time whole `semhash-llm dedup` processes, beside rensa's MinHash-LSH in the same run; and measure their memory and disk."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import hydra
import psutil
from omegaconf import DictConfig

from data.sources import Row, read_rows
from eval.scoring import Scorer
from eval.workloads import Workloads, convert, write_texts
from semhash_llm.errors import UsageError
from semhash_llm.io.formats.base import write_chunks
from train.runs import build, started

Command = list[str | Path]
# The Python interface on records that are in memory already, which then prints what the command's summary would hold.
IN_PYTHON = """
import json, pathlib, sys, pyarrow.json, semhash_llm
table = pyarrow.json.read_json(sys.argv[1], pyarrow.json.ReadOptions(block_size=1 << 24))
pathlib.Path(sys.argv[2]).mkdir()
pathlib.Path(sys.argv[2], "summary.json").write_text(json.dumps(semhash_llm.dedup(table, weights=sys.argv[3] or None).summary))
"""


def measured(command: Command, work: Path | None = None) -> Row:
    """The peaks are sampled, so that they are this process's own."""
    start, memory, disk = time.perf_counter(), 0, 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error, OSError):
                memory = max(memory, process.memory_info().rss)
                if work and (work.parent / "draft/kept").exists() and not disk:  # Every stage has finished.
                    disk = sum(path.stat().st_size for path in work.iterdir())
            time.sleep(0.01)
    if process.returncode:
        raise UsageError(f"{command} ended with status {process.returncode}.")
    return {"seconds": time.perf_counter() - start, "peak_memory_mb": memory / 1e6, "work_folder_mb": disk / 1e6}


class Bench:
    def __init__(self, config: DictConfig, folder: Path) -> None:
        self.config, self.out, self.inputs = config, folder / "out", Path(config.inputs or folder / "inputs")
        self.workloads = Workloads(build(config.data))

    def file(self, name: str, texts: Callable[[], Iterable[str]]) -> Path:
        if not (path := self.inputs / f"{name}.jsonl").exists():
            write_texts(draft := path.with_suffix(".part"), texts())
            draft.rename(path)
        return path

    def corpus(self, copies: int) -> Path:
        return self.file(f"copies-{copies}", lambda: self.workloads.copies(copies))

    def converted(self, suffix: str) -> Path:
        source = self.corpus(self.config.copies)
        if not (path := source.with_suffix(suffix)).exists():
            convert(source, draft := path.with_name(f"part{suffix}"))
            draft.rename(path)
        return path

    def ours(self, source: Path, *options: str, in_python: bool = False) -> Row:
        shutil.rmtree(self.out, ignore_errors=True)
        command: Command = [Path(sys.executable).with_name("semhash-llm"), "dedup", source, "-o", self.out, *options]
        command += ["--weights", self.config.weights] if self.config.weights else []
        command = [sys.executable, "-c", IN_PYTHON, source, self.out, self.config.weights or ""] if in_python else command
        found = measured(command, self.out.with_name(".out.partial") / "work")
        summary = json.loads((self.out / "summary.json").read_text())
        stages, verified = summary["stages"], summary["stages"]["mgfn"]["entered"]
        found |= {
            "megabytes": summary["bytes_read"] / 1e6,
            "records": summary["read"],
            "removed": summary["removed"],
            "funnel": stages,
        }
        return found | {
            "mgfn_share": verified / max(stages["block"]["passed"], 1),
            "mgfn_pairs_per_1000": 1000 * verified / summary["read"],
        }

    def beside(self, source: Path, other: Command | None = None, repeats: int = 1) -> Row:
        """Ours and the other in turns, and the best time of each. The other is rensa unless it is given."""
        other = other or [sys.executable, "-m", "eval.rensa_peer", source, self.out / "peer.jsonl"]
        runs = [(self.ours(source), measured(other)["seconds"]) for _ in range(repeats)]
        best, theirs = min((ours for ours, _ in runs), key=lambda run: run["seconds"]), min(seconds for _, seconds in runs)
        return best | {"other_seconds": theirs, "times_faster": theirs / best["seconds"]}

    def growth(self, name: str, size: int) -> Row:
        make = getattr(self.workloads, name)
        tenth, whole = (self.ours(self.file(f"{name}-{part}", lambda part=part: make(part))) for part in (size // 10, size))  # type: ignore[misc]
        return whole | {"tenth_seconds": tenth["seconds"], "growth": whole["seconds"] / tenth["seconds"]}

    def hidden(self) -> Row:
        """The generator's benchmark, alone and among variants of the documents, which share no text with it."""
        rows = build(self.config.benchmark, corpus=build(self.config.data)).rows()
        texts, scores = [row["text"] for row in rows], {}
        for name, copies in (("alone", 0), ("hidden", self.config.copies)):
            source = self.file(f"{name}-{copies}", lambda copies=copies: chain(texts, self.workloads.copies(copies, first=1)))  # type: ignore[misc]
            found, keeper = self.ours(source, "--cut-fragments"), list(range(len(rows)))
            for removal in read_rows(self.out / "removed.jsonl"):
                if removal["id"] < len(
                    rows
                ):  # A record that went for one of the others is lost, as if it went for another group.
                    keeper[removal["id"]] = removal["kept_id"] if removal["kept_id"] < len(rows) else len(rows) - 1
            kept = (row for row in islice(read_rows(self.out / "kept" / source.name), len(rows)) if row["id"] < len(rows))
            scores[name] = Scorer(rows).score(
                keeper, {row["id"]: row["text"] for row in kept if row["text"] != texts[row["id"]]}
            )["score"]
        return found | {"score_alone": scores["alone"], "score_hidden": scores["hidden"]}

    def index(self) -> Row:
        """The large corpus goes into an index, all but two batches of 1%. The command adds one, and an open `Index` the other."""

        def part(name: str, is_own: Callable[[int], bool]) -> Path:
            if not (path := self.inputs / f"{name}-{self.config.copies}.jsonl").exists():
                with self.corpus(self.config.copies).open("rb") as lines:
                    write_chunks(draft := path.with_suffix(".part"), (line for at, line in enumerate(lines) if is_own(at % 100)))
                draft.rename(path)
            return path

        folder, second = self.out.with_name("index"), part("second", lambda at: at == 1)
        built = self.ours(part("stored", lambda at: at > 1), "--index", str(folder))
        added = self.ours(part("first", lambda at: at == 0), "--index", str(folder))
        command: Command = [sys.executable, "-m", "eval.index_speed", folder, second, *filter(None, [self.config.weights])]
        opened, size = json.loads(subprocess.check_output(command)), sum(path.stat().st_size for path in folder.iterdir())
        shutil.rmtree(folder)
        return built | opened | {"command_seconds": added["seconds"], "index_mb": size / 1e6}

    def cases(self) -> dict[str, Callable[[], Row]]:
        config, texts = self.config, self.workloads

        def large() -> Path:
            return self.corpus(config.copies)

        return {
            "ten": lambda: self.beside(
                self.file("ten", lambda: texts.docs[:10]), [sys.executable, "-c", "import torch"], 1 + config.repeats
            ),
            "small": lambda: self.beside(self.corpus(1), repeats=config.repeats),
            "large": lambda: self.beside(large()),
            "lines": lambda: self.beside(self.file(f"lines-{config.lines}", lambda: texts.lines(config.lines))),
            "limited": lambda: self.ours(large(), "--memory-limit", config.memory_limit),
            "parquet": lambda: self.ours(self.converted(".parquet")),
            "zstd": lambda: self.ours(self.converted(".jsonl.zst")),
            "gzip": lambda: self.ours(self.converted(".jsonl.gz")),
            "python": lambda: self.ours(large(), in_python=True),
            "ray": lambda: self.ours(large(), "--executor", "ray"),
            "hidden": self.hidden,
            "index": self.index,
            "notices": lambda: self.growth("notices", config.near_copies),
            "pages": lambda: self.growth("pages", config.near_copies),
            "record": lambda: self.growth("record", config.record_bytes),
            "file": lambda: self.beside(Path(config.file), repeats=config.repeats),
        }


@hydra.main("../conf", "speed", version_base="1.3")
def main(config: DictConfig) -> None:
    with started(config, "speed") as run:
        cases = Bench(config, run.folder).cases()
        for name in ["file"] if config.file else config.cases:
            if name not in cases:
                raise UsageError(f"There is no case {name!r}. Choose from: {', '.join(cases)}.")
            run.log({name: cases[name]()})
        shutil.rmtree(run.folder / "out")
        shutil.rmtree(run.folder / "inputs", ignore_errors=True)


if __name__ == "__main__":
    main()
