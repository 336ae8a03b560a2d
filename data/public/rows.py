"""The kinds of rows that a corpus folder holds, made from raw files."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlparse

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.encoding import bytes_to_str, detect_encoding

from data.sources import Row, split_of


def lang_of(text: str) -> str:
    return "zh" if len(re.findall("[\u4e00-\u9fff]", text)) > 0.15 * len(text) else "en"


def lines_of(data: bytes) -> list[str]:
    return data.decode("utf-8-sig", "replace").replace("\r", "").rstrip("\n").split("\n")


def table(data: bytes, **dialect: Any) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline=""), **dialect))


def document(text: str, key: str | None = None, lang: str | None = None) -> Row:
    return {"text": text.strip(), "lang": lang or lang_of(text), "split": split_of(key or text)}


def versions(texts: list[str], key: str) -> Row:
    return {"texts": texts, "lang": lang_of(texts[0]), "split": split_of(key)}


def pair(a: str, b: str, same: bool, key: str) -> Row:
    return {"a": a, "b": b, "same": same, "lang": lang_of(a), "split": split_of(key)}


def page(html: bytes, url: str, gold: str) -> Iterator[Row]:
    """All visible lines of a page, each marked by whether the gold main content has it."""
    text = extract_plain_text(bytes_to_str(html, detect_encoding(html) or "utf-8"), list_bullets=False, alt_texts=False)
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    content = re.sub(r"\W", "", gold)
    marks = [len(bare := re.sub(r"\W", "", line)) >= 12 and bare[:60] in content for line in lines]
    if sum(len(line) for line, mark in zip(lines, marks, strict=True) if mark) < 0.5 * len(gold) or not any(marks):
        return
    first, last = marks.index(True), len(marks) - marks[::-1].index(True)
    site = urlparse(url).netloc.removeprefix("www.")
    parts = {"header": lines[:first], "content": lines[first:last], "footer": lines[last:]}
    yield {"site": site, **{k: "\n".join(v) for k, v in parts.items()}, "lang": lang_of(gold), "split": split_of(site)}


def linked_pairs(rows: list[tuple[str, str, str]]) -> Iterator[Row]:
    """Pairs that share a sentence, directly or through others, land in the same split."""
    root: dict[str, str] = {}

    def find(text: str) -> str:
        while root.setdefault(text, text) != text:
            text = root[text]
        return text

    for a, b, _ in rows:
        root[find(a)] = find(b)
    yield from (pair(a, b, label == "1", find(a)) for a, b, label in rows)
