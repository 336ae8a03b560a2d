"""Reads files out of a git repository at a pinned commit."""

import io
import re
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from data.sources import Row
from semhash_llm.errors import UsageError

Files = dict[str, bytes]
Convert = Callable[[Files], Iterator[Row]]


@dataclass(frozen=True)
class Source:
    repository: str
    commit: str
    paths: str  # A regular expression.
    convert: Convert

    def fetch(self, host: str, clones: Path) -> Path:
        """Fetch that one commit into a bare repository, unless an earlier run did."""
        clone = clones / self.repository.replace("/", "+")
        clone.mkdir(parents=True, exist_ok=True)
        _git(clone, "init", "--bare", "--quiet")
        if _git(clone, "cat-file", "--batch-check", stdin=self.commit.encode()).split()[1] != b"commit":
            _git(clone, "fetch", "--depth=1", "--quiet", f"{host}/{self.repository}", self.commit)
        return clone

    def files(self, clone: Path) -> Files:
        entries = (
            entry.split("\t", 1)
            for entry in _git(clone, "ls-tree", "-rz", self.commit).decode(errors="replace").split("\0")
            if entry
        )
        wanted = {path: about.split()[2] for about, path in entries if about.split()[1] == "blob" and re.search(self.paths, path)}
        stream = io.BytesIO(_git(clone, "cat-file", "--batch", stdin="".join(f"{blob}\n" for blob in wanted.values()).encode()))
        return {path: stream.read(int(stream.readline().split()[2]) + 1)[:-1] for path in wanted}


def _git(clone: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    done = subprocess.run(["git", "--git-dir", clone, *arguments], input=stdin, capture_output=True)
    if done.returncode:
        raise UsageError(f"`git {' '.join(arguments)}` failed: {' '.join(done.stderr.decode(errors='replace').split())}")
    return done.stdout
