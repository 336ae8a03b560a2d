"""Fetch the public data sets at their pinned commits, and convert them into a corpus folder."""

import argparse
import json
import sys
from pathlib import Path

from data.public.converters import SOURCES
from data.public.repositories import Source
from semhash_llm.errors import UsageError
from semhash_llm.io.formats.base import write_chunks


def prepare(name: str, source: Source, host: str, clones: Path, out: Path) -> int:
    rows = source.convert(source.files(source.fetch(host, clones)))
    lines = [json.dumps({"id": f"{name}/{number}", **row}, ensure_ascii=False) + "\n" for number, row in enumerate(rows)]
    write_chunks(out / f"{name}.jsonl.zst", ["".join(lines).encode(errors="replace")])
    return len(lines)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(SOURCES)}")
    parser.add_argument("--out", type=Path, default=Path("corpora"))
    parser.add_argument("--clones", type=Path, default=Path(".cache/clones"))
    parser.add_argument("--host", default="https://github.com", help="or a mirror, or a folder, that has OWNER/NAME")
    options = parser.parse_args(arguments)
    if unknown := set(options.names) - set(SOURCES):
        parser.error(f"there is no data set {unknown.pop()}")
    failures = 0
    for name in options.names or SOURCES:
        try:
            print(f"{name}: {prepare(name, SOURCES[name], options.host, options.clones, options.out):,} rows")
        except UsageError as error:  # One source that has gone should not hold up the rest.
            print(f"error: {name}: {error}", file=sys.stderr)
            failures += 1
    return 2 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
