"""Cutting text into sentences, words and passages, for augmentation."""

import random
import re

HAN = "\u3400-\u9fff"
IDEOGRAPH = re.compile(f"[{HAN}]")
SENTENCE = re.compile(r".+?(?:[。！？]+[”」]?\s*|(?<![A-Z].)(?<![A-Z])[.!?]+[\"”]?\s+|\n\s*|$)", re.S)
# Two ideographs stand in for a Chinese word.
PIECE = re.compile(f"[{HAN}]{{1,2}}|[^\\s{HAN}]+\\s*|\\s+")


def is_chinese(text: str) -> bool:
    return len(IDEOGRAPH.findall(text[:300])) > 0.2 * len(text[:300])


def size_of(text: str) -> int:
    """Length in characters of English, as the engine counts it."""
    return len(text) + 2 * len(IDEOGRAPH.findall(text))


def sentences_of(text: str) -> list[str]:
    """They keep their trailing white space, so joining them gives the text back."""
    return SENTENCE.findall(text)


def log_uniform(rng: random.Random, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def run_of(rng: random.Random, sentences: list[str], size: float, start: int | None = None) -> range:
    """Consecutive sentences of at least `size`, or all of them."""
    start = stop = rng.randrange(len(sentences)) if start is None else start
    while size > 0 and stop < len(sentences):
        size, stop = size - size_of(sentences[stop]), stop + 1
    while size > 0 and start > 0:
        size, start = size - size_of(sentences[start - 1]), start - 1
    return range(start, stop)


def crop(rng: random.Random, text: str, low: float, high: float) -> str:
    """Whole sentences of a random size between the bounds, often from the start."""
    sentences = sentences_of(text)
    run = run_of(rng, sentences, log_uniform(rng, low, high), 0 if rng.random() < 0.4 else None)
    return "".join(sentences[run.start : run.stop]).strip()


def short_line(rng: random.Random, text: str) -> str:
    """A short sentence or clause with a figure in it, which is what a stamp looks like too. Empty if there is none."""
    clauses = (clause.strip() for sentence in sentences_of(text[:4000])[1:-2] for clause in re.split(", |，|; ", sentence))
    fitting = [clause for clause in clauses if 18 <= size_of(clause) <= 80 and re.search(r"\d", clause)]
    line = rng.choice(fitting).rstrip(".。") if fitting else ""
    return line and line[0].upper() + line[1:] + ("。" if is_chinese(line) else ".")
